"""Inputs for `podtug plan`, of any size and shape."""

import json
from itertools import combinations

from tests.e2e.faults import app, obj, requests

API = "podtug.io/v1alpha1"


def link(one, other, delay="1ms", bandwidth="1G"):
    return {"from": one, "to": other, "delay": delay, "bandwidth": bandwidth}


def racks(count, size):
    tops = [link("spine", f"rack-{rack}", "2ms", "10G") for rack in range(count)]
    return tops + [link(f"rack-{place // size}", f"node-{place}", "200us") for place in range(count * size)]


def mesh(count):
    return [
        link(f"node-{one}", f"node-{other}", f"{1 + one + other}ms") for one, other in combinations(range(count), 2)
    ]


def plan_input(nodes, links, replicas=2, max_delay="50ms"):
    """Three Deployments in a chain, with one pod to a node."""
    status = {"allocatable": {"cpu": "4", "pods": "110"}, "conditions": [{"type": "Ready", "status": "True"}]}
    names = ["camera", "judge", "archive"]
    channels = [
        {"name": "frames", "from": "camera", "to": "judge", "maxDelay": max_delay, "bandwidth": "4M"},
        {"name": "verdicts", "from": "judge", "to": "archive", "bandwidth": "1M"},
    ]
    items = [
        *(obj("Node", f"node-{place}", status=status) for place in range(nodes)),
        *(app(name=name, replicas=replicas, container=requests(cpu="3"), schedulerName="podtug") for name in names),
        obj("Topology", "site", API, spec={"links": links}),
        obj(
            "PlacementGroup",
            "line",
            API,
            spec={"members": [{"deployment": each} for each in names], "channels": channels},
        ),
    ]
    return "\n---\n".join(map(json.dumps, items))
