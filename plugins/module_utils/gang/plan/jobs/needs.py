"""Whether a job's PodGroup is ours to make and to size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from ....kinds.job import JOB
from ....kinds.kubeflow import MpiJob
from ....kube.managers import writers_of
from ....kube.objects import Json, controller_of, dig
from ....kube.reasons import Reason
from ....sync.plan import Existing, Rules, Verdict
from ...reasons import Grouping
from ..pods.pod import is_made_by_volcano
from .claims import Need
from .group import GroupOptions, group_for, overrides_for
from .job import Job
from .links import JobLinks

# The batch Jobs of these kinds are a submitter, a clean-up or a launcher.
_ASSISTED_KINDS = ("RayJob", "RayCluster", "MPIJob")


@dataclass(frozen=True)
class GroupNeeds:
    """What each job needs, given the groups that exist and how the job's pods are linked."""

    options: GroupOptions
    rules: Rules
    existing: Existing
    links: Mapping[tuple[str, str], JobLinks]
    priorities: Mapping[str, int]

    @cached_property
    def _groups_of_others(self) -> tuple[Existing, set[str]]:
        """The groups that operators and users made, and the UIDs of their owners."""
        groups = {
            key: obj for key, obj in self.existing.items() if not (self.rules.made(obj) or is_made_by_volcano(obj))
        }
        return groups, {dig(controller_of(obj), "uid") for obj in groups.values()}

    def of(self, job: Job) -> Need:
        """The group that the job should have, or why we leave the matter alone."""
        if reason := self.why_not_ours(job):
            return Verdict.LEAVE, reason
        if job.suspended and self._group_of(job) is None and not self.links[job.key].in_templates:
            # Its pods will name no group, so they will wait for none.
            return Verdict.LEAVE, Grouping.SUSPENDED()
        if self.is_sized_by_others(job):
            return overrides_for(job, self.options, self.priorities), None
        return group_for(job, self.options, self.priorities), None

    def why_not_ours(self, job: Job) -> Reason | None:
        """Why we write neither a group for the job nor links on its pods; None if we do."""
        if job.kind is JOB and job.parent_kind in _ASSISTED_KINDS:
            return Grouping.ASSISTANT(kind=job.parent_kind)
        if self.is_kept_by_mpi_operator(job):
            return Grouping.MPI_OPERATOR()
        if self.links[job.key].is_grouped_by_others(*self._groups_of_others):
            return Grouping.GROUPED_BY_OTHERS()
        return None

    def is_kept_by_mpi_operator(self, job: Job) -> bool:
        """Whether the group is the MPI Operator's, which puts every field back as soon as one changes."""
        return isinstance(job.kind, MpiJob) and self.is_sized_by_others(job)

    def is_sized_by_others(self, job: Job) -> bool:
        """Whether something else made the job's group, or its operator has taken over the one that we made."""
        group = self._group_of(job)
        if group is None:
            return False
        if not self.rules.made(group):
            return True
        return self.links[job.key].linked_by_operator or not job.operators.isdisjoint(writers_of(group, "spec"))

    def _group_of(self, job: Job) -> Json | None:
        """The group that has the job's name and belongs to it."""
        group = self.existing.get((job.namespace, job.name))
        if group and dig(controller_of(group), "uid") == job.uid:
            return group
        return None
