from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from podtug.model.report import Evidence, Finding, NodeVerdict, Remedy, Report, Subject, Unseen
from podtug.report import render
from podtug.report.redact import safe_report, safe_text

DIGEST = "sha256:" + "0a1b" * 16


def b64(text):
    return b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("Authorization: Bearer %s", "abcdefgh"),
        ("sent Bearer %s to it", "a1b2c3d4e5"),
        ("sent Basic %s", b64("bob:hunter2")),
        ("got %s back", "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln-_x"),
        ("password=%s user=bob", "p&ss,w0rd!"),
        ("password = %s", "swordfish"),
        ("user: bob password: %s email: x", "swordfish"),
        ("token: %s", "abcdef"),
        ("name: my-secret token: %s", "a1b2c3"),
        ("username/password: %s", "bob/hunter2"),
        ("my token: %s failed", "a1b2c3d4"),
        ("{Username:bob Password:%s}", "hunter2"),
        ('{"auth": "%s", "email": "x"}', "Ym9iOng="),
        ('{"password":"%s"}', 'two \\" words'),
        (r"{\"password\":\"%s\",\"user\":\"bob\"}", "two words"),
        ("password: “%s” it says", "two words"),
        ('password="%s', "cut off"),
        ("--docker-password %s --docker-email x", "swordfish"),
        ("--docker-password='%s' -n shop", "$ecret one"),
        ("--from-literal=password=%s", "x1"),
        ("skopeo inspect --creds %s docker://x", "bob:hunter2"),
        ("API_KEY=%s", "abc"),
        ("AWS_SECRET_ACCESS_KEY:  %s", "wJal/K7+x"),
        ("clientSecret: %s", "abc123"),
        ("JWT_SECRET=%s", "abc123"),
        ("client-key-data: %s", "QUJDREVG"),
        ("- name: DB_PASSWORD\n  value: %s", "swordfish"),
        ('{"name":"DB_PASSWORD","value":"%s"}', "swordfish"),
        ("docker login -u bob -p %s r.example.com", "hunter2"),
        ("curl -u bob:%s https://r.example.com/v2/", "hunter2"),
        ("postgres://%s@db:5432/shop", "bob:p@ss/word"),
        ("redis://%s@cache", ":hunter2"),
        ("https://%s@git.example.com/x", "t0ken"),
        ("bob:%s@tcp(db:3306)/shop", "hunter2"),
        ("Server=db;Pwd=%s;Database=shop", "hunter2"),
        ("https://s3.example.com/b?X-Amz-Signature=%s&X-Amz-Expires=60", "abc123"),
        ("https://blob.example.com/b?sv=1&sig=%s", "abc%2B"),
        ("id %s", "AKIA" + "A1" * 8),
        *(
            ("use %s now", prefix + "aB3" * 12)
            for prefix in ("ghp_", "github_pat_", "glpat-", "dckr_pat_", "AIza", "xoxb-", "sha256~")
        ),
        ("a %s b", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY-----"),
        ("a %s", "-----BEGIN PRIVATE KEY-----\nMIIE"),
        (".dockerconfigjson: %s", b64('{"auths":{"r":{"auth":"x"}}}')),
        (".dockerconfigjson: %s", b64('{\n\t"auths": {"r":{"auth":"x"}}}')),
        (".dockerconfigjson: %s", b64(b64('{"auths":{"r":{"auth":"x"}}}'))),
    ],
)
def test_blanks_the_credential_and_only_that(template, value):
    blanked = template % "[redacted]"
    assert safe_text(template % value) == blanked
    assert safe_text(blanked) == blanked


@pytest.mark.parametrize(
    "text",
    [
        f"docker://nginx:1.27@{DIGEST} docker-pullable://nginx@{DIGEST} r.example.com:5000/auth:1.2@{DIGEST}",
        'pull "vault-token:v1", auth:2 and r.example.com/password:3',
        'failed to resolve reference "r.example.com/auth": r.example.com/auth: not found',
        'Secret regcred; secret "x" not found; secret="regcred" secret="shop/regcred"',
        'secret "api-token": timed out',
        "imagePullSecret: regcred",
        "Secret regcred: Opaque",
        "couldn't find key API_TOKEN in Secret default/demo",
        "failed to fetch anonymous token: unexpected status: 401 Unauthorized",
        'failed to fetch oauth token: Post "https://r.example.com/token": EOF',
        "failed to fetch anonymous token: x509: certificate signed by unknown authority",
        "Requesting bearer token: invalid status code from registry 403",
        "unable to retrieve auth token: invalid username/password: authentication required",
        "unauthorized: incorrect username or password: unknown",
        "must be formatted as base64(username:password)",
        "not authorized to perform: ecr:GetAuthorizationToken on resource: *",
        "https://ghcr.io/token?scope=repository%3Aa%2Fb%3Apull&service=ghcr.io: 403 Forbidden",
        'no basic auth credentials; Basic authentication; Bearer realm="https://r.example.com/token"',
        'kubectl create secret docker-registry regcred --docker-password="${REGISTRY_PASSWORD:?}" -n shop',
        'kubectl create secret generic demo --from-literal=API_TOKEN="${API_TOKEN:?set it first}"',
        'kubectl create secret generic demo --from-literal="API_TOKEN=${VALUE:?}" --from-file=token=./token',
        '--docker-password="$(aws ecr get-login-password)" --password-stdin',
        "--member=serviceAccount:node@shop.iam.gserviceaccount.com",
        "DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false",
        "token:  1025 bytes",
        "automountServiceAccountToken: false",
        "key: dedicated, topologyKey: kubernetes.io/hostname",
        "镜像拉取失败: café",
    ],
)
def test_keeps_what_a_diagnosis_needs(text):
    assert safe_text(text) == text


