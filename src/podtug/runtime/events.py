"""Writes Events, without becoming the flood that podtug warns of."""

import time
from collections import deque

from podtug.clients.objects import Objects
from podtug.errors import PodtugError
from podtug.model.message import Ref, rfc3339
from podtug.report.redact import safe_text
from podtug.runtime.logs import log


class Recorder:
    def __init__(self, objects: Objects, component: str, most_a_minute: int | None = 20) -> None:
        self._objects, self._component = objects, component
        self._recent: dict[str, deque[float]] = {
            type_: deque(maxlen=most_a_minute or 0) for type_ in ("Normal", "Warning")
        }

    def record(self, about: Ref, uid: str, type_: str, reason: str, message: str) -> None:
        recent = self._recent[type_]
        if recent and len(recent) == recent.maxlen and time.monotonic() - recent[0] < 60:
            return
        recent.append(time.monotonic())
        now = rfc3339(time.time())
        involved = {
            "apiVersion": "v1",
            "kind": about.kind,
            "namespace": about.namespace,
            "name": about.name,
            "uid": uid,
        }
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": f"{about.name[:200]}-"},
            "involvedObject": involved,
            "type": type_,
            "reason": reason,
            "message": safe_text(message)[:1000],
            "source": {"component": self._component},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        try:
            self._objects.create(Ref("Event", about.namespace), event)
        except PodtugError as error:
            log("warning", "cannot write an event", reason=reason, error=str(error))
