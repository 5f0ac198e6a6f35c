"""A chart's hooks run at their own times, and not beside its other objects."""

import pytest

from tests.e2e.faults import obj
from tests.predict import test_check, test_validation
from tests.predict.test_check import budget, cluster, cpu, deployment, offline, running
from tests.predict.test_validation import hook, hooked, workload

check, piped = test_check.check, test_validation.piped

NO_ROOM, OVER_QUOTA, MISSING = "resources-insufficient", "quota-exceeded", "config-ref-missing"
USES_SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}


@pytest.mark.parametrize(
    ("phase", "impacts"),
    [("pre-install", []), ("post-install", ["blocking"]), ("pre-delete", ["risk"]), ("pre-upgrade", ["risk"])],
)
def test_a_hook_shares_nodes_and_quota_only_with_what_runs_at_its_time(piped, phase, impacts):
    job, app = hook(phase, main=cpu("1200m")), deployment(container=cpu("1200m"))
    assert piped(cluster(), job, app) == [(NO_ROOM, each) for each in impacts]
    assert piped(cluster(budget({"pods": 1})), hook(phase), deployment()) == [(OVER_QUOTA, each) for each in impacts]


@pytest.mark.parametrize("phase", ["pre-install", "post-install"])
def test_hooks_run_one_after_another(piped, phase):
    jobs = [hooked(workload("Job", name, restartPolicy="Never", main=cpu("1200m")), phase) for name in "ab"]
    assert piped(cluster(budget({"pods": 1})), *jobs) == []


def test_a_pre_upgrade_hook_runs_beside_the_old_pods(piped):
    target = cluster(*running(deployment(container=cpu("1200m"))))
    assert piped(target, hook(main=cpu("1200m")), deployment(container=cpu("100m"))) == [(NO_ROOM, "blocking")]


def test_a_pre_hook_meets_only_the_policies_that_are_there_before_it(piped):
    quota, refused = budget({"requests.cpu": "1"}), [(OVER_QUOTA, "blocking")]
    assert piped(cluster(), quota, hook()) == []
    assert piped(cluster(quota), quota, hook()) == refused
    assert piped(cluster(), hooked(quota, "pre-install", -1), hook()) == refused
    limits = obj("LimitRange", "small", spec={"limits": [{"type": "Container", "max": {"cpu": "100m"}}]})
    assert piped(cluster(), limits, hook(main={"resources": {"limits": {"cpu": "1"}}})) == []


def test_a_jobs_evidence_has_no_replicas(check):
    (finding,) = check(cluster(budget({"pods": 0})), hook()).findings
    assert finding.evidence[0].text == "Job migrate"


@pytest.mark.parametrize("phase", ["test", "post-delete", "pre-rollback"])
def test_a_hook_that_the_release_does_not_run_is_a_risk_at_most(piped, phase):
    assert piped(cluster(), hook(phase, main=USES_SETTINGS)) == [(MISSING, "risk")]


def test_offline_an_upgrade_hook_may_run(piped):
    job = hook("pre-upgrade", main={"image": "Team/App:1"})
    assert piped(offline(), deployment(), job) == [("image-reference-invalid", "blocking")]


def settings(phase, policy="before-hook-creation"):
    made = hooked(obj("ConfigMap", "settings"), phase)
    made["metadata"]["annotations"]["helm.sh/hook-delete-policy"] = policy
    return made


def test_a_workload_cannot_use_a_hook_that_is_deleted(piped):
    app, fleeting = deployment(container=USES_SETTINGS), settings("pre-install", "hook-failed, hook-succeeded")
    assert piped(cluster(), app, fleeting) == [(MISSING, "blocking")]
    assert piped(cluster(), app, settings("pre-install")) == []
    assert piped(cluster(), app, obj("ConfigMap", "settings"), fleeting) == []
    assert piped(cluster(), hooked(hook(main=USES_SETTINGS), "pre-install", 1), fleeting) == []


def test_a_workload_that_waits_for_a_post_hook_is_a_risk(piped):
    app = deployment(container=USES_SETTINGS)
    assert piped(cluster(), app, settings("post-install")) == [(MISSING, "risk")]
    assert piped(cluster(obj("ConfigMap", "settings")), app, settings("post-install")) == []
