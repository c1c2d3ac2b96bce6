"""The Workloads of earlier imports under which Kueue would stop the work later, and whether they can be mended.

A Workload's pod sets cannot be edited while it is admitted, so a mend is a move into the queue that it is already in.
"""

from __future__ import annotations

from collections.abc import Iterable

from ....task.report import FAILED
from ...api.cluster_queues import checks_on
from ...input.options import Options
from ...model.members import State
from ...model.requests import request_differences
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...model.workloads import Maker, Workload
from ..charging.domains import aware_flavors
from ..plan import Verdict
from ..steps import Candidate, Import
from .moving import obstacle_to_detaching

_AT_THE_UPGRADE = "Its Workload has another topologyRequest than Kueue derives, so Kueue 0.20 and later would stop it."
_AFTER_AN_EVICTION = (
    "Its Workload has no rank labels in its topologyRequest, so after an eviction Kueue 0.20 and later would stop it "
    "once more."
)
_STALE = "Its Workload's pod template names another queue, so it would fail to start after an eviction."
_BY_HAND = "Or undo its import and import it again, which restarts nothing, or let it finish."


def mend_of(work: Work, workload: Workload, snapshot: Snapshot, options: Options) -> Verdict | Candidate | None:
    """Decide on mending the Workload that this work runs under and matches. None if nothing is wrong with it."""
    if not (workload.admitted and work.lead.state is State.RUNNING):
        return None
    flaw = flaw_of(work, workload, snapshot)
    if not flaw:
        return None
    obstacle = _obstacle(work, workload, snapshot, options)
    if not obstacle:
        return Candidate(work, workload.queue, workload, leaves=workload)
    return Verdict(FAILED, not_mended(flaw, obstacle), drift=True, endangered=True)


def moves_that_must_mend(steps: Iterable[Import], snapshot: Snapshot) -> dict[tuple[str, str, str], Verdict]:
    """By subject, the verdict on each moved work with a flawed Workload, in case its move is skipped."""
    verdicts = {}
    for step in steps:
        old = step.vacates
        if old and old.maker is not Maker.KUEUE and (flaw := flaw_of(step.work, old, snapshot)):
            reason = f"{flaw} Its move is skipped, so run once without move, which mends it."
            verdicts[step.work.subject] = Verdict(FAILED, reason, drift=True, endangered=True)
    return verdicts


def flaw_of(work: Work, workload: Workload, snapshot: Snapshot) -> str:
    """What is wrong with the Workload, and what would come of it. Empty if nothing is."""
    differences = request_differences(work, workload)
    if any(each.stops_work for each in differences):
        return _AT_THE_UPGRADE
    if workload.has_stale_marks:
        return _STALE
    if differences and not work.kind.is_pod and aware_flavors(workload.flavors, snapshot):
        return _AFTER_AN_EVICTION
    return ""


def not_mended(flaw: str, obstacle: str) -> str:
    return f"{flaw} It cannot be mended in place. {obstacle} {_BY_HAND}"


def _obstacle(work: Work, workload: Workload, snapshot: Snapshot, options: Options) -> str:
    if not all(each.can_be_corrected for each in request_differences(work, workload)):
        return "Its pods have a topology assignment that its template does not ask for."
    if checks_on(snapshot.catalog.cluster_queues.get(workload.cluster_queue), workload.flavors):
        return f"ClusterQueue {workload.cluster_queue} has admission checks, which would start again."
    return obstacle_to_detaching(work, snapshot, options)
