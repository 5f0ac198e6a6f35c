"""Reads one row of `kubectl get`. Its columns tell its kind, so it needs no header."""

from collections.abc import Callable
from re import Match

from podtug.messages.reasons import RESTARTED
from podtug.model.message import Message
from podtug.model.meta import Condition, Object
from podtug.model.node import Node
from podtug.model.pod import ContainerStatus, Pod
from podtug.model.secret import Secret
from podtug.model.storage import Claim
from podtug.model.workload import Workload
from podtug.read.paste.events import ago
from podtug.read.paste.records import AGE, NAME, spaced


def read_row(text: str, start: int) -> tuple[Object, int] | None:
    """The object, still nameless, whose columns after the name begin at `start`, and where they end."""
    for pattern, build in _ROWS:
        if row := spaced(pattern).match(text, start):
            return build(row), row.end()
    return None


def read_restarts(text: str, start: int) -> Message | None:
    """The times in the row of a pod that runs after restarts: when the pod was made, and when its last run ended."""
    row = spaced(_RESTARTED).match(text, start)
    if not row:
        return None
    return Message("", channel="status", reason=RESTARTED, first_seen=ago(row["age"]), last_seen=ago(row["last"] or ""))


def _pod(row: Match[str]) -> Pod:
    pod = Pod("v1", "Pod")
    pod.status.reason = row["status"]
    ready = row["ready"] == row["wanted"]
    pod.status.container_statuses = [ContainerStatus(ready=ready, restart_count=int(row["restarts"] or 0))]
    pod.spec.node_name = row["node"] or ""
    return pod


def _deployment(row: Match[str]) -> Workload:
    deployment = Workload("apps/v1", "Deployment")
    deployment.spec.replicas = int(row["wanted"])
    deployment.status.ready_replicas, deployment.status.updated_replicas = int(row["ready"]), int(row["updated"])
    return deployment


def _secret(row: Match[str]) -> Secret:
    return Secret("v1", "Secret", type=row["type"])


def _claim(row: Match[str]) -> Claim:
    claim = Claim("v1", "PersistentVolumeClaim")
    claim.status.phase, claim.spec.storage_class_name = row["phase"], row["class"]
    claim.spec.volume_name = row["volume"] or ""
    return claim


def _node(row: Match[str]) -> Node:
    node = Node("v1", "Node")
    node.status.conditions = [Condition("Ready", "False" if row["not"] else "True")]
    node.spec.unschedulable = bool(row["cordoned"])
    node.status.node_info.kubelet_version = row["version"]
    return node


_READY = r"(?P<ready>\d{1,4})/(?P<wanted>\d{1,4})"
_RESTARTED = rf"{_READY} Running [1-9]\d*+(?: \((?P<last>{AGE}) ago\))? (?P<age>{AGE})"
_WIDE = (
    rf" (?:<none>|\d++\.[\d.x]++|[\da-f]*+:[\da-f:]++) (?:<none>|(?P<node>{NAME}))(?: <none>| \d/\d(?! [A-Z])){{0,2}}"
)
_ROWS: list[tuple[str, Callable[[Match[str]], Object]]] = [
    (
        rf"{_READY} (?P<status>[A-Z][\w:/]*+)"
        rf"(?: (?P<restarts>\d{{1,9}})(?![\w/])(?: \({AGE} ago\))?(?: {AGE}(?:{_WIDE})?)?)?",
        _pod,
    ),
    (rf"{_READY} (?P<updated>\d{{1,9}}) \d++ {AGE}", _deployment),
    (rf"(?P<type>Opaque|[a-z.]++/[\w.-]++) \d++ {AGE}", _secret),
    (
        rf"(?P<phase>Bound|Pending|Lost)(?: (?P<volume>{NAME}) \d\w*+(?: R[\w,]++)?)?"
        rf"(?: (?!{AGE})(?P<class>{NAME}))?(?: <unset>)? {AGE}",
        _claim,
    ),
    (r"(?P<not>Not)?Ready(?P<cordoned>,SchedulingDisabled)?(?: \S++){1,2}? (?P<version>v1\.[\w.+-]++)", _node),
]
