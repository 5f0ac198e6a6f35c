"""The text of each file that `-f` names or holds."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from podtug.errors import InputError
from podtug.limits import LARGEST_MANIFEST
from podtug.read.decoding import read_standard_input, read_text
from podtug.read.manifests.kustomize import rewrites

_SUFFIXES = (".yaml", ".yml", ".json")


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
                errors.append(str(error))


def _walk(top: str, errors: list[str]) -> Iterator[str]:
    def note(error: OSError) -> None:
        errors.append(f"{error.filename}: the folder cannot be read: {error.strerror}")

    for folder, inner, names in os.walk(top, onerror=note):
        if rewrites(Path(folder)):
            path = shlex.quote(f"./{folder}" if folder.startswith("-") else folder)
            errors.append(f"{folder}: kustomize rewrites these files; check what `kubectl kustomize {path}` prints")
            inner.clear()
            continue
        inner[:] = sorted(name for name in inner if not name.startswith("."))
        # macOS keeps a file's attributes beside it, as ._NAME.
        paths = (Path(folder, it) for it in sorted(names) if it.lower().endswith(_SUFFIXES) and not it.startswith("._"))
        yield from (str(path) for path in paths if path.is_file() or not os.path.exists(path))  # noqa: PTH110
