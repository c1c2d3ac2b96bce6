"""Whether what the plan decided still holds, for the queues and Workloads as they are now."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ....kube.errors import Failure
from ....kube.objects import Json, dig, is_terminating
from ....kube.reasons import Reason
from ...api import marks
from ...input.options import Options
from ...model.members import Member, kind_of
from ...model.snapshot import Snapshot
from ...model.work import assemble
from ...model.workloads import Workload, read_workload
from ...reasons.writing import WriteProblem
from ..charging.admitter import Admitter
from ..charging.forecast import forecast
from ..charging.priority import priority_of
from ..steps import Candidate, Import, Readmission
from .now import Risks


class Recheck:
    def __init__(
        self,
        planned: Snapshot,
        current: Snapshot,
        options: Options,
        steps: Sequence[Import],
        waiting: Sequence[Member] = (),
    ) -> None:
        # The steps count as planned, however far they have got. What another run is about to admit is no rival.
        own = {step.workload_key for step in steps if step.needs_admission}
        others = {k: w for k, w in current.workloads.items() if k not in own and not (w.ours and w.never_admitted)}
        if waiting:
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
            current = step.current if isinstance(step, Readmission) else None
            try:
                again = self._admitter.step(Candidate(step.work, step.queue, step.existing, current=current))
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


def foreseen_workloads(waiting: Iterable[Member], snapshot: Snapshot) -> Iterator[Workload]:
    """Yield a stand-in Workload, with its queue and priority, for each waiting pod or job that has none yet.

    Those that Kueue is about to make are rivals as much as those that it has made.
    """
    owners = {owner.uid for workload in snapshot.workloads.values() for owner in workload.owners}
    # A job's children wait under the Workload of their parent.
    for work in assemble(each for each in waiting if not (each.controller and kind_of(each.controller))):
        key, queue = (work.namespace, work.workload_name), work.lead.labels[marks.QUEUE]
        if key not in snapshot.workloads and owners.isdisjoint(member.uid for member in work.members):
            with suppress(Failure):  # Kueue makes none while its priority class is missing
                priority = priority_of(Candidate(work, queue, None), snapshot)
                metadata = {"namespace": key[0], "name": key[1], "uid": work.lead.uid, "resourceVersion": ""}
                yield read_workload({"metadata": metadata, "spec": {"queueName": queue, "priority": priority.value}})
