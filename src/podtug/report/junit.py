"""The report as JUnit XML, for a CI system's page of tests."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from podtug.model.report import Finding, Report
from podtug.report import outline


def render_junit(report: Report) -> str:
    suite = Element("testsuite", name="podtug")
    suite.extend(list(_cases(report)))
    _number_namesakes(suite)
    totals = {"tests": str(len(suite)), "failures": _count(suite, "failure"), "errors": _count(suite, "error")}
    suite.attrib |= totals | {"skipped": _count(suite, "skipped"), "time": "0"}
    root = Element("testsuites", {"name": "podtug"} | totals)
    root.append(suite)
    indent(root)
    # ASCII with character references is valid UTF-8 whatever the encoding of standard output.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}'


def _number_namesakes(suite: Element) -> None:
    """CI systems show only one of the cases that share a name."""
    seen: Counter[tuple[str, str]] = Counter()
    for case in suite:
        key = case.attrib["classname"], case.attrib["name"]
        seen[key] += 1
        if seen[key] > 1:
            case.set("name", f"{key[1]} ({seen[key]})")


def _count(suite: Element, outcome: str) -> str:
    return str(len(suite.findall(f"testcase/{outcome}")))


def _cases(report: Report) -> Iterator[Element]:
    for finding in report.findings:
        case = _case(finding)
        if report.fails(finding):
            body = SubElement(case, "failure", type=finding.impact, message=finding.summary)
        else:
            body = SubElement(case, "system-out")
        body.text = outline.account(finding)
        yield case
    for ignored in report.ignored:
        case = _case(ignored.finding)
        SubElement(case, "skipped", message=outline.excuse(ignored))
        SubElement(case, "system-out").text = outline.account(ignored.finding)
        yield case
    yield _reading(report)


def _case(finding: Finding) -> Element:
    # Names hold no count of pods, so that a CI system can follow a case from run to run.
    name = "/".join(filter(None, (finding.subject.cluster, outline.title(finding)[0])))
    return Element("testcase", classname=f"podtug.{finding.cause}", name=name or finding.cause, time="0")


def _reading(report: Report) -> Element:
    """Always there, since CI systems take a file with no test case for a broken one."""
    case = Element("testcase", classname="podtug", name="reaches a verdict", time="0")
    if outline.is_incomplete(report):
        SubElement(case, "error", type="unknown", message=report.summary)
    SubElement(case, "system-out").text = "\n".join([report.summary, *map(outline.gap, report.unseen)])
    return case
