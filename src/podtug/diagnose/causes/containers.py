"""The container was created, and does not start, stay up or turn ready. CrashLoopBackOff is never the cause."""

import re
from collections.abc import Iterator

from podtug.diagnose.case import Case
from podtug.diagnose.cause import Cause, Draft
from podtug.diagnose.causes.scheduling import RESOURCES
from podtug.diagnose.last_words import last_words
from podtug.diagnose.words import clipped, counted, duration, sentences
from podtug.messages.facts import (
    Crashed,
    Exited,
    NodeShort,
    OutOfMemory,
    ProbeFailed,
    Progress,
    Stage,
    StartFailed,
    Symptom,
)
from podtug.messages.program_output import WITHHELD
from podtug.model.pod import ContainerStatus, Probe
from podtug.semantics.health import age, run_time, seconds

COMMAND_NOT_FOUND = Cause(
    "command-not-found", Stage.RUN, "The entrypoint is absent or not executable",
    meaning="`command` replaces the image's entrypoint, and `args` replaces its command, so a flag or a whole shell "
    "line can end up as the program's name. Small images have no bash, and some have no shell at all.",
    signs="`executable file not found`, or exit code 126 or 127. `no such file` for a file that exists means that "
    "its interpreter or loader does not: a CRLF line end after `#!`, or a glibc program on Alpine.",
    cure="Correct `command` and `args`, or put the program in the image and make it executable.",
)  # fmt: skip
OOM_KILLED = Cause(
    "oom-killed", Stage.RUN, "The container is killed for using too much memory",
    meaning="The kernel kills a container at its memory limit, with no word in its log. One without a limit can "
    "be killed when the node runs out.",
    signs="The reason OOMKilled. Exit code 137 is any SIGKILL: after a failed liveness probe it is probe-failing.",
    cure="Raise the limit, or make the program use less. Set a runtime's heap below the limit.",
)  # fmt: skip
PROBE_FAILING = Cause(
    "probe-failing", Stage.RUN, "A probe fails",
    meaning="A failed liveness or startup probe makes the kubelet kill the container, which looks like a crash. A "
    "failed readiness probe keeps the pod out of its Services and stalls a rollout.",
    signs="A kill by the probe, or failures that outlast the probe's own allowance. A probe that fails because the "
    "program has exited is app-crash. A liveness probe that is failing on a pod that is still ready is a risk.",
    cure="Check the probe's port and path, or run its command in the container. Give a slow starter a startup probe.",
)  # fmt: skip
HOOK_FAILED = Cause(
    "hook-failed", Stage.RUN, "A postStart hook fails",
    meaning="The kubelet runs the hook as soon as the container has started, and kills the container if the hook "
    "fails. That looks like a crash, and the hook's output is not in the container's log.",
    signs="The event FailedPostStartHook. A hook that fails because the program has exited is app-crash.",
    cure="Mend the hook. It may run before the program listens, so have it wait or retry.",
)  # fmt: skip
APP_CRASH = Cause(
    "app-crash", Stage.RUN, "The program exits by itself",
    meaning="Kubernetes did its part, and the program ended. Under `restartPolicy: Always` even exit code 0 leads to "
    "CrashLoopBackOff.",
    signs="An exit or a panic that no limit, probe or other cause explains.",
    cure="Read the log of the run that ended, with `kubectl logs --previous`.",
)  # fmt: skip

_KILLED, _TERMINATED = 137, 143
_MANY_RESTARTS = 10
_LONGEST_KILL = 120  # seconds from a probe's failure to the end of the container that it kills
_CANNOT_EXEC = (
    r'(?:exec: |executable file )["`](?P<path>[^"`]{1,200})["`]:? (?:stat [^:]{1,200}: )?'
    r"(?P<why>(?:executable file )?not found|no such file|permission denied)"
)
_SIGNALS = {132: "SIGILL", 134: "SIGABRT", _KILLED: "SIGKILL", 139: "SIGSEGV", _TERMINATED: "SIGTERM"}
_EXPLAIN_A_CRASH = frozenset((
    "api-not-served", "crd-missing", "rbac-denied", "api-unreachable", "image-platform-mismatch", "command-not-found",
    "oom-killed", "probe-failing", "volume-mount-failed", "node-disk-full", "config-ref-missing", "pod-security-denied",
    "hook-failed",
))  # fmt: skip


