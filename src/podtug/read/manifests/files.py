"""The text of each file that `-f` names or holds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from podtug.errors import InputError
from podtug.limits import LARGEST_MANIFEST
from podtug.read.decoding import read_standard_input, read_text

_SUFFIXES = (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")


class File(NamedTuple):
    name: str
    text: str
    is_named: bool  # by the user, and not just found in a folder


def read_files(path: str, errors: list[str]) -> Iterator[File]:
    """A path that cannot be read is a bad call. Within a folder, it is one more of the `errors`."""
    if path == "-":
        yield File("stdin", read_standard_input(LARGEST_MANIFEST), is_named=True)
    elif not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        yield File(path, read_text(path, LARGEST_MANIFEST), is_named=True)
    else:
        for name in _walk(path, errors):
            try:
                yield File(name, read_text(name, LARGEST_MANIFEST), is_named=False)
            except InputError as error:
                errors.append(f"{name}:1: {error}")


def may_be_a_patch(name: str) -> bool:
    """Whether a kustomization stands beside the file or above it, so that its objects need not be whole."""
    return any(os.path.isfile(folder / each) for folder in Path(name).parents for each in _KUSTOMIZATIONS)  # noqa: PTH113


def _walk(top: str, errors: list[str]) -> Iterator[str]:
    def note(error: OSError) -> None:
        errors.append(f"{error.filename}: the folder cannot be read: {error.strerror}")

    for folder, inner, names in os.walk(top, onerror=note):
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        paths = (Path(folder, name) for name in sorted(names) if name.lower().endswith(_SUFFIXES))
        yield from (str(path) for path in paths if path.is_file())
