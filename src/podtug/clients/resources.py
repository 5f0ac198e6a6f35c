"""The resources that podtug asks for, and where the API server keeps them."""

import re
from urllib.parse import quote

from msgspec import Struct

from podtug.clients.errors import NotFound
from podtug.errors import InputError


class Resource(Struct, frozen=True):
    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool = True

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def path(self, namespace: str | None = None, name: str | None = None, subresource: str = "") -> str:
        """Raises NotFound for a name that no object can have. A pod may give `.` as a pull secret: that is the list."""
        scope = ("namespaces", namespace) if namespace and self.namespaced else ()
        if scope and not _is_name(scope[1]):
            raise InputError(f"No namespace can be named {namespace}")
        if name is not None and not _is_name(name):
            raise NotFound(f'No {self.kind} can be named "{name}"', 404, "not a valid name")
        steps = (quote(step, safe="", errors="replace") for step in (*scope, self.plural, name, subresource) if step)
        return "/".join(("/apis" if self.group else "/api", self.api_version, *steps))


def named(name: str) -> str:
    """The field selector for one name."""
    return "metadata.name=" + re.sub(r"[\\,=]", r"\\\g<0>", name)


def _is_name(text: str) -> bool:
    return text not in ("", ".", "..") and "/" not in text and "%" not in text


_RBAC = "rbac.authorization.k8s.io"
_ADMISSION = "admissionregistration.k8s.io"

RESOURCES = {
    resource.kind: resource
    for resource in (
        Resource("", "v1", "pods", "Pod"),
        Resource("", "v1", "events", "Event"),
        Resource("", "v1", "secrets", "Secret"),
        Resource("", "v1", "configmaps", "ConfigMap"),
        Resource("", "v1", "serviceaccounts", "ServiceAccount"),
        Resource("", "v1", "replicationcontrollers", "ReplicationController"),
        Resource("", "v1", "resourcequotas", "ResourceQuota"),
        Resource("", "v1", "limitranges", "LimitRange"),
        Resource("", "v1", "services", "Service"),
        Resource("", "v1", "persistentvolumeclaims", "PersistentVolumeClaim"),
        Resource("", "v1", "persistentvolumes", "PersistentVolume", namespaced=False),
        Resource("", "v1", "nodes", "Node", namespaced=False),
        Resource("", "v1", "namespaces", "Namespace", namespaced=False),
        Resource("apps", "v1", "deployments", "Deployment"),
        Resource("apps", "v1", "statefulsets", "StatefulSet"),
        Resource("apps", "v1", "daemonsets", "DaemonSet"),
        Resource("apps", "v1", "replicasets", "ReplicaSet"),
        Resource("batch", "v1", "jobs", "Job"),
        Resource("batch", "v1", "cronjobs", "CronJob"),
        Resource("storage.k8s.io", "v1", "storageclasses", "StorageClass", namespaced=False),
        Resource("scheduling.k8s.io", "v1", "priorityclasses", "PriorityClass", namespaced=False),
        Resource("node.k8s.io", "v1", "runtimeclasses", "RuntimeClass", namespaced=False),
        Resource("coordination.k8s.io", "v1", "leases", "Lease"),
        Resource("discovery.k8s.io", "v1", "endpointslices", "EndpointSlice"),
        Resource(_ADMISSION, "v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", False),
        Resource(_ADMISSION, "v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration", False),
        Resource(_RBAC, "v1", "roles", "Role"),
        Resource(_RBAC, "v1", "rolebindings", "RoleBinding"),
        Resource(_RBAC, "v1", "clusterroles", "ClusterRole", namespaced=False),
        Resource(_RBAC, "v1", "clusterrolebindings", "ClusterRoleBinding", namespaced=False),
        Resource("operator.openshift.io", "v1alpha1", "imagecontentsourcepolicies", "ImageContentSourcePolicy", False),
        Resource("config.openshift.io", "v1", "imagedigestmirrorsets", "ImageDigestMirrorSet", namespaced=False),
        Resource("config.openshift.io", "v1", "imagetagmirrorsets", "ImageTagMirrorSet", namespaced=False),
    )
}
