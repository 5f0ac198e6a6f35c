"""Only a Deployment and a DaemonSet replace a stuck pod when their template is corrected."""

from podtug.diagnose.case import Case
from podtug.diagnose.cause import Draft
from podtug.diagnose.words import sentences

# The causes that are most often mended in the pod's spec.
_OF_THE_IMAGE = ("image-not-found", "image-reference-invalid", "image-platform-mismatch", "image-short-name")
_OF_THE_REST = (
    "pull-secret-not-attached", "pull-secret-registry-mismatch", "scheduler-missing", "node-selector-mismatch",
    "command-not-found", "probe-failing", "hook-failed", "oom-killed", "pod-security-denied", "resources-insufficient",
)  # fmt: skip
_KEEP_A_STUCK_POD = ("StatefulSet", "ReplicaSet", "ReplicationController")


def replacement(case: Case) -> tuple[str, tuple[str, ...]]:
    """How to get a pod of the template as it is now."""
    job = case.pod.controller if case.pod else None
    if case.owner.kind == "CronJob":
        do = "Delete this run's Job: only later runs use the new template"
        delete = case.kubectl("delete job {}", job.name if job else None)
    elif case.owner.kind in _KEEP_A_STUCK_POD:
        do = f"Delete the pod: a {case.owner.kind} does not replace one that is stuck"
        delete = case.kubectl("delete pod {}", case.pod_name)
    else:
        return "Let the rollout replace the pod", ()
    return do, (delete,) if delete else ()


def fixed_specs(case: Case) -> list[Draft]:
    """Adds what else it takes to make a change of the spec count."""
    kind = case.owner.kind
    for draft in () if case.predicted else case.drafts:
        is_patched = any(each.startswith(("kubectl patch ", "kubectl set ")) for each in draft.commands)
        is_recreated = any(each.startswith("kubectl delete ") for each in draft.commands)
        is_of_the_spec = is_patched or draft.cause.id in _OF_THE_IMAGE + _OF_THE_REST
        if draft.impact != "blocking" or is_recreated or not is_of_the_spec:
            continue
        if kind == "Job":
            then = "A Job's pod template cannot be edited: to change it, delete the Job and create it anew"
        elif kind == "Pod" and not case.pasted and draft.cause.id in _OF_THE_REST:
            then = "To change that part of a pod's spec, delete the pod and create it anew"
        elif kind in ("CronJob", *_KEEP_A_STUCK_POD) and case.pod and not case.pod.finished:
            do, commands = replacement(case)
            then = f"Once the template is changed, {do[0].lower()}{do[1:]}"
            draft.commands += commands if is_patched else ()
        else:
            continue
        draft.remedy = sentences(draft.remedy, then)
    return []


def outdated_pods(case: Case) -> list[Draft]:
    wanted = case.workload.status.update_revision if case.workload else ""
    if wanted and case.pod and case.pod.metadata.labels.get("controller-revision-hash", wanted) != wanted:
        for draft in (each for each in case.drafts if each.impact == "blocking"):
            draft.remedy = (
                "The StatefulSet's template has changed since this pod was made, and the update waits for the pod to "
                "be ready. If the change mends this, delete the pod"
            )
            draft.commands = tuple(filter(None, [case.kubectl("delete pod {}", case.pod_name)]))
    return []


RULES = (fixed_specs, outdated_pods)
