"""What sync has to live through. Runs inside the lab, and prints what went wrong in each ordeal, or null."""

import json
import os
import signal
import subprocess
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from secrets import token_hex

from podtug.clients import connect
from podtug.model.message import Ref
from tests.e2e.faults import obj
from tests.e2e.sync_proxy import LAB, Proxy
from tests.e2e.sync_stage import NAME, Stage, eventually


def kill_mid_run(stage):
    proxy = Proxy()
    proxy.holds = lambda method, _: method != "GET" and len(proxy.writes("secrets")) >= 3
    for _ in range(15):
        stage.add_target()
    first = stage.sync("--kubeconfig", proxy.kubeconfig(stage.token))
    eventually(lambda: sum(map(bool, map(stage.copy, stage.targets))) >= 3)
    first.kill()
    assert not all(map(stage.copy, stage.targets))
    stage.lost_nothing()
    stage.change()
    stage.sync()
    stage.converges()


def silent_connection(stage):
    proxy = Proxy()
    for _ in range(10):  # so that the workers leave many connections in the pool
        stage.add_target()
    sync = stage.sync("--kubeconfig", proxy.kubeconfig(stage.token), "--watch-timeout", "2s")
    stage.converges()
    sync.measures(_targets(stage, "current", len(stage.targets)))  # so no write still waits for its answer
    sync.answers("/healthz", 200)
    proxy.go_silent()
    new = stage.change()
    sync.answers("/healthz", 503)
    sync.answers("/readyz", 503)
    assert not stage.copy(new)
    proxy.answer_new_connections()
    stage.converges()
    sync.answers("/healthz", 200)
    sync.answers("/readyz", 200)
    assert "failed" not in [each["message"] for each in sync.records()], "a write went down a dead connection"


def leaders_death_then_sigterm(stage):
    proxy, leader = Proxy(), stage.sync(elect=True)
    stage.converges()
    standby = stage.sync("--kubeconfig", proxy.kubeconfig(stage.token), elect=True)
    standby.answers("/readyz", 200)
    stage.change()
    stage.converges()
    leader.measures("podtug_leader 1.0")
    standby.measures("podtug_leader 0.0")
    assert proxy.writes() == []
    leader.kill()
    stage.change()
    stage.converges()
    assert "/leases/" in proxy.writes()[0]
    standby.measures("podtug_leader 1.0")
    standby.process.terminate()
    assert standby.process.wait(120) == 0
    assert not stage.objects.get(stage.lease)["spec"].get("holderIdentity")
    stage.lost_nothing()


def terminating_namespace(stage):
    """With no namespace controller, it stays so. One ends while the write of its copy is on the way."""
    proxy, settled = Proxy(), stage.targets[0]
    sync = stage.sync("--kubeconfig", proxy.kubeconfig(stage.token))
    stage.converges()
    under_way = threading.Event()
    proxy.holds = lambda method, path: method == "POST" and "/secrets" in path and not under_way.set()
    raced = stage.add_target()
    eventually(under_way.is_set)
    for namespace in (settled, raced):
        stage.objects.delete(Ref("Namespace", "", namespace))
    proxy.release()
    stage.change()
    stage.converges(but=(settled, raced))
    sync.measures(_targets(stage, "current", 1))
    assert "failed" not in [each["message"] for each in sync.records()]


def refusal_in_one_namespace(stage):
    full = stage.add_target()
    quota, none = Ref("ResourceQuota", full, "budget"), {"secrets": "0"}
    made = stage.objects.create(quota, obj("ResourceQuota", quota.name, spec={"hard": none}))
    counted = json.dumps(made | {"status": {"hard": none, "used": none}})  # as the quota controller would
    stage.objects.cluster.request(
        "PUT", f"/api/v1/namespaces/{full}/resourcequotas/budget/status", body=counted.encode()
    )
    sync = stage.sync()
    sync.measures(_targets(stage, "failed", 1))
    stage.change()
    stage.converges(but=[full])
    assert not stage.copy(full)
    assert any(each.get("namespace") == full and "exceeded quota" in each["detail"] for each in sync.records())
    stage.objects.delete(quota)
    stage.converges()
    sync.measures(_targets(stage, "failed", 0))


