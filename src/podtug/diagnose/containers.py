"""What the rules about a container's start, probes and end have in common."""

from podtug.diagnose.case import Case
from podtug.messages.facts import Symptom
from podtug.model.pod import ContainerStatus

KILLED, TERMINATED = 137, 143
_EXPLAIN_A_CRASH = frozenset((
    "api-not-served", "crd-missing", "rbac-denied", "api-unreachable", "image-platform-mismatch", "command-not-found",
    "oom-killed", "probe-failing", "volume-mount-failed", "node-disk-full", "config-ref-missing", "pod-security-denied",
    "hook-failed",
))  # fmt: skip


def called(container: str) -> str:
    return f"Container {container}" if container else "The container"


def is_explained(case: Case) -> bool:
    return any(each.impact == "blocking" and each.cause.id in _EXPLAIN_A_CRASH for each in case.drafts)


def status_of(case: Case, name: str) -> ContainerStatus | None:
    every = case.pod.status.all_containers if case.pod else []
    return next((each for each in every if each.name == name), every[0] if len(every) == 1 else None)


def crash_loops(case: Case) -> list[Symptom]:
    return [fact for fact in case.of(Symptom) if fact.word in ("CrashLoopBackOff", "Error") and not fact.hearsay]


def log_command(case: Case, container: str) -> str | None:
    status = status_of(case, container)
    previous = " --previous" if status is None or (status.restart_count and not status.state.terminated) else ""
    return case.kubectl(f"logs {{}} -c {{}}{previous}", case.pod_name, container) or case.kubectl(
        f"logs {{}}{previous}", case.pod_name
    )
