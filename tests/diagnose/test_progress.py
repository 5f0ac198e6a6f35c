import functools

import pytest

from podtug import api, explain_text
from podtug.model.report import STEPS, Progress
from podtug.read.files import read_sources
from tests.recorded.record import recording


@functools.cache
def recorded():
    return api.explain(read_sources([str(recording("workloads"))]))


@pytest.mark.parametrize(
    ("namespace", "passed", "stopped_at", "held_by"),
    [
        ("f24", 0, "admitted", None),
        ("runs-as-root", 3, "started", None),  # the same cause, but the kubelet refuses
        ("f18", 1, "scheduled", None),  # no event at all
        ("f07", 2, "pulled", None),
        ("volume-configmap", 2, "pulled", "volumes"),
        ("f22", 3, "started", None),  # the same cause, in an environment variable
        ("bandwidth", 2, "pulled", "sandbox"),
        ("init-crash", 2, "started", "init container"),
        ("f26", 3, "started", None),
        ("f27", 4, "ready", None),
        ("f28", 4, "ready", None),
        ("f02", 5, None, None),
    ],
)
def test_where_a_real_pod_stopped(namespace, passed, stopped_at, held_by):
    finding = next(each for each in recorded().findings if each.subject.namespace == namespace)
    assert finding.progress == Progress(passed=STEPS[:passed], stopped_at=stopped_at, held_by=held_by)


@pytest.mark.parametrize(
    ("paste", "progress"),
    [
        (
            "NAME READY STATUS RESTARTS AGE\nweb-0   0/1   CrashLoopBackOff   5   9m",
            Progress(passed=STEPS[:3], stopped_at="ready"),
        ),
        ("NAME READY STATUS RESTARTS AGE\nweb-0   0/1   Pending   0   9m", Progress(passed=STEPS[:1])),
        ("Unable to retrieve some image pull secrets (old); attempting to pull the image may not succeed.", Progress()),
    ],
)
def test_a_step_that_nothing_shows_is_not_passed(paste, progress):
    assert explain_text(paste).findings[0].progress == progress


def test_a_workload_s_events_are_in_order_with_repeats_as_one():
    def reasons(namespace):
        return [each.reason for each in recorded().events if each.subject.namespace == namespace]

    assert reasons("runs-as-root") == ["Scheduled", "Pulling", "Pulled", "Failed"]
    assert reasons("f23") == ["ScalingReplicaSet", "FailedCreate"]
