"""The admission that Kueue would have given a candidate, or why there can be none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from ....kinds.abilities import Wrapper
from ....kube.errors import Failure
from ....kube.objects import Json, dig, is_terminating, name_of
from ....kube.reasons import Reason
from ...admission.policies import may_preempt, may_reclaim
from ...api import marks
from ...api.local_queues import DRAIN
from ...input.options import Options
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...reasons.charging import ChargeProblem
from ...reasons.risks import ImportRisk
from ...reasons.selection import FutureObstacle
from ..steps import Candidate, Import, Mend, Move
from .demand import Demands
from .domains import aware_flavors
from .priority import priority_of

_MOST_POD_SETS = {"v1beta1": 8, "v1beta2": 18}
_UNSUPPORTED = {
    marks.GATED_BY: "makes Kueue take its admission away",
    marks.ELASTIC: "makes Kueue expect Workload slices",
}


class Admitter:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self._snapshot, self._catalog, self._options = snapshot, snapshot.catalog, options
        self._most_pod_sets = _MOST_POD_SETS[snapshot.settings.api_version]
        self._demands = Demands(snapshot, options)
        in_use = {workload.cluster_queue for workload in snapshot.workloads.values()}
        self._reclaims = cache(partial(may_reclaim, snapshot.catalog, in_use))

    def step(self, candidate: Candidate) -> Import:
        """Make the candidate's step, or fail. It has no assignments until `place` has weighed it against the others."""
        work, existing, labels = candidate.work, candidate.existing, self._options.add_labels
        cluster_queue = self.require_queue(work.namespace, candidate.queue)
        name, priority = name_of(cluster_queue), priority_of(candidate, self._snapshot)
        make: Callable[..., Import] = Import
        if candidate.current and candidate.flaw:
            make = partial(Mend, current=candidate.current, flaw=candidate.flaw)
        elif candidate.current:
            make = partial(Move, current=candidate.current)
        if existing and existing.admitted:
            step = make(work, candidate.queue, existing.cluster_queue, priority, (), labels, existing)
        else:
            self._require_representable(work, candidate)
            demands = self._demands.of(work, cluster_queue)
            dangers = may_preempt(cluster_queue), self._reclaims(name)
            step = make(work, candidate.queue, name, priority, (), labels, existing, *dangers, demands=demands)
        if candidate.current:
            return step
        if source := self._snapshot.queued_deployment_of(work):
            step = replace(step, parent=source.kind.framework)
        if step.owner_labels != labels:
            for member in work.members:
                step.patch(member)  # raises if the class cannot be named there
        return step

    def require_admissible(self, sample: Work, queue: str) -> str:
        """Fail unless this LocalQueue could admit new work like the sample. Returns the name of its ClusterQueue."""
        cluster_queue = self.require_queue(sample.namespace, queue)
        if obstacle := self._demands.obstacle_to_admission(sample, cluster_queue):
            raise Failure(FutureObstacle.NEVER_ADMITTED(name=name_of(cluster_queue), obstacle=obstacle))
        return name_of(cluster_queue)

    def risk_of_no_return(self, step: Import) -> Reason | None:
        """Why Kueue would never admit the work again after an eviction. A single pod that is evicted is gone."""
        work, name = step.work, step.cluster_queue
        if work.is_single_pod or not step.needs_admission:
            return None
        # Kueue adds a topology annotation at the start, and then does not find it where a wrapper keeps it.
        is_unannotated = isinstance(work.kind, Wrapper) and not all(each.topology for each in work.pod_sets)
        if is_unannotated and (aware := aware_flavors(step.flavors, self._snapshot)):
            obstacle = f"it asks for no topology, so Kueue 0.20 stops it at each start on the flavor {aware[0]}"
        else:
            obstacle = self._demands.obstacle_to_admission(work, self._catalog.cluster_queues[name])
        if not obstacle:
            return None
        return ImportRisk.NO_RETURN(name=name, obstacle=obstacle)

    def require_queue(self, namespace: str, name: str) -> Json:
        """Return the ClusterQueue of this LocalQueue. Fail if either is missing, terminating or on HoldAndDrain."""
        queue = self._snapshot.queues.get((namespace, name))
        if queue is None or is_terminating(queue.obj):
            raise Failure(ChargeProblem.LOCAL_QUEUE_MISSING(namespace=namespace, name=name))
        if queue.policy == DRAIN:
            raise Failure(ChargeProblem.QUEUE_DRAINED(queue=str(queue)))
        found = self._catalog.cluster_queues.get(queue.cluster_queue)
        if found is None or is_terminating(found):
            raise Failure(ChargeProblem.CLUSTER_QUEUE_MISSING(name=queue.cluster_queue, queue=str(queue)))
        if dig(found, "spec", "stopPolicy") == DRAIN:
            raise Failure(ChargeProblem.QUEUE_DRAINED(queue=f"ClusterQueue {queue.cluster_queue}"))
        return found

    def _require_representable(self, work: Work, candidate: Candidate) -> None:
        """Fail if no Workload can be made that Kueue would let this work run under."""
        for key, effect in _UNSUPPORTED.items():
            if any(member.annotations.get(key) not in (None, "", "false") for member in work.members):
                raise Failure(ChargeProblem.UNSUPPORTED_ANNOTATION(key=key, effect=effect))
        if work.is_group and any(m.labels.get(marks.GROUP_NAME) != m.group for m in work.members):
            raise Failure(ChargeProblem.GROUP_NOT_LABELLED())
        if not 0 < len(work.pod_sets) <= self._most_pod_sets:
            raise Failure(ChargeProblem.TOO_MANY_POD_SETS(count=len(work.pod_sets), most=self._most_pod_sets))
        if port := next((each.repeated_port for each in work.pod_sets if each.repeated_port), ""):
            raise Failure(ChargeProblem.REPEATED_PORT(port=port))
        namesake = self._snapshot.workloads.get((work.namespace, work.workload_name))
        if namesake and not namesake.ours and not candidate.existing:
            raise Failure(ChargeProblem.NAME_TAKEN(name=namesake.name))
