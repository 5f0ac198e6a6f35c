"""Commands that are safe to paste, whatever the names in them hold."""

import shlex

import msgspec


class Shell(str):
    """A piece of a command that podtug wrote itself, and that must reach the shell unquoted."""


class Operand(str):
    """A name from the input. It is quoted, and must not read as an option."""


def command(*words: str | None) -> str | None:
    """None if a word is unknown or could not be passed safely: no command is better than a wrong one."""
    known = [word for word in words if word and word.isprintable()]
    if len(known) < len(words) or any(isinstance(word, Operand) and word.startswith("-") for word in known):
        return None
    return " ".join(word if isinstance(word, Shell) else shlex.quote(word) for word in known)


def kubectl(template: str, *names: str | None, namespace: str | None = None, context: str | None = None) -> str | None:
    """`kubectl("get secret {} -o name", name)`: each `{}` takes a name, quoted together with the rest of its word."""
    if not all(names):
        return None
    waiting = [name for name in reversed(names) if name]
    words: list[str] = ["kubectl"]
    for word in template.split():
        first, *rest = word.split("{}")
        filled = first + "".join(waiting.pop() + after for after in rest)
        words.append(Shell(word) if not rest else filled if first else Operand(filled))
    pipe = next((index for index, word in enumerate(words) if isinstance(word, Shell) and word == "|"), len(words))
    words[pipe:pipe] = [
        *(("-n", Operand(namespace)) if namespace else ()),
        *([f"--context={context}"] if context else ()),
    ]
    return command(*words)


def piped(source: str | None, sink: str | None) -> str | None:
    return f"{source} | {sink}" if source and sink else None


def compact(document: object) -> str:
    return msgspec.json.encode(document).decode()
