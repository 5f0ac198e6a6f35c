"""What planning a repair needs, and the steps that several kinds of repair share."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from msgspec import Struct

from podtug.clients.errors import Forbidden
from podtug.clients.objects import Objects, Raw
from podtug.diagnose.case import Case
from podtug.model.message import Ref
from podtug.model.secret import Login
from podtug.model.workload import REPLACE_THEIR_PODS, WORKLOAD_KINDS
from podtug.repair.changes import Edit, Patch, Restart, Step
from podtug.repair.effect import restarts_pods
from podtug.repair.pointers import value_at
from podtug.semantics.references import ImageRef

_KEEPERS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
    "podtug.io/sync": "podtug sync",
}


class Supply(Struct, frozen=True):
    """Logins from outside a pod's namespace, and the only namespaces that they may go to."""

    source: str = ""
    logins: tuple[Login, ...] = ()
    namespaces: tuple[str, ...] = ()  # globs

    def for_namespace(self, namespace: str | None) -> tuple[Login, ...]:
        return self.logins if any(fnmatchcase(namespace or "", glob) for glob in self.namespaces) else ()


class Workshop:
    def __init__(
        self, objects: Objects, opens: Callable[[ImageRef, Login | None], bool | None], supply: Supply
    ) -> None:
        self.objects, self.supply = objects, supply
        self.opens = opens  # whether the registry lets this login read the image; None if it cannot be asked
        self.read = cache(self._read)
        self.notes: list[str] = []  # why a repair that one might expect is not offered

    def _read(self, ref: Ref) -> Raw | None:
        try:
            return self.objects.get(ref)
        except Forbidden:
            self.notes.append(f"{ref} may not be read, so no repair that changes it is offered.")
            return None

    def edit(self, target: Ref, summary: str, path: str, change: Callable[[Any], Any]) -> Step | None:
        item = self.read(target)
        if item is None:
            return None
        edit = Edit(path, value_at(item, path), change(value_at(item, path)))
        if edit.old == edit.new:
            return None
        patch = Patch(target, item["metadata"]["uid"], (edit,))
        return Step(summary, patch, restarts_pods(item, path), keeper_warning(item, summary))

    def edit_template(self, case: Case, summary: str, field: str, change: Callable[[Any], Any]) -> list[Step]:
        """No steps if there is no template that can be changed: a bare pod's and a Job's cannot."""
        owner = case.owner
        if owner.kind not in WORKLOAD_KINDS or owner.kind == "Job":
            return []
        step = self.edit(owner, summary, f"{template_path(owner)}/{field}", change)
        if step is None:
            return []
        # Only these two roll out past a pod that is not ready. A paused Deployment would make the same pod again.
        is_enough = owner.kind == "Deployment" or (owner.kind == "DaemonSet" and step.restarts_pods)
        return [step] if is_enough else [step, *restart(case)]


def template_path(owner: Ref) -> str:
    return f"{'/spec/jobTemplate' if owner.kind == 'CronJob' else ''}/spec/template/spec"


def restart(case: Case) -> Iterator[Step]:
    pod = case.pod
    if not (pod and pod.controller and pod.controller.kind in REPLACE_THEIR_PODS):
        return
    if pod.status.phase == "Pending" or not any(each.ready for each in pod.status.container_statuses):
        yield Step(f"Recreate pod {pod.name}, which is not serving", Restart(case.about, pod.metadata.uid), True)


def keeper_warning(item: Raw, summary: str) -> str:
    metadata = item["metadata"]
    marks = (metadata.get("labels") or {}) | (metadata.get("annotations") or {})
    keepers = [f"{tool} ({marks[key].partition(':')[0]})" for key, tool in _KEEPERS.items() if key in marks]
    keepers += ["Helm"] if marks.get("app.kubernetes.io/managed-by") == "Helm" else []
    keepers += [
        f"{each['kind']} {each['name']}" for each in metadata.get("ownerReferences", ()) if each.get("controller")
    ]
    if not keepers:
        return ""
    return (
        f"{keepers[0]} owns {item['kind']} {metadata['name']}, so this change will be reverted. "
        f"Make it at the source too: {summary[0].lower()}{summary[1:]}."
    )
