import json
import signal
import sys
from contextlib import contextmanager

import pytest

from tests.gate.calls import causes, event, missing_secret, series

# Nothing that podtug prints shows how far its watch has got.
NOTING_CHANGES = """
import sys
from podtug import cli
from podtug.gate.watching import Watcher
usual = Watcher._keep
def keep(watcher, event):
    usual(watcher, event)
    print("KEPT", event["metadata"]["name"], file=sys.stderr)
Watcher._keep = keep
cli.main()
"""


@pytest.fixture
def namespace(lab, request):
    name = f"events-{request.node.name[5:40].replace('_', '-').strip('-')}"
    lab.kubectl("create", "namespace", name)
    yield name
    lab.kubectl("delete", "namespace", name, "--wait=false")


def offenders(report):
    return {(each["subject"]["name"], each["evidence"][0]["count"]) for each in report["findings"]}


@contextmanager
def watching(lab, *flags):
    with lab.popen(sys.executable, "-c", NOTING_CHANGES, "events", "--watch", "5m", "-o", "json", *flags) as process:
        try:
            assert "Watching" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def test_both_apis_count_once(lab, namespace):
    assert lab.report("events", "-n", namespace)["verdict"] == "clear"
    here = {"namespace": namespace}
    lab.apply([missing_secret("a", 21, **here), series("b", 30, **here), event("c", 20, about="calm", **here)])
    report = lab.report("events", "-n", namespace)
    assert offenders(report) == {("web-0", 21), ("front", 30)}
    assert causes(report["findings"])[:2] == [
        ("pull-secret-missing", None),
        ("events-repeating", "pull-secret-missing"),
    ]
    assert report["summary"] == f"2 events in {namespace} have a count above 20."


def test_a_watch_judges_what_changed(lab, namespace):
    here = {"namespace": namespace}
    lab.apply([event("old", 99, about="old", **here), event("rising", 20, about="rising", **here)])
    with watching(lab, "-n", namespace) as process:
        lab.apply([event("rising", 21, about="rising", **here), event("gone", 40, about="gone", **here)])
        lab.kubectl("delete", "event", "gone", "-n", namespace)
        assert "KEPT gone\n" in process.stderr
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=150)
    assert process.returncode == 1
    assert offenders(json.loads(out)) == {("rising", 21), ("gone", 40)}
    assert lab.report("events", "-n", namespace, "--watch", "1s")["verdict"] == "clear"


def test_the_right_to_list_is_enough(lab, namespace):
    lab.kubectl("create", "serviceaccount", "gate", "-n", namespace)
    call = ("events", "--kubeconfig", lab.kubeconfig_for(namespace, "gate"))
    assert lab.podtug(*call).returncode == 3
    lab.kubectl("create", "role", "gate", "--verb=list", "--resource=events", "-n", namespace)
    lab.kubectl("create", "rolebinding", "gate", "--role=gate", f"--serviceaccount={namespace}:gate", "-n", namespace)
    lab.eventually(lambda: lab.may(f"{namespace}:gate", "list", "events", namespace=namespace))
    lab.apply(event("a", 21, namespace=namespace))
    assert lab.podtug(*call).returncode == 1
    assert lab.podtug(*call, "--watch", "1s").returncode == 3
