"""The order of reading."""

from collections.abc import Callable
from difflib import get_close_matches

from podtug.clients import Cluster
from podtug.errors import InputError
from podtug.model.meta import Object
from podtug.model.snapshot import Focus, Snapshot
from podtug.model.workload import WORKLOAD_KINDS
from podtug.read.live.asks import Get, Listing
from podtug.read.live.inquiry import Inquiry
from podtug.read.live.inventory import read_inventory
from podtug.read.live.placing import read_claims, read_hosts, read_nodes, read_schedulers
from podtug.read.live.pulls import read_pulls
from podtug.read.live.starting import read_accounts, read_configuration, read_crashes, read_next_steps
from podtug.read.live.trouble import Trouble

_FOLLOW_UPS = (
    read_accounts,
    read_pulls,
    read_configuration,
    read_crashes,
    read_nodes,
    read_hosts,
    read_claims,
    read_next_steps,
    read_schedulers,
)


def read_cluster(
    cluster: Cluster,
    focus: Focus,
    *,
    name: str | None = None,
    progress: Callable[[str], None] = lambda _: None,
    with_inventory: bool = False,
) -> Snapshot:
    """Sends only GETs. `name` is the cluster's context, for a report that covers several."""
    snapshot = Snapshot("objects", name)
    snapshot.focus = focus
    inquiry = Inquiry(cluster, snapshot, progress)
    inquiry.ask_version()
    pods, events = Listing("Pod", focus.namespace), Listing("Event", focus.namespace)
    workloads = [Listing(kind, focus.namespace) for kind in WORKLOAD_KINDS]
    inquiry.ask("pods, workloads and events", needed=[pods], helpful=[events, *workloads])
    snapshot.taken_at = cluster.clock
    if not snapshot.is_listed("Pod", focus.namespace):
        snapshot.objects, snapshot.messages, snapshot.events, snapshot.listed = {}, [], {}, set()
        return snapshot
    _check_namespace(inquiry)
    _check_name(snapshot)

    trouble = Trouble(snapshot)
    if trouble.unwell or trouble.short:
        inquiry.miss(events)
    # A workload that has no pod shows nowhere else, so a kind that is out of sight may hide a finding.
    inquiry.miss(*(each for each in workloads if focus.kind in ("", each.kind)))
    for follow_up in _FOLLOW_UPS:
        follow_up(inquiry, trouble)
    if with_inventory:
        read_inventory(inquiry)
    return snapshot


def _check_namespace(inquiry: Inquiry) -> None:
    """The lists of a misspelt namespace are empty, which would read as all being well."""
    snapshot = inquiry.snapshot
    if not (name := snapshot.focus.namespace) or snapshot.objects:
        return
    inquiry.ask("the namespace", helpful=[Get("Namespace", None, name)])
    if ("Namespace", None, name) in snapshot.absent:
        inquiry.ask("namespaces", helpful=[Listing("Namespace")])
        raise InputError(f"There is no namespace {name}{_suggestion(snapshot, 'Namespace', name)}")


def _check_name(snapshot: Snapshot) -> None:
    focus = snapshot.focus
    if not focus.name or not snapshot.is_listed(focus.kind, focus.namespace):
        return
    if not any(each.name == focus.name for each in snapshot.all(Object, focus.kind)):
        place = f"namespace {focus.namespace}" if focus.namespace else "any namespace"
        suggestion = _suggestion(snapshot, focus.kind, focus.name)
        raise InputError(f"There is no {focus.kind} {focus.name} in {place}{suggestion}")


def _suggestion(snapshot: Snapshot, kind: str, name: str) -> str:
    names = [each.name for each in snapshot.all(Object, kind)]
    near = get_close_matches(name, names, n=1, cutoff=0.7) or [each for each in names if each.startswith(name)]
    return f"; did you mean {near[0]}?" if near else ""
