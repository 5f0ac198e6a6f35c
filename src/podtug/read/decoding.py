"""Reads a file or a pipe as text, up to a limit."""

import sys
from json import detect_encoding
from pathlib import Path

from podtug.errors import InputError
from podtug.limits import LARGEST_SETTINGS, MIB
from podtug.read.surroundings import without_surroundings

_CONTROLS = frozenset(map(chr, range(32))) - frozenset("\a\b\t\n\v\f\r\x1b")
_SAMPLE = 8192


def read_text(path: str, largest: int = LARGEST_SETTINGS) -> str:
    """A YAML, JSON or TOML file, without what was copied along with it."""
    try:
        with Path(path).open("rb") as file:
            return _text_of(file.read(largest + 1), path, largest)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_standard_input(largest: int) -> str:
    if sys.stdin is None:
        raise InputError("cannot read stdin: it is closed")
    try:
        return _text_of(sys.stdin.buffer.read(largest + 1), "stdin", largest)
    except OSError as error:
        raise InputError(f"cannot read stdin: {error.strerror}") from None


def decode(data: bytes, name: str) -> str:
    """A byte that fits no character, as in a log or in a comment from a Windows code page, becomes U+FFFD."""
    text = data.decode(detect_encoding(data), "replace")
    sample = text[:_SAMPLE]
    if sum(map(sample.count, _CONTROLS)) * 50 > len(sample):
        raise InputError(f"{name} is binary, not text. podtug reads UTF-8, and UTF-16 with its byte order mark.")
    return text


def _text_of(data: bytes, name: str, largest: int) -> str:
    if len(data) > largest:
        raise InputError(f"{name} is over the limit of {largest // MIB} MiB")
    return without_surroundings(decode(data, name))
