"""Inputs that once ended in a traceback or a hang."""

import json

import pytest
import yaml

from tests.fuzz.calls import podtug
from tests.fuzz.targets import CHECK, PLAN, PLANT, SWM


def as_json(path):
    return "\n".join(map(json.dumps, yaml.safe_load_all(path.read_text())))


FINDS = {
    "a channel from an empty name": (PLAN, PLANT.read_text().replace("from: camera", 'from: ""'), 2, "an empty name"),
    "half a surrogate pair": (PLAN, as_json(SWM).replace('"cpu": "500m"', '"\\ud800": "1"'), 1, ""),
    "a tag with a bad escape": (CHECK, "kind: !%c0%80 Pod", 2, "not valid YAML"),
}


@pytest.mark.parametrize("name", FINDS)
def test_find(name):
    command, text, expected, words = FINDS[name]
    status, out, err = podtug(*command, "-", stdin=text.encode())
    assert status == expected
    assert words in out + err
