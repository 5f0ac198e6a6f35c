"""The loader's former place and signature, until `read.dumps` and `sync.destinations` call it in `semantics`."""

from collections.abc import Iterator

from podtug.semantics import yaml_documents


def load_documents(text: str, _source: str) -> Iterator[yaml_documents.Document]:
    return yaml_documents.load_documents(text)
