"""JSON and YAML's flow style, read as far as they go: pasted ones are cut short and have parts left out."""

import re
from functools import cache
from typing import Any, NamedTuple

import msgspec

from podtug.limits import MAX_DEPTH
from podtug.semantics.yaml_documents import plain_scalar

QUOTED = r""""(?:[^"\\]++|\\[\s\S])*+"|'(?:[^']++|'')*+'"""
_JSON_WORD = r"-?\d[\d.eE+-]*+(?![^\s,\]}])|true|false|null"
_YAML_WORD = r"""(?!["'])(?:[^\s,:\[\]{}]++|:(?=[^\s,\[\]{}])| ++(?=[^\s,:\[\]{}]))++"""


class Reading(NamedTuple):
    value: Any
    end: int
    is_complete: bool


def read_flow(text: str, start: int, is_json: bool = False) -> Reading:
    """Reads from an opening bracket, or from a key whose opening brace was cut away."""
    has_bracket = text[start] in "[{"
    root: Any = [] if text[start] == "[" else {}
    stack, key, end, is_complete = [root], None, start + has_bracket, has_bracket
    position, tokens = end, _tokens(is_json)
    while stack and len(stack) < MAX_DEPTH and (token := tokens.match(text, position)):
        kind, position, top = token.lastgroup or "", token.end(), stack[-1]
        if kind == "gap":
            key, is_complete = None, False
        elif kind == "close":
            stack.pop()
            key, end = None, position
        elif isinstance(top, dict) and key is None:
            if kind == "open" or not (colon := _colon().match(text, position)):
                break
            key, position = unquote(token[kind]), colon.end()
        else:
            value = _value(kind, token[kind])
            top.append(value) if isinstance(top, list) else top.update({key: value})
            if kind == "open":
                stack.append(value)
            key, end = None, position
    return Reading(root, end, is_complete and not stack)


def unquote(text: str) -> str:
    """Also undoes the folding of a long string over lines, whether or not the line ends survive."""
    if text[0] == "'":
        return " ".join(text[1:-1].replace("''", "'").split())
    if text[0] != '"':
        return text
    folded = " ".join(re.sub(r"\\\s++\\?", lambda fold: " " * fold[0].endswith("\\"), text).split())
    try:
        return msgspec.json.decode(folded, type=str)
    except (msgspec.DecodeError, UnicodeError):
        return folded[1:-1].replace('\\"', '"')


def _value(kind: str, written: str) -> Any:
    if kind == "open":
        return {} if written == "{" else []
    return unquote(written) if kind == "quoted" else plain_scalar(written)


@cache
def _tokens(is_json: bool) -> re.Pattern[str]:
    word = _JSON_WORD if is_json else _YAML_WORD
    return re.compile(
        rf"[\s,]*+(?:(?P<gap>\.{{3,}}+|…)|(?P<open>[\[{{])|(?P<close>[\]}}])|(?P<quoted>{QUOTED})|(?P<word>{word}))"
    )


@cache
def _colon() -> re.Pattern[str]:
    return re.compile(r"\s*+:")
