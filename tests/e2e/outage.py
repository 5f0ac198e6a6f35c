"""Run inside the lab: podtug with these arguments, through a proxy that is silent from the first line to the next."""

import subprocess
import sys

from tests.e2e.lab import PODTUG
from tests.e2e.sync_proxy import Proxy

if __name__ == "__main__":
    proxy = Proxy()
    command = [PODTUG, *sys.argv[1:], "--kubeconfig", proxy.kubeconfig("lab-admin-token"), "--request-timeout", "10s"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        for number, line in enumerate(process.stderr):
            sys.stderr.write(line)
            sys.stderr.flush()
            if number == 0:
                proxy.holds = lambda method, path: True
            elif "trying again" in line:
                proxy.release()
    sys.exit(process.returncode)
