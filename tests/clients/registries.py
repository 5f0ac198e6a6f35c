"""Small registries on loopback that record what they are sent, and misbehave on request."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.clients.servers import make_certificate

BASIC = "Basic " + base64.b64encode(b"puller:right-password").decode()
CONFIG = "sha256:" + "c" * 64


def index(*platforms):
    pairs = (each.split("/") for each in platforms)
    return {"manifests": [{"platform": {"os": system, "architecture": processor}} for system, processor in pairs]}


class Registry(ThreadingHTTPServer):
    """It holds team/app. `auth` is None, "basic", or the URL of a token service; every one serves /token."""

    def __init__(self, tls, auth):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.host, self.auth = f"127.0.0.1:{self.server_port}", auth
        self.requests, self.overrides = [], {}
        self.manifests = {
            "1.0": index("linux/amd64", "linux/arm64", "unknown/unknown"),
            "1.1": index("linux/ppc64le"),
            "single": {"config": {"digest": CONFIG}},
        }

    @property
    def authorizations(self):
        return {authorization for _, _, authorization in self.requests} - {None}

    def reply(self, url, authorization):
        resource = url.path.removeprefix("/v2/team/app/")
        if resource in self.overrides:
            answers = self.overrides[resource]  # one, or a list whose last repeats
            return answers if isinstance(answers, tuple) else answers.pop(0) if answers[1:] else answers[0]
        if resource == "/token":
            is_good = authorization == BASIC and "repository:team/app:pull" in parse_qs(url.query)["scope"]
            return (200, {}, {"token": "granted"}) if is_good else (401, {}, {})
        if self.auth == "basic" and authorization != BASIC:
            return 401, {"WWW-Authenticate": 'Basic realm="test"'}, {}
        if self.auth not in (None, "basic") and authorization != "Bearer granted":
            return 401, {"WWW-Authenticate": f'Bearer realm="{self.auth}",service="test"'}, {}
        if resource == "tags/list":
            tag, *rest = (each for each in sorted(self.manifests) if each > parse_qs(url.query).get("last", [""])[0])
            return 200, {"Link": f'<{url.path}?last={tag}>; rel="next"'} if rest else {}, {"tags": [tag]}
        if resource == f"blobs/{CONFIG}":
            return 200, {}, {"os": "linux", "architecture": "s390x"}
        manifest = self.manifests.get(resource.removeprefix("manifests/"))
        return (200, {"Docker-Content-Digest": CONFIG}, manifest) if manifest else (404, {}, {})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        status, headers, document = self.server.reply(urlsplit(self.path), self.headers["Authorization"])
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(tmp_path, monkeypatch):
    certificate, key = make_certificate(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    started = []

    def start(auth=None, tls=True):
        started.append(Registry(context if tls else None, auth))
        threading.Thread(target=started[-1].serve_forever, args=(0.01,), daemon=True).start()
        return started[-1]

    yield start
    for each in started:
        each.shutdown()
        each.server_close()
