"""Pastes of containers that end: with code 0, again and again, or by eviction."""

import pytest

from podtug import explain_text

COMPLETED = """\
Name:           web-1
Namespace:      shop
Node:           n1/10.0.0.1
Status:         Running
Controlled By:  {owner}/web
Containers:
  app:
    Image:          shop/web:1
    State:          Terminated
      Reason:       Completed
      Exit Code:    0
    Last State:     Terminated
      Exit Code:    {last}
    Ready:          False
    Restart Count:  4
"""


@pytest.mark.parametrize(
    ("owner", "last", "is_fault"),
    [("ReplicaSet", 0, True), ("ReplicaSet", 1, True), ("App", 0, True), ("Job", 1, False)],
)
def test_exit_code_0_is_a_fault_if_the_container_must_stay_up(owner, last, is_fault):
    findings = explain_text(COMPLETED.format(owner=owner, last=last)).findings
    assert any("exits with code 0" in each.summary for each in findings) == is_fault


@pytest.mark.parametrize(
    ("columns", "impacts"),
    [
        ("48 (20s ago)   3h", ["blocking"]),
        ("48 (2h ago)    3h", ["risk"]),
        ("48 (20s ago)   300d", ["risk"]),
        ("48             3h", ["risk"]),
        ("5 (81s ago)    4m31s", ["risk"]),
        ("5 (55m ago)    1h", []),
        ("4 (20s ago)    90d", []),
        ("1 (20s ago)    1m", []),
    ],
)
def test_the_pace_of_restarts(columns, impacts):
    rows = (
        f"NAME   READY   STATUS   RESTARTS   AGE\nweb-0  0/1  CrashLoopBackOff  1  30s\nweb-0  1/1  Running  {columns}"
    )
    assert [each.impact for each in explain_text(rows).findings] == impacts


@pytest.mark.parametrize(
    ("message", "cause", "remedy"),
    [
        ("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi.", "storage-limit-exceeded", "limits"),
        ('Container app exceeded its local ephemeral storage limit "1Gi".', "storage-limit-exceeded", "limits"),
        ('Usage of EmptyDir volume "tmp" exceeds the limit "1Gi".', "storage-limit-exceeded", "sizeLimit"),
        ("The node was low on resource: ephemeral-storage.", "node-disk-full", "Free space"),
    ],
)  # fmt: skip
def test_an_eviction_blames_the_node_only_if_it_was_short(message, cause, remedy):
    ended = "Containers:\n  app:\n    Image:  web\n    State:  Terminated\n      Reason:  Error\n      Exit Code:  137"
    (finding,) = explain_text(f"Status:  Failed\nReason:  Evicted\nMessage: {message}\n{ended}").findings
    assert finding.cause == cause
    assert remedy in finding.remedy.summary
