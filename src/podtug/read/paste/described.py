"""Builds an object from the fields of its description, or of any piece of one."""

import re

from msgspec import Struct

from podtug.model.access import ServiceAccount
from podtug.model.message import Ref
from podtug.model.meta import Metadata, Named, Object, Origin, OwnerReference
from podtug.model.node import Node, NodeInfo, Taint
from podtug.model.pod import PodTemplate
from podtug.model.secret import Secret
from podtug.model.storage import Claim
from podtug.model.workload import WORKLOAD_KINDS, JobSpec, JobTemplate, Workload
from podtug.read.paste.described_pod import amounts, conditions, described_pod, labels, tolerations
from podtug.read.paste.fields import Field
from podtug.read.paste.kinds import ref

_SOME_WORKLOAD = "workload"
_ONCE_IN_A_POD = ("Start Time", "Controlled By", "Containers", "QoS Class")
# The first kind wins that has one of its keys in the description.
_TELLING_KEYS = {
    "Node": {"Roles", "Role", "Taints", "Unschedulable", "Allocatable", "Kubelet Version"},
    "Deployment": {"StrategyType"},
    "DaemonSet": {"Desired Number of Nodes Scheduled"},
    "CronJob": {"Schedule"},
    "Job": {"Parallelism"},
    "StatefulSet": {"Update Strategy", "Volume Claims"},
    "ReplicaSet": {"Pods Status"},
    _SOME_WORKLOAD: {"Pod Template"},
    "PersistentVolume": {"Claim"},
    "PersistentVolumeClaim": {"StorageClass"},
    "ServiceAccount": {"Image pull secrets"},
    "Pod": {
        *("Node", "Priority", "Controlled By", "Containers", "Init Containers", "Container ID", "Image", "State"),
        *("Last State", "Exit Code", "Restart Count", "Limits", "Requests", "Liveness", "Readiness", "Startup"),
        *("Node-Selectors", "Tolerations", "QoS Class", "ClaimName"),
    },
}


class Description(Struct):
    origin: Origin
    asked: Ref | None  # what the command above it asked for
    fields: list[Field] = []

    def __getitem__(self, key: str) -> str:
        return next((field.value for field in self.fields if field.key == key), "")

    def has(self, key: str) -> bool:
        return any(field.key == key for field in self.fields)

    def ends_before(self, field: Field) -> bool:
        """Whether the field is that of another pod, whose name has been lost."""
        return field.key in _ONCE_IN_A_POD and self.has(field.key) and not self.has("Pod Template")

    @property
    def subject(self) -> Ref:
        kind = self._kind()
        asked = self.asked if self.asked and self.asked.kind == kind else Ref()
        name = self["Name"] if self.fields[0].key == "Name" else asked.name
        return ref(kind, self["Namespace"] or asked.namespace, name)

    def _kind(self) -> str:
        keys = {field.key for field in self.fields}
        told = next((kind for kind, telling in _TELLING_KEYS.items() if keys & telling), "")
        asked = self.asked.kind if self.asked else ""
        could_be_template = told == "Pod" and not keys & {"State", "Last State", "Node", "Container ID"}
        if asked in WORKLOAD_KINDS and (could_be_template or told == _SOME_WORKLOAD):
            return asked
        return ("Deployment" if told == _SOME_WORKLOAD else told) or asked or self._kind_by_values()

    def _kind_by_values(self) -> str:
        if self.has("Data") and self["Type"]:
            return "Secret"
        if "Kubelet" in self["Conditions"] or "MemoryPressure" in self["Conditions"]:
            return "Node"
        if re.search("Progressing|ReplicaFailure", self["Conditions"]):
            return "Deployment"
        return "Pod" if "PodScheduled" in self["Conditions"] or self["Reason"] else ""

    def build(self) -> Object | None:
        subject = self.subject
        if not (item := self._body(subject.kind)):
            return None
        item.kind = subject.kind
        item.metadata = Metadata(subject.name, subject.namespace, labels=labels(self["Labels"]))
        kind, _, name = self["Controlled By"].partition("/")
        if name:
            item.metadata.owner_references = [OwnerReference(kind=kind, name=name, controller=True)]
        whole = self.fields[0].key == "Name" and (subject.kind != "Pod" or self.has("Node"))
        item.origin = Origin(self.origin.file, self.origin.line, "describe" if whole else "fragment")
        return item

    @property
    def missing_secrets(self) -> list[str]:
        return [name for name, missing in self._pull_secrets() if missing]

    def _pull_secrets(self) -> list[tuple[str, str]]:
        return re.findall(r"(\S++)(\s++\(not\s++found\))?", self["Image pull secrets"])

    def _body(self, kind: str) -> Object | None:
        match kind:
            case "Pod":
                return described_pod(self.fields)
            case "Node":
                return self._node()
            case "PersistentVolumeClaim":
                return self._claim()
            case "ServiceAccount" if self.has("Image pull secrets"):
                return ServiceAccount("v1", image_pull_secrets=[Named(name) for name, _ in self._pull_secrets()])
            case "Secret":
                keys = re.findall(r"([\w.-]++):", self["Data"])
                return Secret("v1", type=self["Type"] or None, keys=keys or None)
        return self._workload(kind) if kind in WORKLOAD_KINDS else None

    def _node(self) -> Node:
        node = Node("v1")
        node.spec.taints = [Taint(each.key, each.value, each.effect) for each in tolerations(self["Taints"])]
        node.spec.unschedulable = self["Unschedulable"] == "true"
        node.status.conditions = conditions(self["Conditions"])
        node.status.allocatable = amounts(self["Allocatable"])
        node.status.node_info = NodeInfo(
            self["Architecture"], self["Operating System"], self["Kubelet Version"], self["Container Runtime Version"]
        )
        return node

    def _claim(self) -> Claim:
        claim = Claim("v1")
        claim.status.phase = self["Status"]
        claim.spec.storage_class_name, claim.spec.volume_name = self["StorageClass"] or None, self["Volume"]
        return claim

    def _workload(self, kind: str) -> Workload:
        workload = Workload()
        workload.status.conditions = conditions(self["Conditions"])
        if wanted := re.search(r"(\d{1,9})\s+desired", self["Replicas"]):
            workload.spec.replicas = int(wanted[1])
        if total := re.search(r"(\d{1,9})\s+total", self["Replicas"]):
            workload.status.replicas = int(total[1])
        start = next((index for index, field in enumerate(self.fields) if field.key == "Pod Template"), 0)
        inner = Description(self.origin, None, self.fields[start:])
        spec = described_pod(inner.fields).spec
        template = PodTemplate(Metadata(labels=labels(inner["Labels"])), spec) if spec.containers else None
        if kind == "CronJob":
            workload.spec.job_template = JobTemplate(JobSpec(template=template))
        else:
            workload.spec.template = template
        return workload
