"""podtug check"""

from typing import TYPE_CHECKING, Any

import click

from podtug.cli import candidates
from podtug.cli.flags import context_options, file_option, manifest_options, mirror_option
from podtug.cli.output import tell
from podtug.cli.sources import Sources, progress_line
from podtug.cli.verdict import Reporting, report_options
from podtug.errors import InputError
from podtug.model.snapshot import Snapshot
from podtug.semantics.versions import parse_minor

if TYPE_CHECKING:
    from podtug.read.manifests import Manifests

_UNREADABLE = 2


@click.command(short_help="Will these manifests start?")
@click.argument("files", nargs=-1, metavar="[PATH]...", shell_complete=candidates.files)
@manifest_options("Manifests, or a folder of them")
@file_option("--snapshot", "saved", help="Check against a file from `podtug snapshot`.")
@click.option("--offline", is_flag=True, help="Check against no cluster.")
@click.option("--kube-version", metavar="1.N", help="With --offline: the version of Kubernetes to check against.")
@click.option("--probe", is_flag=True, help="Ask the registries for the images, with the pods' own pull secrets.")
@mirror_option
@context_options
@report_options
def check(
    files: tuple[str, ...], saved: str | None, offline: bool, kube_version: str | None, probe: bool,
    reporting: Reporting, **flags: Any,
) -> int:  # fmt: skip
    """Predicts what would stop the pods of these manifests, before they are applied. It changes nothing.

    \b
    Examples:
      podtug check -f deploy/ --probe
      helm template shop ./chart | podtug check -f - -n shop
      podtug check -f deploy/ --offline --kube-version 1.34 -o github
      podtug check -f deploy/ --snapshot production.json
    """
    from podtug import api

    sources = Sources(**flags)
    sources.paths += files
    _check_flags(sources, saved, offline, kube_version)
    if offline or saved:
        target = _saved_target(saved) if saved else Snapshot()
        target.server_version = kube_version or target.server_version
        manifests = _read(sources, target.focus.namespace)
    else:
        manifests, target = _read_with_live_target(sources)
    target.registries_conf |= sources.mirror_rules()
    status = reporting.finish(api.check(manifests, target, probe=probe), sources.kubeconfig)
    return _UNREADABLE if manifests.errors and status != 1 else status


def _check_flags(sources: Sources, saved: str | None, offline: bool, kube_version: str | None) -> None:
    if not sources.paths:
        raise click.UsageError("give the manifests with -f PATH")
    if offline + bool(saved) + bool(sources.contexts or sources.kubeconfig) > 1:
        raise click.UsageError("give one target: --offline, --snapshot, or one cluster")
    if kube_version and not offline:
        raise click.UsageError("--kube-version goes with --offline: a cluster or a snapshot has its own version")
    if kube_version and not parse_minor(kube_version):
        raise click.UsageError(f"--kube-version takes a version such as 1.34, not {kube_version}")


def _read(sources: Sources, usual_namespace: str | None) -> "Manifests":
    from podtug.read.manifests import read_manifests

    manifests = read_manifests(sources.paths, sources.namespace or usual_namespace or "default")
    for error in manifests.errors:
        tell(f"podtug: {error}", manifests.snapshot.secret_values)
    return manifests


def _saved_target(path: str) -> Snapshot:
    from podtug.read.files import read_sources

    first, *others = read_sources([path])
    if others or first.basis != "objects":
        raise InputError(f"{path} is not a snapshot or dump of one cluster. `podtug snapshot -A` makes one.")
    return first


def _read_with_live_target(sources: Sources) -> tuple["Manifests", Snapshot]:
    from podtug.read.live import read_target

    with sources.connect() as cluster:
        manifests = _read(sources, cluster.namespace)
        with progress_line() as progress:
            name = next(iter(sources.contexts), None)
            return manifests, read_target(cluster, manifests, name=name, progress=progress)
