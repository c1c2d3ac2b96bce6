"""Whether a job's PodGroup is ours to make and to size."""

from __future__ import annotations

from collections.abc import Mapping

from ....kinds.mpi import MpiJob
from ....kube.managers import writers_of
from ....kube.objects import Json, controller_of, dig
from ....sync.plan import Existing, Rules, Verdict
from ..pods.pod import is_made_by_volcano
from .claims import SUSPENDED, Need
from .group import GroupOptions, group_for, overrides_for
from .job import Job
from .links import JobLinks


class GroupNeeds:
    """What each job needs, given the groups that exist and how the job's pods are linked."""

    def __init__(
        self,
        options: GroupOptions,
        rules: Rules,
        existing: Existing,
        links: Mapping[tuple[str, str], JobLinks],
        priorities: Mapping[str, int],
    ) -> None:
        self._options = options
        self._rules = rules
        self._existing = existing
        self._links = links
        self._priorities = priorities
        # The groups that operators and users made, and the UIDs of their owners.
        self._other_groups = {
            key: obj for key, obj in existing.items() if not (rules.made(obj) or is_made_by_volcano(obj))
        }
        self._other_owners = {dig(controller_of(obj), "uid") for obj in self._other_groups.values()}

    def of(self, job: Job) -> Need:
        """The group that the job should have, or why we leave the matter alone."""
        if reason := self.why_not_ours(job):
            return Verdict.LEAVE, reason
        if job.suspended and self._group_of(job) is None and not self._links[job.key].in_templates:
            # Its pods will name no group, so they will wait for none.
            return Verdict.LEAVE, SUSPENDED
        if self.is_sized_by_others(job):
            return overrides_for(job, self._options, self._priorities), ""
        return group_for(job, self._options, self._priorities), ""

    def why_not_ours(self, job: Job) -> str:
        """Why we write neither a group for the job nor links on its pods; empty if we do."""
        if job.assists:
            return f"The Job only assists its {job.assists}, and is not a gang of its own."
        if self.is_kept_by_mpi_operator(job):
            return "The MPI Operator keeps the job's PodGroup."
        if self._links[job.key].is_grouped_by_others(self._other_groups, self._other_owners):
            return "The job has a PodGroup from its operator, or from its user."
        return ""

    def is_kept_by_mpi_operator(self, job: Job) -> bool:
        """Whether the group is the MPI Operator's, which puts every field back as soon as one changes."""
        return isinstance(job.kind, MpiJob) and self.is_sized_by_others(job)

    def is_sized_by_others(self, job: Job) -> bool:
        """Whether something else made the job's group, or its operator has taken over the one that we made."""
        group = self._group_of(job)
        if group is None:
            return False
        if not self._rules.made(group):
            return True
        return self._links[job.key].linked_by_operator or not job.operators.isdisjoint(writers_of(group, "spec"))

    def _group_of(self, job: Job) -> Json | None:
        """The group that has the job's name and belongs to it."""
        group = self._existing.get((job.namespace, job.name))
        if group and dig(controller_of(group), "uid") == job.uid:
            return group
        return None
