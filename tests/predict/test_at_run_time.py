"""What the cluster makes, or holds back, once the manifests are applied."""

import pytest

from tests.e2e.faults import obj
from tests.predict import test_check
from tests.predict.test_check import cluster, deployment, found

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
