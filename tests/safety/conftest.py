import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.register_assert_rewrite("tests.safety.hostile", "tests.safety.calls")


class _Refuser(BaseHTTPRequestHandler):
    def do_GET(self):
        login = self.headers.get("Authorization", "")
        self.server.logins.append(login)
        body = json.dumps({"kind": "Status", "message": f"refused {login} {self.server.words}"}).encode()
        self.send_response(400)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def refuser(tmp_path_factory):
    """A server that quotes the login in its refusal, as a proxy may and no API server does."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out certificate"
    subprocess.run(["openssl", *request.split()], cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "certificate", folder / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Refuser) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.logins, server.words, server.url = [], "", f"https://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
