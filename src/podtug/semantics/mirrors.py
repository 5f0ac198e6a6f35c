"""Registry mirrors as CRI-O applies them, from a registries.conf or from the OpenShift objects that generate one."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct

from podtug.errors import InputError
from podtug.semantics.references import ImageRef, strict_parse_error
from podtug.semantics.toml_documents import load_toml

_TOP_LEVEL_KEYS = {
    *("registry", "registries", "unqualified-search-registries", "short-name-mode", "aliases"),
    *("credential-helpers", "additional-layer-store-auth-helper"),
}
_OPENSHIFT_LISTS = {
    "ImageContentSourcePolicy": ("repositoryDigestMirrors", "digest-only"),
    "ImageDigestMirrorSet": ("imageDigestMirrors", "digest-only"),
    "ImageTagMirrorSet": ("imageTagMirrors", "tag-only"),
}


class Mirror(Struct, frozen=True):
    location: str
    pull_from: str = "all"  # or digest-only, or tag-only


class MirrorRule(Struct, frozen=True):
    prefix: str
    location: str  # empty under a wildcard prefix that leaves the reference as it is
    mirrors: tuple[Mirror, ...]
    blocked: bool = False  # stops pulls from `location`, not from the mirrors
    source: str = ""  # the file or objects that it came from


class Rewrite(Struct, frozen=True):
    """One place that CRI-O would pull an image from."""

    location: str
    reference: str
    error: str | None  # as CRI-O prints it: "rewriting reference: invalid reference format"


class _MirrorTable(Struct, rename="kebab"):
    location: str = ""
    pull_from_mirror: str = ""


class _RegistryTable(Struct, rename="kebab"):
    prefix: str = ""
    location: str = ""
    blocked: bool = False
    mirror_by_digest_only: bool = False
    mirror: list[_MirrorTable] = []


class _RegistriesConf(Struct):
    registry: list[_RegistryTable] = []


class _MirrorSet(Struct, rename="camel"):
    source: str
    mirrors: list[str] | None = None
    mirror_source_policy: str | None = None


def rules_from_registries_conf(text: str, source: str) -> list[MirrorRule]:
    document = load_toml(text, source)
    if document and not document.keys() & _TOP_LEVEL_KEYS:
        raise InputError(f"{source} is not a registries.conf: it has no [[registry]], nor any other key of one")
    try:
        tables = msgspec.convert(document, _RegistriesConf).registry
        return [_rule_from_table(table, source) for table in tables]
    except (ValueError, msgspec.ValidationError) as error:
        raise InputError(f"{source} is not a valid registries.conf: {error}") from None


def rules_from_openshift(objects: Iterable[tuple[str, str, dict[str, Any]]]) -> list[MirrorRule]:
    """One rule for each source in (kind, name, spec) objects, merged as the machine-config operator merges them."""
    by_source: dict[str, list[tuple[str, str, _MirrorSet]]] = {}
    for kind, name, spec in objects:
        if kind not in _OPENSHIFT_LISTS:
            continue
        field, pull_from = _OPENSHIFT_LISTS[kind]
        try:
            items = msgspec.convert(spec.get(field) or [], list[_MirrorSet])
        except msgspec.ValidationError as error:
            raise InputError(f"{kind} {name} has an invalid spec.{field}: {error}") from None
        for item in items:
            if any(mirror != item.source for mirror in item.mirrors or ()):
                by_source.setdefault(item.source, []).append((f"{kind} {name}", pull_from, item))
    return [_merged_rule(source, by_source[source]) for source in sorted(by_source)]


def matching_rule(rules: Iterable[MirrorRule], image: ImageRef) -> MirrorRule | None:
    """The one rule that applies: the longest prefix, and the first of equals. A short name counts as Docker Hub's."""
    matching = (rule for rule in rules if _matched_length(rule.prefix, image.repository))
    return max(matching, key=lambda rule: len(rule.prefix), default=None)


def pull_sources(rule: MirrorRule, image: ImageRef) -> list[Rewrite]:
    """Where the image's matching rule sends a pull: its eligible mirrors in order, then its own location."""
    eligible = ("all", "digest-only" if image.digest else "tag-only")
    reference = f"{image.repository}{'@' if image.digest else ':'}{image.version}"
    cut = _matched_length(rule.prefix, reference)
    locations = [mirror.location for mirror in rule.mirrors if mirror.pull_from in eligible]
    rewrites = [_rewrite(location, reference[cut:]) for location in locations]
    primary = _rewrite(rule.location, reference[cut:]) if rule.location else Rewrite(reference[:cut], reference, None)
    return [*rewrites, primary]


