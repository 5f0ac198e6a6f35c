"""What the API server does to a new pod, as pure functions."""

from podtug.semantics.admission.limit_ranges import apply_limit_ranges, limit_range_faults
from podtug.semantics.admission.pod_security import pod_security_faults
from podtug.semantics.admission.quotas import claim_quota_fault, claim_usage, quota_fault
from podtug.semantics.admission.webhooks import webhooks_for

__all__ = [
    "apply_limit_ranges",
    "claim_quota_fault",
    "claim_usage",
    "limit_range_faults",
    "pod_security_faults",
    "quota_fault",
    "webhooks_for",
]
