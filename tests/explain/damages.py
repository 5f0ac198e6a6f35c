"""What terminals, chats, trackers and editors do to a paste."""

import json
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
# What CI systems and build tools put before each line. The time moves on, as it does in a job.
MARGINS = {
    "github and azure": "2026-03-01T17:30:{s:02}.{n:07}Z ",
    "gh run view": "deploy (prod)\tWait for the pods\t2026-03-01T17:30:{s:02}.{n:07}Z ",
    "gitlab": "2026-03-01T17:30:{s:02}.{n:06}Z 01O ",
    "jenkins": "[2026-03-01T17:30:{s:02}.123Z] ",
    "jenkins in a browser": "17:30:{s:02}  ",
    "jenkins in parallel": "[2026-03-01T17:30:{s:02}.123Z] [prod] ",
    "compose": "deployer-1  | ",
    "buildkit": "#12 {n}.{s:03} ",
    "terraform": "module.app.null_resource.wait[0] (local-exec): ",
    "buildkit in github": "2026-03-01T17:30:{s:02}.{n:07}Z #12 {n}.{s:03} ",
}


def relay(text, margin):
    return "\n".join(MARGINS[margin].format(n=n, s=n // 20 % 60) + line for n, line in enumerate(text.splitlines()))


def ansible_failure(text):
    result = {"changed": True, "rc": 1, "stderr": "", "stdout": text, "stdout_lines": text.splitlines()}
    return f"TASK [Wait] ***\nfatal: [bastion]: FAILED! => {json.dumps(result)}\n"


def ansible_debug(text):
    return f"ok: [bastion] => {json.dumps({'pods.stdout_lines': text.splitlines()}, indent=4)}\n"


ESCAPES = (ansible_failure, ansible_debug)
