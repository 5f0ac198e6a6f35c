"""Lengths of time, as kubectl writes them."""

import re

import click

_SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"(\d+(?:\.\d+)?)(h|ms|m|s)"
_FOREVER = 10**9  # seconds: sockets and locks take no longer time-out


def seconds(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """An option's callback. A bare number is seconds."""
    if text is None:
        return None
    total = _add_up(text)
    if not total > 0:
        raise click.BadParameter(f"{text!r} is not a length of time above zero, such as 90s, 10m or 1h30m")
    total = min(total, _FOREVER)
    return int(total) if total % 1 == 0 else total


def _add_up(text: str) -> float:
    if re.fullmatch(f"(?:{_PART})+", text):
        return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
    try:
        return float(text)
    except ValueError:
        return 0
