"""Writes the ranked findings, and gives the verdict."""

from collections import Counter
from typing import Literal

from msgspec.structs import replace

from podtug.diagnose.case import Case
from podtug.diagnose.focus import pods_in_focus
from podtug.diagnose.grouping import Group, group_drafts, rank
from podtug.diagnose.words import clipped, counted, listing, sentences
from podtug.messages.facts import Progress, Stage, Working
from podtug.model.meta import Object
from podtug.model.pod import Pod
from podtug.model.report import Evidence, Finding, Remedy, Report, Unseen
from podtug.model.snapshot import Focus, Snapshot
from podtug.semantics.health import is_well

_MOST_EVIDENCE = 8
_WHAT_IS_READ = (
    "podtug reads the output of kubectl describe, get events and get pods, the logs of kubelets, schedulers "
    "and controllers, and objects as YAML or JSON"
)


def findings_of(snapshot: Snapshot, cases: list[Case]) -> tuple[tuple[Finding, ...], tuple[Unseen, ...]]:
    groups = sorted(group_drafts(cases), key=lambda group: rank(group[0][1]))
    findings = tuple(map(_finding, groups))
    # Of a hundred pods that show only the same status, one's events are the place to start.
    firsts = {draft.shared or id(draft): draft.unseen for (_, draft), *_ in reversed(groups) if draft.unseen}
    wanted = reversed(firsts.values())
    return findings, tuple(dict.fromkeys([*filter(None, wanted), *snapshot.unseen]))


def write_report(snapshot: Snapshot, cases: list[Case]) -> Report:
    findings, unseen = findings_of(snapshot, cases)
    pods = pods_in_focus(snapshot)
    verdict = _verdict(snapshot, cases, findings, pods)
    if verdict == "unknown" and snapshot.basis == "paste":
        how = "Add the output of: kubectl get events -A --field-selector type=Warning"
        unseen += (Unseen(what="any pod's failure or success", why="the input shows neither", how=how),)
    return Report(
        verdict=verdict, summary=_summary(snapshot, verdict, findings, pods), findings=findings, unseen=unseen
    )


def _finding(group: Group) -> Finding:
    case, first = group[0]
    alike = [(each, draft) for each, draft in group if draft.impact == first.impact]
    topics = [draft.topic for _, draft in alike if draft.topic not in first.topic + first.summary]
    containers = {draft.container for _, draft in alike} - {""}
    return Finding(
        cause=first.cause.id,
        impact=first.impact,
        confidence=first.confidence,
        subject=case.subject,
        pods=tuple(dict.fromkeys(filter(None, (each.pod_name for each, _ in alike)))),
        container=containers.pop() if len(containers) == 1 else None,
        caused_by=first.caused_by,
        summary=sentences(first.summary, f"The same cause holds for {listing(topics)}" if topics else ""),
        evidence=_distinct([evidence for _, draft in alike for evidence in draft.evidence]),
        remedy=Remedy(summary=sentences(first.remedy), commands=first.commands),
        nodes=first.nodes,
        location=case.location,
        shared=first.shared,
    )


def _distinct(evidence: list[Evidence]) -> tuple[Evidence, ...]:
    """Each text once, with its highest count. A text that another one holds adds nothing."""
    by_text: dict[str, Evidence] = {}
    for each in evidence:
        if (held := by_text.get(each.text)) is None or each.count > held.count:
            by_text[each.text] = each
    kept = list(by_text.values())[: 2 * _MOST_EVIDENCE]
    kept = [each for each in kept if not any(each is not other and each.text in other.text for other in kept)]
    return tuple(replace(each, text=clipped(each.text, 1200)) for each in kept[:_MOST_EVIDENCE])


def _verdict(
    snapshot: Snapshot, cases: list[Case], findings: tuple[Finding, ...], pods: list[Pod]
) -> Literal["blocked", "clear", "unknown"]:
    if any(finding.impact == "blocking" for finding in findings):
        return "blocked"
    if snapshot.cut_short:
        return "unknown"
    if snapshot.basis != "paste":
        return "clear" if pods or _is_known_to_have_no_pods(snapshot) else "unknown"
    got_going = any(
        case.well or case.of(Working) or any(fact.stage >= Stage.PULL for fact in case.of(Progress)) for case in cases
    )
    return "clear" if findings or got_going else "unknown"


def _is_known_to_have_no_pods(snapshot: Snapshot) -> bool:
    focus = snapshot.focus
    is_there = not focus.name or any(each.name == focus.name for each in snapshot.all(Object, focus.kind))
    return is_there and not focus.selector and snapshot.is_listed("Pod", focus.namespace)


def _summary(snapshot: Snapshot, verdict: str, findings: tuple[Finding, ...], pods: list[Pod]) -> str:
    if verdict == "unknown":
        if snapshot.cut_short:
            return "Nothing that could be read blocks, but part of the input is lost."
        if snapshot.basis == "paste":
            return sentences("Nothing here shows how a pod fared", _WHAT_IS_READ)
        return f"No pod{_scope(snapshot.focus)} was seen."
    found = tally(findings)
    if snapshot.basis == "paste":
        return sentences("" if verdict == "blocked" else "Nothing shown here stops a pod", found)
    total = len(pods) + snapshot.left_out_in_focus
    well = total - sum(not is_well(pod, snapshot.taken_at) for pod in pods)
    done = sum(pod.status.phase == "Succeeded" for pod in pods)
    state = "completed" if done == total else "ready or completed" if done else "ready"
    count = f"{well:,} of {counted(total, 'pod')} {state}" if pods else "no pods"
    looked = f"{_heading(snapshot.focus)}: {count}"
    calm = "Nothing blocks" if well == total else "Nothing blocks the rest, which are starting, ending or replaced"
    return sentences(looked, "" if verdict == "blocked" else calm, found)


def _heading(focus: Focus) -> str:
    if focus.name:
        place = f"{focus.kind} {focus.name}" + (f" in {focus.namespace}" if focus.namespace else "")
    else:
        place = f"Namespace {focus.namespace}" if focus.namespace else "In all"
    return f"{place}, with {focus.selector}" if focus.selector else place


def _scope(focus: Focus) -> str:
    of = f" {'named' if focus.kind == 'Pod' else f'of {focus.kind.lower()}'} {focus.name}" if focus.name else ""
    return (
        of
        + (f" with {focus.selector}" if focus.selector else "")
        + (f" in {focus.namespace}" if focus.namespace else "")
    )


def tally(findings: tuple[Finding, ...]) -> str:
    impacts = Counter(finding.impact for finding in findings)
    counts = [
        f"{impacts['blocking']} blocking" if impacts["blocking"] else "",
        counted(impacts["risk"], "risk") if impacts["risk"] else "",
        f"{impacts['noise']} safe to ignore" if impacts["noise"] else "",
    ]
    return f"Findings: {', '.join(filter(None, counts))}" if findings else ""
