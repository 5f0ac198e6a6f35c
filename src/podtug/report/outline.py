"""What several formats say alike: which findings fold together, and how long things are cut."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from podtug.model.report import Evidence, Finding, Ignored, Report, Unseen

MAX_EVIDENCE = 3
MAX_NODE_ROWS = 5
NO_COMMAND = "No command is given, as a name in it cannot be shown as it is."

_SMALLEST_GROUP = 3
_QUOTE_HEAD, _QUOTE_TAIL = 160, 240  # the root cause of a Go error is at its end
_LONGEST_WORD = 300  # room for a reference with a digest
_COMMAND = r"(?:^|(?<=: ))(?:kubectl|oc|helm|podtug (?:explain|check|events|fix|snapshot|causes)) "


class Entry(NamedTuple):
    """A finding that is shown in full, and those that are only listed under it."""

    finding: Finding
    alike: Sequence[Finding]


def entries(findings: Sequence[Finding]) -> list[Entry]:
    """The findings in their order, each group at the place of its first."""
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, finding in enumerate(findings):
        if finding.shared is not None:
            groups[finding.cause, finding.impact, finding.shared].append(index)
    followers = {group[0]: group[1:] for group in groups.values() if len(group) >= _SMALLEST_GROUP}
    folded = {index for group in followers.values() for index in group}
    return [
        Entry(finding, [findings[other] for other in followers.get(index, ())])
        for index, finding in enumerate(findings)
        if index not in folded
    ]


def title(finding: Finding) -> tuple[str, str]:
    """What a finding is about, and the details that follow in brackets. Either may be empty."""
    subject, pods, details = finding.subject, finding.pods, []
    if subject.name:
        name = str(subject)
        if pods and pods != (subject.name,):
            details.append(counted(len(pods), "pod"))
    elif pods:
        name = "/".join(filter(None, (subject.namespace, "pod", pods[0])))
        if len(pods) > 1:
            details.append(f"and {counted(len(pods) - 1, 'more pod')}")
    else:
        name = f"namespace/{subject.namespace}" if subject.namespace else ""
    if finding.container:
        details.append(f"container {finding.container}")
    if subject.cluster:
        details.append(f"cluster {subject.cluster}")
    return (name, f"({', '.join(details)})" if details else "") if name else (", ".join(details), "")


def account(finding: Finding) -> str:
    """A whole finding as plain lines, for the formats that give it one field."""
    lines = [
        ": ".join(filter(None, (" ".join(title(finding)).strip(), finding.summary))),
        f"Due to: {finding.caused_by}" if finding.caused_by else "",
        *(f"Seen in {each.source or 'the input'}: {quote(each)}" for each in finding.evidence[:MAX_EVIDENCE]),
        *(f"Not on {some_of(row.nodes)}: {row.reason}" for row in finding.nodes[:MAX_NODE_ROWS]),
        f"Do: {finding.remedy.summary}" if finding.remedy.summary else "",
        *finding.remedy.commands,
    ]
    return "\n".join(filter(None, lines))


def excuse(ignored: Ignored) -> str:
    return f"{ignored.reason} ({ignored.source}{f', until {ignored.until}' if ignored.until else ''})"


def gap(unseen: Unseen) -> str:
    return f"Unseen: {unseen.what} ({unseen.why}). {unseen.how}".rstrip()


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def some_of(names: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b and 12 more`."""
    if len(names) > 3:
        return f"{names[0]}, {names[1]} and {len(names) - 2} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def quote(evidence: Evidence) -> str:
    """The evidence on one line, with its count. A long one loses whole words from the middle."""
    words = [_clip(word) for word in evidence.text.split()]
    head = _words_within(words, _QUOTE_HEAD)
    tail = _words_within(words[::-1], _QUOTE_TAIL)
    if len(words) - head - tail > 3:
        words = [*words[:head], "...", *words[-tail:]]
    return " ".join(words) + (f" (x{evidence.count})" if evidence.count > 1 else "")


def split_command(text: str) -> tuple[str, str]:
    """Parts `Add the output of: kubectl get pods` into its prose and its command. Either may be empty."""
    # What ends in a full stop is a sentence, whatever a file's name in it may look like.
    found = None if text.endswith(".") else re.search(_COMMAND, text)
    return (text[: found.start()].rstrip(), text[found.start() :]) if found else (text, "")


def _clip(word: str) -> str:
    half = _LONGEST_WORD // 2
    return word if len(word) <= _LONGEST_WORD else f"{word[:half]}...{word[-half:]}"


def _words_within(words: Sequence[str], room: int) -> int:
    """How many words it takes to fill `room` characters."""
    for count, word in enumerate(words, 1):
        room -= len(word) + 1
        if room <= 0:
            return count
    return len(words)


def is_incomplete(report: Report) -> bool:
    """A pipeline must hear that part of the input was not read, even if something else blocks."""
    return report.verdict == "unknown" or report.partial