def _called(container: str) -> str:
    return f"Container {container}" if container else "The container"


def _is_explained(case: Case) -> bool:
    return any(each.impact == "blocking" and each.cause.id in _EXPLAIN_A_CRASH for each in case.drafts)


def _status(case: Case, name: str) -> ContainerStatus | None:
    every = case.pod.status.all_containers if case.pod else []
    return next((each for each in every if each.name == name), every[0] if len(every) == 1 else None)


def missing_commands(case: Case) -> Iterator[Draft]:
    facts = [
        fact for fact in case.of(StartFailed) if fact.why in ("missing", "not-executable", "interpreter", "no-command")
    ]
    if facts:
        fact = max(facts, key=lambda each: bool(each.detail))
        fault, cure = _command_fault(fact)
        yield COMMAND_NOT_FOUND(f"{_called(fact.container)} cannot start: {fault}", do=cure, seen=[fact])
        return
    for ended in [fact for fact in case.of(Exited) if fact.code in (126, 127)][-1:]:
        if not case.of(Crashed):
            why = "not found" if ended.code == 127 else "not executable"
            yield COMMAND_NOT_FOUND(
                f"{_called(ended.container)} exits with {ended.code}, a shell's code for a command that is {why}",
                do="The log names the command",
                run=[_log_command(case, ended.container)],
                seen=[ended],
                confidence="likely",
            )


def _command_fault(fact: StartFailed) -> tuple[str, str]:
    path = fact.detail
    if fact.why == "no-command" or (fact.why == "missing" and not path and 'exec: ""' in fact.quote):
        return "neither the image nor the pod gives it a program to run", "Set `command` to a program in the image"
    if fact.why == "not-executable":
        return f"{path or 'its entrypoint'} is not executable", "Make it executable in the image, for the pod's user"
    if fact.why == "interpreter":
        cure = "Check the script's #! line for CRLF or a shell that the image lacks, or the binary's C library"
        return f"{path or 'its entrypoint'}, or the interpreter or loader that it needs, is not in the image", cure
    if path.startswith("-"):
        return f"the flag {path} is taken for the program's name", "Put the program before it, in `command`"
    if " " in path:
        return (
            f'"{path}" as a whole is taken for the program\'s name',
            "Give each word an entry of its own in `command`",
        )
    return f"the image has no {path or 'such program'}", "Correct `command`, or use an image that holds the program"


def out_of_memory(case: Case) -> Iterator[Draft]:
    words = [fact for fact in case.of(Symptom) if fact.word == "OOMKilled" and not (fact.hearsay and case.blocked)]
    standing = [*words, *case.of(OutOfMemory)]
    for fact in (standing or [fact for fact in case.past if isinstance(fact, OutOfMemory)])[-1:]:
        container = case.container(fact.container)
        limit = container.resources.limits.get("memory") if container else None
        unlimited = container and case.whole_spec and not limit
        at = f"at its memory limit of {limit}" if limit else "at its memory limit"
        at = "when the node ran out of memory: it has no limit of its own" if unlimited else at
        yield OOM_KILLED(
            sentences(f"{_called(fact.container)} was killed {at}", "" if standing else "It has run well since"),
            do="Request the memory that it needs, so that it gets a node with room" if unlimited else OOM_KILLED.cure,
            seen=[fact],
            impact="blocking" if standing else "risk",
            confidence="possible" if isinstance(fact, Symptom) and fact.hearsay else "confirmed",
        )
    if short := case.latest(NodeShort):
        yield RESOURCES(
            f"The kubelet evicted or refused the pod because the node is short of {short.resource}",
            do=f"Request as much {short.resource} as the pod uses, and move other pods or add nodes",
            seen=[short],
        )


