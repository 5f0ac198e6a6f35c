"""What explains a container that cannot start or keep running, and a workload that cannot make its pods."""

from collections import Counter

from podtug.model.pod import ContainerStatus, Pod
from podtug.model.workload import Workload
from podtug.read.live.asks import Get, Listing, Names
from podtug.read.live.inquiry import Inquiry
from podtug.read.live.logs import Log, has_moved_on
from podtug.read.live.trouble import Trouble, waiting_reasons
from podtug.semantics.configuration import environment_sources, volume_sources
from podtug.semantics.health import is_half_rolled_out, is_looping, running_init_container

_MOST_LOGGED_PODS = 3  # of one workload


def read_configuration(inquiry: Inquiry, trouble: Trouble) -> None:
    wanted: list[Get] = []
    for pod in trouble.unwell:
        if "CreateContainerConfigError" in waiting_reasons(pod):
            wanted += (Get(each.kind, pod.namespace, each.name) for each in environment_sources(pod.spec))
        if pod.status.phase == "Pending" and trouble.is_warned(pod, "FailedMount"):
            wanted += (Get(each.kind, pod.namespace, each.name) for each in volume_sources(pod.spec))
    inquiry.ask("ConfigMaps and Secrets", needed=wanted, helpful=[Names(each.kind, each.namespace) for each in wanted])


def read_next_steps(inquiry: Inquiry, trouble: Trouble) -> None:
    """Before a rollout is told to stop an old pod first, whether the new one would then start."""
    waiting = {each.namespace for each in (*trouble.unplaced, *trouble.short)}
    for each in filter(is_half_rolled_out, inquiry.snapshot.all(Workload, "Deployment")):
        if each.namespace in waiting and each.template:
            sources = (*environment_sources(each.template.spec), *volume_sources(each.template.spec))
            names = (Names(kind, each.namespace) for kind in sorted({source.kind for source in sources}))
            inquiry.ask("what a rollout needs", helpful=[Listing("Node"), *names])


def read_accounts(inquiry: Inquiry, trouble: Trouble) -> None:
    blamed = (each for each in trouble.short if any("serviceaccount" in said.text for said in trouble.warnings(each)))
    inquiry.ask(
        "ServiceAccounts",
        needed=[Listing("ServiceAccount", each.namespace) for each in blamed],
        helpful=[Listing("ServiceAccount", each.namespace) for each in trouble.short],
    )


def read_crashes(inquiry: Inquiry, trouble: Trouble) -> None:
    logs: list[Log] = []
    given: list[Get] = []
    logged: Counter[str] = Counter()
    for pod in sorted(trouble.unwell, key=lambda each: each.metadata.creation_timestamp or "", reverse=True):
        workload = pod.controller.uid if pod.controller else pod.metadata.uid
        crashed = [each for each in pod.status.all_containers if _has_crashed(pod, each, inquiry.snapshot.taken_at)]
        holding = [init] if (init := running_init_container(pod)) and not crashed and trouble.is_late(pod) else []
        if (crashed or holding or trouble.is_warned(pod, "Unhealthy")) and logged[workload] < _MOST_LOGGED_PODS:
            logged[workload] += 1
            logs += (Log("Pod", pod.namespace, pod.name, each.name, has_moved_on(each)) for each in crashed)
            logs += (Log("Pod", pod.namespace, pod.name, each.name) for each in holding)
            mounted = (each for each in volume_sources(pod.spec) if each.kind == "Secret")
            given += (Get(each.kind, pod.namespace, each.name) for each in (*environment_sources(pod.spec), *mounted))
    # A program or its probe may print what it was given, and only a value that is known can be blanked.
    inquiry.ask("logs", needed=logs, helpful=given)


def _has_crashed(pod: Pod, status: ContainerStatus, now: float | None) -> bool:
    if ended := status.state.terminated:
        must_keep_running = pod.spec.restart_policy == "Always" and status in pod.status.container_statuses
        return bool(ended.exit_code) or must_keep_running
    return has_moved_on(status) and (not status.ready or is_looping(status, now))
