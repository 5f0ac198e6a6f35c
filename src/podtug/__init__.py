"""podtug names what stops a Kubernetes pod. What is exported here is its whole Python interface."""

from podtug.api import explain_text
from podtug.errors import InputError, PodtugError
from podtug.model.report import (
    Event,
    Evidence,
    Finding,
    Ignored,
    Location,
    NodeVerdict,
    Progress,
    Remedy,
    Report,
    Subject,
    Unseen,
)

__all__ = [
    "Event",
    "Evidence",
    "Finding",
    "Ignored",
    "InputError",
    "Location",
    "NodeVerdict",
    "PodtugError",
    "Progress",
    "Remedy",
    "Report",
    "Subject",
    "Unseen",
    "explain_text",
]
