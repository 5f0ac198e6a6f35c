"""podtug as a stranger gets it: installed outside the checkout, with no extras, from the wheels that make saved."""

import os
import pty
import select
import shutil
import subprocess
import sys

import pytest

from tests.cli.calls import ROOT
from tests.docs.pages import the_block
from tests.e2e.faults import app, in_namespace
from tests.e2e.lab import CURRENT, TOOLS

OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(ROOT / ".venv/wheels"), "PIP_CONFIG_FILE": os.devnull}
HOOKS = {
    "bash": ("bash --norc -i", "source <(podtug completion bash)"),
    "zsh": ("zsh -f -i", "autoload compinit && compinit -u -D && source <(podtug completion zsh)"),
    "fish": ("fish --no-config -i", "podtug completion fish | source"),
    "kubectl": ("zsh -f -i", "autoload compinit && compinit -u -D && source <(kubectl completion zsh)"),
}
# At a prompt it offers nothing rather than wait for a busy server.
COMPLETING_PATIENTLY = """
from podtug.cli import candidates, completion
candidates._PATIENCE = 120
completion.complete_for_kubectl()
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], env=os.environ | OFFLINE, check=True)


class Installation:
    def __init__(self, folder, requirement):
        self.home, programs = folder, folder / "venv/bin"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        pip("--python", programs / "python", "install", "--no-compile", requirement)
        path = os.pathsep.join(map(str, [programs, TOOLS / CURRENT / "bin", "/usr/bin", "/bin"]))
        self.env = {"PATH": path, "HOME": str(folder), "TERM": "xterm", "LANG": "C.UTF-8"}
        shutil.copytree(ROOT / "examples", folder / "examples")

    def run(self, line):
        return subprocess.run(line, shell=True, cwd=self.home, env=self.env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    # Other tests are writing to the caches, and a file that goes away in the meantime would fail the copy.
    left_out = shutil.ignore_patterns(".git", ".venv", ".*cache", "__pycache__", ".hypothesis")
    shutil.copytree(ROOT, folder, dirs_exist_ok=True, ignore=left_out)
    commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm all"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, repository)
    return Installation(folder, next(folder.glob("podtug-*.whl")))


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("git"), f"git+file://{repository}")


@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_it_runs_by_both_names_with_all_its_data(way, request):
    installed = request.getfixturevalue(way)
    for line, status, words in (
        ("podtug explain -f examples/ticket.txt", 1, "pull-secret-registry-mismatch"),
        ("kubectl podtug explain -f examples/ticket.txt -o html", 1, "</html>"),
        ("kubectl podtug explain --help", 0, "Usage: kubectl podtug explain"),
        ("podtug check -f examples/deploy --offline --kube-version 1.34", 1, "api-not-served"),
        ("podtug plan -f examples/plant.yaml -o html", 0, "<svg"),
    ):
        done = installed.run(line)
        assert (done.returncode, done.stderr) == (status, ""), line
        assert words in done.stdout, line


def test_it_reads_a_cluster_with_only_its_own_dependencies(from_wheel, lab):
    lab.apply(in_namespace("installed", [app(replicas=0)]))
    done = lab.run(from_wheel.home / "venv/bin/podtug", "explain", "-n", "installed", "-v")
    assert done.returncode == 0
    assert "/api/v1/namespaces/installed/pods 200 in " in done.stderr


@pytest.mark.parametrize("shell", HOOKS)
def test_tab_completes_a_command_a_flag_a_file_and_a_cause(from_wheel, shell):
    program, hook = HOOKS[shell]
    podtug = "kubectl podtug" if shell == "kubectl" else "podtug"
    keys = f"{podtug} expl\t--filen\texamples/tick\t --ignore pull-secret-reg\t\n"
    screen = typed_at(from_wheel, program, [f"{hook}; echo hook''ed\n", keys])
    assert "Exceptions cover 1 finding" in screen


def typed_at(installed, shell, lines):
    """What the shell showed, by the time that a report has ended."""
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", *shell.split()]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=installed.home, env=installed.env
    ) as process:
        screen = b""
        try:
            for line, awaited in zip(lines, (b"hooked", b"Nothing else blocks"), strict=True):
                os.write(ours, line.encode())
                while awaited not in screen and select.select([ours], [], [], 120)[0]:
                    screen += os.read(ours, 65536)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    return screen.decode(errors="replace")


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["explain", "-n", "complet"], ["completed"]),
        (["explain", "-n", "completed", "deploy/"], ["deploy/api", "deploy/web"]),
        (["fix", "-n", "completed", "deployment", "w"], ["web"]),
        (["explain", "-f", "ticket.txt", "-n", "complet"], []),
        (["explain", "--kubeconfig", "no-such-file", "-n", ""], []),
    ],
)
def test_tab_offers_what_the_cluster_has(lab, words, offered):
    lab.apply(in_namespace("completed", [app(name=name, replicas=0) for name in ("api", "web")]))
    done = lab.run(sys.executable, "-c", COMPLETING_PATIENTLY, *words, check=True)
    assert (done.stdout.splitlines(), done.stderr) == ([*offered, ":4"], "")


def test_the_pre_commit_hook_stops_a_manifest_that_will_not_start(repository, tmp_path):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=repository, text=True).strip()
    config = the_block("ci.md", "repos:").replace("URL", str(repository)).replace("TAG", commit)
    (tmp_path / ".pre-commit-config.yaml").write_text(config)
    shutil.copytree(ROOT / "examples/deploy", tmp_path / "deploy")
    env = (
        os.environ
        | OFFLINE
        | {"PRE_COMMIT_HOME": str(tmp_path / "cache"), "PIP_NO_COMPILE": "0", "VIRTUALENV_NO_PERIODIC_UPDATE": "1"}
    )
    line = f"git init -q && git add . && {sys.executable} -m pre_commit run"
    done = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pod-security-denied" in done.stdout
