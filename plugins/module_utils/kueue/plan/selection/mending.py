"""The Workloads of earlier imports under which Kueue would stop the work later, and whether they can be mended.

A Workload's pod sets cannot be edited while it is admitted, so a mend is a move into the queue that it is already in.
"""

from __future__ import annotations

from ....kube.reasons import Reason
from ....task.report import FAILED, SKIPPED
from ...api.cluster_queues import checks_on
from ...input.options import Options
from ...model.members import State
from ...model.requests import request_differences
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...model.workloads import Maker, Workload
from ...reasons.selection import MoveObstacle, WorkloadDrift
from ..charging.domains import aware_flavors
from ..plan import Verdict
from ..steps import Candidate, Import, Move
from .moving import obstacle_to_detaching


def mend_of(work: Work, workload: Workload, snapshot: Snapshot, options: Options) -> Verdict | Candidate | None:
    """Decide on mending the Workload that this work runs under and matches. None if nothing is wrong with it."""
    if not (workload.admitted and work.lead.state is State.RUNNING):
        return None
    flaw = flaw_of(work, workload, snapshot)
    if not flaw:
        return None
    obstacle = _obstacle(work, workload, snapshot, options)
    if not obstacle:
        return Candidate(work, workload.queue, workload, current=workload, flaw=flaw)
    return Verdict(FAILED, WorkloadDrift.NOT_MENDED(flaw=flaw, obstacle=obstacle), drift=True)


def verdict_on_skipping(step: Import, reason: Reason, snapshot: Snapshot) -> Verdict:
    """The verdict on a step that is skipped. A move that would have mended a flawed Workload fails instead."""
    flaw = None
    if isinstance(step, Move) and step.current.maker is not Maker.KUEUE:
        flaw = flaw_of(step.work, step.current, snapshot)
    if flaw:
        return Verdict(FAILED, WorkloadDrift.MOVE_SKIPPED(flaw=flaw), drift=True)
    return Verdict(SKIPPED, reason)


def flaw_of(work: Work, workload: Workload, snapshot: Snapshot) -> Reason | None:
    """What is wrong with the Workload, and what would come of it. None if nothing is."""
    differences = request_differences(work, workload)
    if any(each.stops_work for each in differences):
        return WorkloadDrift.OTHER_TOPOLOGY_REQUEST()
    if workload.has_stale_marks:
        return WorkloadDrift.STALE_QUEUE_NAME()
    if differences and not work.kind.is_pod and aware_flavors(workload.flavors, snapshot):
        return WorkloadDrift.NO_RANK_LABELS()
    return None


def _obstacle(work: Work, workload: Workload, snapshot: Snapshot, options: Options) -> Reason | None:
    if not all(each.can_be_corrected for each in request_differences(work, workload)):
        return MoveObstacle.UNREQUESTED_ASSIGNMENT()
    if checks_on(snapshot.catalog.cluster_queues.get(workload.cluster_queue), workload.flavors):
        return MoveObstacle.CHECKS_WOULD_RESTART(cluster_queue=workload.cluster_queue)
    return obstacle_to_detaching(work, snapshot, options)
