import os

import pytest

# A fault in podtug must show as a traceback, and not pass for a refusal of bad input.
os.environ["PODTUG_DEBUG"] = "1"


@pytest.fixture(autouse=True)
def plain_output(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
