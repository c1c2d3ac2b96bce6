"""The writes of a move to one Workload and its owners.

A record on the Workload has its admission in either queue, so any run can attach the owners wherever a move stopped.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ....kube.client import CONFLICT_RETRIES
from ....kube.errors import ConflictError, Failure
from ....kube.mirror import Key
from ....kube.objects import Json, annotations_of, format_time, uid_of
from ....kube.reasons import Reason
from ...api import marks
from ...api.records import MoveRecord
from ...model.members import Member, State, kind_of
from ...model.work import Work
from ...model.workloads import Workload, read_workload
from ...plan.writes import manifests
from ...plan.writes.patches import attach_patch, fence_patch
from ...reasons.writing import WriteProblem
from ..protocol.hold import Hold
from ..protocol.labeller import Labeller
from ..protocol.sentinels import await_workloads_seen

# The rounds that a move needs without conflicts: take the admission away, change the spec, admit, and read.
_WRITES = 4


class GoneError(Failure):
    """The Workload has gone with its owner."""


class MovingWorkload:
    """A Workload that is being moved while `hold` has its queues. Every method reads it afresh."""

    def __init__(self, labeller: Labeller, hold: Hold, key: Key, uid: str) -> None:
        self.key, self._uid = key, uid
        self._labeller, self._session, self._hold = labeller, labeller.session, hold

    def fresh(self) -> Json:
        obj = self._session.client.get(self._session.workloads, *self.key)
        if obj is None or uid_of(obj) != self._uid:
            raise GoneError(WriteProblem.WORKLOAD_GONE())
        return obj

    def owners(self, workload: Workload) -> list[Member]:
        """Its owners as they are now. Finished ones are among them, since only Kueue takes its finalizer off them."""
        found = []
        for ref in workload.owners:
            kind = kind_of(ref)
            if kind and (owner := self._session.fresh_member(kind, workload.namespace, ref.name, ref.uid)):
                found.append(owner)
        return found

    def fence(self, workload: Workload) -> None:
        """Write to the Workload and its owners, so that no earlier write of a move can land: each names a version."""
        session = self._session
        session.client.patch(session.workloads, *self.key, {"metadata": {"annotations": {marks.FENCE: session.id}}})
        for owner in self.owners(workload):
            if fenced := self._labeller.write(owner, partial(fence_patch, run_id=session.id)):
                self._labeller.write(fenced, partial(fence_patch, run_id=None))

    def admit(self, queue: str, *, mend: bool = False) -> None:
        """Admit it in a queue while its owners are detached. Each write names the version that it was decided on.

        With `mend`, which takes proof that Kueue has seen the owners detached, its pod sets are corrected on the way.
        """
        session = self._session
        for _attempt in range(CONFLICT_RETRIES + _WRITES):
            obj = self.fresh()
            workload, record = read_workload(obj), MoveRecord.read(annotations_of(obj))
            admission = record.admissions.get(queue) if record else None
            changes: Json = {} if workload.queue == queue else {"queueName": queue}
            if mend and (pod_sets := mended_pod_sets(obj)):
                changes["podSets"] = pod_sets
            if workload.finished or not admission or (workload.admitted and not workload.evicted and not changes):
                return
            # A pending Workload must be admitted whatever else is wrong, but an admitted one need not become pending.
            if workload.cluster_queue:
                self._hold.require(self._hold.queues)
            self._hold.unproved = True
            with suppress(ConflictError):  # the next round reads it again
                if workload.cluster_queue:
                    self._write_admission(obj, None)
                elif changes:
                    patch = {"metadata": {"resourceVersion": workload.version}, "spec": changes}
                    session.client.patch(session.workloads, *self.key, patch, urgent=True)
                else:
                    self._write_admission(obj, admission)
        raise Failure(WriteProblem.WORKLOAD_BUSY())

    def settle(self, *, go_back: bool) -> None:
        """See that it is admitted in the queue that it names now, or in the one that it came from."""
        obj = self.fresh()
        record = MoveRecord.read(annotations_of(obj))
        if record is None:
            raise GoneError(WriteProblem.MOVE_NOT_UNDER_WAY())
        if go_back:
            self.fence(read_workload(obj))
        if not any(owner.managed for owner in self.owners(read_workload(obj))):
            self.admit(record.origin if go_back else self.fresh()["spec"]["queueName"])

    def attach_owners(self) -> None:
        """Label its owners with its queue, and remove the record of the move."""
        for owner in self.owners(read_workload(self.fresh())):
            self._labeller.write(owner, self._checked_patch)
        cleared = {marks.MOVING: None}
        patch = {"metadata": {"labels": cleared, "annotations": cleared}}
        self._session.client.patch(self._session.workloads, *self.key, patch)

    def _checked_patch(self, owner: Member) -> Json | None:
        """The patch that attaches an owner. Raises if Kueue would stop it then."""
        workload = read_workload(self.fresh())
        patch = attach_patch(owner, workload.queue)
        if patch and owner.state is State.RUNNING:
            fault = workload.trouble
            # The pod sets of other kinds can be told only with what the plan had read.
            is_comparable = owner.kind.imported_by_default and not owner.group
            if not fault and is_comparable and not workload.matches(Work((owner,))):
                fault = "different from it"
            if fault:
                raise Failure(WriteProblem.LEFT_DETACHED(fault=fault))
        return patch

    def _write_admission(self, obj: Json, admission: Json | None) -> None:
        client = self._session.client
        status = manifests.readmission(obj, admission, format_time(client.now()))
        client.apply_status(self._session.workloads, status, field_manager=manifests.ADMISSION_MANAGER, urgent=True)


def mended_pod_sets(workload: Json) -> list[Json] | None:
    """The pod sets that a moving Workload is to get. None if it has them already."""
    record = MoveRecord.read(annotations_of(workload))
    return manifests.mended_pod_sets(workload, record.requests if record else {})


def end_moves(
    labeller: Labeller, moves: list[MovingWorkload], objection: Callable[[Key], Reason | None]
) -> dict[Key, Reason]:
    """Hand the work back to Kueue: in its old queue where there is an objection to the new. Returns why some failed.

    It goes on whatever fails, and after a signal too, since detached work is outside its queue until then.
    """
    session = labeller.session
    failures: dict[Key, Reason] = {}
    admitted: list[MovingWorkload] = []

    def settle(move: MovingWorkload) -> None:
        if reason := objection(move.key):
            failures[move.key] = reason
        move.settle(go_back=bool(reason))
        admitted.append(move)

    def attempt(write: Callable[[MovingWorkload], None], move: MovingWorkload) -> None:
        try:
            write(move)
        except GoneError:
            return
        except Failure as failure:
            failures[move.key] = failure.reason

    for move in moves:
        attempt(settle, move)
    if admitted:
        await_workloads_seen(session, admitted[0].key[0], uninterruptible=True)
    session.client.each(partial(attempt, MovingWorkload.attach_owners), admitted)
    return failures
