"""A source of future work and its running pods are taken in, or back, together or not at all."""

from __future__ import annotations

from collections.abc import Iterable

from ....kinds.controllers.statefulset import STATEFUL_SET
from ....kube.reasons import Reason
from ....task.report import SKIPPED, UNCHANGED
from ...api import marks
from ...model.members import Member
from ...reasons.selection import FutureObstacle, UndoObstacle
from ..plan import REMOVED, Plan
from ..steps import Enqueue, S, Undo


def kept_together(plan: Plan[S]) -> Plan[S]:
    """Return the plan less the steps that are safe only with one that is left out. Call it after dropping steps."""
    return _pods_with_their_sources(_sources_with_their_pods(plan))


def without_sources(plan: Plan[S], refused: Iterable[tuple[Enqueue, Reason | None]]) -> Plan[S]:
    """Return the plan with these sources failed, and the pods that Kueue has only because of them."""
    return _pods_with_their_sources(plan.without(refused))


def _sources_with_their_pods(plan: Plan[S]) -> Plan[S]:
    """Drop the sources whose running pods must be imported or undone with them, and are not."""
    taken = {step.work.subject for step in plan.steps}

    def left_out(step: Enqueue) -> list[Member]:
        return [member for work in step.running if work.subject not in taken for member in work.live]

    if plan.outcome == REMOVED:
        sets = (step for step in plan.future if step.source.kind is STATEFUL_SET and marks.QUEUE in step.source.labels)
        return plan.without(
            (step, UndoObstacle.PODS_STAY())
            for step in sets
            if any(pod.group and pod.managed for pod in left_out(step))
        )
    waiting = (step for step in plan.future if not all(member.managed for member in left_out(step)))
    return plan.without(((step, FutureObstacle.PODS_NOT_IMPORTED()) for step in waiting), SKIPPED)


def _pods_with_their_sources(plan: Plan[S]) -> Plan[S]:
    """Fail the undo of the work whose source stays queued."""
    refused = {work.lead.uid for work, verdict in plan.verdicts if verdict.outcome != UNCHANGED}
    return plan.without(
        (step, UndoObstacle.CONTROLLER_STILL_QUEUED())
        for step in plan.steps
        if isinstance(step, Undo) and step.source_uid in refused
    )
