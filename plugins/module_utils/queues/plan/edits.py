"""One object before and after, and which way the change goes."""

from __future__ import annotations

from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kueue.api.cluster_queues import RECLAIM, WITHIN
from ...kueue.api.cohorts import parent_of
from ..kinds import Key
from .claims import STOP_POLICY, changed_fields

# Each preempts all that the one before it does.
_POLICIES = ("Never", "LowerPriority", "LowerOrNewerEqualPriority", "Any")


def reach(cluster_queue: Json | None, *path: str) -> int:
    """0 if it never preempts, 1 for lower priorities, 2 for equal ones too, 3 for any."""
    policy = dig(cluster_queue, "spec", "preemption", *path) or "Never"
    return _POLICIES.index(policy if policy in _POLICIES else "Any")


def preempts(extent: int, rival: int, victim: int) -> bool:
    """Whether work of one priority may preempt that of another, under a policy of this `reach`."""
    return (False, victim < rival, victim <= rival, True)[extent]


@dataclass(frozen=True, slots=True)
class Edit:
    key: Key
    before: Json | None
    after: Json | None

    @property
    def fields(self) -> set[str]:
        return changed_fields(self.before, self.after) - {"description"}

    @property
    def changes_cohort(self) -> bool:
        return self.before is not None and parent_of(self.before) != parent_of(self.after)

    @property
    def moves_quota(self) -> bool:
        return not self.fields.isdisjoint(("spec.resourceGroups", "spec.cohort", "spec.cohortName", "spec.parentName"))

    @property
    def widens_preemption(self) -> bool:
        paths = ((WITHIN,), (RECLAIM,), ("borrowWithinCohort", "policy"))
        old, new = (
            dig(side, "spec", "preemption", "borrowWithinCohort", "maxPriorityThreshold")
            for side in (self.before, self.after)
        )
        raises_threshold = reach(self.after, *paths[2]) > 0 and old is not None and (new is None or new > old)
        return raises_threshold or any(reach(self.after, *path) > reach(self.before, *path) for path in paths)

    @property
    def is_calm(self) -> bool:
        """Whether all that it does is to hold a queue, to preempt less, or to change metadata."""
        holds = (dig(self.after, "spec", "stopPolicy") or "None") != "None"
        harmless = {STOP_POLICY if holds else "", "" if self.widens_preemption else "spec.preemption"}
        return self.before is not None and self.fields <= harmless
