import json
import re
from typing import Annotated, Literal
from xml.etree import ElementTree

import msgspec
import pytest
from msgspec.structs import replace

from podtug.diagnose.causes import CAUSES
from podtug.model.report import Evidence, Finding, Ignored, Location, Remedy, Report, Subject, Unseen
from podtug.report import render
from podtug.report.redact import safe_report

ODD = "a\n::warning::b\r%0A ##[error]c <d> & {0} é \x01"
BLOCKING = Finding(
    cause="oom-killed",
    impact="blocking",
    confidence="likely",
    subject=Subject(namespace="shop", kind="Deployment", name="web"),
    summary="It ran out of memory.",
    evidence=(Evidence(source="web.yaml:3", text="OOMKilled"),),
    remedy=Remedy(summary="Raise the limit."),
    location=Location(file="my deploy/web.yaml", line=3),
)
RISK = replace(BLOCKING, cause="app-crash", impact="risk", location=None, subject=Subject())
MIXED = Report(
    verdict="blocked",
    summary="Looked.",
    findings=(BLOCKING, RISK),
    ignored=(Ignored(finding=BLOCKING, reason="Known", source="podtug.toml"),),
    unseen=(Unseen(what="secrets", why="forbidden", how="Ask."),),
)
CLEAR, UNKNOWN = Report(verdict="clear", summary="Looked."), Report(verdict="unknown", summary="Saw nothing.")
STRANGE = safe_report(
    replace(MIXED, summary=ODD, findings=(replace(BLOCKING, summary=ODD, location=Location(file=f"x,line=9::{ODD}")),))
)


EVERY_CAUSE = replace(MIXED, findings=tuple(replace(BLOCKING, cause=cause) for cause in CAUSES))
REPORTS = [MIXED, CLEAR, UNKNOWN, STRANGE, EVERY_CAUSE, replace(MIXED, partial=True)]


def sarif_object(name, optional=None, /, **required):
    fields = [*required.items(), *((key, kind, None) for key, kind in (optional or {}).items())]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True, rename={"schema": "$schema"})


# The part of SARIF 2.1.0 that podtug writes. As in the standard, no other member is allowed, and none may be null.
Word = Annotated[str, msgspec.Meta(min_length=1)]
Uri = Annotated[str, msgspec.Meta(pattern=r"^(?:file://)?(?:[A-Za-z0-9._~/-]|%[0-9A-F]{2})+$")]
Level = Literal["none", "note", "warning", "error"]
Text = sarif_object("Text", text=Annotated[str, msgspec.Meta(pattern=r"^(?:[^{}]|\{\{|\}\})+$")])  # braces are doubled
Region = sarif_object("Region", startLine=Annotated[int, msgspec.Meta(ge=1)])
Physical = sarif_object("Physical", {"region": Region}, artifactLocation=sarif_object("Artifact", uri=Uri))
Logical = sarif_object("Logical", fullyQualifiedName=Word, kind=Word)
Place = sarif_object("Place", {"physicalLocation": Physical, "logicalLocations": list[Logical]})
Suppression = sarif_object("Suppression", kind=Literal["inSource", "external"], justification=Word)
Result = sarif_object(
    "Result", ruleId=Word, ruleIndex=int, level=Level, message=Text, locations=list[Place],
    partialFingerprints=dict[str, Word], suppressions=list[Suppression], properties=dict,
)  # fmt: skip
Rule = sarif_object("Rule", id=Word, shortDescription=Text, fullDescription=Text, help=Text)
Tool = sarif_object("Tool", driver=sarif_object("Driver", name=Word, version=Word, rules=list[Rule]))
Note = sarif_object("Note", level=Level, message=Text)
Invocation = sarif_object("Invocation", executionSuccessful=bool, toolExecutionNotifications=list[Note])
Run = sarif_object("Run", tool=Tool, invocations=list[Invocation], results=list[Result], properties=dict)
Log = sarif_object("Log", schema=Word, version=Literal["2.1.0"], runs=list[Run])


@pytest.mark.parametrize("report", REPORTS)
def test_sarif_keeps_to_the_standard(report):
    (run,) = msgspec.json.decode(render(report, "sarif", manual=CAUSES), type=Log).runs
    rules = [each.id for each in run.tool.driver.rules]
    assert len(set(rules)) == len(rules)
    causes = [each.cause for each in (*report.findings, *(each.finding for each in report.ignored))]
    assert [each.ruleId for each in run.results] == [rules[each.ruleIndex] for each in run.results] == causes


@pytest.mark.parametrize("report", REPORTS)
def test_junit_gives_each_case_a_name_of_its_own_and_at_most_one_outcome(report):
    root = ElementTree.fromstring(render(report, "junit"))
    cases = root.findall("testsuite/testcase")
    assert len({(each.get("classname"), each.get("name")) for each in cases}) == len(cases) == int(root.get("tests"))
    for case in cases:
        assert case.attrib.keys() == {"classname", "name", "time"}
        assert re.fullmatch("(?:failure|error|skipped)?(?:system-out)?", "".join(each.tag for each in case))
        assert all(each.get("message") for each in case if each.tag != "system-out")
    assert bool(int(root.get("failures")) + int(root.get("errors"))) == bool(report.exit_status)


def sarif_run(report):
    return json.loads(render(report, "sarif", manual=CAUSES))["runs"][0]


def test_sarif_has_rules_places_and_suppressions():
    run = sarif_run(MIXED)
    results, rules = run["results"], run["tool"]["driver"]["rules"]
    assert [(each["level"], len(each["suppressions"])) for each in results] == [("error", 0), ("warning", 0), ("error", 1)]  # fmt: skip
    assert rules[results[0]["ruleIndex"]]["help"]["text"] == CAUSES["oom-killed"].cure
    place = {"artifactLocation": {"uri": "my%20deploy/web.yaml"}, "region": {"startLine": 3}}
    assert results[0]["locations"][0]["physicalLocation"] == place
    assert not sarif_run(UNKNOWN)["invocations"][0]["executionSuccessful"]


def test_fingerprints_are_distinct_and_survive_an_edit():
    moved = replace(BLOCKING, summary="Reworded.", location=replace(BLOCKING.location, line=40))
    before, after = (
        [each["partialFingerprints"]["podtug/v1"] for each in sarif_run(report)["results"]]
        for report in (MIXED, replace(MIXED, findings=(moved, RISK)))
    )
    assert before == after
    assert len(set(before)) == 3


@pytest.mark.parametrize(
    ("report", "totals"),
    [(MIXED, "4101"), (replace(MIXED, fail_on="risk"), "4201"), (CLEAR, "1000"), (UNKNOWN, "1010"), (STRANGE, "3101")],
)
def test_junit_counts_tests_failures_errors_and_skips(report, totals):
    suite = ElementTree.fromstring(render(report, "junit"))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list(totals)


def test_annotations_point_at_the_line():
    lines = render(MIXED, "github").split("\n")
    assert lines[0].startswith(
        "::error file=my deploy/web.yaml,line=3,title=oom-killed (blocking)::shop/deployment/web"
    )
    assert [line.split()[0] for line in lines] == ["::error", "::warning", "::notice", "::notice"]
    assert render(UNKNOWN, "github") == "::error title=podtug::Saw nothing."


def test_input_cannot_start_a_workflow_command():
    lines = render(STRANGE, "github").splitlines()
    assert len(lines) == 3
    assert re.match(r"::error file=[^:,]+,title=[^:,]+::", lines[0])
    assert "%250A" in lines[0]
    assert not any("##[" in line for line in lines)
