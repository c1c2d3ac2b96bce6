"""Applying the plan of a recovery: before the run's own steps what killed runs have left, and after them the sweep."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ...kube.errors import Failure
from ..model.members import Member
from ..model.workloads import Workload
from ..plan.recovery import Recovery
from ..plan.turns import split_into_turns
from ..reasons.writing import CleanupProblem
from .directions.future_work import thaw
from .protocol.discard import discard
from .protocol.hold import Labels
from .protocol.holding import held
from .protocol.labeller import Labeller
from .protocol.lease import most_queues
from .protocol.retirement import delete_retired
from .session import Session


def recover(labeller: Labeller, recovery: Recovery, wanted: Collection[str]) -> None:
    """Clear away what killed runs have left. `wanted` has the UIDs of the owners that are to get new Workloads."""
    session, outcomes = labeller.session, labeller.session.outcomes
    for each in recovery.sentinels:
        resource = each.kind.resource if isinstance(each, Member) else session.workloads
        outcomes.other_changes += session.client.delete(resource, each.namespace, each.name, uid=each.uid)

    _release_queues(labeller, recovery)
    for source in recovery.frozen:
        try:
            thaw(session, source)
            outcomes.other_changes += 1
        except Failure as failure:
            outcomes.errors.append(
                CleanupProblem.THAW_FAILED(kind=source.kind.name, title=source.work.title, cause=failure.reason)
            )
    finished = (each for each in recovery.abandoned if each.key in outcomes.finished)
    in_the_way = (each for each in finished if any(owner.uid in wanted for owner in each.owners))
    again = [found for each in in_the_way if (found := session.fresh_workload(each.key)) and found.retired_at]
    delete_retired(session, [*recovery.retired, *again])
    staying = (each for each in (*recovery.abandoned, *recovery.retired) if each.key not in outcomes.deleted)
    outcomes.owners_with_old_workloads = {owner.uid for each in staying for owner in each.owners}


def _release_queues(labeller: Labeller, recovery: Recovery) -> None:
    """Take over the queues of killed runs. Their release ends the Workloads that those runs have abandoned."""
    untidy = {queue.key for queue in recovery.held} | {(each.namespace, each.queue) for each in recovery.abandoned}
    limit = most_queues(labeller.session.client.limits.qps)
    for queues in split_into_turns(list(untidy), lambda key: [key], most_queues=limit, stops_queues=False):
        with held(labeller, queues, stop=False) as hold:
            for workload in recovery.abandoned:
                if (queue := (workload.namespace, workload.queue)) in queues:
                    hold.loose[workload.key] = queue, Labels.UNKNOWN


def sweep(session: Session, ended: Sequence[Workload]) -> None:
    """Delete the Workloads whose work has ended."""

    def sweep_one(workload: Workload) -> None:
        session.check_stop()
        tick_progress()
        if discard(session, workload, others_kept_out=False, only_if_ended=True):
            session.outcomes.deleted.add(workload.key)

    tick_progress = session.progress.meter("deleting the Workloads of finished work", len(ended))
    session.client.each(sweep_one, ended)