def failing_hooks(case: Case) -> Iterator[Draft]:
    for fact in {each.container: each for each in case.of(StartFailed) if each.why == "hook"}.values():
        status = _status(case, fact.container)
        started = seconds(status.state.running.started_at) if status and status.state.running else None
        has_passed = started and 0 < (fact.message.last_seen or 0) < started
        exits = [each for each in case.of(Exited) if each.container in (fact.container, "")]
        if has_passed or _is_explained(case) or any(each.code not in (_KILLED, _TERMINATED, 0) for each in exits):
            continue
        yield HOOK_FAILED(
            f"{_called(fact.container)} starts, but its postStart hook fails, so the kubelet kills it",
            do=sentences(HOOK_FAILED.cure, "The kubelet's log on the node has the hook's output"),
            seen=[fact, *exits[-1:]],
            confidence="confirmed" if exits else "likely",
        )


def failing_probes(case: Case) -> Iterator[Draft]:
    facts = case.of(ProbeFailed)
    if not facts or _is_explained(case):
        return
    kill = next((fact for fact in facts if fact.killed), None)
    failures = sorted(
        (fact for fact in facts if not fact.killed), key=lambda f: (f.probe != "readiness", f.message.count)
    )
    fact = next((each for each in reversed(failures) if not kill or each.probe == kill.probe), None) or facts[0]
    name = fact.container or (kill.container if kill else "")
    exits = [each for each in case.of(Exited) if each.container in (name, "") or not name]
    stopped = any(each.code in (_KILLED, _TERMINATED, 0) for each in exits)
    kills = kill is not None or (fact.probe != "readiness" and stopped)
    ends_by_itself = any(each.certain for each in case.of(Crashed)) or exits or _loops(case)
    if not kills and (ends_by_itself or is_within_allowance(case, name, fact.probe)):
        return
    lasting = kills or sum(each.message.count for each in failures) > 2 or (case.pod is not None and not case.pasted)
    is_warming_up = fact.probe != "readiness" or bool(case.of(Progress))
    if is_warming_up and not lasting and not (case.pod and case.pod.status.container_statuses):
        yield _warming_up(case, name, fact)
        return
    was_killed = any(each.code == _KILLED for each in exits)
    yield PROBE_FAILING(
        sentences(
            _how_it_fails(name, fact, kills=kills),
            "Exit code 137 comes from that kill, not from a lack of memory" if was_killed else "",
        ),
        do=_probe_cure(case, name, fact),
        run=[case.describe() if WITHHELD in fact.detail else None, _log_command(case, name)],
        seen=[fact, kill, *exits[-1:]],
        confidence="confirmed" if kill else "likely" if lasting else "possible",
        container=name,
    )


def _warming_up(case: Case, name: str, fact: ProbeFailed) -> Draft:
    return PROBE_FAILING(
        f"{_called(name)} failed its {fact.probe} probe {counted(fact.message.count, 'time')}, as is usual while a "
        "program starts. Nothing shows that it was killed or stayed unready",
        do="Nothing, if the pod is ready by now",
        run=[case.kubectl("get pod {}", case.pod_name)],
        seen=[fact],
        impact="risk",
        confidence="possible",
    )


def failing_liveness(case: Case) -> ProbeFailed | None:
    """A liveness probe that is not known to have passed since it failed, of a pod that is ready for now."""
    now = case.snapshot.taken_at
    if case.pasted or now is None or not case.well:
        return None
    failures = (each for each in case.past if isinstance(each, ProbeFailed) and each.probe == "liveness")
    for fact in sorted(failures, key=lambda each: (not each.killed, each.message.recency), reverse=True):
        container, status = case.container(fact.container), _status(case, fact.container)
        probe, failed = container and container.liveness_probe, fact.message.last_seen
        if not (probe and failed and status and status.state.running):
            continue
        # A pass leaves no event, so only silence for two turns shows one. A kill puts the next turn off.
        first_turn = (seconds(status.state.running.started_at) or 0) + probe.initial_delay_seconds
        ended = seconds(status.last_state.terminated.finished_at) if status.last_state.terminated else None
        since = max(failed, first_turn) if ended and ended - failed < _LONGEST_KILL else failed
        if now - since <= 2 * probe.period_seconds + probe.timeout_seconds:
            return fact
    return None


