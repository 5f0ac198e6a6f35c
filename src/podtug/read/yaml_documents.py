"""The loader lives in `semantics`, whose rules read YAML too."""

from podtug.semantics.yaml_documents import load_documents

__all__ = ["load_documents"]
