"""Helm waits for a hook's Job or Pod to end, so one that needs what Helm makes only afterwards never does."""

from collections.abc import Iterator

from podtug.diagnose.case import Case, shown
from podtug.diagnose.cause import Draft
from podtug.diagnose.causes import admission, configuration, pull_secrets, volumes
from podtug.diagnose.words import sentences
from podtug.model.message import ref_of
from podtug.model.meta import Object
from podtug.model.pod import PodSpec
from podtug.model.snapshot import Gap, Snapshot
from podtug.predict.configuration import required_sources
from podtug.predict.intents import Intent
from podtug.predict.phases import HOOK, WEIGHT, Release, comes_before, is_awaited, phases, weight
from podtug.predict.world import is_new
from podtug.read.manifests import Manifests

_PULL_SECRET = "pull secret"
_CAUSES = {
    "ServiceAccount": admission.ACCOUNT_MISSING,
    "ConfigMap": configuration.MISSING,
    "Secret": configuration.MISSING,
    "PersistentVolumeClaim": volumes.UNBOUND,
    _PULL_SECRET: pull_secrets.MISSING,
}


def made_too_late(intent: Intent, manifests: Manifests, target: Snapshot, release: Release) -> Iterator[Draft]:
    hook, action = intent.source, release.action
    if not is_awaited(hook):
        return
    phase = next((each for each in (f"pre-{action}", f"post-{action}") if each in phases(hook)), None)
    if phase is None:
        return
    for role, name in dict.fromkeys(_needs(intent.pod.spec)):
        kind = "Secret" if role == _PULL_SECRET else role
        needed = manifests.snapshot.find(Object, hook.namespace, name, kind)
        if not isinstance(needed, Object) or comes_before(needed, hook, phase):
            continue
        live = Gap.ABSENT if is_new(target, hook.namespace or "") else target.find(Object, hook.namespace, name, kind)
        if isinstance(live, Object):
            continue
        doubts = (
            "It may be in the cluster already" if live is Gap.UNKNOWN else "",
            "That matters only if the image is private" if role == _PULL_SECRET else "",
        )
        is_sure = manifests.is_from_helm and not any(doubts)
        yield _CAUSES[role](
            sentences(
                f"This {phase} hook needs {role} {name}, which {_when(needed, phase)}, so `helm {action}` would wait "
                "for the hook until it times out",
                *doubts,
                "kubectl apply ignores hooks, and is not affected",
            ),
            do=f'Annotate {kind} {name} with {HOOK}: {",".join(phases(hook))} and {WEIGHT}: "{weight(hook) - 1}"'
            + (
                "" if phases(needed) else ". Helm does not uninstall a hook, so a copy for this one alone may be better"
            ),
            seen=[shown(hook, f"{HOOK}: {','.join(phases(hook))}"), shown(needed, f"{kind} {name}")],
            impact="blocking" if is_sure else "risk",
            confidence="likely" if is_sure else "possible",
            topic=name,
        )


def _needs(spec: PodSpec) -> Iterator[tuple[str, str]]:
    if spec.account != "default":
        yield "ServiceAccount", spec.account
    yield from ((each.kind, each.name) for each in required_sources(spec))
    claims = filter(None, (each.persistent_volume_claim for each in spec.volumes))
    yield from (("PersistentVolumeClaim", each.claim_name) for each in claims)
    yield from ((_PULL_SECRET, name) for name in spec.pull_secrets)


def _when(needed: Object, phase: str) -> str:
    if not (made_in := phases(needed)):
        return "is no hook and is made only after the hooks have ended"
    if phase in made_in:
        return "comes after it in the order of weights and then names"
    return f"is made only for {' and '.join(made_in)}"


def spare_the_release(cases: list[Case], manifests: Manifests, release: Release) -> None:
    """What is wrong with a hook for tests, deletion or rollback holds up no install or upgrade."""
    left_out = {ref_of(each): each for each in manifests.objects if release.leaves_out(each)}
    made = {ref_of(each) for each in manifests.objects if left_out and not release.leaves_out(each)}
    for case in (each for each in cases if each.about in left_out and each.about not in made):
        only_for = " and ".join(phases(left_out[case.about]))
        for draft in (each for each in case.drafts if each.impact == "blocking"):
            draft.impact = "risk"
            draft.summary = sentences(
                draft.summary, f"This is a {only_for} hook, so it does not hold up `helm {release.action}`"
            )
