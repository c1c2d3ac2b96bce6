"""A source of future work and its running pods are taken in, or back, together or not at all."""

from __future__ import annotations

from collections.abc import Iterable

from ...kinds.controllers.statefulset import STATEFUL_SET
from ...task.report import FAILED, SKIPPED, UNCHANGED
from ..api import marks
from ..model.members import Member
from .plan import REMOVED, Plan
from .steps import Enqueue, S

AFTER_ITS_PODS = "It waits until all its pods are imported."
BEFORE_ITS_PODS = "Its controller is still queued, and must be taken back first."
_WITH_ITS_PODS = (
    "Its pods would stay Kueue's as a group, and the next one to be replaced could get the others evicted. Undo them "
    "in the same run. If Kueue has made their Workload, leave it queued, or undo it while it has no replicas."
)
_WITH_ITS_SET = "Its StatefulSet cannot be queued. Correct that, or import its pods without future_work."


def kept_together(plan: Plan[S]) -> Plan[S]:
    """Without the steps that are safe only with one that is left out. Call it whenever steps have been dropped."""
    return _groups_with_their_sets(_sources_with_their_pods(plan))


def without_sources(plan: Plan[S], refused: Iterable[tuple[Enqueue, str]]) -> Plan[S]:
    """A StatefulSet takes its pods along."""
    return _groups_with_their_sets(plan.without(refused))


def _sources_with_their_pods(plan: Plan[S]) -> Plan[S]:
    taken = {step.work.subject for step in plan.steps}

    def left_out(step: Enqueue) -> list[Member]:
        return [member for work in step.running if work.subject not in taken for member in work.live]

    if plan.outcome == REMOVED:
        sets = (step for step in plan.future if step.source.kind.is_one_group and marks.QUEUE in step.source.labels)
        return plan.without(
            (step, _WITH_ITS_PODS) for step in sets if any(m.group and m.managed for m in left_out(step))
        )
    # A later run would take the pods of a queued controller for Kueue's.
    waiting = (step for step in plan.future if not all(member.managed for member in left_out(step)))
    return plan.without(((step, AFTER_ITS_PODS) for step in waiting), SKIPPED)


def _groups_with_their_sets(plan: Plan[S]) -> Plan[S]:
    """A StatefulSet's pods are safe as a group only while it marks the pods that replace them."""
    sets = {
        work.lead.ref: verdict
        for work, verdict in plan.verdicts
        if work.kind is STATEFUL_SET and verdict.outcome != UNCHANGED
    }
    groups = [
        (step, sets[ref]) for step in plan.steps if (ref := step.work.lead.controller) in sets and step.work.is_group
    ]
    if plan.outcome == REMOVED:
        return plan.without((step, BEFORE_ITS_PODS) for step, _verdict in groups)
    for outcome in (FAILED, SKIPPED):
        refused = (step for step, verdict in groups if step.work.lead.joining and verdict.outcome == outcome)
        plan = plan.without(((step, _WITH_ITS_SET) for step in refused), outcome)
    return plan
