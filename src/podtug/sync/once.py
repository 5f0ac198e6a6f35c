"""One pass over every target, and its table."""

from typing import NamedTuple

from podtug.clients import Cluster
from podtug.clients.threads import in_parallel
from podtug.errors import PodtugError
from podtug.report.table import table
from podtug.sync.destinations import Connect, Destination, destinations
from podtug.sync.member import FAILED, Member, Result
from podtug.sync.rules import Rule
from podtug.sync.sources import SourceSecrets

WORKERS = 8
_PASSES = 3
_WOULD = {"created": "would-create", "updated": "would-update", "removed": "would-remove"}


class Row(NamedTuple):
    cluster: str
    namespace: str
    secret: str
    state: str
    detail: str = ""

    @property
    def failed(self) -> bool:
        return self.state in (*FAILED, "stale")


def sync_once(home: Cluster, by_context: Connect, rules: list[Rule], *, dry_run: bool) -> list[Row]:
    sources = SourceSecrets(home, rules, lambda *_: None)
    for informer in sources.informers.values():
        informer.relist()
    rows = [Row("-", "-", rule.copy_name, "failed", fault) for rule in rules if (fault := sources.fault(rule))]

    def visit(destination: Destination) -> list[Row]:
        name, own = destination.name or "-", wanted[destination]
        try:
            member = Member(destination.reach(home, by_context), own, sources.of, lambda _: None, dry_run=dry_run)
            results = _reconcile_all(member)
        except PodtugError as error:
            return [Row(name, "-", rule.copy_name, "failed", str(error)) for rule in own]
        words = _WOULD if dry_run else {}
        return [Row(name, it.namespace, it.rule.copy_name, words.get(it.state, it.state), it.detail) for it in results]

    wanted = destinations([rule for rule in rules if not sources.fault(rule)])
    return rows + [row for found in in_parallel(visit, wanted, len(wanted)) for row in found]


def _reconcile_all(member: Member) -> list[Result]:
    results: dict[str, list[Result]] = {}
    for _ in range(_PASSES):
        for informer in member.informers():
            informer.relist()
        stale = [name for name, found in results.items() if any(each.state == "stale" for each in found)]
        names = stale or sorted(member.namespaces.items())
        results |= zip(names, in_parallel(lambda name: list(member.reconcile(name)), names, WORKERS), strict=True)
        if not any(each.state == "stale" for name in names for each in results[name]):
            break
    return [each for found in results.values() for each in found]


def as_table(rows: list[Row]) -> str:
    first = 0 if any(row.cluster != "-" for row in rows) else 1
    headings = [each.upper() for each in Row._fields[first:]]
    return table(headings, (row[first:] for row in rows)) if rows else "No namespace is in scope."
