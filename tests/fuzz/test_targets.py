"""A short, seeded run of each target. `python -m tests.fuzz` runs one for as long as you like."""

from random import Random

import pytest

from tests.fuzz.mutations import mutate_text
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_no_input_ends_in_a_traceback(name):
    random, target = Random(name), TARGETS[name]
    for _ in range(15):
        target(mutate_text(random.choice(target.seeds).decode(errors="replace"), random).encode())
