"""Which running work is to go to another queue. It keeps its Workload, whoever made that."""

from __future__ import annotations

from dataclasses import replace

from ....kinds.abilities import Copyable, Sentinel
from ....kube.objects import parse_time
from ....task.report import SKIPPED, UNCHANGED
from ...api import marks
from ...api.cluster_queues import checks_of
from ...api.local_queues import DRAIN
from ...api.marks import NEVER_QUEUED
from ...input.options import Options
from ...model.members import State
from ...model.snapshot import Catalog, Snapshot
from ...model.work import Work
from ...model.workloads import Workload
from ..plan import Verdict
from ..steps import Candidate, Import
from ..undo import WOULD_BE_SUSPENDED
from .drift import drift_of
from .routing import route_of


def move_of(work: Work, snapshot: Snapshot, options: Options) -> Verdict | Candidate | None:
    """Decide on moving the work to another queue. None if it is where the mapping wants it, or is not Kueue's."""
    workloads = snapshot.workloads_of(work)
    if any(each.moving for each in workloads):
        return Verdict(UNCHANGED, "Another run has begun to move it.")
    if not (options.move and len(workloads) == 1 and work.live and all(member.managed for member in work.live)):
        return None
    workload, queue = workloads[0], route_of(work, snapshot, options.mapping).queue
    if queue in ("", workload.queue) or not workload.admitted:
        return None
    if reason := _obstacle(work, workload, queue, snapshot, options):
        return Verdict(SKIPPED, f"It stays in the queue {workload.queue}. {reason}")
    # As it will be between the two queues.
    return Candidate(work, queue, replace(workload, admitted=False, cluster_queue="", usage=()), leaves=workload)


def departure(step: Import, snapshot: Snapshot) -> Import | None:
    """For a move, the step with its old queue in place of the new, to weigh the risks of holding that one too."""
    if not step.vacates:
        return None
    queue = snapshot.queues.get((step.work.namespace, step.vacates.queue))
    if not queue:
        return None
    return replace(step, queue=queue.key[1], cluster_queue=queue.cluster_queue, assignments=(), demands=())


def obstacle_to_detaching(work: Work, snapshot: Snapshot, options: Options) -> str:
    """Why the work's queue label cannot safely come off for a moment, as a move and a mend need. Empty if it can."""
    if not isinstance(work.kind, (Sentinel, Copyable)):
        return "Kueue cannot be asked whether it has let go of this kind."
    if work.kind.passes_labels_to:
        return "Its operator copies its queue label to its cluster, which Kueue would suspend meanwhile."
    if any(member.state is not State.RUNNING for member in work.live):
        return "It is suspended or terminating."
    if not work.kind.is_pod and snapshot.settings.manages_unlabelled_jobs:
        return WOULD_BE_SUSPENDED
    if not options.hold_queues:
        return "That needs a running Kueue, and hold_queues."
    return ""


def _obstacle(work: Work, workload: Workload, target: str, snapshot: Snapshot, options: Options) -> str:
    """Why the work cannot go to the target queue. Empty if it can."""
    if obstacle := obstacle_to_detaching(work, snapshot, options):
        return obstacle
    if _is_bound_by_controller(work, target, snapshot, options):
        return "Its controller names that queue. If future_work queued the controller, set future_work to move both."
    if options.created_before and any(parse_time(each.created) >= options.created_before for each in work.members):
        return "It is newer than created_before."
    if drift := drift_of(work, workload):
        return f"Its Workload {drift}."
    if (queue := snapshot.queues.get((work.namespace, workload.queue))) and queue.policy == DRAIN:
        return "That is on HoldAndDrain."
    if workload.has_topology:
        return "Its admission is topology-aware."
    if not work.ready and "unready" not in options.accepted:
        return "It is not ready (risk unready)."
    return ""


def _is_bound_by_controller(work: Work, target: str, snapshot: Snapshot, options: Options) -> bool:
    """Whether a controller above it names a queue, and does not go to the target too."""
    if source := snapshot.queued_deployment_of(work):
        moves_too = options.future_work and source.work.selected
        return not (moves_too or source.labels.get(marks.QUEUE) == target)
    for ref in snapshot.owners.chain(work.lead.controller):
        owner = snapshot.owners.by_uid.get(ref.uid)
        if owner and marks.QUEUE in owner.labels and ref.kind not in NEVER_QUEUED:
            return True
    return False


def arrival_obstacle(step: Import, catalog: Catalog) -> str:
    """Why a move cannot write the admission for its new queue. Empty if it can, or the step is no move."""
    if step.vacates and any(each.domains for each in step.assignments):
        return f"It stays in the queue {step.vacates.queue}. Its admission in {step.queue} would be topology-aware."
    if step.vacates and checks_of(catalog.cluster_queues[step.cluster_queue]):
        return f"It stays in the queue {step.vacates.queue}. ClusterQueue {step.cluster_queue} has admission checks."
    return ""
