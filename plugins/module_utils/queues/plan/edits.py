"""One object before and after an edit: which way the change goes, what it puts at risk, and when it is written.

The writes go in this order, so that each state on the way is as safe as the first and the last:

- New holds, and narrower preemption.
- Topologies, flavors, priority classes, checks, Cohorts with parents first, and ClusterQueues that lose nothing.
- Whatever lowers quota, and ClusterQueues that change their cohort.
- Wider preemption.
- LocalQueues.
- Deletions, in the reverse order of kinds.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kueue.admission.cohorts import parent_of
from ...kueue.admission.policies import RECLAIM, WHILE_BORROWING, WITHIN, policy_of, priority_threshold
from ..kinds import CLUSTER_QUEUE, COHORT, KINDS, LOCAL_QUEUE, Key, Objects, ancestry
from ..reasons import QueueRisk
from .claims import STOP_POLICY, changed_fields
from .quota import lowers_quota
from .snapshot import Controller, Work

_HARMLESS, _MORE_QUOTA, _LESS_QUOTA, _MORE_PREEMPTION, _LOCAL_QUEUES, _DELETIONS = range(6)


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
        old, new = priority_threshold(self.before), priority_threshold(self.after)
        if policy_of(self.after, WHILE_BORROWING) and old is not None and (new is None or new > old):
            return True
        fields = WITHIN, RECLAIM, WHILE_BORROWING
        return any(policy_of(self.after, field) > policy_of(self.before, field) for field in fields)

    @property
    def is_harmless(self) -> bool:
        """Whether all that it does is to hold a queue, to preempt less, or to change metadata."""
        harmless = set()
        if (dig(self.after, "spec", "stopPolicy") or "None") != "None":
            harmless.add(STOP_POLICY)
        if not self.widens_preemption:
            harmless.add("spec.preemption")
        return self.before is not None and self.fields <= harmless


@dataclass(frozen=True, slots=True)
class Risk:
    """What some edits would do to work."""

    # None if they stop and strand nothing, and are only worth a warning.
    code: QueueRisk | None
    # The objects whose edits bring it about.
    causes: frozenset[Key]
    work: tuple[str, ...]
    effect: str
    remedy: str = ""


def titles(work: Iterable[Work | Controller]) -> tuple[str, ...]:
    return tuple(sorted({each.title for each in work}))


def stages(edits: Iterable[Edit], before: Objects, after: Objects) -> tuple[tuple[Key, ...], ...]:
    """The edited objects in stages, in the order to write them. A stage is of one kind, and may go out in parallel."""
    by_rank = defaultdict(list)
    for edit in edits:
        by_rank[_rank(edit, before, after)].append(edit.key)
    return tuple(tuple(sorted(by_rank[rank])) for rank in sorted(by_rank))


def _rank(edit: Edit, before: Objects, after: Objects) -> tuple[int, int, int]:
    """An edit's place in the order: by what it does, then by its kind, then by its depth among cohorts."""
    key, kind = edit.key, KINDS.index(edit.key.kind)
    # With parents first, no cycle arises on the way either.
    depth = 0
    if key.kind == COHORT:
        depth = len(ancestry(after if edit.after else before, key))
    if edit.after is None:
        return _DELETIONS, -kind, -depth
    if edit.is_harmless:
        return _HARMLESS, kind, depth
    if key.kind == LOCAL_QUEUE:
        return _LOCAL_QUEUES, kind, depth
    if edit.before and edit.widens_preemption:
        return _MORE_PREEMPTION, kind, depth
    if edit.changes_cohort:
        return _LESS_QUOTA if key.kind == CLUSTER_QUEUE else _MORE_QUOTA, kind, depth
    return _LESS_QUOTA if lowers_quota(edit.before, edit.after) else _MORE_QUOTA, kind, depth
