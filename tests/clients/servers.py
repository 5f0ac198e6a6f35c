"""A server on loopback that gives the answers it is told to, and records what it is sent."""

import json
import ssl
import subprocess
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

SILENCE = None


class Sent(NamedTuple):
    method: str
    path: str
    headers: object
    body: str


def status(code, message, **headers):
    return (
        code,
        {name.replace("_", "-"): text for name, text in headers.items()},
        {"kind": "Status", "message": message},
    )


def make_certificate(folder, name="tls"):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


class Scripted(ThreadingHTTPServer):
    """An answer is a status, headers and a body, or SILENCE. The last one repeats."""

    request_queue_size = 64

    def __init__(self, answers, certificate, key):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, key)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.answers, self.authority, self.sent = list(answers), str(certificate or ""), []
        self.is_silent, self.is_over = threading.Event(), threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        server.sent.append(Sent(self.command, self.path, self.headers, body))
        answer = server.answers.pop(0) if server.answers[1:] else server.answers[0]
        if answer is SILENCE:
            server.is_silent.set()
            server.is_over.wait()
            return
        code, headers, body = answer
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response_only(code)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def scripted(certificate):
    with ExitStack() as stack:

        def start(*answers, tls=True):
            server = stack.enter_context(Scripted(answers, *(certificate if tls else (None, None))))
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.is_over.set)
            return server

        yield start
