"""What is fuzzed. A target takes bytes, and any exception but PodtugError is a find."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import yaml

from podtug.errors import PodtugError
from podtug.gate.allowances import read_allowances
from podtug.gate.exceptions import read_rules
from podtug.groups.quantities import Reader
from podtug.repair.journal import read_journal
from podtug.repair.sources import from_docker_config
from podtug.semantics import keyring
from podtug.semantics.quantities import amounts
from podtug.semantics.references import InvalidReference, parse_reference
from podtug.semantics.selectors import parse_selector, selector_text
from podtug.sync.rules import read_config
from tests.field.corpus import CASES
from tests.fuzz.calls import EXAMPLES, SAMPLES, podtug
from tests.fuzz.mutations import mutate_objects

APP, PLANT, SWM = SAMPLES / "app.yaml", EXAMPLES / "plant.yaml", SAMPLES / "swm.yaml"
CHECK = ("check", "--offline", "--kube-version", "1.34", "-f")
PLAN = ("plan", "--time-limit", "1s", "-f")


class Target(NamedTuple):
    run: Callable[[bytes], object]
    seeds: list[bytes]

    def __call__(self, data):
        with suppress(PodtugError):
            self.run(data)


def command(*arguments):
    return lambda data: podtug(*arguments, "-", stdin=data)


def from_file(read):
    def run(data):
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(data)
            read(file.name)

    return run


def on_objects(run, *paths):
    """The bytes only seed the changes, since a changed byte seldom leaves YAML that gets past the parser."""
    starts = [list(yaml.safe_load_all(path.read_text())) for path in paths]

    def mutated(data):
        random = Random(data)
        objects = mutate_objects(random.choice(starts), random)
        run("\n".join(map(json.dumps, objects)).encode())

    return Target(mutated, [b"seed"])


def words(data):
    text, _, key = data.decode(errors="surrogateescape").partition("\n")
    amounts({"cpu": text})
    keyring.read_docker_config("kubernetes.io/dockerconfigjson", {".dockerconfigjson": data})
    reader = Reader("topology", [])
    for read in (reader.delay, reader.bandwidth, reader.size):
        with suppress(PodtugError):
            read("field", text)
    with suppress(PodtugError):
        selector = parse_selector(text)
        assert parse_selector(selector_text(selector)) == selector
    with suppress(InvalidReference):
        image = parse_reference(text)
        assert keyring.matching_keys([key], image) or keyring.why_not(key, image) != "the key does match"


def samples(*names):
    return [(SAMPLES / name).read_bytes() for name in names]


TARGETS = {
    "paste": Target(command("explain", "-f"), [case.data for case in CASES]),
    "manifests": Target(command(*CHECK), samples(APP, PLANT, SWM)),
    "exceptions": Target(from_file(lambda path: read_rules([], path)), samples("podtug.toml")),
    "allowances": Target(from_file(read_allowances), samples("allow.yaml")),
    "sync": Target(from_file(read_config), samples("sync.yaml")),
    "mirrors": Target(
        from_file(lambda path: podtug(*CHECK, APP, "--registries-conf", path)),
        samples("registries.conf", "registries.yaml"),
    ),
    "docker-config": Target(from_file(from_docker_config), samples("docker-config.json")),
    "journal": Target(from_file(lambda path: read_journal(Path(path))), samples("../../repair/journal-schema-1.json")),
    "words": Target(
        words,
        [
            b"r.example.com:5000/a/b:1\nhttps://*.example.com:5000/v1/",
            b"a in (b, c),!d,e>1",
            b"1.5Gi",
            b"8ms",
            b"40Mbps",
        ],
    ),
    "check-objects": on_objects(command(*CHECK), APP, PLANT),
    "explain-objects": on_objects(command("explain", "-f"), APP, PLANT, SAMPLES / "running.yaml"),
    "plan-objects": on_objects(command(*PLAN), PLANT, SWM),
}
