"""The jobs in scope, and their claims on the objects that are named after them.

Of a TFJob and a PyTorchJob of one name, the one that has the object keeps it. If neither does, the older gets it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from ....kinds.abilities import Replicated
from ....kube.errors import Failure
from ....kube.names import is_label_value
from ....kube.objects import controller_of
from ....kube.resources import Resource
from ....sync.plan import Claim, Existing, Need, Rules, Verdict
from ...reasons import Grouping
from ..owners import resource_of
from .job import Job, index_by_pod_selector


@dataclass(frozen=True)
class Snapshot:
    selected: list[Job]  # oldest first, which is who gets a contested name
    listed: Collection[Resource] = ()
    # Of the unselected jobs too: a job that the selector misses has not been deleted.
    uids: Collection[str] = ()
    # Whether label_selector or kinds left some jobs out.
    narrowed: bool = False
    # The UIDs of the jobs whose selectors match more than their own pods.
    overreaching: Collection[str] = ()

    @cached_property
    def whole(self) -> dict[str, Job]:
        """By UID, the selected jobs that are not part of another."""
        uids = {job.uid for job in self.selected}
        # The controller in between may not be selected, as with the Jobs of a TrainJob's JobSet.
        index = index_by_pod_selector(job for job in self.selected if not job.kind.built_in)

        def is_part(job: Job) -> bool:
            if job.controller is None:
                return False
            if job.controller.uid in uids:
                return True
            return job.kind.built_in and any(True for pod in job.typical_pods() for _job in index.selecting(pod))

        return {job.uid: job for job in self.selected if not is_part(job)}

    @property
    def active(self) -> list[Job]:
        return [job for job in self.whole.values() if not (job.ended or job.off_limits)]

    def claims(
        self, existing: Existing, rules: Rules, desire: Callable[[Job], Need], *, by_gang: bool = False
    ) -> list[Claim]:
        """A claim for each selected job, or with `by_gang` each gang, and for each object of ours left without one."""
        claimants = self.selected
        if by_gang:
            claimants = [gang for job in self.selected for gang in job.gangs()]
        claims = [Claim(job.namespace, job.name, job.reference, *self._need(job, desire)) for job in claimants]
        claimed = {job.key for job in claimants}
        scaled = {job.uid: job for job in self.selected if by_gang and isinstance(job.kind, Replicated)}
        for key, obj in rules.ours(existing).items():
            owner = controller_of(obj)
            if owner is None and not self.narrowed:
                claims.append(Claim(*key, {}, Verdict.LEAVE, Grouping.ORPHANED()))
            elif owner is not None and resource_of(owner) in self.listed and owner["uid"] not in self.uids:
                claims.append(Claim(*key, owner, Verdict.OBSOLETE, Grouping.OWNER_DELETED()))
            elif owner and owner["uid"] in scaled and (owner["uid"], key[1]) not in claimed:
                left_alone = scaled[owner["uid"]].off_limits
                verdict = Verdict.LEAVE if left_alone else Verdict.OBSOLETE
                claims.append(Claim(*key, owner, verdict, left_alone or Grouping.SCALED_DOWN()))
        return claims

    def _need(self, job: Job, desire: Callable[[Job], Need]) -> Need:
        if job.uid not in self.whole:
            return Verdict.LEAVE, Grouping.PART_OF_JOB()
        if job.off_limits:
            return Verdict.LEAVE, job.off_limits
        if job.ended:
            return Verdict.OBSOLETE, job.ended
        if job.replicas == 0 and not job.seen_live:
            return Verdict.LEAVE, Grouping.NO_REPLICAS()
        if not is_label_value(job.name):
            return Verdict.BROKEN, Grouping.NAME_TOO_LONG()
        if job.uid in self.overreaching:
            return Verdict.BROKEN, Grouping.SELECTOR_TOO_WIDE()
        try:
            return desire(job)
        except Failure as failure:
            return Verdict.BROKEN, failure.reason
