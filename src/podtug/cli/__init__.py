"""The command line. It is thin, and imports a command's code only when that command runs."""

import gc
import os
import re
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from podtug.cli.output import silence, tell
from podtug.errors import PodtugError

COMPLETE_VARIABLE = "_PODTUG_COMPLETE"
_COMMANDS = (
    "explain", "check", "fix", "undo", "events", "sync", "plan", "schedule", "snapshot", "causes", "completion",
)  # fmt: skip
_BAD_CALL = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _COMMANDS:
            command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
            return command
        if ctx.resilient_parsing:
            return None
        from podtug.diagnose.words import nearest

        near = nearest(cmd_name, _COMMANDS)
        raise click.UsageError(f"there is no command {cmd_name}." + (f" Did you mean {near}?" if near else ""), ctx)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, _as_kubectl_reads(args))
        except click.NoSuchOption as error:
            if command := next((word for word in args if word in _COMMANDS), None):
                hint = f"flags go after the command: {ctx.command_path} {command} {error.option_name} ..."
                raise click.UsageError(hint, ctx) from None
            raise


def _as_kubectl_reads(words: list[str]) -> list[str]:
    """kubectl takes -o=json, where click would read the value as "=json"."""
    return [part for word in words for part in (word.split("=", 1) if re.match("-[flno]=", word) else [word])]


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="podtug", message="podtug %(version)s")
def podtug() -> None:
    """Gets Kubernetes pods from applied to Running: names the cause, not the symptom.

    \b
    Examples:
      podtug explain deployment/api -n shop
      podtug explain -f ticket.txt
      podtug check -f deploy/
      podtug fix -n shop

    \b
    Exit status:
      0  looked, and nothing blocks
      1  something blocks
      2  bad call, unreadable input, or no connection
      3  could not tell
    """


def main() -> NoReturn:
    _fill_closed_streams()
    gc.set_threshold(50_000)  # few objects form cycles, so looking for them after every 700 is time lost
    try:
        status = _run()
    except click.exceptions.Exit as ending:
        status = ending.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        tell(error.format_message())
        status = _BAD_CALL
    except click.UsageError as error:
        see = f"\nSee `{error.ctx.command_path} --help`." if error.ctx else ""
        tell(f"podtug: {error.format_message()}{see}")
        status = _BAD_CALL
    except PodtugError as error:
        tell(f"podtug: {error}")
        status = _BAD_CALL
    except (click.Abort, KeyboardInterrupt):
        status = 128 + signal.SIGINT
    except BrokenPipeError:
        silence(sys.stdout)
        status = 128 + signal.SIGPIPE
    except Exception as error:
        if os.environ.get("PODTUG_DEBUG"):
            raise
        tell(f"podtug: {_own_fault(error)}")
        status = _BAD_CALL
    sys.exit(status or 0)


def _run() -> int | None:
    # Not click's own main: it ends with 1 on Ctrl-C and on a closed pipe, which a script reads as "something blocks".
    if instruction := os.environ.get(COMPLETE_VARIABLE):
        from click.shell_completion import shell_complete

        return shell_complete(podtug, {}, "podtug", COMPLETE_VARIABLE, instruction)
    with podtug.make_context(_program_name(), sys.argv[1:]) as call:
        status: int | None = podtug.invoke(call)
    return status


def _own_fault(error: Exception) -> str:
    """Where it was, and not its text, which may quote a secret."""
    if isinstance(error, MemoryError):
        return "out of memory. Give it a part of the input, or one namespace"
    import traceback

    package = Path(__file__).parents[1]
    frames = (each for each in traceback.extract_tb(error.__traceback__) if Path(each.filename).is_relative_to(package))
    *_, last = frames
    where = f"{Path(last.filename).relative_to(package)}:{last.lineno}"
    return f"internal error: {type(error).__name__} at {where}. This is a bug; PODTUG_DEBUG=1 shows the traceback."


def _fill_closed_streams() -> None:
    """A program that is started with `<&-` or `>&-` has None there."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115


def _program_name() -> str:
    return "kubectl podtug" if sys.argv[0].endswith(f"{os.sep}kubectl-podtug") else "podtug"
