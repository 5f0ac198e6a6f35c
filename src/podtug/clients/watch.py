"""One watch request. Resuming it, and listing afresh when it has expired, are for the caller."""

from collections.abc import Iterator
from contextlib import closing
from typing import Literal, NamedTuple, TypeVar

from msgspec import Raw, Struct

from podtug.clients.cluster import Cluster, Query
from podtug.clients.errors import refusal
from podtug.clients.resources import Resource

T = TypeVar("T")

IDLE = 150.0  # the server sends a bookmark about once a minute, for the kinds that it caches


class Change(NamedTuple):
    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK"]
    object: Raw  # of a bookmark, only the resource version is filled in


class _Line(Struct):
    type: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"]
    object: Raw


class _Status(Struct):
    code: int = 500


class _Metadata(Struct, rename="camel"):
    resource_version: str


class _Versioned(Struct):
    metadata: _Metadata


def watch(
    cluster: Cluster,
    resource: Resource,
    namespace: str | None = None,
    *,
    since: str = "",
    fields: str = "",
    seconds: int = 120,
    idle: float = IDLE,
) -> Iterator[Change]:
    """The changes after resource version `since`, until the server ends the request after `seconds`.

    With no `since`, what exists comes first, as ADDED. Raises Expired if `since` is too old, and Unreachable after
    `idle` seconds of silence: a connection that a load balancer has dropped looks just like a quiet one.
    """
    path = resource.path(namespace)
    query: Query = {
        "watch": "true",
        "allowWatchBookmarks": "true",
        "timeoutSeconds": seconds,
        "resourceVersion": since,
        "fieldSelector": fields,
    }
    with closing(cluster.stream(path, query, idle)) as lines:
        for text in lines:
            line = cluster.decode(text, _Line)
            if line.type == "ERROR":  # the status line had gone out already
                code = cluster.decode(line.object, _Status).code
                raise refusal(cluster.server, f"a watch of {path}", code, bytes(line.object))
            yield Change(line.type, line.object)


def current_version(cluster: Cluster, resource: Resource, namespace: str | None = None, fields: str = "") -> str:
    """The `since` that gives the changes from now on."""
    return version_of(cluster, cluster.request("GET", resource.path(namespace), {"limit": 1, "fieldSelector": fields}))


def version_of(cluster: Cluster, item: bytes | Raw) -> str:
    """The `since` that resumes after this object or list."""
    return cluster.decode(item, _Versioned).metadata.resource_version
