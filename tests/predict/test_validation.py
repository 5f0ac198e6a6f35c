"""Slips in a spec, and what keeps them from blocking."""

import io
import json
import sys

import pytest
import yaml

from podtug import api
from podtug.diagnose import diagnose
from podtug.read.manifests import read_manifests
from tests.e2e.faults import obj
from tests.predict.slips import ACCEPTED, REFUSED, container, having, mounts, scratch, workload
from tests.predict.test_check import cluster, found, offline

DENIED = [("admission-denied", "blocking")]


@pytest.fixture
def check(tmp_path):
    def run(target, *objects, dump=yaml.safe_dump_all):
        path = tmp_path / "app.yaml"
        path.write_text(dump(objects))
        manifests = read_manifests([str(path)], "default")
        assert manifests.errors == []
        return api.check(manifests, target)

    return run


@pytest.mark.parametrize(("field", "slip"), REFUSED)
def test_a_refusal_names_its_field(check, field, slip):
    (finding,) = (each for each in check(cluster(), slip).findings if each.cause == "admission-denied")
    assert finding.impact == "blocking"
    assert [each.text[-len(field) :] for each in finding.evidence] == [field]


@pytest.mark.parametrize("valid", ACCEPTED)
def test_valid_neighbours_pass(check, valid):
    assert found(check(offline(), valid)) == []


def as_list(objects):
    return {"apiVersion": "v1", "kind": "List", "items": list(objects)}


@pytest.mark.parametrize(
    "dump", [yaml.safe_dump_all, lambda it: yaml.safe_dump(as_list(it)), lambda it: json.dumps(as_list(it), indent=2)]
)
def test_the_line_is_the_fields_and_the_value_is_not_told(check, tmp_path, dump):
    slip = having(env=[{"name": "A", "value": "a"}, {"name": "PIN", "value": 271828}])
    report = check(offline(), workload(name="first"), slip, workload(name="last"), dump=dump)
    (finding,) = report.findings
    assert "271828" in (tmp_path / "app.yaml").read_text().splitlines()[finding.location.line - 1]
    assert "271828" not in repr(report)


def test_a_patch_may_leave_things_out_but_not_get_them_wrong(check, tmp_path):
    (tmp_path / "kustomization.yaml").write_text("resources: [app.yaml]")
    partial = workload("Job", main=mounts(("data", "/a")) | {"readinessProbe": {"httpGet": {"port": "web"}}})
    assert found(check(offline(), partial, workload(labels={"app": "b"}))) == []
    assert found(check(offline(), workload(restartPolicy="Never"))) == DENIED


def test_a_volume_that_a_webhook_or_a_merge_could_supply_is_a_risk(check):
    mount, risk = mounts(("data", "/a")), [("admission-denied", "risk")]
    assert found(check(offline(), workload("Pod", main=mount))) == risk
    assert found(check(offline("1.30"), workload("StatefulSet", main=mount))) == risk
    assert found(check(offline("1.34"), workload("StatefulSet", main=mount))) == DENIED
    assert found(check(cluster(workload(volumes=scratch("data"))), workload(main=mount))) == risk
    assert found(check(cluster(workload(volumes=scratch("other"))), workload(main=mount))) == DENIED


def test_variables_and_custom_resources_are_not_judged(check):
    assert found(check(offline(), workload(main={"name": "${APP}"}, labels={"app": "${APP}"}))) == []
    custom = workload("Rollout", main=mounts(("data", "/a"))) | {"apiVersion": "example.com/v1"}
    assert found(check(offline(), custom)) == []


@pytest.mark.parametrize(
    ("probe", "impact"), [("readinessProbe", "blocking"), ("startupProbe", "blocking"), ("livenessProbe", "risk")]
)
def test_a_probe_finds_only_its_own_containers_ports(check, probe, impact):
    side = container("side", ports=[{"name": "web", "containerPort": 80}])
    app = workload(containers=[container(**{probe: {"tcpSocket": {"port": "web"}}}), side])
    assert found(check(offline(), app)) == [("probe-failing", impact)]


@pytest.mark.parametrize(
    ("own", "blocks"), [({"runAsUser": 0}, True), ({"runAsUser": 0, "runAsNonRoot": False}, False), ({}, False)]
)
def test_a_containers_user_is_laid_over_the_pods(check, own, blocks):
    app = workload(main={"securityContext": own}, securityContext={"runAsNonRoot": True, "runAsUser": 1})
    assert found(check(offline(), app)) == [("pod-security-denied", "blocking")] * blocks


