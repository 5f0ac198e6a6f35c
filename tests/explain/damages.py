"""What terminals, chats, trackers and editors do to a paste."""

import re
import textwrap

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32")


def hard_wrap(text, width):
    return "\n".join(line[at : at + width] for line in text.splitlines() for at in range(0, len(line) or 1, width))


def word_wrap(text, width):
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill(line) for line in text.splitlines())


def flatten(text):
    return " ".join(text.split())


def box(text):
    lines = text.expandtabs().splitlines()
    width = max(map(len, lines))
    rule = "─" * (width + 2)
    return "\n".join([f"┌{rule}┐", *(f"│ {line:{width}} │" for line in lines), f"└{rule}┘"])


def quote(text):
    return "\n".join(f"> {line}" for line in text.splitlines())


def fence(text):
    return f"```\n{text}\n```\n"


def colour(text):
    return "\n".join(f"\x1b[1;31m{line}\x1b[0m" for line in text.splitlines())


def curl_quotes(text):
    opened = re.sub(r"(?<![^\s(\[])'", "‘", re.sub(r'(?<![^\s(\[=])"', "“", text))
    return opened.replace('"', "”").replace("'", "’")


def harden_spaces(text):
    return text.replace(" ", "\xa0")


def tab_indents(text):
    return re.sub(r"(?m)^(?:  )+", lambda found: "\t" * (len(found[0]) // 2), text)


def indent(text):
    return textwrap.indent(text, "    ")


def crlf(text):
    return "\r\n".join(text.splitlines()) + "\r\n"


WRAPS = (hard_wrap, word_wrap)
# In the order in which they happen: on the screen, in the message, in the editor.
DRESSINGS = (box, colour, fence, quote, curl_quotes, harden_spaces, crlf)
