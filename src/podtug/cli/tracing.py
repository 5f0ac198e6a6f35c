"""-v: each request, on standard error."""

import click

from podtug.cli.output import tell

_SERVICES = ("sync", "schedule")  # whose logs are JSON


def trace_requests(call: click.Context, _: click.Parameter, wanted: bool) -> None:
    """An option's callback."""
    if not wanted or call.resilient_parsing:
        return
    import logging

    from podtug.clients.trace import REQUESTS
    from podtug.runtime.logs import log

    class Trace(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if call.command.name in _SERVICES:
                log("info", record.getMessage())
            else:
                tell(record.getMessage())

    REQUESTS.setLevel(logging.DEBUG)
    REQUESTS.addHandler(Trace())
