"""A loopback proxy in front of the lab's API server, which can hold requests, end watches and go silent."""

import http.client
import json
import os
import ssl
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from secrets import token_hex

LAB = Path(os.environ.get("LAB_DIR", ""))  # set inside the lab
API_PORT = 6443


def write_kubeconfig(token, current, **ports):
    """The path of a kubeconfig with a context for each of these ports."""
    trust = {"certificate-authority": str(LAB / "ca.crt")}
    config = {
        "current-context": current,
        "clusters": [
            {"name": name, "cluster": {"server": f"https://127.0.0.1:{port}", **trust}} for name, port in ports.items()
        ],
        "contexts": [{"name": name, "context": {"cluster": name, "user": "podtug"}} for name in ports],
        "users": [{"name": "podtug", "user": {"token": token}}],
    }
    path = LAB / f"kubeconfig.{token_hex(4)}"
    path.write_text(json.dumps(config))
    return path


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.holds = lambda method, path: False  # a request waits for as long as this is true of it
        self.passed = []  # the method and path of each request that went on to the server
        self.expired_watches = 0
        self.silent_until = self.watches_ended_at = 0.0
        self.towards_server = ssl.create_default_context(cafile=LAB / "ca.crt")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(LAB / "tls.crt", LAB / "tls.key")
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def kubeconfig(self, token, current="proxied"):
        return write_kubeconfig(token, current, direct=API_PORT, proxied=self.server_port)

    def writes(self, plural=""):
        return [path for method, path in self.passed if method != "GET" and f"/{plural}" in path]

    def release(self):
        self.holds = lambda method, path: False

    def end_watches(self):
        """Cleanly, as the server does at their time-out, so that the client resumes from where it was."""
        self.watches_ended_at = time.monotonic()

    def go_silent(self):
        self.silent_until = float("inf")

    def answer_new_connections(self):
        """The older ones stay open and dead, as they do when a load balancer has forgotten them."""
        self.silent_until = time.monotonic()

    def handle_error(self, *_):
        """Clients are killed, and the server restarts, on purpose."""


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.opened_at = time.monotonic()
        super().handle()

    def do_GET(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        began = time.monotonic()  # before the hold, so that no watch slips between that and `end_watches`
        self._hang_if_dead()
        while proxy.holds(self.command, self.path):
            time.sleep(0.05)
        proxy.passed.append((self.command, self.path))
        with closing(http.client.HTTPSConnection("127.0.0.1", API_PORT, context=proxy.towards_server)) as server:
            server.request(self.command, self.path, body, dict(self.headers))
            answer = server.getresponse()
            self.send_response(answer.status)
            for name in filter(answer.getheader, ("Content-Type", "Retry-After")):
                self.send_header(name, answer.getheader(name))
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self._stream(answer, began)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _stream(self, answer, began):
        with suppress(OSError, http.client.IncompleteRead):
            while (chunk := answer.read1()) and began > self.server.watches_ended_at:
                self.server.expired_watches += b'"code":410' in chunk
                self._send(chunk)
        self._send(b"")

    def _send(self, chunk):
        self._hang_if_dead()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))

    def _hang_if_dead(self):
        if self.opened_at < self.server.silent_until:
            threading.Event().wait()

    def log_message(self, *_):
        """The requests are in `passed`."""
