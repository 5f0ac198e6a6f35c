"""Fuzzes one target, guided by coverage. It needs `pip install atheris`.

    python -m tests.fuzz paste -max_total_time=300

The options are libFuzzer's. Keep what it finds in test_finds.py.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from random import Random

import atheris

with atheris.instrument_imports(include=["podtug"]):
    import podtug

    for module in walk_packages(podtug.__path__, "podtug."):
        if module.name.split(".")[1] in ("read", "messages", "semantics", "diagnose", "predict", "groups", "gate"):
            import_module(module.name)
    from tests.fuzz.mutations import mutate_text
    from tests.fuzz.targets import TARGETS


def mutate(data, most, seed):
    if seed % 2:
        return atheris.Mutate(data, most)
    return mutate_text(data.decode(errors="replace"), Random(seed)).encode()[:most]


if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"Name a target: {', '.join(TARGETS)}")
target = TARGETS[sys.argv[1]]
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(target.seeds):
        Path(corpus, str(number)).write_bytes(seed)
    arguments = [sys.argv[0], "-max_len=16384", "-timeout=20", *sys.argv[2:], corpus]
    atheris.Setup(arguments, target.__call__, custom_mutator=mutate)
    atheris.Fuzz()
