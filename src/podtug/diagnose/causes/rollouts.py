"""Only a DaemonSet and a Deployment that is not paused replace a stuck pod when their template is corrected."""

from collections.abc import Iterator

from podtug.diagnose.case import Case, shown
from podtug.diagnose.cause import Cause, Draft
from podtug.diagnose.words import counted, sentences
from podtug.messages.facts import Stage
from podtug.model.meta import condition
from podtug.model.pod import PodSpec
from podtug.model.workload import Workload
from podtug.semantics.health import is_half_rolled_out

PAUSED = Cause(
    "rollout-paused", Stage.ADMIT, "The Deployment is paused, so its template reaches no pod",
    meaning="A paused Deployment makes no ReplicaSet, so a change to it does nothing, and one that was created "
    "paused has no pod and no event.",
    signs="`spec.paused`, and no pod or outdated ones. Where its pods are stuck, their own findings tell of the pause.",
    cure="Resume it with `kubectl rollout resume`.",
)  # fmt: skip

# The causes that are most often mended in the pod's spec.
_OF_THE_IMAGE = ("image-not-found", "image-reference-invalid", "image-platform-mismatch", "image-short-name")
_OF_THE_REST = (
    "pull-secret-not-attached", "pull-secret-registry-mismatch", "scheduler-missing", "node-selector-mismatch",
    "command-not-found", "probe-failing", "hook-failed", "oom-killed", "pod-security-denied", "resources-insufficient",
)  # fmt: skip
_KEEP_A_STUCK_POD = ("StatefulSet", "ReplicaSet", "ReplicationController")
# With these, all whose remedy may be a change of the spec.
_PERHAPS_OF_THE_SPEC = (
    "taint-not-tolerated", "pod-affinity-unsatisfied", "topology-spread-unsatisfied", "host-port-conflict",
    "quota-exceeded", "admission-denied", "serviceaccount-missing", "config-ref-missing", "app-crash",
    "image-not-on-node", "image-mirror-rewrite-invalid", "image-format-unsupported", "registry-access-denied",
)  # fmt: skip
SINCE_IT_WAS_MADE = "since this pod was made"
_EDITS = ("kubectl patch ", "kubectl set ")


def replacement(case: Case) -> tuple[str, tuple[str, ...]]:
    """How to get a pod of the template as it is now."""
    job = case.pod.controller if case.pod else None
    if case.owner.kind == "CronJob":
        do = "Delete this run's Job: only later runs use the new template"
        command = case.kubectl("delete job {}", job.name if job else None)
    elif case.owner.kind in _KEEP_A_STUCK_POD:
        do = f"Delete the pod: a {case.owner.kind} does not replace one that is stuck"
        command = case.kubectl("delete pod {}", case.pod_name)
    elif is_paused(case):
        do, command = "Resume the Deployment: it is paused, so it replaces no pod", resume_command(case)
    else:
        return "Let the rollout replace the pod", ()
    return do, (command,) if command else ()


def is_paused(case: Case) -> bool:
    if case.workload is None or case.workload.kind != "Deployment":
        return False
    progress = condition(case.workload.status.conditions, "Progressing")  # all that `kubectl describe` shows of it
    return case.workload.spec.paused or bool(case.pasted and progress and progress.reason == "DeploymentPaused")


def resume_command(case: Case) -> str | None:
    return case.kubectl("rollout resume deployment/{}", case.owner.name)


def fixed_specs(case: Case) -> list[Draft]:
    """Adds what else it takes to make a change of the spec count."""
    kind = case.owner.kind
    for draft in () if case.predicted else case.drafts:
        is_patched = any(each.startswith(_EDITS) for each in draft.commands)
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


def held_back_changes(case: Case) -> list[Draft]:
    """A CronJob's run and a paused Deployment's pod stay as they were made, though the fault may have been seen to."""
    controller, template = case.pod.controller if case.pod else None, case.workload.template if case.workload else None
    if not (controller and template and (case.owner.kind == "CronJob" or is_paused(case))):
        return []
    maker = case.find(Workload, controller.name, controller.kind)
    if not (isinstance(maker, Workload) and maker.template and case.pod and not case.pod.finished):
        return []
    do, commands = replacement(case)
    for draft in (each for each in case.drafts if each.impact == "blocking" and each.commands != commands):
        if changed := _change_for(draft.cause.id, maker.template.spec, template.spec):
            since = f"The {case.owner.kind}'s template has got {changed} {SINCE_IT_WAS_MADE}"
            draft.summary, draft.remedy, draft.commands = sentences(draft.summary, since), do, commands
    return []


def _change_for(cause: str, old: PodSpec, new: PodSpec) -> str:
    """What has changed that bears on this cause."""
    is_of_a_login = cause.startswith("pull-secret-") or cause == "registry-credentials-rejected"
    if is_of_a_login and set(new.pull_secrets) - set(old.pull_secrets):
        return "another pull secret"
    if cause.startswith("image-") and [it.image for it in old.all_containers] != [
        it.image for it in new.all_containers
    ]:
        return "another image"
    return "another schedulerName" if cause == "scheduler-missing" and old.scheduler_name != new.scheduler_name else ""


def paused_deployments(case: Case) -> list[Draft]:
    if not (case.drafts and is_paused(case) and (resume := resume_command(case))):
        return []
    for draft in (each for each in case.drafts if resume not in each.commands and not each.is_mended):
        edits = [place for place, each in enumerate(draft.commands) if each.startswith(_EDITS)]
        if any(each.startswith("kubectl rollout restart ") for each in draft.commands):
            then, place = "The Deployment is paused, and cannot be restarted until it is resumed", 0
        elif edits or draft.cause.id in _OF_THE_IMAGE + _OF_THE_REST + _PERHAPS_OF_THE_SPEC:
            then = "The Deployment is paused, so a change to it reaches no pod until it is resumed"
            place = edits[-1] + 1 if edits else len(draft.commands)
        else:
            continue
        draft.remedy = sentences(draft.remedy, then)
        draft.commands = (*draft.commands[:place], resume, *draft.commands[place:])
    return []


def kept_waiting(case: Case) -> Iterator[Draft]:
    deployment = case.workload
    if not (deployment and is_paused(case) and case.about == case.owner) or case.predicted:
        return
    if case.pasted and not (deployment.origin and deployment.origin.form == "describe" and deployment.spec.replicas):
        return  # only a whole description tells how many pods there are
    status = deployment.status
    if not (status.replicas or deployment.spec.replicas == 0 or condition(status.conditions, "ReplicaFailure")):
        summary = "The Deployment is paused and has no pod. It makes none until it is resumed"
    elif is_half_rolled_out(deployment) and not any(it.blocked for it in case.scene.cases if it.owner == case.owner):
        old = counted(status.replicas - status.updated_replicas, "pod")
        summary = f"The Deployment is paused, and keeps {old} of an earlier template until it is resumed"
    else:
        return
    do = "Resume it, unless it is meant to wait"
    sign = shown(deployment, "paused: true" if deployment.spec.paused else "DeploymentPaused")
    yield PAUSED(summary, do=do, run=[resume_command(case)], seen=[sign], impact="risk")


RULES = (held_back_changes, fixed_specs, outdated_pods, paused_deployments, kept_waiting)
