"""Pods that belong to no group: the highest priority first, each on the emptiest of a sample of the nodes that fit."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from podtug.model.pod import Pod
from podtug.scheduler.view import View
from podtug.scheduler.writer import Writer
from podtug.semantics.fit import Cluster, PodFilter, Rejection
from podtug.semantics.quantities import amounts
from podtug.semantics.requests import pod_requests

_SAMPLE = 16
# kube-scheduler's words, which people search for and tools parse.
_USUAL_WORDS = {
    "node-unavailable": "node(s) were unschedulable",
    "node-disk-full": "node(s) had disk pressure",
    "taint-not-tolerated": "node(s) had untolerated taint(s)",
    "node-selector-mismatch": "node(s) didn't match Pod's node affinity/selector",
    "host-port-conflict": "node(s) didn't have free ports for the requested pod ports",
    "volume-unbound": "node(s) didn't find available persistent volumes to bind",
    "volume-topology-conflict": "node(s) didn't match PersistentVolume's node affinity",
    "topology-spread-unsatisfied": "node(s) didn't match pod topology spread constraints",
    "pod-affinity-unsatisfied": "node(s) didn't match pod affinity/anti-affinity rules",
}


def unsupported(pod: Pod) -> str:
    """Why podtug cannot place the pod anywhere, if that is so."""
    if pod.spec.resource_claims:
        return "podtug does not implement resource claims. Give this pod to a scheduler that does."
    return ""


class PlainPods:
    def __init__(self, view: View, writer: Writer) -> None:
        self._view, self._writer, self._next = view, writer, 0

    def place(self, pods: Iterable[Pod]) -> None:
        cluster, names = self._view.cluster, list(self._view.cluster.nodes)
        for pod in sorted(pods, key=lambda each: (-each.spec.priority, each.metadata.creation_timestamp or "")):
            filters = cluster.filter(pod)
            # Each search begins where the last one ended, so that every node gets its turn.
            self._next = (self._next + _SAMPLE) % max(len(names), 1)
            fitting = list(islice(filter(filters.fits, names[self._next :] + names[: self._next]), _SAMPLE))
            if fitting and not unsupported(pod):
                self._writer.bind(pod, max(fitting, key=lambda name: _emptiness(cluster, name)))
            else:
                self._writer.refuse(pod, unsupported(pod) or _why_none(cluster, pod, filters))


def _emptiness(cluster: Cluster, name: str) -> float:
    free, whole = cluster.free(name), amounts(cluster.nodes[name].status.allocatable)
    return sum(free[each] / whole[each] for each in ("cpu", "memory", "pods") if whole.get(each))


def _why_none(cluster: Cluster, pod: Pod, filters: PodFilter) -> str:
    if not cluster.nodes:
        return "no nodes available to schedule pods"
    if filters.blocker:
        reasons = f"pod has unbound PersistentVolumeClaims, and {filters.blocker.reason}"
    else:
        counts = Counter(_words(cluster, pod, name, filters.rejections(name)[0]) for name in cluster.nodes)
        reasons = ", ".join(sorted(f"{count} {words}" for words, count in counts.items()))
    preemption = " podtug does not implement preemption." if pod.spec.priority > 0 else ""
    return f"0/{len(cluster.nodes)} nodes are available: {reasons}.{preemption}"


def _words(cluster: Cluster, pod: Pod, node: str, rejection: Rejection) -> str:
    free = cluster.free(node)
    short = (f"Insufficient {name}" for name, need in pod_requests(pod.spec).items() if need > free.get(name, 0))
    return _USUAL_WORDS.get(rejection.cause) or next(short, "Too many pods")