def liveness_risks(case: Case) -> Iterator[Draft]:
    if fact := failing_liveness(case):
        kills = [each for each in case.past if isinstance(each, ProbeFailed) and each.killed and each is not fact]
        yield PROBE_FAILING(
            sentences(_how_it_fails(fact.container, fact, kills=False), "The pod is ready for now"),
            do=_probe_cure(case, fact.container, fact),
            run=[case.describe() if WITHHELD in fact.detail else None, _log_command(case, fact.container)],
            seen=[fact, *kills[-1:]],
            impact="risk",
            confidence="likely",
        )


def _how_it_fails(name: str, fact: ProbeFailed, *, kills: bool) -> str:
    if kills:
        effect = "so the kubelet kills it"
    elif fact.probe != "liveness":
        effect = "so the pod is not ready"
    else:
        effect = "in a way that the kubelet ignores" if fact.errored else "and the kubelet kills it if that goes on"
    detail = _unrunnable(fact) or fact.detail.replace(WITHHELD, "").strip()
    return f"{_called(name)} fails its {fact.probe} probe, {effect}" + (f": {clipped(detail)}" if detail else "")


def _unrunnable(fact: ProbeFailed) -> str:
    """Why the runtime cannot start the probe's command, if that is so."""
    found = re.search(_CANNOT_EXEC, fact.detail)
    if found and found["why"] == "permission denied":
        return f"{found['path']} is not executable"
    return f"the image has no {found['path']}" if found else ""


def _loops(case: Case) -> list[Symptom]:
    return [fact for fact in case.of(Symptom) if fact.word in ("CrashLoopBackOff", "Error") and not fact.hearsay]


def is_within_allowance(case: Case, name: str, kind: str) -> bool:
    container, status = case.container(name), _status(case, name)
    running = status.state.running if status else None
    uptime = age(running.started_at, case.snapshot.taken_at) if running else None
    probes: list[Probe | None] = [container.startup_probe] if container else []
    probes += [getattr(container, f"{kind}_probe", None)] if kind != "startup" else []
    allowed = sum(each.initial_delay_seconds + each.period_seconds * each.failure_threshold for each in probes if each)
    return uptime is not None and uptime <= allowed


def _probe_cure(case: Case, name: str, fact: ProbeFailed) -> str:
    detail = fact.detail
    if _unrunnable(fact):
        return "Put that program in the image, correct the probe's command, or probe with httpGet, tcpSocket or grpc"
    if "refused" in detail:
        return "Nothing listens there. Check the probe's port, that the program binds 0.0.0.0, and its time to start"
    if "statuscode: 4" in detail:
        return "The program rejects the request. Check the probe's path and scheme, and that it needs no login"
    if "statuscode: 5" in detail:
        return "The program says that it is unwell. Its log should say why"
    if any(word in detail.lower() for word in ("timeout", "timed out", "deadline")):
        return "The answer comes too late. Raise timeoutSeconds, and check the CPU limit and the node's way to the pod"
    if re.search("service unhealthy|grpc health|health rpc", detail):
        return "The gRPC health check does not answer SERVING. Check the probe's port and service, and read the log"
    probe: Probe | None = getattr(case.container(name), f"{fact.probe}_probe", None) if case.whole_spec else None
    if probe is None:
        return PROBE_FAILING.cure
    if probe.http_get or probe.tcp_socket:
        return "Check the probe's port and path, that the program listens on all addresses, and its time to start"
    return "The probe's command exits with an error. Run it with kubectl exec, and mend it or what it reports"


