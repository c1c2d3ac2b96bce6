"""What keeps a pod or job that Kueue manages from going on without it. A plan asks, and each write asks again."""

from __future__ import annotations

from ....kube.reasons import Reason
from ...api import marks
from ...model.members import Member, State
from ...model.workloads import Workload
from ...reasons.selection import UndoObstacle
from ..writes.patches import has_topology_gate


def obstacle_to_dequeuing(member: Member, workload: Workload | None) -> Reason | None:
    """Why the member would stop, be stranded, or start against someone's will if it left Kueue. None if it can go."""
    if member.state is State.FINISHED:
        return None
    if workload and workload.finished:
        workload = None
    if _is_stopped_on_purpose(member, workload):
        return UndoObstacle.STOPPED_ON_PURPOSE()
    if member.authorship.runs_elsewhere:
        return UndoObstacle.RUNS_ELSEWHERE()
    if marks.ELASTIC in member.annotations and not member.kind.is_pod:
        return UndoObstacle.ELASTIC()
    # A Workload goes on saying that it is evicted while it waits for its next turn.
    if (
        workload
        and workload.evicted
        and (workload.cluster_queue or (member.state is State.RUNNING and not member.waits))
    ):
        return UndoObstacle.STARTING_OR_STOPPING()
    is_admitted_by_kueue = (
        workload and workload.cluster_queue and (workload.ever_evicted or marks.ADDED not in member.annotations)
    )
    if workload and is_admitted_by_kueue and workload.has_checks:
        return UndoObstacle.ADMISSION_CHECK()
    if member.kind.is_pod:
        return None
    if member.waits:
        return UndoObstacle.STARTING_OR_STOPPING() if has_topology_gate(member) else None
    # Not every kind shows the gate in its pod sets.
    if has_topology_gate(member) or (workload and is_admitted_by_kueue and workload.has_topology):
        return UndoObstacle.GATED_TEMPLATE()
    return None


def _is_stopped_on_purpose(member: Member, workload: Workload | None) -> bool:
    if workload and not workload.active:
        return True
    return member.waits and (member.authorship.suspended_by_hand or marks.GATED_BY in member.annotations)
