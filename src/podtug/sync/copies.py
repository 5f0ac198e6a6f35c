"""Makes, corrects and removes one copy. Each write is conditional on the version that was judged."""

from podtug.clients.objects import Objects, Raw
from podtug.model.message import Ref
from podtug.semantics.keyring import PLACEHOLDER
from podtug.sync.rules import Rule, matches
from podtug.sync.views import OWNER, SELECTOR, Held, Source

_MANAGED = {"app.kubernetes.io/managed-by": "podtug"}


def is_current(rule: Rule, source: Source, held: Held) -> bool:
    marks = _marks(rule, source, held.labels, held.annotations)
    return held.digest == source.digest and marks == {"labels": held.labels, "annotations": held.annotations}


def create(objects: Objects, ref: Ref, rule: Rule, source: Source) -> None:
    objects.create(ref, _body(source, {"name": ref.name, **_marks(rule, source, {}, {})}))


def update(objects: Objects, ref: Ref, rule: Rule, source: Source, held: Held) -> None:
    current = objects.get(ref) or {}
    if current.get("type") != source.type or current.get("immutable"):  # neither can be changed in place
        remove(objects, ref, held)
        create(objects, ref, rule, source)
        return
    marks = _marks(rule, source, held.labels, held.annotations)
    objects.put(ref, _body(source, current["metadata"] | marks | {"resourceVersion": held.version}))


def remove(objects: Objects, ref: Ref, held: Held) -> None:
    objects.delete(ref, uid=held.uid, resourceVersion=held.version)


def _body(source: Source, metadata: Raw) -> Raw:
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": source.type, "data": source.data}


def _marks(rule: Rule, source: Source, labels: dict[str, str], annotations: dict[str, str]) -> Raw:
    """Those on the allow-lists follow the source. What others have put on the copy stays."""

    def following(globs: tuple[str, ...], of_source: dict[str, str], of_copy: dict[str, str]) -> dict[str, str]:
        kept = {key: each for key, each in of_copy.items() if not matches(key, globs)}
        wanted = kept | {key: each for key, each in of_source.items() if matches(key, globs)}
        return {key: each for key, each in wanted.items() if key not in (PLACEHOLDER, SELECTOR)}

    own = {OWNER: rule.owner, SELECTOR: rule.selector} if rule.selector else {OWNER: rule.owner}
    return {
        "labels": following(rule.copy_labels, source.labels, labels) | _MANAGED,
        "annotations": following(rule.copy_annotations, source.annotations, annotations) | own,
    }