def crashes(case: Case) -> Iterator[Draft]:
    if _is_explained(case):
        return
    if any(fact.why == "other" for fact in case.of(StartFailed)):
        return  # the program never ran
    loops, words = _loops(case), max(reversed(case.of(Crashed)), key=lambda each: each.certain, default=None)
    exits = [
        each for each in case.of(Exited) if each.code or ((loops or case.pod) and each.message.channel == "status")
    ]
    ended = max(exits, key=lambda each: (each.message.channel == "status", bool(each.code)), default=None)
    hearsay = [fact for fact in case.of(Symptom) if fact.word == "CrashLoopBackOff"]
    is_down = bool(loops or (ended and ended.message.channel == "status"))
    if not (is_down or (case.pasted and not case.blocked and (hearsay or (words and words.certain and not case.well)))):
        return
    name = next((fact.container for fact in (ended, words, *loops) if fact and fact.container), "")
    last_lines = last_words(case, name, words)
    says = f"Its log says: {clipped(last_lines[-1].text)}" if last_lines else ""
    is_done = ended is not None and ended.code == 0
    is_own_exit = ended is not None and ended.code not in (_KILLED, _TERMINATED)
    draft = APP_CRASH(
        sentences(_how_it_ends(case, name, ended), says),
        do="Make it stay in the foreground, or run it as a Job" if is_done else "Mend what its log reports",
        run=[_log_command(case, name)],
        seen=[*last_lines, ended, *(loops or hearsay)[-1:]],
        confidence="confirmed" if is_own_exit else "likely" if words else "possible",
        container=name,
    )
    draft.guess = not (ended or words)
    if not ended and not words:
        draft.summary = f"{_called(name)} keeps ending. It may exit by itself, run out of memory, or fail a probe"
        draft.remedy = "Its last state tells which, and then its log"
        draft.shared = "restarts"
    elif ended and not is_own_exit:
        draft.summary = sentences(draft.summary, "That signal comes from outside, most often after a failed probe")
        draft.remedy = "Look in the pod's events for a failed probe, and in the node's log for an out-of-memory kill"
    if case.pasted and draft.confidence == "possible":
        draft.lacking("the container's last state and events", "they are not both in the input", case.describe())
    elif case.pasted and not last_lines:
        draft.lacking(
            "the log of the run that ended", "it is not in the input", _log_command(case, name) or case.describe()
        )
    yield draft


def _how_it_ends(case: Case, name: str, ended: Exited | None) -> str:
    status = _status(case, name)
    last = status and (status.state.terminated or status.last_state.terminated)
    lasted = run_time(last) if last else None
    how = f"exits with code {ended.code}" if ended and ended.code is not None else "exits"
    if ended and ended.code in _SIGNALS:
        how += f" ({_SIGNALS[ended.code]})"
    how += "" if lasted is None else " at once" if lasted < 2 else f" after {duration(lasted)}"
    if status and status.restart_count:
        how += f", and has been restarted {counted(status.restart_count, 'time')}"
    return f"{_called(name)} {how}"


def _log_command(case: Case, container: str) -> str | None:
    status = _status(case, container)
    previous = " --previous" if status is None or (status.restart_count and not status.state.terminated) else ""
    return case.kubectl(f"logs {{}} -c {{}}{previous}", case.pod_name, container) or case.kubectl(
        f"logs {{}}{previous}", case.pod_name
    )


def restarts(case: Case) -> Iterator[Draft]:
    statuses = case.pod.status.container_statuses if case.pod and case.well and not case.drafts else []
    for status in [each for each in statuses if each.restart_count >= _MANY_RESTARTS][:1]:
        yield APP_CRASH(
            f"{_called(status.name)} is up for now, and has been restarted {status.restart_count} times",
            do="See how its last run ended",
            run=[case.describe(), _log_command(case, status.name)],
            impact="risk",
            confidence="possible",
            container=status.name,
        )


RULES = (missing_commands, out_of_memory, failing_hooks, failing_probes, liveness_risks, crashes, restarts)
