"""Under the chart's rights, sync converges after each fault, with no copy lost and a foreign Secret untouched."""

import json
import sys

import pytest

from tests.e2e import sync_ordeals
from tests.e2e.lab import SCRIPT, Lab


@pytest.fixture(scope="module")
def outcomes():
    """The ordeals mostly wait, so they run side by side, on a lab of their own whose API server they restart."""
    with Lab() as lab:
        lab.up(node=False, scheduler=False, controllers=False)
        done = lab.run(sys.executable, "-m", sync_ordeals.__name__, check=True, cwd=SCRIPT.parents[1])
        return json.loads(done.stdout)


@pytest.mark.parametrize("ordeal", [each.__name__ for each in sync_ordeals.ORDEALS])
def test_sync_recovers(outcomes, ordeal):
    assert outcomes[ordeal] is None, outcomes[ordeal]
