"""People paste a message without saying whose it is. The rest of the paste often tells."""

import re
from collections import defaultdict

from podtug.diagnose.case import Case
from podtug.diagnose.statuses import stuck_containers
from podtug.messages.facts import Fact, PullFailed, Stage, Symptom, Version, Working
from podtug.messages.reasons import SCATTERED
from podtug.model.workload import WORKLOAD_KINDS


def adopt(nobody: Case, named: list[Case]) -> list[Case]:
    """Moves the facts that name no object to the case that they must belong to, and returns every case."""
    with_pods = {(case.owner.kind, case.owner.name) for case in named if case.about.kind == "Pod"}
    homes = []
    for case in named:
        if case.about.kind in WORKLOAD_KINDS and (case.owner.kind, case.owner.name) in with_pods:
            case.blueprint = None  # its pods speak for it
        elif case.about.kind in ("Pod", *WORKLOAD_KINDS):
            homes.append(case)
    by_claim: dict[object, list[Case]] = defaultdict(list)
    for case in named:
        for claim in {fact.claim for fact in case.facts}:
            by_claim[claim].append(case)

    if homes and all(map(_has_its_images, homes)):
        pulls = [fact for fact in nobody.facts if fact.stage == Stage.PULL]
        if all(map(_is_dockers_own, pulls)):
            nobody.facts = [fact for fact in nobody.facts if fact.stage != Stage.PULL]

    tables: dict[int, list[Fact]] = defaultdict(list)
    for fact in nobody.facts:
        tables[fact.message.block].append(fact)
    nobody.facts = []
    is_scattered = any(each.why == SCATTERED for each in nobody.snapshot.unseen)
    for block, facts in tables.items():
        # A pod has one status, so one that shows its own takes no other.
        free = homes if block >= 0 else [case for case in homes if not _shows_states(case)]
        if not is_scattered and (home := _home(facts, free)):
            home.facts += facts
            _hand_over(nobody, home, facts)
        else:
            # What is also said of a named pod is the same news, told twice.
            nobody.facts += (
                each for each in facts if isinstance(each, Version | Working) or each.claim not in by_claim
            )
    return [*named, nobody]


def _has_its_images(case: Case) -> bool:
    return case.well or min(_stages(case), default=Stage.NONE) > Stage.PULL


def _is_dockers_own(fact: Fact) -> bool:
    """Whether the docker command printed it. A kubelet that relays the daemon's error puts words before it."""
    if not isinstance(fact, PullFailed) or fact.message.channel != "text":
        return False
    text = fact.message.text[max(0, fact.offset - 300) : fact.offset + 40]
    return bool(re.search(r"(?m)^(?:docker: )?Error response from daemon: ", text)) and "rpc error" not in text


def _shows_states(case: Case) -> bool:
    statuses = case.pod.status.all_containers if case.pod else []
    return any(each.state.waiting or each.state.running or each.last_ended for each in statuses)


def _home(facts: list[Fact], homes: list[Case]) -> Case | None:
    stage = max((fact.stage for fact in facts if not (isinstance(fact, Symptom) and fact.hearsay)), default=Stage.NONE)
    troubled = [case for case in homes if not case.well]
    if not stage:
        # A program's log may be that of a pod which the paste shows as Running, or does not show at all.
        crashing = [case for case in troubled if Stage.RUN in _stages(case)]
        is_log = any(fact.message.channel == "log" for fact in facts)
        return _sole(crashing) or (None if is_log else _sole(homes))
    images = {image for fact in facts if (image := getattr(fact, "image", ""))}
    containers = {fact.container for fact in facts if fact.container}
    possible = [case for case in troubled if _could_be(case, images, stage)]
    return (
        _sole([case for case in possible if images & _images(case)])
        or _sole([case for case in possible if _is_at(case, stage)])
        or _sole([case for case in possible if case.owner.name in containers or _stem(case) in containers])
        or _sole(possible)
    )


def _could_be(case: Case, images: set[str], stage: Stage) -> bool:
    if case.pod is None and case.spec is None and case.facts and not any(fact.stage for fact in case.facts):
        return False  # all that is known of it is that it logs
    if case.pod and stage == Stage.ADMIT:
        return False
    stages = _stages(case)
    if stages and stage < Stage.SANDBOX and min(stages) > stage:
        return False
    repositories = {_repository(image) for image in _images(case)}
    return not (images and case.whole_spec and repositories) or any(_repository(i) in repositories for i in images)


def _is_at(case: Case, stage: Stage) -> bool:
    return (Stage.MOUNT if stage == Stage.SANDBOX else stage) in _stages(case)


def _stages(case: Case) -> list[Stage]:
    return [stage for _, stage in stuck_containers(case.pod, None)] if case.pod else []


def _images(case: Case) -> set[str]:
    return {each.image for each in case.spec.all_containers if each.image} if case.spec else set()


def _repository(image: str) -> str:
    """The last part of the name: people edit hosts and tags out of a paste, and not always alike."""
    return image.partition("@")[0].rpartition("/")[2].partition(":")[0]


def _stem(case: Case) -> str:
    return case.about.name.rpartition("-")[0]


def _sole(cases: list[Case]) -> Case | None:
    """The first, if they are all replicas of one workload."""
    return cases[0] if len({(case.owner.kind, case.owner.name) for case in cases}) == 1 else None


def _hand_over(nobody: Case, home: Case, facts: list[Fact]) -> None:
    """A nameless piece of `describe` output goes where its facts went."""
    if nobody.pod and any(fact.message.block < 0 for fact in facts):
        if home.pod is None or not home.pod.spec.all_containers:
            home.pod = nobody.pod
            home.blueprint = home.blueprint if home.whole_spec else nobody.pod
        nobody.pod = nobody.blueprint = None