def unreachable_cluster(stage):
    """The far cluster is the same server by way of the proxy, with a namespace of its own."""
    proxy, far, config = Proxy(), stage.targets[0], LAB / f"{stage.name}.yaml"
    source = {"source": f"{stage.name}/{NAME}"}
    rules = [
        source | {"name": "far", "toNamespaces": [far], "toContexts": ["proxied"]},
        source | {"name": "near", "toNamespaces": [f"{stage.name}-*"], "exclude": [far], "toContexts": ["direct"]},
    ]
    config.write_text(json.dumps({"version": 1, "rules": rules}))
    proxy.go_silent()
    stage.add_target()
    sync = stage.sync(
        "--kubeconfig",
        proxy.kubeconfig(stage.token, "direct"),
        "--config",
        config,
        "--request-timeout",
        "8",
        rule=False,
    )
    stage.converges(but=[far])
    stage.change()
    stage.converges(but=[far])
    sync.measures('podtug_sync_cluster_up{cluster="proxied"} 0.0')
    sync.answers("/healthz", 200)
    sync.answers("/readyz", 200)
    assert not stage.copy(far)
    proxy.answer_new_connections()
    stage.converges()
    sync.measures('podtug_sync_cluster_up{cluster="proxied"} 1.0')


def server_restart(stage):
    sync = stage.sync(elect=True)
    stage.converges()
    yield
    stage.change()
    stage.converges()
    sync.answers("/readyz", 200)
    assert {"cannot watch", "watching again"} <= {each["message"] for each in sync.records()}


def compacted_watch(stage):
    """A server that has restarted has no history, so it answers 410 to a watch that resumes from before."""
    proxy = Proxy()
    stage.sync("--kubeconfig", proxy.kubeconfig(stage.token), "--watch-timeout", "1h")  # or it would list again
    stage.converges()
    proxy.holds = lambda _, path: "watch=true" in path
    proxy.end_watches()
    missed = stage.change()
    yield
    assert not stage.copy(missed)
    proxy.release()
    stage.converges()
    assert proxy.expired_watches


def _targets(stage, state, count):
    return f'podtug_sync_targets{{cluster="",source="{stage.name}/{NAME}",state="{state}"}} {count}.0'


def _restart_api_server():
    record = LAB / "log" / "apiserver-lab.pid"
    pid = int(record.read_text())
    command = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[:-1]
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not Path(f"/proc/{pid}").exists())
    with record.with_suffix(".log").open("a") as log:
        record.write_text(str(subprocess.Popen(command, cwd=LAB, stdout=log, stderr=log).pid))
    ready = ("kubectl", "get", "--raw", "/readyz")
    eventually(lambda: subprocess.run(ready, capture_output=True).returncode == 0)


def _outcome(ordeal, restart):
    """An ordeal that yields does so for the server's restart, which waits until the others are over."""
    has_met = False
    try:
        with connect() as cluster, Stage(cluster, f"s{token_hex(3)}") as stage:
            for _ in ordeal(stage) or ():
                has_met = True
                restart.wait()
            assert not [each for sync in stage.running for each in sync.records() if each["level"] == "error"]
    except Exception:
        return traceback.format_exc()
    finally:
        if not has_met:
            restart.wait()
    return None


ORDEALS = (
    kill_mid_run, silent_connection, leaders_death_then_sigterm, terminating_namespace, refusal_in_one_namespace,
    unreachable_cluster, server_restart, compacted_watch,
)  # fmt: skip

if __name__ == "__main__":
    restart = threading.Barrier(len(ORDEALS), _restart_api_server)
    with ThreadPoolExecutor(len(ORDEALS)) as pool:
        outcomes = {each.__name__: pool.submit(_outcome, each, restart) for each in ORDEALS}
    print(json.dumps({name: each.result() for name, each in outcomes.items()}))
