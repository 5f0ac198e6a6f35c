"""Makes the suggested commands reach the same cluster as the run that suggested them."""

import re
import shlex

from msgspec.structs import replace

from podtug.model.report import Finding, Report, Unseen
from podtug.report.outline import NO_COMMAND, split_command
from podtug.report.redact import safe_text

# The first branches step over quoted words, which may hold anything.
_PROGRAM = r"""'[^']*+'|"[^"]*+"|(?:^|(?<=\| ))(kubectl|podtug \w+) """


def with_kubeconfig(report: Report, path: str) -> Report:
    """If the path cannot be shown as it is, there are no commands: without it they would reach another cluster."""
    flag = f"--kubeconfig={shlex.quote(path)}"
    is_safe = path.isprintable() and safe_text(flag) == flag

    def aim(command: str) -> str:
        return re.sub(_PROGRAM, lambda match: f"{match[1]} {flag} " if match[1] else match[0], command)

    def finding(each: Finding) -> Finding:
        commands = tuple(map(aim, each.remedy.commands)) if is_safe else ()
        return replace(each, remedy=replace(each.remedy, commands=commands))

    def unseen(each: Unseen) -> Unseen:
        command = split_command(each.how)[1]
        if not command:
            return each
        return replace(each, how=each.how.removesuffix(command) + aim(command) if is_safe else NO_COMMAND)

    return replace(
        report,
        findings=tuple(map(finding, report.findings)),
        ignored=tuple(replace(each, finding=finding(each.finding)) for each in report.ignored),
        unseen=tuple(map(unseen, report.unseen)),
    )
