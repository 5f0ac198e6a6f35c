"""The controllers that make pods. One struct serves them all."""

from msgspec import field

from podtug.model.meta import Condition, LabelSelector, Object, Part
from podtug.model.pod import PodTemplate
from podtug.model.storage import Claim

WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob")
REPLACE_THEIR_PODS = ("ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet")  # a Job counts a failure


class RollingUpdate(Part):
    max_surge: int | str | None = None
    max_unavailable: int | str | None = None


class Strategy(Part):
    type: str = ""
    rolling_update: RollingUpdate | None = None


class JobSpec(Part):
    parallelism: int | None = None
    template: PodTemplate | None = None


class JobTemplate(Part):
    spec: JobSpec = field(default_factory=JobSpec)


class WorkloadSpec(JobSpec):
    replicas: int | None = None
    selector: LabelSelector | None = None
    strategy: Strategy | None = None
    job_template: JobTemplate | None = None
    volume_claim_templates: list[Claim] = []
    suspend: bool = False
    paused: bool = False


class WorkloadStatus(Part):
    observed_generation: int = 0
    replicas: int = 0
    ready: int = 0  # of a Job
    last_successful_time: str | None = None  # of a CronJob
    update_revision: str = ""
    ready_replicas: int = 0
    updated_replicas: int = 0
    desired_number_scheduled: int = 0
    current_number_scheduled: int = 0
    conditions: list[Condition] = []


class Workload(Object):
    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
    status: WorkloadStatus = field(default_factory=WorkloadStatus)

    @property
    def template(self) -> PodTemplate | None:
        return (self.spec.job_template.spec if self.spec.job_template else self.spec).template

    @property
    def revision(self) -> int:
        """Of a Deployment or its ReplicaSet; 0 if it is not known."""
        text = self.metadata.annotations.get("deployment.kubernetes.io/revision", "")
        return int(text) if text.isdecimal() and len(text) < 20 else 0
