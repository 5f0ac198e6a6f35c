"""A watch's faults, which a real API server cannot be made to show on demand."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from podtug.clients import connect
from podtug.clients.errors import Expired, Unreachable
from podtug.clients.resources import RESOURCES
from podtug.clients.watch import version_of, watch
from tests.clients.configs import kubeconfig, write

BOOKMARK = json.dumps({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "7"}}}) + "\n"
STATUS = {"kind": "Status", "code": 410, "message": "too old resource version"}
TOO_OLD = json.dumps({"type": "ERROR", "object": STATUS}) + "\n"


class Chunks(BaseHTTPRequestHandler):
    """Sends its chunks, and then stays silent until the client hangs up."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.send_response(self.server.status)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in self.server.chunks:
            self.wfile.write(f"{len(chunk):x}\r\n{chunk}\r\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def sending(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Chunks) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with connect(write(tmp_path / "config", kubeconfig(f"http://127.0.0.1:{server.server_port}"))) as cluster:

            def start(*chunks, status=200, idle=120):
                server.status, server.chunks = status, chunks
                return cluster, watch(cluster, RESOURCES["Pod"], since="1", idle=idle)

            yield start


def test_a_line_may_span_chunks(sending):
    cluster, changes = sending(BOOKMARK[:9], BOOKMARK[9:])
    type_, item = next(changes)
    assert (type_, version_of(cluster, item)) == ("BOOKMARK", "7")


def test_silence_ends_the_watch(sending):
    _, changes = sending(BOOKMARK[:9], idle=0.5)
    with pytest.raises(Unreachable, match=r"no answer in 0\.5 s"):
        next(changes)


@pytest.mark.parametrize(("chunk", "status"), [(TOO_OLD, 200), (json.dumps(STATUS), 410)])
def test_an_old_version_has_expired(sending, chunk, status):
    with pytest.raises(Expired, match="too old"):
        list(sending(chunk, "", status=status)[1])
