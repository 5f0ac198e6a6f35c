import json
import re

import pytest
from jsonschema import Draft202012Validator

from tests.cli.calls import ROOT, podtug
from tests.docs.schema import as_text, assert_fits

PUBLISHED = (ROOT / "docs/schema.json").read_text()


def test_the_published_schema_is_current():
    assert as_text() == PUBLISHED, "run make docs"
    Draft202012Validator.check_schema(json.loads(PUBLISHED))


def test_the_page_names_every_field_and_value():
    named = set(re.findall(r"`([\w -]+)`", (ROOT / "docs/json.md").read_text()))
    fields = [each for shape in json.loads(PUBLISHED)["$defs"].values() for each in shape["properties"].items()]
    values = {value for _, type_ in fields for value in type_.get("enum", ()) if isinstance(value, str)}
    assert ({name for name, _ in fields} | values) - named == set()


@pytest.mark.parametrize(
    "call",
    [
        "explain -f examples/ticket.txt --ignore pull-secret-missing",
        "explain -f tests/recorded/workloads.json.gz",
        "events -f examples/ticket.txt --threshold 5",
        "check -f examples/deploy --offline --kube-version 1.34",
        "plan -f examples/plant.yaml",
        "causes",
    ],
)
def test_output_fits(call):
    document = json.loads(podtug(*call.split(), "-o", "json")[1])
    assert_fits(document)
    Draft202012Validator(json.loads(PUBLISHED)).validate(document)


def test_a_plan_that_fails_fits():
    tight = (ROOT / "examples/plant.yaml").read_text().replace("maxDelay: 8ms", "maxDelay: 1ms")
    document = json.loads(podtug("plan", "-f", "-", "--time-limit", "1m", "-o", "json", stdin=tight.encode())[1])
    assert document["conflicts"]
    assert_fits(document)
