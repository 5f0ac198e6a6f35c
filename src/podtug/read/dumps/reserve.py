"""The calm pods that are left out of a Snapshot, and the way back to them should a rule need one after all."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import msgspec

from podtug.model.meta import Object
from podtug.model.pod import Pod
from podtug.model.snapshot import Focus, Key, Snapshot
from podtug.read.dumps.cursor import Extent
from podtug.read.dumps.glance import Glance
from podtug.read.dumps.pieces import Batch, decode_item, split_array

_Spot = tuple[int, int, int]  # the batch, the place in it, and how many pods of the Snapshot come before


class Reserve:
    def __init__(self, snapshot: Snapshot, focus: Focus) -> None:
        self._snapshot, self._focus = snapshot, focus
        self._sources: list[Extent | bytes] = []
        self._last: Batch | None = None
        self._spots: dict[str, dict[str, _Spot]] = {}  # by namespace and name
        self._is_closed = False

    def take(self, pod: Glance, batch: Batch, place: int) -> bool:
        """Notes where a calm pod is. False if it belongs in the Snapshot instead."""
        namespace, name = pod.metadata.namespace, pod.metadata.name
        spots = self._spots.get(namespace)
        if spots is None:
            # A namespace's first pod stays, so that the Snapshot still shows where there are pods.
            if not self._is_asked_about(namespace):
                self._spots[namespace] = {}
            return False
        held = self._snapshot.objects["Pod"]
        if self._is_closed or (namespace, name) in held:  # it replaces an earlier dump's
            return False
        if batch is not self._last:
            # What came from a pipe or an archive cannot be read again, so it is kept, less its blanks.
            self._sources.append(batch.extent or msgspec.json.format(batch.array, indent=-1))
            self._last = batch
        spots[name] = len(self._sources) - 1, place, len(held)
        return True

    def close(self) -> None:
        """Takes no more pods."""
        self._is_closed = True

    def settle(self) -> None:
        """Brings back the pods that were warned about, or all if the nodes' load matters, and counts the rest."""
        snapshot = self._snapshot
        held = snapshot.objects.get("Pod", {})
        for key in held:  # a later dump has replaced these
            self._release(*key)
        if _needs_load(snapshot):
            keys: list[Key] = [(namespace, name) for namespace, spots in self._spots.items() for name in spots]
        else:
            warnings = (each.about for each in snapshot.messages if each.type != "Normal")
            keys = [(about.namespace, about.name) for about in warnings if about and about.kind == "Pod"]
        if needed := sorted(spot for key in keys if (spot := self._release(*key))):
            # The order of the pods decides that of findings which rank alike.
            ordered = sorted([*self._read_again(needed), *enumerate(held.values())], key=itemgetter(0))
            snapshot.objects["Pod"] = {(pod.namespace, pod.name): pod for _, pod in ordered}
        snapshot.left_out = {namespace: len(spots) for namespace, spots in self._spots.items()}

    def _is_asked_about(self, namespace: str) -> bool:
        focus = self._focus
        return bool(focus.kind or focus.selector) and focus.namespace in (namespace, None)

    def _release(self, namespace: str | None, name: str) -> _Spot | None:
        return self._spots.get(namespace or "", {}).pop(name, None)

    def _read_again(self, spots: list[_Spot]) -> Iterator[tuple[int, Object]]:
        for number, group in groupby(spots, itemgetter(0)):
            source = self._sources[number]
            texts = split_array(source if isinstance(source, bytes) else b"[%b]" % source.read())
            yield from ((rank, decode_item(texts[place], Pod)) for _, place, rank in group)


def _needs_load(snapshot: Snapshot) -> bool:
    is_all_listed = snapshot.is_listed("Node") and snapshot.is_listed("Pod")
    return is_all_listed and not all(pod.spec.node_name for pod in snapshot.all(Pod))
