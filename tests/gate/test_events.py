import re

import pytest

from tests.cli.calls import ROOT, podtug
from tests.gate.calls import causes, dump, event, missing_secret, report, series

REPEATS = ("events-repeating", None)


def judge(*items, flags=()):
    return report("events", "-f", "-", *flags, stdin=dump(*items))


def pod(ready):
    state = {"running": {}} if ready else {"waiting": {"reason": "ErrImagePull", "message": 'Failed to pull image "r.example.com/a:1": r.example.com/a:1: not found'}}  # fmt: skip
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web-0", "namespace": "shop"},
        "spec": {"nodeName": "n", "containers": [{"name": "main", "image": "r.example.com/a:1"}]},
        "status": {
            "phase": "Running" if ready else "Pending",
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [{"name": "main", "ready": ready, "state": state}],
        },
    }


@pytest.mark.parametrize("make", [event, series])
@pytest.mark.parametrize(("count", "status"), [(20, 0), (21, 1)])
def test_the_threshold_itself_passes(make, count, status):
    assert judge(make("a", count))[0] == status


def test_the_highest_count_is_taken_and_none_are_added():
    assert judge(event("a", 15), event("b", 15))[0] == 0
    _, found = judge(event("a", 25), event("b", 40))
    assert [each["count"] for each in found["findings"][0]["evidence"]] == [40]
    assert found["summary"] == "1 event has a count above 20."


@pytest.mark.parametrize(
    "about", [{}, {"about": "deleted-0"}, {"kind": "Node"}, {"kind": "Certificate"}, {"about": ""}]
)
def test_an_event_of_anything_counts(about):
    status, found = judge(pod(ready=True), event("a", 21, **about))
    assert (status, causes(found["findings"])) == (1, [REPEATS])


@pytest.mark.parametrize("about", ["web-0", "deleted-0"])
def test_each_offender_gets_its_own_cause(about):
    _, found = judge(pod(ready=True), missing_secret("a", 30, about=about), event("b", 30, about=about))
    expected = [("pull-secret-missing", None), ("events-repeating", "pull-secret-missing"), REPEATS]
    assert causes(found["findings"]) == expected


def test_a_stuck_pod_is_reported_only_as_the_cause_of_an_offender():
    pulling = {"reason": "Pulling", "message": 'Pulling image "r.example.com/a:1"', "source": {"component": "kubelet"}}
    status, found = judge(pod(ready=False), event("a", 5, **pulling))
    assert (status, found["findings"]) == (0, [])
    assert causes(judge(pod(ready=False), event("a", 21))[1]["findings"]) == [REPEATS]
    _, found = judge(pod(ready=False), event("a", 21, **pulling))
    assert causes(found["findings"]) == [("image-not-found", None), ("events-repeating", "image-not-found")]


def test_a_paste_is_judged_by_this_threshold_and_not_by_its_own():
    paste = b"event happened 25 times, something is wrong: namespace/shop pod/web-0 hmsg/0123456789 - reason/Odd Odd thing From: 10:00:00Z To: 10:00:01Z result=reject"
    assert report("events", "-f", "-", stdin=paste)[0] == 1
    assert report("events", "-f", "-", "--threshold", 25, stdin=paste)[0] == 0


def test_the_scope_leaves_other_events_out():
    assert judge(event("a", 2), event("b", 30, namespace="other"), flags=["-n", "shop"])[0] == 0


@pytest.mark.parametrize("stdin", [b"", b"hello", dump(pod(ready=False))])
def test_no_events_is_no_all_clear(stdin):
    assert report("events", "-f", "-", stdin=stdin)[0] == 3


@pytest.mark.parametrize(("count", "about", "status"), [(60, "cache-0", 0), (61, "cache-0", 1), (21, "web-0", 1)])
def test_the_documented_allowance(tmp_path, count, about, status):
    allow = tmp_path / "allow.yaml"
    allow.write_text(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/events.md").read_text(), re.DOTALL)[1])
    probe = event("a", count, about=about, reason="Unhealthy", message="Readiness probe failed: timeout")
    code, found = judge(probe, flags=["--allow", allow])
    assert code == status
    assert ("Allowed: 1 of 1 (Readiness fails" in found["summary"]) == (status == 0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "must hold one YAML document"),
        ("allow: [", "is not valid YAML"),
        ("allow: []", "version is missing"),
        ("{version: 1, allow: [{reason: a}]}", "allow[0].why is missing"),
        ("{version: 1, allow: [{why: a}]}", "allow[0] would excuse every event"),
        ("{version: 1, allow: [{why: a, pod: b}]}", "allow[0].pod is not a key"),
        ("{version: 1, allow: [{why: a, name: (}]}", "allow[0].name is not a regular expression"),
        ("{version: 1, allow: [{why: a, name: b, threshold: 0}]}", "allow[0].threshold must be"),
    ],
)
def test_a_bad_allow_file_fails_before_any_reading(tmp_path, text, words):
    (allow := tmp_path / "allow.yaml").write_text(text)
    status, _, err = podtug("events", "-f", "no-such-file", "--allow", allow)
    assert (status, words in err, str(allow) in err) == (2, True, True)


@pytest.mark.parametrize(("duration", "words"), [("soon", "such as 90s"), ("0s", "such as 90s"), ("1m", "takes no -f")])
def test_a_bad_watch_is_refused(duration, words):
    status, _, err = podtug("events", "-f", "-", "--watch", duration)
    assert (status, words in err) == (2, True)
