"""Pure rules that turn a Snapshot into a ranked Report."""

from collections.abc import Callable

from msgspec.structs import replace

from podtug.diagnose.case import Case
from podtug.diagnose.cases import open_cases
from podtug.diagnose.causes import RULES
from podtug.diagnose.focus import focus_test
from podtug.diagnose.history import events_of
from podtug.diagnose.progress import trace
from podtug.diagnose.ranking import write_report
from podtug.model.report import Report
from podtug.model.snapshot import Snapshot

Judge = Callable[[list[Case]], None]


def examine(snapshot: Snapshot, judge: Judge | None = None) -> list[Case]:
    """A case for each thing that may be in trouble, holding what the rules found."""
    is_in_focus = focus_test(snapshot)
    cases = [case for case in open_cases(snapshot) if is_in_focus(case.about)]
    (judge or apply_rules)(cases)
    return cases


def apply_rules(cases: list[Case]) -> None:
    for rule in RULES:
        for case in cases:
            case.drafts += rule(case)


def diagnose(snapshot: Snapshot, judge: Judge | None = None) -> Report:
    cases = examine(snapshot, judge)
    report = write_report(snapshot, cases)
    traced = list(trace(report.findings, cases))
    return replace(report, findings=tuple(finding for finding, _ in traced), events=events_of(traced, cases))
