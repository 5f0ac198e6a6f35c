"""One cause in one workload is one finding, however many pods and events show it."""

from collections import defaultdict

from podtug.diagnose.case import Case
from podtug.diagnose.cause import Draft
from podtug.diagnose.causes.crashes import APP_CRASH
from podtug.diagnose.causes.stuck import UNEXPLAINED
from podtug.messages.facts import Stage
from podtug.model.report import IMPACTS, Subject

_CONFIDENCES = ("confirmed", "likely", "possible")

Group = list[tuple[Case, Draft]]


def group_drafts(cases: list[Case]) -> list[Group]:
    """In each group the gravest draft comes first, and speaks for the rest."""
    every = [(case, draft) for case in cases for draft in case.drafts]
    real = [(case, draft) for case, draft in every if draft.impact == "blocking" and not draft.guess]
    explained = {case.subject for case, _ in real}
    # A message that names no pod, or a scheduler's log, may well be about a pod that shows only its status.
    loose = any(not case.about.name for case, _ in real)
    is_scheduler_down = any(case.pasted and _stops_a_scheduler(draft) for case, draft in real)
    groups: dict[tuple[Subject, str], Group] = defaultdict(list)
    for case, draft in every:
        if draft.guess and real:
            is_waiting = draft.cause.id == "scheduler-missing" or "Pending" in draft.summary
            if case.subject in explained or not case.about.name or loose or (is_waiting and is_scheduler_down):
                continue
            if draft.cause is APP_CRASH:
                draft.cause = UNEXPLAINED  # beside a real fault, a restart is as likely to follow from it
        groups[case.subject, draft.cause.id].append((case, draft))
    _name_the_nameless(groups)
    return [sorted(group, key=lambda pair: rank(pair[1])) for group in groups.values()]


def _stops_a_scheduler(draft: Draft) -> bool:
    return draft.cause.stage == Stage.NONE or draft.cause.id == "scheduler-lease-conflict"


def _name_the_nameless(groups: dict[tuple[Subject, str], Group]) -> None:
    """The same fault, told once with the workload's name and once without, is one finding."""
    for key in [key for key in groups if not key[0].name]:
        topics = {draft.topic for _, draft in groups[key]}
        named = [group for other, group in groups.items() if other[1] == key[1] and other[0].name]
        if len(named) == 1 and topics <= {draft.topic for _, draft in named[0]}:
            named[0].extend((named[0][0][0], draft) for _, draft in groups.pop(key))


def rank(draft: Draft) -> tuple[int | bool, ...]:
    return (
        IMPACTS.index(draft.impact),
        draft.cause.id == "unexplained",
        draft.guess,
        draft.caused_by is not None,
        draft.confidence == "possible",
        draft.cause.often_a_victim,
        draft.cause.id == "app-crash",  # nearly any other fault can make a program exit
        _CONFIDENCES.index(draft.confidence),
        draft.cause.stage or Stage.CREATE,
    )
