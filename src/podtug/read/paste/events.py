"""Reads the columns of an event, in each layout that kubectl and OpenShift's tests have had."""

import re

from podtug.model.message import Message
from podtug.read.paste.kinds import kind_of, ref
from podtug.read.paste.records import AGE, details, spaced
from podtug.semantics.health import seconds

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "y": 365 * 86400}
_CONFORMANCE_LIMIT = 20
_OF_A_POD = (
    r"(?:Failed)?Schedul(?:ed|ing)|Pull(?:ing|ed)|Created|Started|Killing|Failed|BackOff|Unhealthy|Evicted"
    r"|Failed(?:Mount|AttachVolume|CreatePodSandBox|P\w+Hook)|SuccessfulAttachVolume|InspectFailed|ErrImageNeverPull"
)
_OBJECT = r"\s*+(?P<kind>[A-Za-z.]++)(?:/(?P<name>[\w.:-]++))?"
_CONTAINER = r"\s*+spec\.\w{0,9}[cC]ontainers\{(?P<container>[\w-]++)\}:?"
# The column may be empty, and then the first word of the message must not be taken for it.
_REPORTER = (
    r"\s*+(?P<reporter>\{[^{}]{1,300}\}|(?:kubelet|multus|scheduler|controllermanager|karpenter|volcano|yunikorn"
    r"|[a-z]\w*+[./-][\w./-]++|[a-z]++(?=[ ][ ]))(?:, [\w.-]++)?)(?!\S)"
)


def read_event(anchor: re.Match[str], namespace: str | None) -> tuple[Message, int]:
    """The event without its text, and where that begins."""
    text, start, found = anchor.string, anchor.end(), details(anchor)
    event = Message("", channel="event", type=found.get("type", "Warning"), reason=found["reason"])
    event.count = int(found["count"] or 1)
    if anchor.lastgroup == "repeated_event":
        _locate(event, found["locator"])
        return event, start
    if anchor.lastgroup == "dated_event":
        event.last_seen, event.first_seen = seconds(found["last"]), seconds(found["first"] or found["last"])
        kind = found["kind"] or ("Pod" if re.fullmatch(_OF_A_POD, event.reason) else "")
        event.about = ref(kind, namespace, found["name"]) if kind else None
        event.is_counted = bool(found["count"])
        return event, start
    if anchor.lastgroup == "old_event":
        has_reporter = _read_old_columns(event, found, namespace)
    else:
        event.last_seen, event.first_seen = ago(found["last"]), ago(found["first"] or found["last"])
        has_reporter = anchor.lastgroup == "event" and bool(found["last"])
    if anchor.lastgroup == "listed_event" and (column := spaced(_OBJECT).match(text, start)):
        event.about = ref(kind_of(column["kind"]), namespace, column["name"]) if column["name"] else None
        # `kubectl events` writes Pod/web and shows counts. `kubectl get events` writes pod/web and does not.
        event.is_counted = bool(found["count"]) or not column["kind"].islower()
        start = _read_container(event, text, column.end())
        has_reporter = bool(spaced(r" (?:kubelet,?|[a-z-]+-(?:scheduler|controller))\s").match(text, start))  # -o wide
    if has_reporter and (column := spaced(_REPORTER).match(text, start)):
        event.reporter, start = _program(column["reporter"]), column.end()
    return event, _read_container(event, text, start)


def message_end(event: Message, text: str, start: int, stop: int) -> int:
    """Where the columns that follow the message begin."""
    if event.limit:
        trailer = spaced(r"From: \d\d:\d\d|result=reject|\(\d\d:\d\d:\d\dZ\)").search(text, start, stop)
    else:
        trailer = _wide_columns(event, text, start, stop)
    return trailer.start() if trailer else stop


def _wide_columns(event: Message, text: str, start: int, stop: int) -> re.Match[str] | None:
    # The name is most often made by client-go. Any other is known only by the gaps between the columns.
    usual = spaced(rf"(?<=\s)({AGE}) (\d{{1,9}}) \S{{1,253}}\.[0-9a-f]{{16}}\b")
    other = spaced(rf"(?m)(?<=[ ][ ])({AGE})[ ]{{3,}}+(\d{{1,9}})[ ]{{3,}}+\S{{1,253}}+[ ]*+$")
    if found := usual.search(text, start, stop) or other.search(text, start, stop):
        event.first_seen, event.count, event.is_counted = ago(found[1]), int(found[2]), True
    return found


def _read_container(event: Message, text: str, start: int) -> int:
    if column := spaced(_CONTAINER).match(text, start):
        event.container = column["container"]
        return column.end()
    return start


def _read_old_columns(event: Message, found: dict[str, str], namespace: str | None) -> bool:
    """Reads what stood before the type until 1.11, and says whether the reporter is still to come."""
    # `describe` put the first time first, and `get events` the last.
    if times := [time for age in (found["one"], found["other"]) if (time := ago(age)) is not None]:
        event.first_seen, event.last_seen = min(times), max(times)
    columns = found["columns"].split()
    _read_container(event, columns[-1], 0)
    if len(columns) > 1 and columns[1][0].isupper():
        event.about = ref(columns[1], namespace, re.sub(r"\.[0-9a-f]{16}$", "", columns[0]))
        return True
    event.reporter = _program(columns[0])
    return False


def _locate(event: Message, locator: str) -> None:
    parts = {key: value for key, _, value in (word.partition("/") for word in locator.split()) if value}
    namespace = parts.pop("namespace", None) or parts.pop("ns", None)
    event.limit, event.container = _CONFORMANCE_LIMIT, parts.pop("container", "")
    parts.pop("hmsg", None)
    if kind := "pod" if "pod" in parts else min(parts, key="node".__eq__, default=""):
        event.about = ref(kind_of(kind), namespace, parts[kind])


def _program(reporter: str) -> str:
    """`kubelet, node-1` and `{kubelet node-1}` are both the kubelet."""
    return re.split(r"[\s,}]", reporter.lstrip("{"))[0]


def ago(age: str) -> float | None:
    parts = re.findall(r"(\d+)([smhdy])", age)
    return -sum(int(number) * _SECONDS[unit] for number, unit in parts) if parts else None