def broken_rewrite(rules: Iterable[MirrorRule], image: ImageRef) -> tuple[MirrorRule, Rewrite] | None:
    """CRI-O rewrites for every source before it contacts any, so one bad result fails the whole pull."""
    rule = matching_rule(rules, image)
    if rule is None:
        return None
    return next(((rule, rewrite) for rewrite in pull_sources(rule, image) if rewrite.error), None)


def _rewrite(location: str, remainder: str) -> Rewrite:
    error = strict_parse_error(location + remainder)
    return Rewrite(location, location + remainder, error and f"rewriting reference: {error}")


def _matched_length(prefix: str, name: str) -> int:
    """How much of the name the prefix covers, or 0. A colon may follow, so quay.io covers quay.io:443."""
    if prefix.startswith("*."):
        start = name.partition("/")[0].find(prefix[1:])
        end = start + len(prefix) - 1 if start >= 0 else 0
    else:
        end = len(prefix) if name.startswith(prefix) else 0
    return end if name[end : end + 1] in ("", "/", "@", ":") else 0


def _rule_from_table(table: _RegistryTable, source: str) -> MirrorRule:
    location = _location(table.location)
    prefix = _location(table.prefix) or location
    if not prefix:
        raise ValueError("a [[registry]] has neither prefix nor location")
    if prefix.startswith("*."):
        if any(separator in prefix for separator in "/@:"):
            raise ValueError(f"the wildcard prefix {prefix} holds more than a host name")
    elif not location:
        raise ValueError(f"the prefix {prefix} has no location, which only a wildcard prefix may omit")
    mirrors = tuple(_mirror_from_table(mirror, prefix, table.mirror_by_digest_only) for mirror in table.mirror)
    return MirrorRule(prefix, location, mirrors, table.blocked, source)


def _mirror_from_table(table: _MirrorTable, prefix: str, digest_only: bool) -> Mirror:
    location = _location(table.location)
    if not location:
        raise ValueError(f"a mirror of {prefix} has no location")
    if digest_only and table.pull_from_mirror:
        raise ValueError(f"{prefix} sets both mirror-by-digest-only and pull-from-mirror")
    if table.pull_from_mirror not in ("", "all", "digest-only", "tag-only"):
        raise ValueError(f"a mirror of {prefix} has a pull-from-mirror other than all, digest-only or tag-only")
    return Mirror(location, "digest-only" if digest_only else table.pull_from_mirror or "all")


def _location(text: str) -> str:
    if text.startswith(("http://", "https://")):
        raise ValueError(f"the location {text.partition('://')[2].rpartition('@')[2]} is written with a URL scheme")
    return text.rstrip("/")


def _merged_rule(source: str, items: list[tuple[str, str, _MirrorSet]]) -> MirrorRule:
    mirrors = tuple(
        Mirror(location, pull_from)
        for pull_from in ("digest-only", "tag-only")
        for location in _merged_order(source, [item.mirrors or [] for _, use, item in items if use == pull_from])
    )
    return MirrorRule(
        prefix=source,
        location="" if source.startswith("*.") else source,
        mirrors=mirrors,
        blocked=any(item.mirror_source_policy == "NeverContactSource" for _, _, item in items),
        source=", ".join(dict.fromkeys(owner for owner, _, _ in items)),
    )


def _merged_order(source: str, lists: list[list[str]]) -> list[str]:
    """An order that agrees with every list. Names decide ties, and contradictions between lists."""
    after: dict[str, set[str]] = {}
    for mirrors in lists:
        for earlier, later in pairwise(mirrors if source in mirrors else [*mirrors, source]):
            after.setdefault(earlier, set())
            after.setdefault(later, set()).add(earlier)
    order: list[str] = []
    while after:
        ready = sorted(name for name, earlier in after.items() if after.keys().isdisjoint(earlier))
        for name in ready or [min(after, key=lambda name: (name == source, name))]:
            order.append(name)
            del after[name]
    return order[:-1] if order[-1:] == [source] else order
