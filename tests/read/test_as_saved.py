"""Each reader, on a file as people save it: the same result as for the clean file, or a message that names the cause."""

import json
import re
import textwrap
from functools import cache
from pathlib import Path

import pytest

from podtug.errors import InputError
from podtug.repair.journal import read_journal
from podtug.repair.sources import from_docker_config
from podtug.sync.rules import read_config
from tests.fuzz.calls import EXAMPLES, SAMPLES, podtug

CHECK = ("check", "--offline", "--kube-version", "1.34", "-f")
APP = SAMPLES / "app.yaml"


def command(*arguments):
    def run(path):
        status, out, err = podtug(*arguments, path, "-o", "json")
        if status == 2 or err:
            raise InputError(err)
        report = json.loads(out)
        findings = [(each["cause"], each["subject"], each["summary"]) for each in report.get("findings", ())]
        return status, findings, len(report.get("ignored", ())), report.get("placements")

    return run


def in_a_folder(path):
    """Beside a file that is sound, so that one which is passed over gives a false all-clear."""
    path.with_name("sound.yaml").write_text("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sound}\n")
    return command(*CHECK)(path.parent)


READERS = {
    "paste": (EXAMPLES / "ticket.txt", command("explain", "-f")),
    "manifests": (APP, command(*CHECK)),
    "folder": (APP, in_a_folder),
    "topology": (SAMPLES / "swm.yaml", command("plan", "--time-limit", "2m", "-f")),
    "exceptions": (SAMPLES / "podtug.toml", command(*CHECK, APP, "--config")),
    "allowances": (SAMPLES / "allow.yaml", command("events", "-f", SAMPLES / "events.txt", "--allow")),
    "registries.conf": (SAMPLES / "registries.conf", command(*CHECK, APP, "--registries-conf")),
    "registries.yaml": (SAMPLES / "registries.yaml", command(*CHECK, APP, "--registries-conf")),
    # The commands of these three need a cluster to show what they read.
    "sync": (SAMPLES / "sync.yaml", lambda path: read_config(str(path))),
    "docker-config": (
        SAMPLES / "docker-config.json",
        lambda path: [each.password for each in from_docker_config(str(path))],
    ),
    "journal": (Path(__file__).parents[1] / "repair/journal-schema-1.json", read_journal),
}


