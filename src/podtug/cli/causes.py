"""podtug causes"""

import textwrap
from typing import TYPE_CHECKING

import click

from podtug.cli import candidates
from podtug.cli.flags import output_option
from podtug.cli.output import width, write, write_json
from podtug.errors import InputError

if TYPE_CHECKING:
    from podtug.diagnose.cause import Cause


@click.command(short_help="The manual page of a cause.")
@click.argument("cause_id", metavar="[ID]", required=False, shell_complete=candidates.causes)
@output_option("json", "markdown")
def causes(cause_id: str | None, output: str) -> None:
    """Lists the causes that podtug knows, or shows the manual page of one.

    \b
    Examples:
      podtug causes
      podtug causes pull-secret-registry-mismatch
    """
    chosen = _choose(cause_id)
    if output == "json":
        pages = [{"id": each.id, "title": each.title, **dict(_sections(each, json=True))} for each in chosen]
        write_json({"kind": "Causes", "schema": 1, "causes": pages})
    elif output == "markdown":
        write("\n\n".join([*([] if cause_id else [_index(chosen)]), *map(_markdown, chosen)]))
    elif cause_id:
        write(_page(chosen[0]))
    else:
        column = max(len(each.id) for each in chosen)
        write("\n".join(f"{each.id:{column}}  {each.title}" for each in chosen))


def _choose(cause_id: str | None) -> list["Cause"]:
    from podtug.diagnose.causes import CAUSES
    from podtug.diagnose.words import listing, nearest

    if cause_id is None:
        return sorted(CAUSES.values(), key=lambda cause: (cause.stage or 99, cause.id))
    if cause_id not in CAUSES:
        near = nearest(cause_id, CAUSES) or listing((each for each in CAUSES if cause_id.lower() in each), last="or")
        hint = f"Did you mean {near}?" if near else "`podtug causes` lists them."
        raise InputError(f"there is no cause {cause_id}. {hint}")
    return [CAUSES[cause_id]]


def _sections(cause: "Cause", json: bool = False) -> list[tuple[str, str]]:
    headings = ("meaning", "signs", "cure") if json else ("What happens", "How to tell", "What to do")
    return list(zip(headings, (cause.meaning, cause.signs, cause.cure), strict=True))


def _page(cause: "Cause") -> str:
    wrapper = textwrap.TextWrapper(min(width(), 100), "  ", "  ", break_on_hyphens=False, break_long_words=False)
    sections = (f"{heading}\n{wrapper.fill(text)}" for heading, text in _sections(cause))
    return "\n\n".join([f"{cause.id}: {cause.title}", *sections])


def _index(chosen: list["Cause"]) -> str:
    rows = (f"| [{each.id}](#{each.id}) | {each.title} |" for each in chosen)
    lead = "The ids are stable. `make docs` writes this page from the text that `podtug causes ID` prints."
    return "\n".join(["# Causes", "", lead, "", "| id | meaning |", "|---|---|", *rows])


def _markdown(cause: "Cause") -> str:
    sections = (f"**{heading}.** {text}" for heading, text in _sections(cause))
    return "\n\n".join([f"## {cause.id}", f"{cause.title}.", *sections])
