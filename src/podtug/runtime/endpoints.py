"""/healthz, /readyz and /metrics."""

import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from podtug.errors import InputError
from podtug.report.redact import safe_text

Check = Callable[[], list[str]]  # what is wrong


class _Server(ThreadingTCPServer):
    """With no host it listens on IPv6 too, which may be all that a pod has."""

    daemon_threads = True

    def __init__(self, host: str, port: int, handler: type[BaseHTTPRequestHandler]) -> None:
        is_dual = not host and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if is_dual or ":" in host else socket.AF_INET
        super().__init__((host, port), handler, bind_and_activate=False)
        self.socket.close()
        self.socket = socket.create_server((host, port), family=family, dualstack_ipv6=is_dual)

    def handle_error(self, *_: object) -> None:
        """A probe that hangs up early is no reason to put a traceback into a log of JSON lines."""


def serve(address: str, health: Check, readiness: Check, metrics: CollectorRegistry) -> ThreadingTCPServer:
    checks = {"/healthz": health, "/readyz": readiness}

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, generate_latest(metrics), CONTENT_TYPE_LATEST)
            elif path in checks:
                faults = checks[path]()
                self._answer(503 if faults else 200, safe_text("\n".join(faults or ["ok"])).encode() + b"\n")
            else:
                self._answer(404, b"Ask for /healthz, /readyz or /metrics.\n")

        def _answer(self, status: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object, **__: object) -> None:
            """Probes would drown the log."""

    host, _, port = address.rpartition(":")
    try:
        server = _Server(host.strip("[]"), int(port), Handler)
    except (ValueError, OverflowError):
        raise InputError(f"--listen takes [HOST]:PORT, not {address}") from None
    except OSError as error:
        why = str(error.strerror).partition(" (while")[0]  # the rest repeats the address
        raise InputError(f"cannot listen on {address}: {why}") from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server
