"""Finds the examples in the README, the docs and the help."""

import re
from typing import NamedTuple

import click
from markdown_it import MarkdownIt

from podtug.cli import podtug as group
from tests.cli.calls import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


class Block(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(*languages):
    """An indented block counts as sh."""
    every = (
        Block(page.name, token.map[0] + 1, token.info or "sh", token.content)
        for page in PAGES
        for token in tokens(page)
        if token.type in ("fence", "code_block")
    )
    return [each for each in every if each.language in languages or not languages]


def command_lines():
    """Each distinct shell line that runs podtug."""
    call = click.Context(group)
    helps = [group.help, *(group.get_command(call, name).help for name in group.list_commands(call))]
    lines = [line for text in helps for line in text.partition("Examples:")[2].splitlines()]
    for block in blocks("sh", "console", "yaml"):
        start = {"sh": "", "console": r"\$ ", "yaml": r" *- run: "}[block.language]
        lines += re.findall(f"^{start}(.*)", block.text, re.MULTILINE)
    bare = (re.sub(r"\s+# .*", "", line).strip() for line in lines)
    return list(dict.fromkeys(line for line in bare if re.search(r"(^|[|&(] *|^kubectl )podtug ", line)))


def the_block(page, mark):
    return next(each.text for each in blocks() if each.page == page and mark in each.text)