@pytest.mark.parametrize(
    ("limit", "impact", "cure"),
    [("512m", "blocking", "512Mi"), (512, "blocking", "512Mi"), ("2", "blocking", "2Gi"), ("1Mi", "risk", "Raise")],
)
def test_a_memory_limit_in_which_nothing_starts(check, limit, impact, cure):
    report = check(offline(), having(resources={"limits": {"memory": limit}}))
    assert found(report) == [("oom-killed", impact)]
    assert cure in report.findings[0].remedy.summary


@pytest.mark.parametrize("limit", ["0", "4Mi", "1288490188800m"])
def test_odd_memory_limits_that_work(check, limit):
    assert found(check(offline(), having(resources={"limits": {"memory": limit}}))) == []


@pytest.mark.parametrize(("limit", "cause"), [("512m", "oom-killed"), ("512Mi", "volume-mount-failed")])
def test_explain_blames_the_limit_for_a_token_that_has_no_space(limit, cause):
    pod = workload("Pod", main={"resources": {"limits": {"memory": limit}}}, nodeName="n1")
    event = obj("Event", "app.1", type="Warning", reason="FailedMount", count=9)
    event["involvedObject"] = {"kind": "Pod", "name": "app", "namespace": "default"}
    event["message"] = (
        'MountVolume.SetUp failed for volume "kube-api-access-x" : write /var/lib/kubelet/pods/1/volumes/'
        "kubernetes.io~projected/kube-api-access-x/token: no space left on device"
    )
    assert found(diagnose(cluster(pod | {"status": {"phase": "Pending"}}, event))) == [(cause, "blocking")]


def hooked(item, phases, weight=None):
    notes = {"helm.sh/hook": phases} | ({} if weight is None else {"helm.sh/hook-weight": str(weight)})
    return item | {"metadata": item["metadata"] | {"annotations": notes}}


def hook(phases="pre-install,pre-upgrade", **pod):
    return hooked(workload("Job", "migrate", restartPolicy="Never", **pod), phases)


@pytest.fixture
def piped(monkeypatch):
    def run(target, *objects):
        text = "".join(f"---\n# Source: shop/templates/all.yaml\n{yaml.safe_dump(each)}" for each in objects)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return found(api.check(read_manifests(["-"], "default"), target))

    return run


ACCOUNT = obj("ServiceAccount", "worker")
NO_ACCOUNT = [("serviceaccount-missing", "blocking")]


@pytest.mark.parametrize(
    ("phases", "account", "is_late"),
    [
        ("pre-install", ACCOUNT, True),
        ("post-install", ACCOUNT, False),
        ("pre-upgrade", ACCOUNT, False),
        ("test", ACCOUNT, False),
        ("pre-install", hooked(ACCOUNT, "pre-install", -1), False),
        ("pre-install", hooked(ACCOUNT, "pre-install"), True),
        ("pre-install", hooked(obj("ServiceAccount", "migrate"), "pre-install"), False),
        ("pre-install", hooked(ACCOUNT, "post-install", -1), True),
        ("post-install", hooked(ACCOUNT, "pre-install", 5), False),
        ("post-install", hooked(ACCOUNT, "post-install", 5), True),
    ],
)
def test_hooks_go_by_phase_then_weight_then_name(piped, phases, account, is_late):
    job = hook(phases, serviceAccountName=account["metadata"]["name"])
    assert piped(cluster(), account, job) == NO_ACCOUNT * is_late


def test_a_hook_blocks_only_if_helm_is_in_use_and_the_target_lacks_the_object(piped, check):
    job, risk = hook(serviceAccountName="worker"), [("serviceaccount-missing", "risk")]
    assert piped(cluster(ACCOUNT), ACCOUNT, job) == []
    assert piped(offline(), ACCOUNT, job) == found(check(cluster(), ACCOUNT, job)) == risk


def test_an_installed_chart_runs_its_upgrade_hooks(piped):
    for phase, expected in (("pre-install", []), ("pre-upgrade", NO_ACCOUNT)):
        assert piped(cluster(workload()), workload(), ACCOUNT, hook(phase, serviceAccountName="worker")) == expected


def test_what_else_a_hook_may_need(piped):
    def using(**reference):
        return hook(main={"envFrom": [{"configMapRef": {"name": "a", **reference}}]})

    assert piped(cluster(), obj("ConfigMap", "a"), using()) == [("config-ref-missing", "blocking")]
    assert piped(cluster(), obj("ConfigMap", "a"), using(optional=True)) == []
    store = hook(volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}])
    assert ("volume-unbound", "blocking") in piped(cluster(), obj("PersistentVolumeClaim", "a"), store)
    config = json.dumps({"auths": {"r.example.com": {"username": "me", "password": "pw"}}})
    login = obj("Secret", "a", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": config})
    assert piped(cluster(), login, hook(imagePullSecrets=[{"name": "a"}])) == [("pull-secret-missing", "risk")]
