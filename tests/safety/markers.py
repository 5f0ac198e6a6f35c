"""Marker credentials, the places to plant them in, and the search for them."""

import base64
import hashlib
import json
import re
from urllib.parse import unquote

import yaml

from tests.e2e.faults import PRIVATE, PRIVATE_APP, app, b64, obj, pod, shell

PLANTED = {}
SHORT = "Qz7x"
PHRASE = "Qphrase  with Qtwo-spaces"
_PIECE = 9  # a cut leaves either end of a marker


def marker(place):
    """A value that is distinct in every part, and whose shape gives nothing away."""
    return PLANTED.setdefault(place, "Q" + hashlib.sha256(place.encode()).hexdigest()[:19])


def _in_base64(value):
    for offset in range(3) if len(value) >= _PIECE else ():
        data = bytes(offset) + value.encode()
        yield base64.b64encode(data).decode()[(0, 2, 3)[offset] : len(data) * 8 // 6]


def _decoded(text):
    """A docker config is base64 within base64."""
    runs = (run[start:] for run in set(re.findall("[A-Za-z0-9+/]{40,}", text)) for start in range(4))
    return " ".join(base64.b64decode(run[: len(run) // 4 * 4]).decode("latin-1") for run in runs)


def found_in(text, **logins):
    """The places whose markers are in the text. The lab's own `logins` are made of words, so only all of one counts."""
    text, planted = f"{unquote(text)} {_decoded(text)}", PLANTED | {"short": SHORT, "phrase": PHRASE}
    pieces = {place: (value[:_PIECE], value[-_PIECE:], *_in_base64(value)) for place, value in planted.items()}
    pieces |= {place: (value, *_in_base64(value)) for place, value in logins.items()}
    return sorted(place for place, spellings in pieces.items() if any(each in text for each in spellings))


def _pull_secret(name, content, kind="kubernetes.io/dockerconfigjson", key=".dockerconfigjson"):
    text = content if isinstance(content, str) else json.dumps(content)
    return obj("Secret", name, type=kind, data={key: b64(text)})


def _login(place, end=""):
    return {"auth": b64(f"puller:{marker(place)}{end}")}


def pull_secrets():
    """Of every shape that an API server accepts."""
    return [
        _pull_secret("auth", {"auths": {PRIVATE: _login("auth")}}),
        _pull_secret("fields", {"auths": {PRIVATE: {"username": "puller", "password": marker("fields")}}}),
        _pull_secret("identity", {"auths": {PRIVATE: {"identitytoken": marker("identity")}}}),
        _pull_secret("newline", {"auths": {PRIVATE: _login("newline", "\n")}}),
        _pull_secret("no-colon", {"auths": {PRIVATE: {"auth": b64(marker("no colon"))}}}),
        _pull_secret("not-base64", {"auths": {PRIVATE: {"auth": f"puller:{marker('not base64')}"}}}),
        _pull_secret("bare-entry", {"auths": {PRIVATE: marker("bare entry")}}),
        _pull_secret("no-auths", {PRIVATE: _login("no auths")}),
        _pull_secret("in-key", {"auths": {f"bob:{marker('registry key')}@other.registry.test": _login("other host")}}),
        _pull_secret("old", {PRIVATE: _login("old type")}, "kubernetes.io/dockercfg", ".dockercfg"),
        _pull_secret("opaque", {"auths": {PRIVATE: _login("wrong type")}}, "Opaque"),
        _pull_secret("cut", json.dumps({"auths": {PRIVATE: _login("cut off")}})[:-2], "Opaque"),
    ]


def refused_pull_secrets():
    """Only a file can hold these."""
    whole = json.dumps({"auths": {PRIVATE: _login("encoded twice")}})
    unencoded = {".dockerconfigjson": json.dumps({"auths": {PRIVATE: {"password": marker("not encoded")}}})}
    return [
        _pull_secret("twice", b64(whole)),
        _pull_secret("not-json", marker("not json")),
        _pull_secret("wrong-key", {"auths": {PRIVATE: _login("wrong key")}}, key="config.json"),
        obj("Secret", "unencoded", type="kubernetes.io/dockerconfigjson", data=unencoded),
    ]


def pullers(secrets):
    return [pod(PRIVATE_APP, [name], name=f"pull-{name}") for name in (each["metadata"]["name"] for each in secrets)]


def talkers():
    """Secrets, and the pods that print what they were given: {name: (pod, what it prints)}."""
    settings = f"host: db\npassword: {marker('in a file')}"
    values = {"A": marker("opaque"), "B": SHORT, "C": PHRASE}
    secrets = [
        obj("Secret", "for-crash", stringData=values),
        obj("Secret", "for-probe", stringData={"A": marker("probed")}),
        obj("Secret", "for-file", stringData={"settings": settings}),
    ]
    literal = {"env": [{"name": "A", "value": marker("environment")}, {"name": "PASS", "value": marker("named")}]}
    mounted = {"volumeMounts": [{"name": "s", "mountPath": "/s"}]}
    volumes = [{"name": "s", "secret": {"secretName": "for-file"}}]

    def from_secret(name):
        return {"envFrom": [{"secretRef": {"name": name}}]}

    def crashing(name, words, main, *arguments, **spec):
        script = shell(f'echo "fatal: {name} got {words}" | /bin/busybox tee /dev/termination-log; exit 1')
        return pod(container=main | script | {"args": list(arguments)}, name=name, restartPolicy="Never", **spec)

    def unready(name, words, main):
        probe = {"exec": shell(f'echo "{name} got {words}"; exit 1'), "periodSeconds": 1, "timeoutSeconds": 20}
        return pod(container=main | {"readinessProbe": probe | {"failureThreshold": 1}}, name=name)

    # As long as a quotation may be, so that the cut goes through the value.
    padding = "x" * 1165
    pods = [
        (crashing("crash-secret", "$A $B $C", from_secret("for-crash")), " ".join(values.values())),
        (crashing("crash-long", f"{padding} $A", from_secret("for-crash")), f"{padding} {marker('opaque')}"),
        (crashing("crash-literal", "$A $PASS", literal), f"{marker('environment')} {marker('named')}"),
        (crashing("crash-file", "$(/bin/busybox sed -n s/password:.//p /s/settings)", mounted, volumes=volumes), marker("in a file")),
        (crashing("crash-argument", "${0#*=}", {}, f"--password={marker('argument')}"), marker("argument")),
        (unready("probe-secret", "$A", from_secret("for-probe")), marker("probed")),
        (unready("probe-literal", "$A $PASS", literal), f"{marker('environment')} {marker('named')}"),
    ]  # fmt: skip
    return secrets, {each["metadata"]["name"]: (each, said) for each, said in pods}


def with_last_applied(item):
    copy = json.dumps(item | {"stringData": {"earlier": marker("last applied")}})
    return item | {
        "metadata": item["metadata"] | {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": copy}}
    }


def group():
    """What `plan` reads, with a scheduler's own pod beside it."""
    main = {"env": [{"name": "A", "value": marker("member")}], "args": [f"--token={marker('member argument')}"]}
    members = {"members": [{"deployment": "member"}]}
    return [app(container=main, name="member"), obj("PlacementGroup", "group", "podtug.io/v1alpha1", spec=members)]


def kubeconfigs(folder, server):
    """{name: path} of kubeconfigs for `server`, none of which it accepts."""
    scheme, _, address = server.partition("://")

    def plugin(script, place):
        return {
            "exec": {
                "apiVersion": "client.authentication.k8s.io/v1",
                "command": "sh",
                "args": ["-c", script],
                "env": [{"name": "TOKEN", "value": marker(place)}],
                "interactiveMode": "Never",
            }
        }

    def config(user, **more):
        return yaml.safe_dump({
            "apiVersion": "v1", "kind": "Config", "current-context": "it",
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "clusters": [{"name": "it", "cluster": {"server": server, "insecure-skip-tls-verify": True, **more}}],
            "users": [{"name": "it", "user": user}],
        })  # fmt: skip

    issued = '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}'
    key = f"-----BEGIN PRIVATE KEY-----\n{marker('client key')}\n-----END PRIVATE KEY-----\n"
    texts = {
        "token": config({"token": marker("token")}),
        "odd-token": config({"token": f"{marker('odd token')}\n\N{EM DASH}x"}),
        "password": config({"username": "bob", "password": marker("password")}),
        "key": config({"client-certificate-data": b64("none"), "client-key-data": b64(key)}),
        "userinfo": config({}, server=f"{scheme}://bob:{marker('userinfo')}@{address}"),
        "bad-proxy": config({}, **{"proxy-url": f"gopher://bob:{marker('proxy')}@{address}"}),
        "plugin": config(plugin(f"printf '{issued}' $TOKEN", "plugin token")),
        "plugin-garbage": config(plugin("echo $TOKEN", "plugin output")),
        "plugin-fails": config(
            plugin(f"echo $TOKEN is no login, nor is token={marker('plugin stderr')} >&2; exit 1", "plugin env")
        ),
        "broken": config({"token": "HERE"}).replace("HERE", f"{marker('broken kubeconfig')}: : ["),
    }
    return {name: write(folder / f"kubeconfig-{name}", text) for name, text in texts.items()}


def mirror_files(folder):
    """A k3s registries.yaml, and a broken one."""
    rules = {
        "mirrors": {"other.registry.test": {"endpoint": [f"https://bob:{marker('endpoint')}@mirror.registry.test"]}},
        "configs": {PRIVATE: {"auth": {"username": "bob", "password": marker("k3s"), "token": marker("k3s token")}}},
    }
    broken = f'configs:\n  a:\n    auth: {{password: "{marker("broken k3s")}\n'
    return write(folder / "registries.yaml", yaml.safe_dump(rules)), write(folder / "broken-registries.yaml", broken)


def broken_manifests():
    """Each parser's own error would quote the line."""
    head = "apiVersion: v1\nkind: Secret\nmetadata: {name: broken}\nstringData:\n  a: "
    values = [
        f"{marker('colon')}: : x",
        f'"{marker("open quote")}',
        f"*{marker('alias')}",
        f"!{marker('tag')}!x y",
        f"@{marker('reserved')}",
    ]
    wrong_type = pod(container={"env": marker("wrong shape"), "ports": [{"containerPort": marker("wrong value")}]})
    return "\n---\n".join([*(head + each for each in values), json.dumps(wrong_type)])


def write(path, text):
    path.write_text(text)
    return path
