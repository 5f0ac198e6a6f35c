"""Keeps a copy of some objects current: list, watch, and list again whenever the watch cannot be trusted."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

import msgspec
from msgspec import Raw, Struct

from podtug.clients import Cluster
from podtug.clients.errors import Expired, NotFound, Unreachable
from podtug.clients.resources import RESOURCES, Resource
from podtug.clients.watch import current_version, watch
from podtug.errors import PodtugError
from podtug.runtime.backoff import pause_after
from podtug.runtime.logs import log

T = TypeVar("T")

_GRACE = 5  # seconds after a watch should have ended, at which its connection counts as dead


class _Identity(Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""


class _Head(Struct):
    metadata: _Identity


_HEAD = msgspec.json.Decoder(_Head)


class Informer(Generic[T]):
    """`reduce` makes an object as small as its user can bear, or None to forget it. Only a change of that is told."""

    def __init__(
        self,
        cluster: Cluster,
        resource: Resource,
        reduce: Callable[[Raw], T | None],
        changed: Callable[[str, str], None],
        *,
        namespace: str | None = None,
        fields: str = "",
    ) -> None:
        self._cluster, self._resource, self._namespace, self._fields = cluster, resource, namespace, fields
        self._reduce, self._changed = reduce, changed
        self._held: dict[str, dict[str, T]] = {}
        self.synced = threading.Event()
        self._heard_at = time.monotonic()
        self._is_served = True
        self.trouble = ""

    @property
    def silence(self) -> float:
        """The seconds since the server last answered."""
        return time.monotonic() - self._heard_at

    def get(self, namespace: str, name: str) -> T | None:
        return self._held.get(namespace, {}).get(name)

    def items(self, namespace: str = "") -> dict[str, T]:
        return dict(self._held.get(namespace, {}))

    def values(self) -> Iterator[T]:
        return (item for held in list(self._held.values()) for item in list(held.values()))

    def start(self, stop: threading.Event, watch_seconds: int) -> None:
        threading.Thread(target=self._run, args=(stop, watch_seconds), daemon=True).start()

    def relist(self) -> None:
        self._replace_all(self._cluster.list(self._resource, self._namespace, fields=self._fields, page_size=500))
        self._note_served(True)

    def _replace_all(self, listed: Iterable[Raw]) -> None:
        gone = {(namespace, name) for namespace, held in self._held.items() for name in held}
        for raw in listed:
            identity = _HEAD.decode(raw).metadata
            gone.discard((identity.namespace, identity.name))
            self._set(identity.namespace, identity.name, self._reduce(raw))
        for namespace, name in gone:
            self._set(namespace, name, None)
        self._heard()
        self.synced.set()

    def _run(self, stop: threading.Event, watch_seconds: int) -> None:
        version, failures = "", 0
        while not stop.is_set():
            try:
                if not version:
                    # Taken before the list, so that the watch may repeat a change and cannot miss one.
                    version = current_version(self._cluster, self._resource, self._namespace, self._fields)
                    self.relist()
                version, failures = self._watch(stop, version, watch_seconds), 0
            except (PodtugError, msgspec.DecodeError) as error:
                version, failures = "", failures + 1
                if isinstance(error, NotFound) and self._resource not in RESOURCES.values():
                    self._replace_all(())  # its definition has been removed, and may come back
                    self._note_served(False)
                elif not isinstance(error, Expired) and not stop.is_set():
                    self._complain(str(error))
                if isinstance(error, Unreachable):
                    self._drop_idle_connections()
                stop.wait(min(pause_after(failures), watch_seconds))  # health counts silence in watches

    def _watch(self, stop: threading.Event, version: str, seconds: int) -> str:
        began = time.monotonic()
        where = (self._cluster, self._resource, self._namespace)
        for change in watch(*where, since=version, fields=self._fields, seconds=seconds, idle=seconds + _GRACE):
            if stop.is_set():
                break
            identity = _HEAD.decode(change.object).metadata
            if change.type != "BOOKMARK":
                item = None if change.type == "DELETED" else self._reduce(change.object)
                self._set(identity.namespace, identity.name, item)
            version = identity.resource_version
            self._heard()
        self._heard()
        stop.wait(max(0, began + 1 - time.monotonic()))  # a server that is shutting down ends watches at once
        return version

    def _drop_idle_connections(self) -> None:
        """They are most likely as dead as this one, and each would cost its next user a whole time-out."""
        self._cluster.close()

    def _set(self, namespace: str, name: str, item: T | None) -> None:
        if item == self.get(namespace, name):
            return
        if item is not None:
            self._held.setdefault(namespace, {})[name] = item
        else:
            del self._held[namespace][name]
            if not self._held[namespace]:
                del self._held[namespace]
        self._changed(namespace, name)

    def _heard(self) -> None:
        if self.trouble:
            log("info", "watching again", server=self._cluster.server, resource=self._resource.plural)
        self._heard_at, self.trouble = time.monotonic(), ""

    def _note_served(self, is_served: bool) -> None:
        if is_served != self._is_served:
            message = "served again" if is_served else "no longer served, so there are none"
            log("info", message, server=self._cluster.server, resource=self._resource.plural)
        self._is_served = is_served

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            log("warning", "cannot watch", server=self._cluster.server, resource=self._resource.plural, error=trouble)
        self.trouble = trouble
