"""podtug schedule"""

from typing import Any

import click

from podtug.cli.flags import context_options, duration_option
from podtug.cli.services import ServiceFlags, service_options
from podtug.cli.sources import Sources


@click.command(short_help="Run as a second scheduler.")
@click.option("--name", "names", multiple=True, default=["podtug"], metavar="NAME",
              help="A schedulerName to serve; by default podtug. May be repeated.")  # fmt: skip
@click.option("--swm", is_flag=True, help="Also stand in for SWM's controller, and run its Applications.")
@duration_option("--time-limit", "The longest search for a plan", "5s")
@service_options
@context_options
def schedule(names: tuple[str, ...], swm: bool, time_limit: float, service: ServiceFlags, **flags: Any) -> int:
    """Binds the pods that ask for it: plain pods by priority, and groups by plan.

    \b
    Examples:
      podtug schedule --listen :8080
      podtug schedule --name qos-scheduler --swm
    """
    from podtug.scheduler.controller import Scheduler

    cluster = Sources(**flags, logs_json=True).connect()
    service.run(cluster, Scheduler(cluster, names, swm=swm, time_limit=time_limit), f"podtug-schedule-{min(names)}")
    return 0
