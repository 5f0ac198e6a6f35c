import random
from itertools import combinations, pairwise

import pytest

from podtug.report.pages.topology import Line, Topology, draw

NODES = [f"node-{place}" for place in range(100)]
SHAPES = {
    "racks": [
        *(("spine", f"rack-{each}") for each in range(10)),
        *((f"rack-{place // 10}", each) for place, each in enumerate(NODES)),
    ],
    "mesh": list(combinations(NODES, 2)),
    "ring": list(pairwise([*NODES, NODES[0]])),
    "islands": random.Random(1).sample(list(combinations(NODES, 2)), 90),
    "no links": [],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_node_with_pods_has_a_box_of_its_own_and_every_link_is_accounted_for(shape):
    chance = random.Random(2)
    pods = {node: [f"pod-{each}" for each in range(chance.randint(1, 9))] for node in chance.sample(NODES, 30)}
    hops = SHAPES[shape][::17][:20]
    lines = [Line(one, other, "1 ms", "") for one, other in SHAPES[shape]]
    drawing = draw(Topology(NODES, lines), pods, [("channel-0", hop) for hop in hops])

    folded = sum(int(box.rows[0].split()[0]) for box in drawing.boxes if box.kind == "more")
    nodes = {box.name for box in drawing.boxes if box.kind == "node"}
    assert (nodes >= pods.keys(), len(nodes) + folded) == (True, len(NODES))
    assert {(wire.line.one, wire.line.other) for wire in drawing.wires if wire.marks} == set(hops)
    assert sum(wire.line is not None for wire in drawing.wires) + drawing.left_out == len(lines)
    for one, other in combinations(drawing.boxes, 2):
        assert one.x != other.x or abs(one.y - other.y) > (one.height + other.height) / 2
    assert all(box.height / 2 <= box.y <= drawing.height - box.height / 2 for box in drawing.boxes)