@pytest.mark.parametrize("user", ["", "a:", "ab:", "abc:"])
def test_blanks_a_known_secret_in_base64_at_any_alignment(user):
    assert safe_text(f"sent {b64(user + 'swordfish')} twice", ["swordfish"]) == "sent [redacted] twice"


@pytest.mark.parametrize("spelling", ['p@ss"word', 'p@ss\\"word', "p%40ss%22word", 'p@ss\x1b[0m"word'])
def test_blanks_a_known_secret_however_it_is_spelt(spelling):
    assert safe_text(f"a {spelling} b", ['p@ss"word\n']) == "a [redacted] b"


def test_overlapping_secrets_leave_no_remainder_and_short_ones_are_ignored():
    assert safe_text("pod abcdefghij", ["abcdefg", "defghij", "pod", ""]) == "pod [redacted]"


def test_drops_colour_and_spells_out_other_controls():
    text = "\x1b[31mred\x1b[0m\r\n\x1b]0;t\x07\r\x85\u202e\u2028\ud800"
    assert safe_text(text) == "red\n" + r"\x1b]0;t\x07\r\x85\u202e\u2028\ud800"


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 0xFF) | st.integers(0x2000, 0x2070) | st.integers(0xD800, 0xDFFF)))
def test_only_printable_text_and_newlines_leave(codes):
    assert safe_text("".join(map(chr, codes))).replace("\n", "").isprintable()


def test_a_credential_at_the_end_of_a_huge_line_is_found():
    filler = "a:b://c@ token " * 10_000
    assert safe_text(filler + "password=" + "x" * 200_000) == filler + "password=[redacted]"


def report_of(text):
    finding = Finding(
        cause="pull-secret-missing",
        caused_by="pull-secret-missing",
        impact="blocking",
        confidence="confirmed",
        subject=Subject(cluster=text, namespace=text, kind="Deployment", name=text),
        pods=(text,),
        container=text,
        summary=text,
        evidence=(Evidence(source=text, text=text, count=2),),
        remedy=Remedy(summary=text, commands=(text,)),
        nodes=(NodeVerdict(nodes=(text,), cause="taint-not-tolerated", reason=text),),
        shared=text,
    )
    return Report(verdict="blocked", summary=text, findings=(finding,), unseen=(Unseen(what=text, why=text, how=text),))


def test_every_string_of_a_report_is_covered():
    blanked = report_of("[redacted]")
    finding = replace(blanked.findings[0], remedy=Remedy(summary="[redacted]"))
    assert safe_report(report_of("Swordfish"), ["Swordfish"]) == replace(blanked, findings=(finding,))


def test_a_field_that_is_added_later_is_covered_too():
    class Later(Report, frozen=True, kw_only=True):
        more: tuple[dict[str, list[Subject]], ...]

    def later(text):
        return Later(verdict="clear", summary="", more=({text: [Subject(name=text)]},))

    assert safe_report(later("swordfish"), ["swordfish"]) == later("[redacted]")


def test_a_value_that_is_also_the_workloads_name_leaves_names_and_commands_whole():
    assert safe_report(report_of("my-postgres"), ["postgres"]) == report_of("my-postgres")
    assert "postgres" not in repr(safe_report(report_of("mypostgres"), ["postgres"]))


@pytest.mark.parametrize("text", ["dial tcp [::1]:443 and ::1, ::ffff:192.0.2.1 or fe80::abc", "std::vector", "## [a]"])
def test_what_only_looks_like_a_runners_command_is_kept(text):
    assert safe_text(text) == text


def test_a_secret_that_is_an_ordinary_word_leaves_the_vocabulary_alone():
    words = ["missing", "blocking", "confirmed", "blocked", "Report", "Deployment", "tolerated"]
    assert safe_report(report_of("x"), words) == report_of("x")


def test_a_lone_surrogate_does_not_stop_json():
    assert r"\\ud800" in render(safe_report(replace(report_of("x"), summary="\ud800")), "json")
