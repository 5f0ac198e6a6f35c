"""Past a limit, input is refused by name, and not read to its end."""

import io
from pathlib import Path

import pytest

from podtug import limits
from podtug.errors import InputError
from tests.fuzz.calls import podtug
from tests.read.test_as_saved import CHECK, READERS

DEEP = 100_000
HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [*a{n}, *a{n}]}}\n" for n in range(60))
LONG_ALIASES = f"a: &a {'x' * 100_000}\nb: [{'*a,' * 1000}]\n"
NODE = "{apiVersion: v1, kind: Node, metadata: {name: a}}"
GROUP = """
--- {apiVersion: podtug.io/v1alpha1, kind: PlacementGroup, metadata: {name: NAME}, spec: {members: [{deployment: NAME}]}}
--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME}, spec: {replicas: 5000, template: {spec: {containers: [{}]}}}}
"""
YAML_BOMBS = {
    "flow": ("a: " + "[" * DEEP, "nested more than 100 levels"),
    "block": ("a:\n" + "- " * DEEP, "nested more than 100 levels"),
    "aliases": (ALIASES, "more than 100,000 values"),
    "merges": (MERGES, "more than 100,000 values"),
    "long-aliases": (LONG_ALIASES, "more than 100,000 values"),
}
TOML_BOMBS = {
    "arrays": ("a = " + "[" * DEEP, "nested more than 100 levels"),
    "tables": ("a = " + "{a = " * DEEP, "nested more than 100 levels"),
    "dotted": ("a." * DEEP + "a = 1", "nested more than 100 levels"),
    "header": ("[" + '"a" . ' * DEEP + "a]", "nested more than 100 levels"),
    "number": ("version = " + "9" * DEEP, "number that is too long"),
}
JSON_BOMBS = {
    "deep": ('{"kind": "Pod", "a": ' + "[" * DEEP, "nested more than 100 levels"),
    "just-too-deep": ('{"kind": "Pod", "a": ' + "[" * 100 + "]" * 100 + "}", "nested more than 100 levels"),
    "number": ('{"kind": "Pod", "a": ' + "9" * DEEP + "}", "number that is too long"),
}
CASES = {
    **{f"{reader}-{name}": (reader, HEAD + "mirrors:\n" + text, why)
       for reader in ("manifests", "topology", "allowances", "sync", "registries.yaml")
       for name, (text, why) in YAML_BOMBS.items()},
    **{f"{reader}-{name}": (reader, *bomb) for reader in ("exceptions", "registries.conf") for name, bomb in TOML_BOMBS.items()},
    **{f"json-{name}": ("manifests", *bomb) for name, bomb in JSON_BOMBS.items()},
    "journal-deep": ("journal", '{"a": ' + "[" * DEEP, "is not a journal"),
    "docker-config-deep": ("docker-config", '{"a": ' + "[" * DEEP, "is not JSON"),
    "small-bombs": ("manifests", f"---\nkind: A\na: &a [{'x,' * 300}]\nb: [{'*a,' * 300}]\n" * 12, "more than 1,000,000 values"),
    "pods": ("topology", NODE + "".join(GROUP.replace("NAME", f"a{n}") for n in range(11)), "more than 50,000 pods"),
    "broken-documents": ("manifests", "---\n[\n" * 1000, "gave up after 100 broken documents"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_a_bomb_is_refused(tmp_path, case):
    reader, text, why = CASES[case]
    (tmp_path / "bomb.json").write_text(text)
    with pytest.raises(InputError, match=why):
        READERS[reader][1](tmp_path / "bomb.json")


@pytest.mark.parametrize("bomb", [*YAML_BOMBS.values(), *JSON_BOMBS.values()], ids=[*YAML_BOMBS, *JSON_BOMBS])
def test_a_bomb_does_not_hide_the_rest_of_a_paste(bomb):
    paste = f"0/3 nodes are available: 3 Insufficient cpu.\n\n{HEAD}{bomb[0]}"
    assert podtug("explain", "-f", "-", stdin=paste.encode())[0] == 1


@pytest.mark.parametrize("reader", sorted(READERS.keys() - {"paste", "folder"}))
def test_an_endless_file(reader):
    with pytest.raises(InputError, match=r"/dev/zero is over the limit of \d+ MiB"):
        READERS[reader][1](Path("/dev/zero"))


class Endless(io.RawIOBase):
    given = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        self.given += len(buffer)
        return len(buffer)


def test_endless_standard_input():
    status, _, err = podtug(*CHECK, "-", stdin=(stream := Endless()))
    assert (status, err) == (2, "podtug: stdin is over the limit of 64 MiB\n")
    assert stream.given < limits.LARGEST_MANIFEST + limits.MIB


def test_the_manual_states_each_limit():
    manual = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    for name, value in vars(limits).items():
        if isinstance(value, int) and name != "MIB":
            assert (f"{value // limits.MIB} MiB" if name.startswith("LARGEST") else f" {value:,} ") in manual, name
