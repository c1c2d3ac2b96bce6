"""Which running work is to go to another queue. It keeps its Workload, whoever made that."""

from __future__ import annotations

from dataclasses import replace

from ....kinds.abilities import Copyable, Sentinel
from ....kube.objects import parse_time
from ....kube.reasons import Reason
from ....task.report import SKIPPED, UNCHANGED
from ...api import marks
from ...api.cluster_queues import checks_of
from ...api.local_queues import DRAIN
from ...input.options import Options
from ...model.members import State
from ...model.snapshot import Catalog, Snapshot
from ...model.work import Work
from ...model.workloads import Workload
from ...reasons.risks import ImportDanger, ImportRisk
from ...reasons.selection import ImportSkip, MoveObstacle, UndoObstacle
from ..plan import Verdict
from ..steps import Candidate, Mend, Move
from .drift import drift_of
from .routing import route_of


def move_of(work: Work, snapshot: Snapshot, options: Options) -> Verdict | Candidate | None:
    """Decide on moving the work to another queue. None if it is where the mapping wants it, or is not Kueue's."""
    workloads = snapshot.workloads_of(work)
    if any(each.moving for each in workloads):
        return Verdict(UNCHANGED, MoveObstacle.BEING_MOVED())
    if not (options.move and len(workloads) == 1 and work.live and all(member.managed for member in work.live)):
        return None
    workload, queue = workloads[0], route_of(work, snapshot, options.mapping).queue
    if queue in ("", workload.queue) or not workload.admitted:
        return None
    if reason := _obstacle(work, workload, queue, snapshot, options):
        return Verdict(SKIPPED, MoveObstacle.NOT_MOVED(queue=workload.queue, obstacle=reason))
    # As it will be between the two queues.
    return Candidate(work, queue, replace(workload, admitted=False, cluster_queue="", usage=()), current=workload)


def departure(move: Move, snapshot: Snapshot) -> Mend | None:
    """The move as its old queue sees it, if that still exists. Holding it has the same risks as for a mend there."""
    queue = snapshot.queues.get((move.work.namespace, move.current.queue))
    if not queue:
        return None
    return Mend(
        move.work, queue.key[1], queue.cluster_queue, move.priority, (), {}, move.existing, current=move.current
    )


def obstacle_to_detaching(work: Work, snapshot: Snapshot, options: Options) -> Reason | None:
    """Why the work's queue label cannot safely come off for a moment, as a move and a mend need. None if it can."""
    if not isinstance(work.kind, (Sentinel, Copyable)):
        return MoveObstacle.NO_SENTINEL()
    if work.kind.passes_labels_to:
        return MoveObstacle.LABEL_COPIED()
    if any(member.state is not State.RUNNING for member in work.live):
        return MoveObstacle.NOT_RUNNING()
    if not work.kind.is_pod and snapshot.settings.manages_unlabelled_jobs:
        return UndoObstacle.WOULD_BE_SUSPENDED()
    if not options.hold_queues:
        return MoveObstacle.HOLD_NEEDED()
    return None


def _obstacle(work: Work, workload: Workload, target: str, snapshot: Snapshot, options: Options) -> Reason | None:
    """Why the work cannot go to the target queue. None if it can."""
    if obstacle := obstacle_to_detaching(work, snapshot, options):
        return obstacle
    if _is_bound_by_controller(work, target, snapshot, options):
        return MoveObstacle.BOUND_BY_CONTROLLER()
    if options.created_before and any(parse_time(each.created) >= options.created_before for each in work.members):
        return ImportSkip.TOO_NEW()
    if drift := drift_of(work, workload):
        return MoveObstacle.DRIFTED(drift=drift)
    if (queue := snapshot.queues.get((work.namespace, workload.queue))) and queue.policy == DRAIN:
        return MoveObstacle.OLD_QUEUE_DRAINED()
    if workload.has_topology:
        return MoveObstacle.TOPOLOGY_AWARE()
    if not work.ready and "unready" not in options.accepted:
        return ImportRisk.UNREADY(danger=ImportDanger.NOT_READY())
    return None


def _is_bound_by_controller(work: Work, target: str, snapshot: Snapshot, options: Options) -> bool:
    """Whether a controller above it names a queue, and does not go to the target too."""
    if source := snapshot.queued_deployment_of(work):
        moves_too = options.future_work and source.work.selected
        return not (moves_too or source.labels.get(marks.QUEUE) == target)
    return any(snapshot.queue_label_of(ref) is not None for ref in snapshot.owners.chain(work.lead.controller))


def arrival_obstacle(move: Move, catalog: Catalog) -> Reason | None:
    """Why a move cannot write the admission for its new queue."""
    if any(each.domains for each in move.assignments):
        obstacle = MoveObstacle.TARGET_TOPOLOGY_AWARE(queue=move.queue)
    elif checks_of(catalog.cluster_queues[move.cluster_queue]):
        obstacle = MoveObstacle.TARGET_HAS_CHECKS(cluster_queue=move.cluster_queue)
    else:
        return None
    return MoveObstacle.NOT_MOVED(queue=move.current.queue, obstacle=obstacle)
