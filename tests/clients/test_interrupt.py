"""Ctrl-C while servers are silent. They stay so, and a run that waited for them would take an hour."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clients.configs import kubeconfig_of, write
from tests.clients.servers import SILENCE

PODTUG = Path(sys.executable).with_name("podtug")


@pytest.mark.parametrize("clusters", [1, 2])
def test_ctrl_c_ends_a_slow_read_quietly(scripted, tmp_path, clusters):
    servers = {f"c{place}": scripted((200, {}, {"gitVersion": "v1.34.3"}), SILENCE) for place in range(clusters)}
    files = [str(write(tmp_path / name, kubeconfig_of(server, name))) for name, server in servers.items()]
    with subprocess.Popen(
        [PODTUG, "explain", "--all-contexts", "--request-timeout", "3600"],
        env=os.environ | {"KUBECONFIG": os.pathsep.join(files)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as run:
        try:
            assert all(server.is_silent.wait(60) for server in servers.values())
            run.send_signal(signal.SIGINT)
            output, _ = run.communicate(timeout=60)
        finally:
            run.kill()
    assert output.strip() == b""
    assert run.returncode in (130, -signal.SIGINT)
