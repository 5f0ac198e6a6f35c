import json

from tests.cli.calls import podtug


def report(*arguments, stdin=b""):
    status, out, err = podtug(*map(str, arguments), "-o", "json", stdin=stdin)
    assert out, err
    return status, json.loads(out)


def causes(findings):
    return [(each["cause"], each["caused_by"]) for each in findings]


def event(name, count, *, about="web-0", kind="Pod", namespace="shop", reason="Synced", message="Synced", **fields):
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": namespace},
        "involvedObject": {"kind": kind, "name": about, "namespace": namespace},
        "type": "Normal",
        "reason": reason,
        "message": message,
        "count": count,
        "source": {"component": "example-operator"},
    } | fields


def series(name, count, *, namespace="shop"):
    return {
        "apiVersion": "events.k8s.io/v1",
        "kind": "Event",
        "metadata": {"name": name, "namespace": namespace},
        "regarding": {"kind": "Service", "name": "front", "namespace": namespace},
        "eventTime": "2025-01-01T10:00:00.000000Z",
        "series": {"count": count, "lastObservedTime": "2025-01-01T10:30:00.000000Z"},
        "type": "Normal",
        "action": "Ensure",
        "reason": "Ensured",
        "note": "Ensured load balancer",
        "reportingController": "example.com/balancer",
        "reportingInstance": "one",
    }


def missing_secret(name, count, **fields):
    message = "Unable to retrieve some image pull secrets (old-pull); attempting to pull the image may not succeed."
    kubelet = {"type": "Warning", "source": {"component": "kubelet"}}
    return event(name, count, reason="FailedToRetrieveImagePullSecret", message=message, **kubelet | fields)


def dump(*items):
    served = {"uid": "1", "resourceVersion": "1", "creationTimestamp": "2025-01-01T10:00:00Z"}
    items = [item | {"metadata": item["metadata"] | served} for item in items]
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}).encode()
