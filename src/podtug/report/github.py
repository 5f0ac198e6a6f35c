"""The report as GitHub Actions annotations.

The runner looks for a command in every line. Here each line is one command already, so no input can start another.
"""

from podtug.model.report import Finding, Report
from podtug.report import outline

_IN_MESSAGE = {ord(char): f"%{ord(char):02X}" for char in "%\r\n"}
_IN_PROPERTY = _IN_MESSAGE | {ord(char): f"%{ord(char):02X}" for char in ":,"}


def render_github(report: Report) -> str:
    lines = []
    for finding in report.findings:
        level = "error" if report.fails(finding) else "warning" if finding.impact == "risk" else "notice"
        lines.append(_annotation(level, finding, finding.impact, outline.account(finding)))
    for ignored in report.ignored:
        text = f"{outline.excuse(ignored)}\n{outline.account(ignored.finding)}"
        lines.append(_annotation("notice", ignored.finding, "ignored", text))
    text = "\n".join([report.summary, *map(outline.gap, report.unseen)])
    lines.append(_command("error" if outline.is_incomplete(report) else "notice", text, title="podtug"))
    return "\n".join(lines)


def _annotation(level: str, finding: Finding, standing: str, text: str) -> str:
    file, line = (finding.location.file, finding.location.line) if finding.location else (None, None)
    return _command(level, text, file=file, line=line, title=f"{finding.cause} ({standing})")


def _command(level: str, text: str, **properties: str | int | None) -> str:
    given = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items() if value)
    return f"::{level} {given}::{text.translate(_IN_MESSAGE)}"
