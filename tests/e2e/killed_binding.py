"""Runs inside the lab: podtug with the given arguments, killed as soon as the server has taken its first binding."""

import os
import signal
import threading

from podtug import cli
from podtug.clients import Cluster

_request, _one_binding = Cluster.request, threading.Lock()


def request(cluster, method, path, *args, **options):
    if not path.endswith("/binding"):
        return _request(cluster, method, path, *args, **options)
    with _one_binding:
        _request(cluster, method, path, *args, **options)
        return os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    Cluster.request = request
    cli.main()
