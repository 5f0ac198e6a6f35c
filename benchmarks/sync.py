"""`podtug sync` on 1,000 namespaces: how fast it fills them and a new one, its writes at rest, and its memory.

Run it as `python -m benchmarks.sync`, with the rights that the lab needs; it exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import quantiles

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.bare_lab import in_a_bare_lab
from benchmarks.live import create
from benchmarks.measure import measure
from podtug.clients import Cluster
from tests.e2e.faults import b64, obj, secret
from tests.e2e.lab import PODTUG

NAMESPACES, NEWCOMERS, UNRELATED = 1000, 40, 20_000
TEAMS = [f"team-{index}" for index in range(NAMESPACES)]
SYNC = (PODTUG, "sync", "platform/regcred", "--to-namespace", "team-*", "--watch-timeout", "3s")
REST = 10  # seconds, in which every watch is renewed three times
MOST_TO_FILL, MOST_FOR_A_NEWCOMER, MOST_MEMORY = 1.0, 3.0, 1.1


def placed(item: dict, namespace: str) -> dict:
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def create_all(cluster: Cluster, kind: str, items: Iterable[dict]) -> None:
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(partial(create, cluster, kind), items))


@contextmanager
def syncing() -> Iterator[subprocess.Popen]:
    with subprocess.Popen(SYNC, stderr=subprocess.PIPE) as sync:
        try:
            yield sync
        finally:
            sync.terminate()


def await_copies(sync: subprocess.Popen, count: int) -> None:
    """Sync logs a copy once the server has accepted it."""
    created = (line for line in sync.stderr if json.loads(line)["message"] == "created")
    for _ in range(count):
        next(created)


def writes(cluster: Cluster) -> float:
    """The server's own count, for the kinds that sync writes other than its Lease."""
    lines = cluster.request("GET", "/metrics").decode().splitlines()
    counted = "\n".join(line for line in lines if line.startswith("apiserver_request_total"))
    return sum(
        sample.value
        for family in text_string_to_metric_families(counted)
        for sample in family.samples
        if sample.labels["resource"] in ("secrets", "serviceaccounts", "events", "pods")
        and sample.labels["verb"] not in ("GET", "LIST", "WATCH")
    )


def kubectl_fill() -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        items = [placed(secret("by-kubectl"), team) for team in TEAMS]
        json.dump({"apiVersion": "v1", "kind": "List", "items": items}, file)
        file.flush()
        return measure(("kubectl", "create", "-f", file.name), runs=1)[0].seconds


def newcomer(cluster: Cluster, sync: subprocess.Popen, name: str) -> tuple[float, float]:
    """The seconds from asking for a namespace until it has its copy, and those of `kubectl create secret` there."""
    start = time.perf_counter()
    create(cluster, "Namespace", obj("Namespace", name))
    await_copies(sync, 1)
    waited = time.perf_counter() - start
    login = ("--docker-username=puller", "--docker-password=lab-password")
    by_hand = ("kubectl", "create", "secret", "docker-registry", "by-kubectl", "-n", name, *login)
    return waited, measure(by_hand, runs=1)[0].seconds


def settled_peak_mb() -> float:
    """Of a fresh sync, so that its first lists count."""
    with syncing() as sync:
        next(line for line in sync.stderr if json.loads(line)["message"] == "leading")
        time.sleep(REST)
        status = Path(f"/proc/{sync.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def within(what: str, figure: float, baseline: float, unit: str, whose: str, most: float) -> bool:
    print(
        f"{what}: {figure:.4g} {unit}; {figure / baseline:.2f} of {baseline:.4g} {unit} {whose} "
        f"(target {most}; load {os.getloadavg()[0]:.1f})",
        flush=True,
    )
    return figure <= most * baseline


def compare(cluster: Cluster) -> Iterator[bool]:
    create_all(cluster, "Namespace", (obj("Namespace", name) for name in ("platform", *TEAMS)))
    create(cluster, "Secret", placed(secret(), "platform"))
    baseline, before, start = kubectl_fill(), writes(cluster), time.perf_counter()
    with syncing() as sync:
        await_copies(sync, NAMESPACES)
        yield within(
            f"{NAMESPACES} namespaces", time.perf_counter() - start, baseline, "s", "for kubectl", MOST_TO_FILL
        )
        filling = writes(cluster) - before
        pairs = [newcomer(cluster, sync, f"team-new-{index}") for index in range(NEWCOMERS)]
        ours, theirs = (quantiles(each, n=20)[-1] for each in zip(*pairs, strict=True))
        yield within("a new namespace, 95th percentile", ours, theirs, "s", "for kubectl", MOST_FOR_A_NEWCOMER)
        before = writes(cluster)
        time.sleep(REST)
        yield within(f"{REST} s at rest", writes(cluster) - before, filling, "writes", "while filling", 0)
    alone, data = settled_peak_mb(), {"value": b64("x" * 1000)}
    others = (placed(obj("Secret", f"other-{each}", data=data), TEAMS[each % NAMESPACES]) for each in range(UNRELATED))
    create_all(cluster, "Secret", others)
    yield within(f"among {UNRELATED} unrelated Secrets", settled_peak_mb(), alone, "MB", "without them", MOST_MEMORY)


def main() -> int:
    return in_a_bare_lab("benchmarks.sync", lambda cluster: False not in list(compare(cluster)))


if __name__ == "__main__":
    sys.exit(main())
