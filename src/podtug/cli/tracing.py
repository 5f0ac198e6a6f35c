"""-v: each request, on standard error."""

import click

from podtug.cli.output import tell

_SERVICES = ("sync", "schedule")  # whose logs are JSON


def trace_requests(call: click.Context, _: click.Parameter, wanted: bool) -> None:
    """An option's callback."""
    if not wanted or call.resilient_parsing:
        return
    import logging
    import re

    from podtug.runtime.logs import log

    class Trace(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            line = re.sub(r"\?\S*", "", record.getMessage())  # a query is long, and may hold a token
            if call.command.name in _SERVICES:
                log("info", line)
            else:
                tell(line)

    for name in ("urllib3.connectionpool", "podtug.requests"):
        logging.getLogger(name).setLevel(logging.DEBUG)
        logging.getLogger(name).addHandler(Trace())
