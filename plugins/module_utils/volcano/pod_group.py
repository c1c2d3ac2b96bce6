"""A PodGroup, as far as Volcano's job controller looks at it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ..kube.objects import Json, dig, name_of, namespace_of, owners_of
from .job import Job


@dataclass(frozen=True, slots=True)
class PodGroup:
    namespace: str
    name: str
    uid: str
    resource_version: str
    job: str
    phase: str

    @classmethod
    def parse(cls, group: Json) -> PodGroup:
        owners = [owner["name"] for owner in owners_of(group) if owner.get("kind") == "Job"]
        return cls(
            namespace=namespace_of(group),
            name=name_of(group),
            uid=group["metadata"].get("uid", ""),
            resource_version=group["metadata"].get("resourceVersion", ""),
            job=owners[-1] if owners else name_of(group),
            phase=dig(group, "status", "phase") or "",
        )


def group_of_job(job: Job, groups: Mapping[tuple[str, str], PodGroup]) -> PodGroup | None:
    """Old releases named it after the job alone."""
    return groups.get((job.namespace, f"{job.name}-{job.uid}")) or groups.get(job.key)
