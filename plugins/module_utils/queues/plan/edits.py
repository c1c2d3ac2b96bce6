"""One object before and after an edit: which way the change goes, and what it puts at risk."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kueue.admission.cohorts import parent_of
from ...kueue.admission.policies import RECLAIM, WHILE_BORROWING, WITHIN, policy_of, priority_threshold
from ..kinds import Key
from ..reasons import QueueRisk
from .claims import STOP_POLICY, changed_fields
from .snapshot import Controller, Work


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
