"""Checks a hand-written settings file against its struct, and words the faults for whoever wrote it."""

import re
from typing import TypeVar

import msgspec

from podtug.errors import InputError

T = TypeVar("T")

_VERSION = 1


def validated(document: dict[str, object], type_: type[T], path: str) -> T:
    version = document.get("version")
    if version is None:
        raise bad_key(path, "version", f"is missing; it must be {_VERSION}")
    if version == str(_VERSION):
        raise bad_key(path, "version", f"must be the number {_VERSION}, without quotes")
    if version != _VERSION:
        written = repr(version) if isinstance(version, str) or version in range(1000) else "no version number"
        raise bad_key(path, "version", f"is {written}, and this podtug reads only {_VERSION}")
    try:
        return msgspec.convert(document, type_)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$")
        raise _reworded(path, place.strip(".`"), problem) from None


def bad_key(path: str, key: str, problem: str) -> InputError:
    return InputError(f"{path}: {key} {problem}")


def _reworded(path: str, key: str, problem: str) -> InputError:
    if found := re.fullmatch(r"Object (missing required|contains unknown) field `(.*)`", problem, re.DOTALL):
        complaint = "is missing" if found[1].startswith("missing") else "is not a key that podtug knows"
        return bad_key(path, f"{key}.{found[2]}".lstrip("."), complaint)
    return bad_key(path, key or "the file", f"is not valid: {problem[0].lower()}{problem[1:]}")
