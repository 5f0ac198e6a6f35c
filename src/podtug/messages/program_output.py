"""What a container's own program prints may echo anything that the container was given.

That is its log, its termination message, and the output of its probes and hooks. Such text is kept only if podtug holds
every value that it might echo. Those are blanked here, before a rule cuts the text or respaces it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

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
from podtug.model.message import Message, Ref
from podtug.model.pod import Pod, State
from podtug.model.report import Unseen
from podtug.model.secret import Secret
from podtug.model.snapshot import Gap, Snapshot
from podtug.semantics.configuration import environment_sources, volume_sources
from podtug.semantics.credential_shapes import REDACTED, SHORTEST_SECRET, credentials_in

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


def guard_program_output(snapshot: Snapshot) -> None:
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
                message.text = guard.event(message.text)
            elif (line := guard.line(message.text, guard.holds_secrets)) is None:
                unsafe.append(message)
            else:
                message.text = line
    _drop(snapshot, unsafe)
    for pod, ended in _last_words(snapshot):
        ended.message = _Guard(snapshot, pod, ended.message).termination(ended.message)


class _Guard:
    """Judges `text`, which one pod printed, a piece at a time."""

    def __init__(self, snapshot: Snapshot, pod: Pod | None, text: str) -> None:
        containers = pod.spec.all_containers if pod else []
        arguments = (value for each in containers for value in credentials_in(" ".join(each.command + each.args)))
        self._blank = _blanker({value for value in (*snapshot.secret_values, *arguments) if value in text})
        # A paste holds what its author chose to show, and seldom what the pod was given.
        is_paste = snapshot.basis == "paste"
        self.holds_secrets = is_paste or (pod is not None and all(_secrets_held(snapshot, pod)))
        # The model keeps no environment value. Readers blank those out of a log, and out of nothing else.
        has_literals = any(each.value_from is None for container in containers for each in container.env)
        self._holds_all = is_paste or (self.holds_secrets and not has_literals)

    def line(self, text: str, is_held: bool) -> str | None:
        """None if it has to be withheld."""
        blanked = self._blank(text) if is_held else None
        if blanked != text and any(isinstance(fact, _NOT_ITS_OWN) for fact in parse(Message(text, channel="log"))):
            return text
        return blanked

    def event(self, text: str) -> str:
        _, opening, output = re.split(f"({_BEFORE_OUTPUT})", text, maxsplit=1)
        if not output.strip() or re.fullmatch(_BY_THE_KUBELET, output.strip()):
            return text
        if self._holds_all:
            return opening + self._blank(output)
        telling = re.search(_TELLING, output)
        return f"{opening} {telling[0].lower()} {WITHHELD}" if telling else f"{opening} {WITHHELD}"

    def termination(self, text: str) -> str:
        return "\n".join(filter(None, (self.line(each, self._holds_all) for each in text.splitlines())))


def _secrets_held(snapshot: Snapshot, pod: Pod) -> Iterator[bool]:
    for source in (*environment_sources(pod.spec), *volume_sources(pod.spec)):
        if source.kind == "Secret" and not re.search(_ACCOUNT_TOKEN, source.name):
            secret = snapshot.find(Secret, pod.namespace, source.name)
            is_read = isinstance(secret, Secret) and secret.docker is not None
            # One that is required was there when the program started, even if it is gone now.
            yield is_read or (secret is Gap.ABSENT and source.optional)


def _blanker(values: set[str]) -> Callable[[str], str]:
    """A short value is blanked only where it is a whole word."""
    patterns = [
        re.escape(value) if len(value) >= SHORTEST_SECRET else rf"(?<!\w){re.escape(value)}(?!\w)"
        for value in sorted(values, key=len, reverse=True)  # as one may contain another
        if len(value) >= _SHORTEST_WORD and value.lower() not in _SWITCHES
    ]
    pattern = re.compile("|".join([re.escape(REDACTED), *patterns]))
    return lambda text: pattern.sub(REDACTED, text)


def _last_words(snapshot: Snapshot) -> Iterator[tuple[Pod, State]]:
    for pod in snapshot.all(Pod):
        for status in pod.status.all_containers:
            for ended in (status.state.terminated, status.last_state.terminated):
                if ended and ended.message and ended.reason not in _BY_THE_RUNTIME:
                    yield pod, ended


def _drop(snapshot: Snapshot, lines: list[Message]) -> None:
    if not lines:
        return
    dropped, pods = set(map(id, lines)), sorted({str(each.about) for each in lines})
    snapshot.messages = [each for each in snapshot.messages if id(each) not in dropped]
    names = ", ".join(pods[:3]) + (" and others" if len(pods) > 3 else "")
    why = "they may echo Secrets whose values podtug has not read, and so could not blank"
    snapshot.unseen.append(Unseen(what=f"the logs of {names}", why=why, how="Read those logs yourself."))
