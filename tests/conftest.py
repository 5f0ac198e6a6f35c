import os

import pytest
from hypothesis import HealthCheck, settings

# A fault in podtug must show as a traceback, and not pass for a refusal of bad input.
os.environ["PODTUG_DEBUG"] = "1"

# The same examples on every run, and no verdict that depends on the clock.
settings.register_profile(
    "steady", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("steady")


@pytest.fixture(autouse=True)
def plain_output(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
