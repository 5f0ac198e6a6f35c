"""What kubectl and the API server make of a value before it is judged."""

import pytest
import yaml

from podtug import api
from podtug.read.manifests import read_manifests
from tests.predict import test_check
from tests.predict.test_check import deployment, found, offline

check = test_check.check


@pytest.mark.parametrize(
    ("asked", "limit", "impacts"),
    [(0.1004, 0.1001, []), (0.1011, 0.1001, ["blocking"]), ("10m", None, ["risk"]), (0, None, [])],
)
def test_a_request_against_its_limit(check, asked, limit, impacts):
    app = deployment(container={"resources": {"requests": {"cpu": asked}, "limits": {"cpu": limit}}})
    assert found(check(offline(), app)) == [("admission-denied", each) for each in impacts]


@pytest.mark.parametrize(
    ("written", "key", "exists"),
    [("on", "true", True), ("on", "on", False), ("'on'", "on", True), ("N", "false", True)],
)
def test_an_unquoted_key_may_be_a_boolean(tmp_path, written, key, exists):
    app = deployment(container={"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "s", "key": key}}}]})
    settings = f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: s}}\ndata: {{{written}: x}}\n"
    (path := tmp_path / "app.yaml").write_text(f"{yaml.safe_dump(app)}---\n{settings}")
    report = api.check(read_manifests([str(path)], "default"), offline())
    assert found(report) == ([] if exists else [("config-ref-missing", "blocking")])
