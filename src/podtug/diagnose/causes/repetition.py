"""One event repeats so often that a conformance test or a pipeline's gate fails."""

from collections.abc import Iterator

from podtug.diagnose.case import Case, quoted
from podtug.diagnose.cause import Cause, Draft
from podtug.diagnose.words import sentences
from podtug.messages.facts import Stage
from podtug.model.message import Message

REPEATING = Cause(
    "events-repeating", Stage.DONE, "One event repeats past the conformance limit",
    meaning="OpenShift's conformance suite fails on any event whose count exceeds 20, however harmless. The kubelet "
    "repeats some warnings every minute, so they reach that in under half an hour.",
    signs="Where a test or gate fails, the deepest cause of the event blocks, and this follows from it. With no gate "
    "in sight it is a risk.",
    cure="Remove the cause of the event. Its count does not fall, so recreate the pod or wait for the event to expire.",
)  # fmt: skip

LIMIT = 20


def repeats(case: Case) -> Iterator[Draft]:
    said = {id(each): each for each in (*(fact.message for fact in (*case.facts, *case.past)), *case.unread)}
    failed = [each for each in said.values() if each.limit is not None and each.count > each.limit]
    # A list, so that no event is given another's repetition as its cause.
    yield from [_fails_the_gate(case, message) for message in sorted(failed, key=lambda each: -each.count)]
    if failed or case.blocked:
        return  # a stuck pod's events repeat as a matter of course
    for draft in case.drafts:
        often = [
            each
            for each in said.values()
            if each.type == "Warning" and each.count > LIMIT and _shows(case, draft, each)
        ]
        if often:
            repeating = REPEATING(
                f"{_repeated(often[0])}. OpenShift's conformance suite fails above {LIMIT}",
                do="Remove its cause",
                impact="risk",
                seen=[quoted(often[0])],
            )
            repeating.caused_by = draft.cause.id
            yield repeating
            return


def _fails_the_gate(case: Case, message: Message) -> Draft:
    case.drafts[:] = [each for each in case.drafts if each.cause.id != "unexplained"]
    root = _root(case, message)
    draft = REPEATING(
        f"{_repeated(message)}, against a limit of {message.limit}",
        do=REPEATING.cure,
        seen=[quoted(message)],
        topic=message.reason,
    )
    if root:
        draft.caused_by, root.guess = root.cause.id, False
        if root.impact != "blocking":
            root.impact = "blocking"
            root.summary = sentences(root.summary, "It blocks because the repeated event fails the test")
    return draft


def _root(case: Case, message: Message) -> Draft | None:
    """The finding that quotes the event; or else what stops the pod, if the event is of its attempts to start."""
    if quoting := next((draft for draft in case.drafts if _shows(case, draft, message)), None):
        return quoting
    is_over = any(fact.message is message for fact in case.past)
    is_foreign = message.reporter not in ("", "kubelet") and any(each is message for each in case.unread)
    blocking = (each for each in case.drafts if each.impact == "blocking" and not each.guess)
    return None if is_over or is_foreign else next(blocking, None)


def _shows(case: Case, draft: Draft, message: Message) -> bool:
    return any(fact.evidence in draft.evidence for fact in (*case.facts, *case.past) if fact.message is message)


def _repeated(message: Message) -> str:
    return f"The {message.reason or 'same'} event has repeated {message.count} times"


RULES = (repeats,)
