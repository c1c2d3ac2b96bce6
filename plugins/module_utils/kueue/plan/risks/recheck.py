"""Whether what the plan decided still holds, for the queues and Workloads as they are now."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ....kube.errors import Failure
from ....kube.objects import Json, dig, is_terminating
from ....kube.reasons import Reason
from ...input.options import Options
from ...model.members import Member
from ...model.snapshot import Snapshot
from ...reasons.writing import WriteProblem
from ..charging.admitter import Admitter
from ..charging.forecast import forecast
from ..steps import Candidate, Import
from .arrivals import foreseen_workloads
from .now import Risks


class Recheck:
    def __init__(
        self,
        planned: Snapshot,
        current: Snapshot,
        options: Options,
        steps: Sequence[Import],
        waiting: Iterable[Member] = (),
    ) -> None:
        # The steps count as planned, however far they have got. What another run is about to admit is no rival.
        own = {step.workload_key for step in steps if step.needs_admission}
        others = {k: w for k, w in current.workloads.items() if k not in own and not (w.ours and w.never_admitted)}
        others |= {each.key: each for each in foreseen_workloads(waiting, current)}
        current = replace(current, workloads=others)
        in_hand = {step.existing.uid for step in steps if step.existing}
        self._planned, self._catalog, self._queues = planned.catalog, current.catalog, current.queues
        self._admitter = Admitter(current, options)
        self._risks = Risks(current, options, forecast(current, steps, []), in_hand)

    def objection(self, step: Import) -> Reason | None:
        """Why the step may no longer be taken. None if it still may."""
        then, now = (each.cluster_queues.get(step.cluster_queue) for each in (self._planned, self._catalog))
        if step.queue_key not in self._queues or _compared_fields(then) != _compared_fields(now):
            try:
                again = self._admitter.step(Candidate(step.work, step.queue, step.existing, leaves=step.leaves))
            except Failure as failure:
                return failure.reason
            if (again.cluster_queue, again.demands) != (step.cluster_queue, step.demands):
                return WriteProblem.CHARGE_CHANGED(cluster_queue=step.cluster_queue)
            if (again.preempts and not step.preempts) or (again.reclaims and not step.reclaims):
                return WriteProblem.PREEMPTION_TURNED_ON(cluster_queue=step.cluster_queue)
        return self._risks.objection(step)


def _compared_fields(cluster_queue: Json | None) -> object:
    """What is compared of a ClusterQueue to tell whether it has changed since the plan."""
    if not cluster_queue:
        return cluster_queue
    return dig(cluster_queue, "spec"), is_terminating(cluster_queue)
