"""A file per family of causes. Each holds its rules, their wording and their manual pages."""

from collections.abc import Callable, Iterable

from podtug.diagnose.case import Case
from podtug.diagnose.cause import Cause, Draft
from podtug.diagnose.causes import (
    access,
    admission,
    apis,
    configuration,
    containers,
    controllers,
    crashes,
    credentials,
    images,
    nodes,
    old_pods,
    probes,
    pull_secrets,
    registries,
    repetition,
    rollouts,
    schedulers,
    scheduling,
    silence,
    specs,
    stuck,
    superseded,
    untried,
    volumes,
)

# In the order in which they run: a later family may look at what the earlier ones have found.
_FAMILIES = (
    admission, apis, access, schedulers, silence, scheduling, specs, volumes, nodes, images, registries,
    credentials, pull_secrets, untried, configuration, containers, probes, crashes, stuck, controllers, old_pods,
    rollouts, repetition, superseded,
)  # fmt: skip

RULES: list[Callable[[Case], Iterable[Draft]]] = [rule for family in _FAMILIES for rule in family.RULES]
CAUSES: dict[str, Cause] = {
    each.id: each for family in _FAMILIES for each in vars(family).values() if isinstance(each, Cause)
}
