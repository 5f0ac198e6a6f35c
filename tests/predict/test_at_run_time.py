"""What the cluster makes, or holds back, once the manifests are applied."""

import pytest

from tests.e2e.faults import obj
from tests.predict import test_check
from tests.predict.test_check import cluster, deployment, found, running

check = test_check.check

RBAC = "rbac.authorization.k8s.io/v1"


@pytest.mark.parametrize(
    ("account", "key", "blocks"), [("worker", "token", False), ("worker", "password", True), ("gone", "token", True)]
)
def test_a_token_secret_is_filled_in(check, account, key, blocks):
    secret = obj("Secret", "tok", type="kubernetes.io/service-account-token")
    secret["metadata"]["annotations"] = {"kubernetes.io/service-account.name": account}
    app = deployment(container={"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "tok", "key": key}}}]})
    assert bool(check(cluster(), obj("ServiceAccount", "worker"), secret, app).findings) == blocks


@pytest.mark.parametrize(
    ("kind", "role", "subject", "impact"),
    [
        ("ClusterRole", "edit", "ServiceAccount", "risk"),
        ("Role", "writer", "ServiceAccount", "risk"),
        ("ClusterRole", "view", "ServiceAccount", "blocking"),
        ("ClusterRole", "edit", "User", "blocking"),
    ],
)
def test_an_account_bound_to_a_role_of_the_clusters_may_make_a_secret(check, kind, role, subject, impact):
    writer = obj("Role", "writer", RBAC, rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}])
    subjects = [{"kind": subject, "name": "g"}]
    binding = obj("RoleBinding", "g", RBAC, roleRef={"kind": kind, "name": role}, subjects=subjects)
    app = deployment(container={"envFrom": [{"secretRef": {"name": "generated"}}]})
    assert found(check(cluster(writer), binding, app)) == [("config-ref-missing", impact)]


def paused(app, value=True):
    return app | {"spec": app["spec"] | {"paused": value}}


def test_a_paused_deployment_rolls_nothing_out(check):
    old, new = deployment(), deployment(container={"image": "r.example.com/app:3"})
    assert found(check(cluster(), paused(new))) == [("rollout-paused", "risk")]
    target = cluster(*running(paused(old)))
    (finding,) = check(target, new).findings
    assert (finding.impact, finding.remedy.commands) == ("risk", ("kubectl rollout resume deployment/app -n default",))
    assert found(check(target, old)) == found(check(target, paused(new, value=False))) == []
