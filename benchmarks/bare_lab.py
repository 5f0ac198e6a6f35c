"""Runs a benchmark against an API server that has no node, scheduler or controller."""

import sys
from collections.abc import Callable

from benchmarks.measure import compile_podtug
from podtug.clients import Cluster, connect
from tests.e2e.lab import Lab


def in_a_bare_lab(module: str, meets_targets: Callable[[Cluster], bool]) -> int:
    """The exit status. The lab has a network of its own, so `module` is started again inside it."""
    if "--inside" in sys.argv:
        with connect() as cluster:
            return 0 if meets_targets(cluster) else 1
    compile_podtug()
    with Lab() as lab:
        lab.up(node=False, scheduler=False, controllers=False)
        return lab.popen(sys.executable, "-m", module, "--inside", stdout=None, stderr=None).wait()
