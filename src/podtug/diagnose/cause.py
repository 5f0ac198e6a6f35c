"""A cause with its manual page, and a draft of a finding of it."""

from collections.abc import Iterable

from msgspec import Struct

from podtug.messages.facts import Fact, Stage
from podtug.model.report import Confidence, Evidence, Impact, NodeVerdict, Unseen


class Cause(Struct, frozen=True):
    id: str
    stage: Stage
    title: str
    meaning: str  # what happens, and why Kubernetes' own message may mislead
    signs: str  # how podtug tells it from its neighbours
    cure: str
    often_a_victim: bool = False  # of another workload's fault, so that it ranks after faults that are not

    def __call__(
        self,
        summary: str,
        *,
        do: str,
        run: Iterable[str | None] = (),
        seen: Iterable[Fact | Evidence | None] = (),
        impact: Impact = "blocking",
        confidence: Confidence = "confirmed",
        topic: str = "",
        container: str = "",
        shared: str | None = None,
    ) -> "Draft":
        seen = [each for each in seen if each]
        container = container or next((each.container for each in seen if isinstance(each, Fact)), "")
        evidence = [each.evidence if isinstance(each, Fact) else each for each in seen if each]
        commands = tuple(filter(None, run))
        return Draft(self, summary, do, commands, evidence, impact, confidence, topic, container, shared)


class Draft(Struct):
    """A finding about one pod, before it is merged with those of its fellow replicas."""

    cause: Cause
    summary: str
    remedy: str
    commands: tuple[str, ...]
    evidence: list[Evidence]
    impact: Impact
    confidence: Confidence
    topic: str  # the image, secret or volume that it is about; a merged finding names each
    container: str
    shared: str | None
    caused_by: str | None = None
    nodes: tuple[NodeVerdict, ...] = ()
    unseen: Unseen | None = None
    is_mended: bool = False  # the cause is known to be gone, and only the next try is awaited
    guess: bool = False  # it rests on a status word alone, so that any real finding about the pod replaces it

    def lacking(self, what: str, why: str, command: str | None) -> "Draft":
        """Adds the one command whose output would decide the matter."""
        if command:
            self.unseen = Unseen(what=what, why=why, how=f"Add the output of: {command}")
        return self
