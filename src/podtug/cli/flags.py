"""The flags that commands share, as kubectl spells them."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from podtug.cli import candidates
from podtug.cli.durations import seconds
from podtug.cli.tracing import trace_requests

Decorator = Callable[[Any], Any]


def options(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def file_option(*names: str, help: str, metavar: str = "FILE", **more: Any) -> Decorator:
    """Not a click.Path: the reader says better what is wrong with a file."""
    return click.option(*names, metavar=metavar, help=help, shell_complete=candidates.files, **more)


def namespace_option(*names: str, help: str) -> Decorator:
    return click.option(*names, metavar="NAMESPACE", help=help, shell_complete=candidates.namespaces)


def context_option(*names: str, help: str, **more: Any) -> Decorator:
    return click.option(*names, metavar="CONTEXT", help=help, shell_complete=candidates.contexts, **more)


def duration_option(name: str, help: str, default: str | None = None) -> Decorator:
    usual = f"; by default {default}" if default else ""
    return click.option(name, metavar="DURATION", default=default, callback=seconds, help=f"{help}{usual}.")


def output_option(*others: str) -> Decorator:
    """`others` are the formats beside terminal, which is always the default."""
    return click.option(
        "-o", "--output", type=click.Choice(["terminal", *others]), default="terminal", metavar="FORMAT",
        help=f"{either(['terminal (the default)', *others])}.",
    )  # fmt: skip


def manifest_options(help: str, *, required: bool = False) -> Decorator:
    return options(
        file_option("-f", "--filename", "paths", multiple=True, required=required, metavar="PATH",
                    help=f"{help}; - is standard input. May be repeated."),
        namespace_option("-n", "--namespace", help="The namespace of objects that name none."),
    )  # fmt: skip


def either(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"


scope_options = options(
    click.argument("target", nargs=-1, metavar="[TYPE/NAME]", shell_complete=candidates.targets),
    namespace_option("-n", "--namespace", help="The namespace to look at; in a cluster, by default the context's."),
    click.option("-A", "--all-namespaces", is_flag=True, help="Look at every namespace."),
    click.option("-l", "--selector", metavar="LABELS", help="Only pods with these labels."),
)
file_options = file_option(
    "-f", "--filename", "paths", multiple=True, metavar="PATH",
    help="A paste, dump, folder or archive to read in place of a cluster; - is standard input. May be repeated.",
)  # fmt: skip
mirror_option = file_option(
    "--registries-conf", multiple=True, help="The nodes' mirror rules: a registries.conf, or k3s's registries.yaml."
)
_connection_options = options(
    file_option("--kubeconfig", help="The kubeconfig to use."),
    duration_option("--request-timeout", "How long a server may be silent", "20s"),
    click.option("-v", "--verbose", is_flag=True, expose_value=False, callback=trace_requests,
                 help="Log each request to standard error."),
)  # fmt: skip
fleet_options = options(
    context_option("--context", "contexts", multiple=True, help="The kubeconfig context to use. May be repeated."),
    click.option("--all-contexts", is_flag=True, help="Read every context of the kubeconfig."),
    _connection_options,
)
context_options = options(
    context_option("--context", "contexts", help="The kubeconfig context to use.",
                   callback=lambda _, __, name: (name,) if name else ()),
    _connection_options,
)  # fmt: skip
