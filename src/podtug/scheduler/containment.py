"""One object that trips the scheduler up must not keep every other pod waiting."""

from collections.abc import Iterator
from contextlib import contextmanager

from podtug.runtime.logs import log


@contextmanager
def contained(**where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log_unexpected(error, **where)


def log_unexpected(error: Exception, **where: str) -> None:
    log("error", "unexpected error", error=f"{type(error).__name__}: {error}", **where)
