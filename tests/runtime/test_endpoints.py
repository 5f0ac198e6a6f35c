import socket
from http.client import HTTPConnection

import pytest
from prometheus_client import CollectorRegistry

from podtug.errors import InputError
from podtug.runtime.endpoints import serve


def has_ipv6_loopback():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("address", "host"), [("127.0.0.1:0", "127.0.0.1"), (":0", "127.0.0.1"), (":0", "::1"), ("[::1]:0", "::1")]
)
def test_it_answers_on_either_family(address, host):
    if host == "::1" and not has_ipv6_loopback():
        pytest.skip("this machine has no IPv6")
    with serve(address, lambda: ["stalled"], list, CollectorRegistry()) as server:
        connection = HTTPConnection(host, server.socket.getsockname()[1])
        connection.request("GET", "/healthz")
        answer = connection.getresponse()
        assert (answer.status, answer.read()) == (503, b"stalled\n")
        server.shutdown()


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"already in use$"):
        serve(f"127.0.0.1:{taken.getsockname()[1]}", list, list, CollectorRegistry())
