"""A program may echo its environment, so each value gives way to its variable's name."""

import re
from collections.abc import Callable

from podtug.model.snapshot import Environment
from podtug.semantics.credential_shapes import REDACTED, SHORTEST_SECRET

BLANKED = rf"{re.escape(REDACTED)}|\[\$\w++\]"


def environment_blanker(environment: Environment, namespace: str | None) -> Callable[[str], str]:
    """A short value, such as "true" or a port, is left: it would blank out half of a log."""
    stand_ins = {
        line: f"[${name}]" if re.fullmatch(r"\w{1,64}", name) else REDACTED
        for name, value in environment
        for line in map(str.strip, value.splitlines())
        if len(line) >= SHORTEST_SECRET and line != namespace
    }
    values = sorted(stand_ins, key=len, reverse=True)  # as one may contain another

    def blank(text: str) -> str:
        if not (echoed := [re.escape(value) for value in values if value in text]):
            return text
        return re.sub("|".join([*echoed, BLANKED]), lambda found: stand_ins.get(found[0], found[0]), text)

    return blank
