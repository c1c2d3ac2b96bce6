"""Ending the moves that a killed run has left. Each ends in the queue that its Workload names now."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from ...kube.errors import Failure
from ...kube.reasons import Reason
from ..api.settings import hooks_of
from ..model.members import kind_of
from ..model.snapshot import Snapshot
from ..model.workloads import Workload, read_workload
from ..reasons.writing import CleanupProblem, WriteProblem
from .directions.readmission import GoneError, MovingWorkload, end_moves, mended_pod_sets
from .protocol.hold import Hold
from .protocol.holding import held
from .protocol.labeller import Labeller
from .protocol.sentinels import has_seen_owners
from .session import Session


def finish_moves(session: Session, snapshot: Snapshot, workloads: Sequence[Workload]) -> None:
    labeller = Labeller(session)
    registered = {hook["name"] for hook in hooks_of(snapshot.webhooks) if session.options.webhook_exemption}
    by_queue = defaultdict(list)
    for workload in workloads:
        by_queue[workload.namespace, workload.queue].append(workload)
        for hook in registered & {kind.hook for kind in map(kind_of, workload.owners) if kind}:
            labeller.exemption.needs.setdefault(hook, set()).add(workload.namespace)
    try:
        for key, found in sorted(by_queue.items()):
            queues = [key] if session.kueue.queues.items.get(key) else []
            with held(labeller, queues, stop=True) as hold:
                _finish(labeller, hold, found)
    finally:
        labeller.exemption.remove(())


def _finish(labeller: Labeller, hold: Hold, workloads: Sequence[Workload]) -> None:
    session = labeller.session
    session.load_mutators()
    moves = {each.key: MovingWorkload(labeller, hold, each.key, each.uid) for each in workloads}
    for workload in workloads:
        moves[workload.key].fence(workload)
    failures = {}
    for workload in workloads:
        if reason := _finish_mend(session, moves[workload.key], workload):
            failures[workload.key] = reason
    failures |= end_moves(labeller, [move for move in moves.values() if move.key not in failures], lambda _key: None)
    session.outcomes.errors += (
        CleanupProblem.MOVE_UNFINISHED(workload="/".join(key), cause=reason) for key, reason in failures.items()
    )
    session.outcomes.other_changes += len(workloads) - len(failures)


def _finish_mend(session: Session, move: MovingWorkload, workload: Workload) -> Reason | None:
    """Correct the pod sets, if that is still to do: Kueue may have been upgraded since the run that was killed.

    Returns why the owners must stay detached, or None.
    """
    try:
        obj, owners = move.fresh(), move.owners(workload)
        if not mended_pod_sets(obj) or not owners or any(owner.managed for owner in owners):
            return None
        # It was detached for certain if its admission has gone since.
        owner, is_admitted = owners[0], read_workload(obj).admitted
        if is_admitted and not has_seen_owners(session, owner.kind, owner.namespace, owner.name):
            return WriteProblem.MEND_NOT_PROVED()
        move.admit(obj["spec"]["queueName"], mend=True)
    except GoneError:
        return None
    except Failure as failure:
        with suppress(Failure):  # the release sees to a Workload that stays pending
            move.admit(workload.queue)
        return failure.reason
    return None
