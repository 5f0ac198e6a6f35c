"""Reads a file or a pipe as text, up to a limit."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from json import detect_encoding
from pathlib import Path

from podtug.errors import InputError
from podtug.limits import LARGEST_SETTINGS, MIB
from podtug.read.surroundings import without_surroundings

_CONTROLS = frozenset(map(chr, range(32))) - frozenset("\a\b\t\n\v\f\r\x1b")
_PACKINGS = {
    b"\x1f\x8b\x08": "gzip", b"PK\x03\x04": "zip", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd",
    b"7z\xbc\xaf": "7-Zip", b"Rar!\x1a": "RAR", b"\x04\x22\x4d\x18": "LZ4",
}  # fmt: skip
_SAMPLE = 8192
_AS_WINDOWS = "podtug-windows"


def _read_as_windows(error: UnicodeError) -> tuple[str, int]:
    """Bytes that fit no character are most often the curly quotes and no-break spaces of a Windows code page."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS, _read_as_windows)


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
    if packing := packing_of(data):
        raise InputError(f"{name} is packed with {packing}, which podtug does not open here. Unpack it first.")
    text = data.decode(encoding_of(data), _AS_WINDOWS)
    sample = text[:_SAMPLE]
    if sum(map(sample.count, _CONTROLS)) * 50 > len(sample):
        raise InputError(f"{name} is binary, or mixes two encodings. podtug reads text in UTF-8 or in UTF-16.")
    return text


def as_text(data: bytes) -> str:
    """UTF-8, or what a Windows editor has made of it."""
    return data.decode(errors=_AS_WINDOWS)


def as_utf8(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The same for a stream, which stays bytes."""
    return map(str.encode, codecs.iterdecode(blocks, "utf-8", _AS_WINDOWS))


def packing_of(head: bytes) -> str | None:
    return next((name for magic, name in _PACKINGS.items() if head.startswith(magic)), None)


def encoding_of(data: bytes) -> str:
    encoding = detect_encoding(data)
    # Without a byte order mark, it takes any zero byte for wide text. Such text begins with ASCII; binary does not.
    is_guess = encoding.endswith(("le", "be"))
    return "utf-8" if is_guess and not data[:4].decode(encoding, "replace").isascii() else encoding


def _text_of(data: bytes, name: str, largest: int) -> str:
    if len(data) > largest:
        raise InputError(f"{name} is over the limit of {largest // MIB} MiB")
    return without_surroundings(decode(data, name))
