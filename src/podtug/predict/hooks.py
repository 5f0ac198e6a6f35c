"""Helm waits for a hook's Job or Pod to end, so one that needs what Helm makes only afterwards never does."""

import re
from collections.abc import Iterator

from podtug.diagnose.case import shown
from podtug.diagnose.cause import Draft
from podtug.diagnose.causes import admission, configuration, pull_secrets, volumes
from podtug.diagnose.words import sentences
from podtug.model.meta import Object
from podtug.model.pod import PodSpec
from podtug.model.snapshot import Gap, Snapshot
from podtug.model.workload import Workload
from podtug.predict.configuration import required_sources
from podtug.predict.intents import Intent
from podtug.predict.world import is_new
from podtug.read.manifests import Manifests

_HOOK, _WEIGHT = "helm.sh/hook", "helm.sh/hook-weight"
_PULL_SECRET = "pull secret"
_CAUSES = {
    "ServiceAccount": admission.ACCOUNT_MISSING,
    "ConfigMap": configuration.MISSING,
    "Secret": configuration.MISSING,
    "PersistentVolumeClaim": volumes.UNBOUND,
    _PULL_SECRET: pull_secrets.MISSING,
}


def made_too_late(intent: Intent, manifests: Manifests, target: Snapshot) -> Iterator[Draft]:
    hook, case = intent.source, intent.case
    if hook.kind not in ("Job", "Pod") or not _phases(hook):
        return
    action = "upgrade" if case.scene.once("is installed", lambda: _is_installed(manifests, target)) else "install"
    phase = next((each for each in (f"pre-{action}", f"post-{action}") if each in _phases(hook)), None)
    if phase is None:
        return
    for role, name in dict.fromkeys(_needs(intent.pod.spec)):
        kind = "Secret" if role == _PULL_SECRET else role
        needed = manifests.snapshot.find(Object, hook.namespace, name, kind)
        if not isinstance(needed, Object) or _comes_before(needed, hook, phase):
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
            do=f'Annotate {kind} {name} with {_HOOK}: {",".join(_phases(hook))} and {_WEIGHT}: "{_weight(hook) - 1}"'
            + (
                ""
                if _phases(needed)
                else ". Helm does not uninstall a hook, so a copy for this one alone may be better"
            ),
            seen=[shown(hook, f"{_HOOK}: {','.join(_phases(hook))}"), shown(needed, f"{kind} {name}")],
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


def _is_installed(manifests: Manifests, target: Snapshot) -> bool:
    own = (each for each in manifests.objects if isinstance(each, Workload) and not _phases(each))
    return any(isinstance(target.find(Object, each.namespace, each.name, each.kind), Object) for each in own)


def _comes_before(needed: Object, hook: Object, phase: str) -> bool:
    phases = _phases(needed)
    if phase.startswith("post-") and (not phases or phase.replace("post-", "pre-") in phases):
        return True
    # Hooks go by weight, then by name, and only then by kind, where Jobs and Pods come after all that they can need.
    return phase in phases and (_weight(needed), needed.name) <= (_weight(hook), hook.name)


def _when(needed: Object, phase: str) -> str:
    if not (phases := _phases(needed)):
        return "is no hook and is made only after the hooks have ended"
    if phase in phases:
        return "comes after it in the order of weights and then names"
    return f"is made only for {' and '.join(phases)}"


def _phases(item: Object) -> list[str]:
    return item.metadata.annotations.get(_HOOK, "").lower().replace(",", " ").split()


def _weight(item: Object) -> int:
    text = item.metadata.annotations.get(_WEIGHT, "")
    return int(text) if re.fullmatch(r"[-+]?[0-9]{1,18}", text) else 0
