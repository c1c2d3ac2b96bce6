"""Releasing the queues of a hold, which is safe only once Kueue sees no pending Workload of ours in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from ....kube.client import Selection
from ....kube.errors import Failure, may_have_landed
from ....kube.mirror import Key
from ....kube.scope import scan_namespaces
from ....task.text import some_of
from ...admission.policies import may_preempt
from ...api import marks
from ...api.local_queues import HOLD
from ...model.workloads import Workload, read_workload
from ...reasons.writing import CleanupProblem, WriteProblem
from ..session import Session
from .discard import discard
from .hold import Hold, Labels
from .labeller import Labeller
from .retirement import fence, finish, has_child_jobs, seen_by_kueue, wait_out_longest_lag
from .sentinels import await_workloads_seen


def release(labeller: Labeller, hold: Hold) -> None:
    """End the Workloads that must not stay, and release the queues. A queue for which that is unsafe stays on hold."""
    session = labeller.session
    try:
        hold.lease.retake()
        _find_pending(session, hold)
        keep = _LooseWorkloads(labeller, hold).end()
        keep |= _queues_without_proof(session, hold) | _queues_with_pending_moves(session, hold)
        keep |= session.kept_on_hold & session.held_throughout
        if hold.unsafe:
            raise Failure(CleanupProblem.RELEASE_UNSAFE(cause=hold.unsafe))
    except Failure as failure:
        session.outcomes.errors.append(CleanupProblem.QUEUES_KEPT_ON_HOLD(cause=failure.reason))
        keep = set(hold.queues)
    hold.lease.release(keep)
    session.outcomes.other_changes += len(hold.lease.taken_over)


def _find_pending(session: Session, hold: Hold) -> None:
    """Add our never admitted Workloads to `hold.loose`, in the namespaces where a queue was taken over.

    The killed run may have gone on writing after our snapshot.
    """
    for namespace in {namespace for namespace, _ in hold.lease.taken_over}:
        hold.unproved = True
        for workload in session.client.scan(
            Selection(session.workloads, namespace, marks.IMPORTED), read_workload
        ).items:
            if workload.never_admitted and not workload.moving and (namespace, workload.queue) in hold.queues:
                hold.loose.setdefault(workload.key, ((namespace, workload.queue), Labels.UNKNOWN))


class _LooseWorkloads:
    """Ends the Workloads in `hold.loose`, which must go before their queues are released."""

    def __init__(self, labeller: Labeller, hold: Hold) -> None:
        self._labeller, self._session, self._hold = labeller, labeller.session, hold
        self._stuck: set[Key] = set()
        # Those whose owners Kueue may see with labels.
        self._exposed: dict[Key, Workload] = {}

    def end(self) -> set[Key]:
        """Delete or finish each Workload where that is safe. Returns the queues that must stay on hold."""
        loose, exposed = self._hold.loose, self._exposed
        self._for_each(self._delete_if_harmless, loose)
        if unknown := [key for key in exposed if loose[key][1] is Labels.UNKNOWN]:
            self._session.load_mutators()
            self._for_each(lambda key: fence(self._labeller, exposed[key]), unknown)
        seen = seen_by_kueue(self._session, exposed.values())
        if parents := [key for key in exposed if has_child_jobs(exposed[key]) and not seen[exposed[key].uid]]:
            self._wait_out_lag(parents, answers=False not in seen.values())
        self._for_each(lambda key: (self._delete if seen[exposed[key].uid] else self._finish)(exposed[key]), exposed)
        return self._stuck

    def _wait_out_lag(self, keys: list[Key], *, answers: bool) -> None:
        """Wait out Kueue's lag for these Workloads. If that fails they stay admitted, which stops nothing."""
        try:
            if not answers:
                raise Failure(WriteProblem.NO_ANSWER())
            wait_out_longest_lag(self._session, keys[0][0])
        except Failure as failure:
            names = some_of(["/".join(self._exposed.pop(key).key) for key in keys])
            self._session.outcomes.errors.append(CleanupProblem.WORKLOAD_STAYS(names=names, cause=failure.reason))

    def _for_each(self, step: Callable[[Key], None], keys: Iterable[Key]) -> None:
        """Call `step` on each Workload's key. Report a failure, and keep the queue on hold where it must be."""

        def attempt(key: Key) -> None:
            queue, errors = self._hold.loose[key][0], self._session.outcomes.errors
            try:
                if queue not in self._stuck:
                    step(key)
            except Failure as failure:
                if self._exposed.pop(key, None) and not may_have_landed(failure):
                    errors.append(CleanupProblem.WORKLOAD_STAYS(names="/".join(key), cause=failure.reason))
                else:
                    self._stuck.add(queue)
                    errors.append(CleanupProblem.CLEANUP_FAILED(cause=failure.reason, queue="/".join(queue)))

        self._session.client.each(attempt, keys)

    def _delete_if_harmless(self, key: Key) -> None:
        """Delete the Workload if that needs no proof from Kueue. Otherwise add it to `_exposed`, if we may end it."""
        (queue, labels), workload = self._hold.loose[key], self._session.fresh_workload(key)
        # Kueue takes the queue off a pending Workload whose StatefulSet has lost its label.
        if workload and (workload.queue == queue[1] or workload.source or not queue[1]):
            self._hold.unproved = True
            if not labels.need_proof(never_admitted=workload.never_admitted):
                self._delete(workload)
            elif workload.ours and self._is_locked(workload):
                self._exposed[key] = workload

    def _delete(self, workload: Workload) -> None:
        if discard(self._session, workload, others_kept_out=self._is_locked(workload)):
            self._session.outcomes.deleted.add(workload.key)

    def _finish(self, workload: Workload) -> None:
        if self._is_locked(workload) and finish(self._session, workload):
            self._session.outcomes.finished.add(workload.key)

    def _is_locked(self, workload: Workload) -> bool:
        return self._hold.lease.excludes_other_runs((workload.namespace, workload.queue))


def _queues_with_pending_moves(session: Session, hold: Hold) -> set[Key]:
    """Report and return the queues that must stay on hold for the pending Workload of an unfinished move.

    Such a Workload cannot be deleted, and must not be seen by Kueue's scheduler.
    """
    namespaces = {key[0] for key in hold.queues if hold.unproved}
    moving = scan_namespaces(
        session.client, Selection(session.workloads, None, marks.MOVING), namespaces, read_workload
    )
    keep = {(each.namespace, each.queue) for each in moving if each.pending} & set(hold.queues)
    for key in keep:
        session.outcomes.errors.append(CleanupProblem.HELD_FOR_A_MOVE(queue="/".join(key)))
    return keep


def _queues_without_proof(session: Session, hold: Hold) -> set[Key]:
    """The held queues that could preempt, if Kueue does not prove that it has seen what became of our Workloads."""
    held = (session.kueue.queues.items.get(key) for key in hold.queues if hold.lease.has(key))
    queues = [queue for queue in held if queue and queue.policy == HOLD and session.has_kueue(queue.key)]
    if not (hold.unproved and queues):
        return set()
    session.load_cluster_queues()
    keys = [queue.key for queue in queues if may_preempt(session.cluster_queue(queue))]
    try:
        if keys:
            await_workloads_seen(session, keys[0][0], uninterruptible=True)
    except Failure as failure:
        names = some_of(["/".join(key) for key in keys])
        session.outcomes.errors.append(CleanupProblem.HELD_WITHOUT_PROOF(cause=failure.reason, names=names))
        return set(keys)
    return set()
