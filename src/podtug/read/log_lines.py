"""A container's log may echo its environment, so no line is kept until those values are out of it."""

from collections.abc import Callable, Iterable

_SHORTEST_VALUE = 6  # a shorter one, such as "true" or a port, would blank out half of the log


def blanker(environment: Iterable[str], namespace: str | None) -> Callable[[str], str]:
    lines = {line.strip() for value in environment for line in value.splitlines()} - {namespace}
    # Longest first, as one may contain another.
    values = sorted((each for each in lines if len(each) >= _SHORTEST_VALUE), key=lambda each: (-len(each), each))

    def blank(line: str) -> str:
        for value in values:
            line = line.replace(value, "[redacted]")
        return line

    return blank
