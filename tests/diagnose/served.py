"""Objects and events as a 1.34 server gives them, cut down to the fields that matter."""

import time

from podtug.model.message import Message, Ref
from tests.diagnose.test_objects import cluster

NOW = 1_800_000_000


def ago(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(NOW - seconds))


def made(kind, name, owner=None, age=60, **fields):
    metadata = {"name": name, "namespace": "shop", "uid": name, "generation": 1, "creationTimestamp": ago(age)}
    if owner:
        metadata["ownerReferences"] = [{"kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True}]
    return {"kind": kind, "metadata": metadata, **fields}


def template(**spec):
    return {"template": {"spec": {"containers": [{"name": "main", "image": "a:1"}], **spec}}}


def pod(owner=None, age=60, ready=False, container=None, **status):
    return made(
        "Pod",
        "api",
        owner,
        age,
        spec={"nodeName": "n1", "containers": [{"name": "main", "image": "r.example.com/a:1", **(container or {})}]},
        status={
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(ready), "lastTransitionTime": ago(age)}],
            "containerStatuses": [{"name": "main", "ready": ready, "state": running(age), **status}],
        },
    )


def running(seconds):
    return {"running": {"startedAt": ago(seconds)}}


def ended(code, seconds=5, **more):
    times = {"startedAt": ago(seconds + 1), "finishedAt": ago(seconds)}
    return {"terminated": {"exitCode": code, "reason": "Error", **times, **more}}


def event(reason, text, age=1, about=("Pod", "api"), type_="Warning"):
    ref, container = Ref(about[0], "shop", about[1]), "main" if about[0] == "Pod" else ""
    return Message(
        text, channel="event", about=ref, container=container, type=type_, reason=reason, last_seen=NOW - age
    )


def log(text, container="main"):
    return [
        Message(line, channel="log", about=Ref("Pod", "shop", "api"), container=container) for line in text.splitlines()
    ]


def seen(*objects, said=()):
    snapshot = cluster(*objects)
    snapshot.messages, snapshot.taken_at = list(said), NOW
    snapshot.listed.add(("Pod", None))
    return snapshot


def failed_job(name="migrate", reason="BackoffLimitExceeded", type_="Failed", **more):
    message = {"DeadlineExceeded": "Job was active longer than specified deadline"}.get(
        reason, "Job has reached its limit"
    )
    conditions = [{"type": type_, "status": "True", "reason": reason, "message": message}]
    return made("Job", name, spec=template(restartPolicy="OnFailure"), status={"conditions": conditions}, **more)


def probed(age=12, **probe):
    return pod(age=age, ready=True, container={"livenessProbe": {"httpGet": {"port": 9999}, **probe}})


REFUSED = (
    'Liveness probe failed: Get "http://203.0.113.9:9999/": dial tcp 203.0.113.9:9999: connect: connection refused'
)
NO_PROGRAM = (
    "probe errored and resulted in unknown state: rpc error: code = Unknown desc = failed to exec in container: failed "
    f'to start exec "{"2b" * 32}": OCI runtime exec failed: exec failed: unable to start container process: '
    'exec: "grpc_health_probe": executable file not found in $PATH: unknown'
)
