"""InterPodAffinity: the pod's own rules, and the anti-affinity of the pods that are already placed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from podtug.model.pod import Affinity, Pod
from podtug.semantics.fit.census import Census, Term, required_terms
from podtug.semantics.fit.hosts import Filter, Host, Hosts, namespace_of
from podtug.semantics.fit.verdict import Rejection

_CAUSE = "pod-affinity-unsatisfied"


def affinity_filters(pod: Pod, hosts: Hosts, census: Census) -> Iterator[Filter]:
    rules = pod.spec.affinity or Affinity()
    if terms := required_terms(rules.pod_affinity, pod):
        # One pod has to match every term: a different pod for each does not do.
        partners = [hosts.by_name[name] for name in census.by_node(terms) if name in hosts.by_name]
        alone = not any(term.topology_key in host.labels for term in terms for host in partners)
        # The first of a group that seeks its own kind may go anywhere, or the group could never start.
        founder = alone and all(census.matches(term, namespace_of(pod), pod.metadata.labels) for term in terms)
        anywhere = founder or not all(host.labels_known for host in partners)
        for term in terms:
            domains = _domains(term, (host.name for host in partners), hosts)
            yield _Near(term, None if anywhere else domains, terms)
    own = [(term, census.by_node([term])) for term in required_terms(rules.pod_anti_affinity, pod)]
    by_key: dict[str, list[_Ban]] = defaultdict(list)
    for is_own, aversions in ((True, own), (False, census.averse_to(pod))):
        for term, nodes in aversions:
            if domains := _domains(term, nodes, hosts):
                by_key[term.topology_key].append(_Ban(term, domains, is_own))
    yield from (_Apart(key, bans) for key, bans in by_key.items())


def _domains(term: Term, node_names: Iterable[str], hosts: Hosts) -> set[str]:
    key = term.topology_key
    return {host.labels[key] for name in node_names if (host := hosts.by_name.get(name)) and key in host.labels}


class _Near:
    def __init__(self, term: Term, domains: set[str] | None, all_terms: list[Term]) -> None:
        self._term, self._key, self._domains, self._all_terms = term, term.topology_key, domains, all_terms

    def passes(self, host: Host) -> bool:
        if self._key not in host.labels:
            return not host.labels_known
        return self._domains is None or host.labels[self._key] in self._domains

    def rejections(self, host: Host) -> Iterator[Rejection]:
        if self.passes(host):
            return
        if self._key not in host.labels:
            reason = f"has no label {self._key}, the topologyKey of the pod's affinity"
            yield Rejection(_CAUSE, reason, f"give the node a {self._key} label, or correct the topologyKey", 1)
            return
        partner = "pod " + " and ".join(dict.fromkeys(term.matching for term in self._all_terms))
        if not self._term.namespace_selector:
            partner += f" from namespace {' or '.join(self._term.namespaces)}"
        reason = f"has no {partner} {host.domain(self._key)}, and the pod's affinity requires one"
        yield Rejection(_CAUSE, reason, f"run a {partner} there, or make the affinity preferred")


class _Ban(NamedTuple):
    term: Term
    domains: set[str]
    is_own: bool  # the pod's rule, and not that of a pod which is there


class _Apart:
    """All anti-affinity over one topology key: a single new node would get past all of it."""

    def __init__(self, key: str, bans: list[_Ban]) -> None:
        self._key, self._bans = key, bans
        self._domains = set[str]().union(*(each.domains for each in bans))

    def passes(self, host: Host) -> bool:
        return host.labels.get(self._key) not in self._domains

    def rejections(self, host: Host) -> Iterator[Rejection]:
        if self.passes(host):
            return
        bans, where = [each for each in self._bans if host.labels[self._key] in each.domains], host.domain(self._key)
        own, theirs = (
            " or ".join(dict.fromkeys(each.term.matching for each in bans if each.is_own is is_own))
            for is_own in (True, False)
        )
        forbidden = f"a pod {own} {where}, which the pod's anti-affinity forbids"
        averse = f"a pod {where} whose anti-affinity keeps out pods {theirs}"
        if not theirs:
            reason, rule = forbidden, "the anti-affinity"
        elif not own:
            reason, rule = averse, "the other pod's anti-affinity"
        else:  # replicas have the same rule, and once is enough to tell of it
            reason, rule = forbidden if own == theirs else f"{forbidden}, and {averse}", "both pods' anti-affinity"
        yield Rejection(_CAUSE, f"has {reason}", f"make {rule} preferred, or add a node with another {self._key}")
