import pytest

from tests.clients.registries import serve
from tests.clients.servers import certificate, scripted

__all__ = ["certificate", "scripted", "serve"]


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses before retries, which take no time here."""
    taken = []
    for module in ("transport", "registry_http"):
        monkeypatch.setattr(f"podtug.clients.{module}.sleep", taken.append)
    return taken
