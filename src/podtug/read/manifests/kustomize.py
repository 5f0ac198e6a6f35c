"""What a kustomization says of the files around it. podtug does not render one."""

import os
from contextlib import suppress
from pathlib import Path

from podtug.errors import InputError
from podtug.read.decoding import read_text
from podtug.semantics.yaml_documents import load_settings

_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_REWRITING = frozenset({
    "bases", "components", "configMapGenerator", "generators", "helmCharts", "images", "patches", "patchesJson6902",
    "patchesStrategicMerge", "replacements", "secretGenerator", "transformers", "vars",
})  # fmt: skip


def may_be_a_patch(name: str) -> bool:
    """Whether a kustomization stands beside the file or above it, so that its objects need not be whole."""
    return name != "stdin" and any(map(_kustomization_in, Path(name).parents))


def rewrites(folder: Path) -> bool:
    """Whether what is applied from this folder differs from its files in a way that could change a finding."""
    with suppress(InputError):
        if path := _kustomization_in(folder):
            settings = load_settings(read_text(path), path)
            resources = settings.get("resources")
            is_overlay = isinstance(resources, list) and any(".." in str(it) or "://" in str(it) for it in resources)
            return is_overlay or any(settings.get(key) for key in _REWRITING)
    return False


def _kustomization_in(folder: Path) -> str | None:
    return next(filter(os.path.isfile, (str(folder / name) for name in _NAMES)), None)
