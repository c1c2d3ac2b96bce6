"""A PodGroup, as far as Volcano's job controller looks at it, and the priority that the scheduler gives it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...kube.objects import Json, dig, name_of, owners_of
from .api import Subject, identity_of
from .job import Job


@dataclass(frozen=True, slots=True)
class PodGroup(Subject):
    phase: str

    @classmethod
    def parse(cls, group: Json) -> PodGroup:
        owners = [owner["name"] for owner in owners_of(group) if owner.get("kind") == "Job"]
        return cls(*identity_of(group), owners[-1] if owners else name_of(group), dig(group, "status", "phase") or "")


def group_of_job(job: Job, groups: Mapping[tuple[str, str], PodGroup]) -> PodGroup | None:
    """The job's PodGroup, if it has one. Old releases of Volcano named it without the job's UID."""
    return groups.get((job.namespace, f"{job.name}-{job.uid}")) or groups.get(job.key)


def effective_priority(class_name: str, classes: Sequence[Json]) -> tuple[str | None, int]:
    """The class that counts, and its value. One that is unset or missing gives way to the default."""
    # The API server allows one default, but for a race. The scheduler then keeps the last that it sees.
    defaults = (entry for entry in reversed(classes) if entry.get("globalDefault"))
    found = next((entry for entry in classes if name_of(entry) == class_name), next(defaults, None))
    return (name_of(found), int(found.get("value", 0))) if found else (None, 0)