def indents(replacement):
    return lambda text: re.sub(r"(?m)^(?:  )+", lambda found: replacement * (len(found[0]) // 2), text)


# A change, and for each format that cannot take it, what the message must say.
CHANGES = {
    "utf-8-mark": (lambda text: text.encode("utf-8-sig"), {}),
    "powershell": (lambda text: text.replace("\n", "\r\n").encode("utf-16"), {}),
    "utf-16-unmarked": (lambda text: text.encode("utf-16-be"), {}),
    "cr": (lambda text: text.replace("\n", "\r"), {}),
    "cr-cr-lf": (lambda text: text.replace("\n", "\r\r\n"), {}),
    "loose-ends": (lambda text: "\n \n" + text.replace("\n", "  \n").rstrip(), {}),
    "indented": (lambda text: textwrap.indent(text, "    "), {}),
    "indented-by-a-tab": (lambda text: textwrap.indent(text, "\t"), {}),
    "quoted": (lambda text: "".join(f"> {line}".rstrip() + "\n" for line in text.splitlines()), {}),
    "tabs": (indents("\t"), {".yaml": r":\d+.* indented with a tab"}),
    "no-break-spaces": (
        indents("\xa0\xa0"),
        {".yaml": "no-break space", ".conf": "line 6.*no-break space", ".json": "malformed"},
    ),
    "comment-in-a-code-page": (lambda text: f"# Größe\n{text}".encode("cp1252"), {".json": "malformed"}),
    "empty-documents": (
        lambda text: f"---\n# nothing\n---\n{text}...\n--- # nothing\n",
        {".toml": "line 1", ".conf": "line 1", ".json": "malformed"},
    ),
    "joined-with-marks": (lambda text: text.replace("---\n", "---\n\ufeff"), {}),
    "fence": (lambda text: f"```yaml\n{text}```\n", {}),
    "fence-in-a-list": (lambda text: textwrap.indent(f"```console\n$ cat file\n{text}```\n", "    "), {}),
    "bash": (lambda text: f"me@host:~/app$ cat \\\n  file\n{text}me@host:~/app$ ", {}),
    "zsh": (lambda text: f"% cat file\n{text}", {}),
    "macos": (lambda text: f"(base) me@laptop app % cat file\n{text}", {}),
    "cmd": (lambda text: f"C:\\app>type file\n{text}\nC:\\app>", {}),
    "here-document": (lambda text: f"cat <<'EOF' > file\n{text}EOF\n", {}),
}


@cache
def clean_result(reader, folder):
    sample, read = READERS[reader]
    (path := folder / sample.name).write_bytes(sample.read_bytes())
    return read(path)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return {reader: tmp_path_factory.mktemp("saved") for reader in READERS}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("reader", READERS)
def test_the_same_result_or_the_cause(reader, change, folders):
    (sample, read), (save, refusals) = READERS[reader], CHANGES[change]
    expected, saved = clean_result(reader, folders[reader]), save(sample.read_text())
    (path := folders[reader] / sample.name).write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    if cause := refusals.get(sample.suffix):
        with pytest.raises(InputError, match=f"{sample.name}.*{cause}") as refusal:
            read(path)
        assert "hunter2" not in str(refusal.value)
    else:
        assert read(path) == expected


POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: main\n    image: web:1\n"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("app.yaml", POD + POD, "app.yaml:9: a second object begins with no --- above it"),
        ("app.yaml", POD.partition("  containers")[0], "app.yaml:1: .* it has no containers"),
        ("app.yaml", POD.replace("\n  containers", "\ncontainers"), "containers stands beside spec"),
        ("app.yaml", POD + "    resources: {limits: {memory: 512MB}}", "memory: '512MB' is not a quantity"),
        ("app.yaml", POD + "    resources: {requests: {cpu: 1e999999999}}", "cpu: '1e999999999' is not a quantity"),
        ("app.yaml", f"{POD}  ---\n{POD}", "app.yaml:9: .* must not be indented"),
        ("app.yaml", f"{POD}```\n\n```yaml\n{POD}", "app.yaml:9: .* Markdown fence"),
        ("app.yaml", f"{POD}<<<<<<< HEAD\na: 1\n", "app.yaml:9: .* merge conflict"),
        ("app.yaml", POD.replace("Pod", "\x1b[32mPod\x1b[0m"), "app.yaml:2: .* colour codes"),
        ("app.yaml", f"%oops\n{POD}", "app.yaml:1: .* not valid YAML"),
        ("app.yaml", "Try this: " + POD.replace("\n", " "), "app.yaml:1: .* not valid YAML"),
        ("helm-values.yaml", POD.replace("\n  name", "\n\tname"), "helm-values.yaml:4: .* tab"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_damaged_manifest_is_no_all_clear(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        in_a_folder(tmp_path / name)


@pytest.mark.parametrize(
    ("written", "slip", "cause"),
    [
        ("  channels:", "channels:", "channels stands beside spec"),
        ("v1alpha1\nkind: Topology", "v1\nkind: Topology", "knows only .* of podtug.io/v1alpha1"),
    ],
)
def test_no_part_of_a_plan_is_passed_over(tmp_path, written, slip, cause):
    (tmp_path / "plant.yaml").write_text((EXAMPLES / "plant.yaml").read_text().replace(written, slip))
    with pytest.raises(InputError, match=cause):
        READERS["topology"][1](tmp_path / "plant.yaml")


def test_a_patch_of_a_kustomization_need_not_be_whole(tmp_path):
    (tmp_path / "kustomization.yaml").write_text("patches: [{path: patches/web.yaml}]\n")
    (tmp_path / "patches").mkdir()
    (tmp_path / "patches/web.yaml").write_text(POD.partition("spec")[0])
    assert podtug(*CHECK, tmp_path / "patches/web.yaml")[0] == 0


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        ("allowances", "version: 1\nallow:\n- why: a\n  name: b\n  name: c\n", ":5: name is given twice"),
        ("registries.yaml", "mirrors: {}\nmirrors: {}\n", ":2: mirrors is given twice"),
        ("registries.yaml", "mirrors: {a: {endpoint: b}}", "Expected `array`"),
        ("registries.conf", '[plugins.cri.registry.configs.a.auth]\npassword = "hunter2"', "is not a registries.conf"),
        ("docker-config", '{"r.example.com": {"auth": "?"}}', 'lacks the "auths" wrapper'),
        ("docker-config", "[]", "file is not a JSON object"),
    ],
)
def test_settings_that_would_be_half_read(tmp_path, reader, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=cause):
        READERS[reader][1](tmp_path / "file")


def test_a_paste_in_a_code_page_is_read():
    paste = "Failed to pull image “web:1”: web:1:\xa0not\xa0found".encode("cp1252")
    status, out, _ = podtug("explain", "-f", "-", stdin=paste)
    assert status == 1
    assert "image-not-found" in out
