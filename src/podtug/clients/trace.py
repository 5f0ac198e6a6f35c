"""The log of requests that -v shows."""

import logging
import time

REQUESTS = logging.getLogger("podtug.requests")


def trace(method: str, url: str, status: int, started: float) -> None:
    """Leaves the query out, as a registry signs its redirects there. `started` is a monotonic time."""
    REQUESTS.debug("%s %s %d in %d ms", method, url.partition("?")[0], status, (time.monotonic() - started) * 1000)
