"""What a run has done, or in a dry run would do."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...kube.reasons import Reason
from ...task.report import FAILED, unnamed
from ..model.work import Work
from .plan import Plan, Verdict
from .recovery import Recovery
from .steps import S


@dataclass(slots=True)
class Outcomes:
    """The results of a run, filled in as the writes go, so that one that fails midway still reports what it did."""

    # By the subject of each step that was reached.
    verdicts: dict[tuple[str, str, str], Verdict] = field(default_factory=dict)
    # Workloads: those that are gone, those that could only be finished, and others' that were preempted for ours.
    deleted: set[tuple[str, str]] = field(default_factory=set)
    finished: set[tuple[str, str]] = field(default_factory=set)
    preempted: set[tuple[str, str]] = field(default_factory=set)
    # The UIDs of the pods and jobs whose Workload from an earlier run could not be deleted yet.
    owners_with_old_workloads: set[str] = field(default_factory=set)
    # Holds, sentinels and exemptions cleared away, and steps that were written and then failed.
    other_changes: int = 0
    # Kueue's webhooks from which the run's writes are exempted.
    exempted: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)
    errors: list[Reason] = field(default_factory=list)

    def fail(self, work: Work, reason: Reason) -> None:
        self.verdicts[work.subject] = Verdict(FAILED, unnamed(reason, *(each.name for each in work.members)))

    def foresee(self, plan: Plan[S], recovery: Recovery) -> None:
        """Fill in the outcomes for a dry run, as if the plan and the recovery had all gone well."""
        self.verdicts |= dict.fromkeys((step.work.subject for step in plan.all_steps), Verdict(plan.outcome))
        self.deleted |= {each.key for each in (*recovery.ended, *recovery.abandoned, *recovery.retired)}
        cleared = (
            recovery.held,
            recovery.frozen,
            recovery.moving,
            recovery.left_over,
            recovery.sentinels,
            recovery.exemptions,
        )
        self.other_changes += sum(map(len, cleared))
