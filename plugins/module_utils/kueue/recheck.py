"""Whether what the plan decided still holds, for the queues and Workloads as they are now. Pure."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..kube.errors import Failure
from ..kube.objects import Json, dig, is_terminating
from .admission import Admitter
from .catalog import Catalog
from .forecast import forecast
from .manifests import Task
from .options import Options
from .queues import LocalQueue
from .risks import Risks
from .settings import Settings
from .survey import Survey
from .triage import Candidate
from .workloads import Workload


@dataclass(frozen=True, slots=True)
class Premises:
    """What the plan was made from."""

    survey: Survey
    catalog: Catalog
    settings: Settings
    options: Options


class Recheck:
    def __init__(
        self,
        planned: Premises,
        tasks: Sequence[Task],
        catalog: Catalog,
        workloads: Iterable[Workload],
        queues: Iterable[LocalQueue],
    ) -> None:
        # The tasks count as planned, however far they have got. What another run is about to admit is no rival.
        own = {task.workload_key for task in tasks if task.needs_admission}
        others = {w.key: w for w in workloads if w.key not in own and not (w.ours and w.never_admitted)}
        survey = replace(planned.survey, workloads=others, queues={queue.key: queue for queue in queues})
        in_hand = {task.existing.uid for task in tasks if task.existing}
        self._planned, self._catalog, self._queues = planned.catalog, catalog, survey.queues
        self._admitter = Admitter(survey, catalog, planned.settings, planned.options)
        self._risks = Risks(survey, catalog, planned.options, forecast(survey, catalog, tasks, []), in_hand)

    def objection(self, task: Task) -> str:
        then, now = (each.cluster_queues.get(task.cluster_queue) for each in (self._planned, self._catalog))
        if task.queue_key not in self._queues or _edition(then) != _edition(now):
            try:
                again = self._admitter.task(Candidate(task.work, task.queue, task.existing))
            except Failure as failure:
                return str(failure)
            if (again.cluster_queue, again.assignments) != (task.cluster_queue, task.assignments):
                return f"ClusterQueue {task.cluster_queue} was changed, and would charge it otherwise. Run again."
            if (again.preempts and not task.preempts) or (again.reclaims and not task.reclaims):
                return f"Preemption was turned on for ClusterQueue {task.cluster_queue}. Run again."
        return self._risks.objection(task)


def _edition(cluster_queue: Json | None) -> object:
    return cluster_queue and (dig(cluster_queue, "spec"), is_terminating(cluster_queue))
