"""TOML, within the limit on nesting."""

import re
from typing import Any

from podtug.errors import InputError
from podtug.limits import MAX_DEPTH, TOO_DEEP

_KEY = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
# tomllib keeps every prefix of a dotted key, so its memory grows with the square of the key's length.
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY}\.){{{MAX_DEPTH}}}"


def load_toml(text: str, source: str) -> dict[str, Any]:
    import tomllib

    too_deep = InputError(f"{source} cannot be read: {TOO_DEEP}")
    if re.search(_DEEP_KEY, text):
        raise too_deep
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except tomllib.TOMLDecodeError as error:
        odd = re.search("[\xa0\u201c\u201d]", text)
        hint = ". The file holds a no-break space or a curly quote, as text from a web page may" if odd else ""
        raise InputError(f"{source} is not valid TOML: {error}{hint}") from None
    except ValueError:
        raise InputError(f"{source} cannot be read: it holds a number that is too long") from None
