"""What a container's own program prints may echo anything that the container was given.

That is its log, its termination message, and the output of its probes and hooks. Such text is kept only if podtug holds
every value that it might echo. Those are blanked here, before a rule cuts the text or respaces it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from podtug.messages.environment import BLANKED, environment_blanker
from podtug.messages.facts import (
    ApiDeprecated,
    ApiMissing,
    ApiUnreachable,
    Forbidden,
    LeaseWanted,
    StartFailed,
    Version,
    Working,
)
from podtug.messages.parse import parse
from podtug.model.message import Message, Ref, ref_of
from podtug.model.pod import Pod, State
from podtug.model.report import Unseen
from podtug.model.secret import Secret
from podtug.model.snapshot import Gap, Snapshot
from podtug.semantics.configuration import environment_sources, volume_sources
from podtug.semantics.credential_shapes import REDACTED, SHORTEST_SECRET, credentials_in
from podtug.semantics.health import is_well, seconds

WITHHELD = "[output withheld: it may echo a Secret or the environment]"

# What client-go and its kin log on a program's behalf.
OF_ITS_CLIENT = (ApiDeprecated, ApiMissing, ApiUnreachable, Forbidden, LeaseWanted, Version, Working)
_NOT_ITS_OWN = (*OF_ITS_CLIENT, StartFailed)
_BY_THE_RUNTIME = ("StartError", "ContainerCannotRun", "ContainerStatusUnknown")
_BEFORE_OUTPUT = r"(?:Liveness|Readiness|Startup) probe (?:failed|warning):|(?:Exec|HTTP) lifecycle hook"
_BY_THE_KUBELET = (
    r'HTTP probe failed with statuscode: \d+|Get "?https?://.*|(?:dial|read) tcp .*|OCI runtime exec failed: .*'
    r"|command timed out|service unhealthy .*|timeout: (?:failed to connect service|health rpc) .*"
)
# What may be told of output that is withheld.
_TELLING = r"(?i)connection refused|timed out|permission denied|no such file|not found|unauthorized"
_SHORTEST_WORD = 3
_SWITCHES = frozenset({"true", "false", "yes", "off"})
_ACCOUNT_TOKEN = r"-token-[a-z0-9]{5}$"  # mounted in every pod before 1.22. Its value is known by its shape


def guard_program_output(snapshot: Snapshot, is_asked_about: Callable[[Ref], bool] = lambda _: True) -> None:
    """Blanks or withholds such text in place. A second call changes nothing."""
    said: dict[Ref | None, list[Message]] = defaultdict(list)
    for message in snapshot.messages:
        if message.channel == "log" or (message.type != "Normal" and re.match(_BEFORE_OUTPUT, message.text)):
            said[message.about].append(message)
    unsafe: list[Message] = []
    for about, messages in said.items():
        pod = snapshot.find(Pod, about.namespace, about.name) if about else None
        guard = _Guard(snapshot, pod if isinstance(pod, Pod) else None, "\n".join(each.text for each in messages))
        for message in messages:
            if message.channel != "log":
                message.text = guard.event(message)
            elif (line := guard.line(message.text, guard.holds_secrets)) is None:
                unsafe.append(message)
            else:
                message.text = line
    dropped, silenced = set(map(id, unsafe)), {each.about for each in unsafe if each.about}
    if dropped:
        snapshot.messages = [each for each in snapshot.messages if id(each) not in dropped]
    for pod, ended in _last_words(snapshot):
        ended.message = _Guard(snapshot, pod, ended.message).termination(ended.message)
        if not (ended.message or is_well(pod, snapshot.taken_at)):
            silenced.add(ref_of(pod))
    if missed := sorted(map(str, filter(is_asked_about, silenced))):
        snapshot.unseen.append(_withheld_from(missed))


class _Guard:
    """Judges `text`, which one pod printed, a piece at a time."""

    def __init__(self, snapshot: Snapshot, pod: Pod | None, text: str) -> None:
        containers = pod.spec.all_containers if pod else []
        secrets = list(_secrets_used(snapshot, pod)) if pod else []
        held = [each for each in secrets if each]
        arguments = (value for each in containers for value in credentials_in(" ".join(each.command + each.args)))
        parts = (part for each in held for part in snapshot.secret_parts.get((each.namespace, each.name), ()))
        known = (*snapshot.secret_values, *arguments, *parts, *(_config_secrets(snapshot, pod) if pod else ()))
        self._blank = _blanker({value for value in known if value in text})
        # A paste holds what its author chose to show, and seldom what the pod was given.
        is_paste = snapshot.basis == "paste"
        environment = snapshot.environments.get((pod.namespace, pod.name)) if pod else None
        self._name_variables = environment_blanker(environment or (), pod.namespace if pod else None)
        # What a Secret held before it was changed is gone, and a program that started earlier may have echoed that.
        self._changed_at = 0 if is_paste else max((seconds(each.changed_at) or 0 for each in held), default=0)
        is_current = pod is not None and all(start >= self._changed_at for start in _quoted_runs(pod))
        self.holds_secrets = is_paste or (is_current and all(secrets))
        has_literals = any(each.value_from is None for container in containers for each in container.env)
        self._holds_all = is_paste or (self.holds_secrets and (environment is not None or not has_literals))

    def line(self, text: str, is_held: bool) -> str | None:
        """None if it has to be withheld."""
        blanked = self._blank(text) if is_held else None
        if blanked != text and any(isinstance(fact, _NOT_ITS_OWN) for fact in parse(Message(text, channel="log"))):
            return text
        return blanked

    def event(self, message: Message) -> str:
        _, opening, output = re.split(f"({_BEFORE_OUTPUT})", message.text, maxsplit=1)
        if not output.strip() or re.fullmatch(_BY_THE_KUBELET, output.strip()):
            return message.text
        if self._holds_all and not (self._changed_at and (message.last_seen or 0) < self._changed_at):
            return opening + self._blank(self._name_variables(output))
        telling = re.search(_TELLING, output)
        return f"{opening} {telling[0].lower()} {WITHHELD}" if telling else f"{opening} {WITHHELD}"

    def termination(self, text: str) -> str:
        lines = self._name_variables(text).splitlines()
        return "\n".join(filter(None, (self.line(each, self._holds_all) for each in lines)))


def _secrets_used(snapshot: Snapshot, pod: Pod) -> Iterator[Secret | None]:
    """None for one whose values are unknown."""
    for source in (*environment_sources(pod.spec), *volume_sources(pod.spec)):
        if source.kind == "Secret" and not re.search(_ACCOUNT_TOKEN, source.name):
            secret = snapshot.find(Secret, pod.namespace, source.name)
            if isinstance(secret, Secret) and secret.docker is not None:
                yield secret
            elif not (secret is Gap.ABSENT and source.optional):
                yield None  # one that is required was there when the program started, even if it is gone now


def _config_secrets(snapshot: Snapshot, pod: Pod) -> Iterator[str]:
    for source in environment_sources(pod.spec):
        if source.kind == "ConfigMap":
            yield from snapshot.config_secrets.get((pod.namespace, source.name), ())


def _quoted_runs(pod: Pod) -> Iterator[float]:
    """When the runs began whose output may be quoted."""
    for status in pod.status.all_containers:
        if status.restart_count or not status.ready:
            runs = (status.state.terminated, status.last_state.terminated, status.state.running)
            yield from filter(None, (seconds(run.started_at) for run in runs if run))


def _blanker(values: set[str]) -> Callable[[str], str]:
    """A short value is blanked only where it is a whole word."""
    patterns = [
        re.escape(value) if len(value) >= SHORTEST_SECRET else rf"(?<!\w){re.escape(value)}(?!\w)"
        for value in sorted(values, key=len, reverse=True)  # as one may contain another
        if len(value) >= _SHORTEST_WORD and value.lower() not in _SWITCHES
    ]
    pattern = re.compile("|".join([BLANKED, *patterns]))
    return lambda text: pattern.sub(lambda found: found[0] if re.fullmatch(BLANKED, found[0]) else REDACTED, text)


def _last_words(snapshot: Snapshot) -> Iterator[tuple[Pod, State]]:
    for pod in snapshot.all(Pod):
        for status in pod.status.all_containers:
            for ended in (status.state.terminated, status.last_state.terminated):
                if ended and ended.message and ended.reason not in _BY_THE_RUNTIME:
                    yield pod, ended


def _withheld_from(pods: list[str]) -> Unseen:
    names = ", ".join(pods[:3]) + (" and others" if len(pods) > 3 else "")
    return Unseen(
        what=f"the logs and last words of {names}",
        why="they may echo a Secret that podtug has not read, or that has changed since, and so could not be blanked",
        how="Read them yourself, with kubectl logs and kubectl describe.",
    )
