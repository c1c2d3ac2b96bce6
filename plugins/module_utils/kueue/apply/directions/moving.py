"""The direction of a move: detach the work from Kueue, admit its Workload anew, and attach the work again.

Pod sets can be mended while a Workload is not admitted. For that alone, work is moved into the queue that it is in.

- Hold both LocalQueues. Record on the Workload how it is admitted in the old queue, and would be in the new.
- Take the queue label off the work, and wait for proof that Kueue has seen that.
- Take the Workload's admission away, change its queue, mend its pod sets, and admit it there.
- Wait for proof again, label the work, remove the record, and release the queues.

If a risk comes about meanwhile, or there is no proof, the work goes back to its old queue. If a risk comes about in the
last step, both queues stay on hold and the run fails. Deal with the risk before you run again.

The pods of a Job that Kueue started keep Kueue's informational labels with the old queue's name.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ....kinds.abilities import Queueable
from ....kube.errors import Failure
from ....kube.mirror import Key
from ....kube.objects import Json
from ....kube.reasons import Reason
from ...api import marks
from ...api.records import MoveRecord
from ...model.requests import request_differences
from ...model.snapshot import Snapshot
from ...model.workloads import Maker, read_workload
from ...plan.steps import Move, Readmission
from ...plan.writes import manifests
from ...plan.writes.patches import detach_patch
from ...reasons.writing import WriteProblem
from ..protocol.guard import Guard
from ..protocol.labeller import Labeller
from ..protocol.sentinels import has_seen_owners
from ..protocol.turn import Pace, Turn
from .admitting import Admitting
from .readmission import MovingWorkload, end_moves


class Moving(Admitting[Readmission]):
    doing = "moving"
    fault = WriteProblem.FAULT_AFTER_MOVE

    def __init__(self, labeller: Labeller, steps: Sequence[Readmission], planned: Snapshot) -> None:
        super().__init__(labeller, steps, planned, {step.workload_key: step.current.uid for step in steps})
        # The Workloads to which this run may have written, and those of them that it has admitted anew.
        self._begun: dict[Key, MovingWorkload] = {}
        self._readmitted: set[Key] = set()

    @property
    def queues_per_turn(self) -> int:
        """Each pair of queues has a turn to itself, so that trouble in one leaves no other work detached."""
        return 1

    def queues_of(self, step: Readmission) -> Sequence[Key]:
        """The queue that it leaves, unless that is gone, and the one that it goes to."""
        old = step.work.namespace, step.current.queue
        if old == step.queue_key or not self.session.kueue.queues.items.get(old):
            return [step.queue_key]
        return [old, step.queue_key]

    def write_guarded(self, turn: Turn[Readmission], guard: Guard) -> None:
        self.session.load_mutators()
        try:
            turn.write(partial(self._detach, turn, guard), Pace.FIRST_ALONE)
            proved = self._kinds_seen_detached(turn.remaining)
            # One at a time, since each could preempt while it is pending if someone lifted the hold.
            turn.write(partial(self._readmit, guard, proved), Pace.ONE_BY_ONE)
            guard.refresh()
        finally:
            self._attach(turn, guard)
            if moved := self.completed(turn.steps):
                turn.hold.unsafe = _late_objection(guard, moved)

    def _detach(self, turn: Turn[Readmission], guard: Guard, step: Readmission) -> None:
        guard.require(step)
        move = MovingWorkload(self.labeller, turn.hold, step.workload_key, step.current.uid)
        self._begun[move.key] = move
        self.session.client.update(self.session.workloads, move.fresh(), partial(self._record_patch, step))
        for member in step.work.members:
            self.labeller.write(member, detach_patch)

    def _kinds_seen_detached(self, steps: Sequence[Readmission]) -> set[Queueable]:
        """The kinds for which Kueue proves that it has seen the labels go."""
        samples = {step.work.kind: step.work.lead for step in steps}
        return {kind for kind, job in samples.items() if has_seen_owners(self.session, kind, job.namespace, job.name)}

    def _readmit(self, guard: Guard, proved: set[Queueable], step: Readmission) -> None:
        guard.require(step)
        if step.work.kind not in proved:
            raise Failure(WriteProblem.NOT_PROVED())
        self._begun[step.workload_key].admit(step.queue, mend=True)
        self._readmitted.add(step.workload_key)

    def _attach(self, turn: Turn[Readmission], guard: Guard) -> None:
        steps = {step.workload_key: step for step in turn.steps if step.workload_key in self._begun}

        def objection(key: Key) -> Reason | None:
            return turn.why_dropped(steps[key]) or guard.objection(steps[key])

        for key, reason in end_moves(self.labeller, [self._begun[key] for key in steps], objection).items():
            turn.drop(steps[key], reason)
        for step in turn.remaining:
            if step.workload_key in self._readmitted:
                self.complete(step)

    def _record_patch(self, step: Readmission, obj: Json) -> Json | None:
        """The patch that records on a Workload how its move can be ended in either queue."""
        workload = read_workload(obj)
        if workload.moving:
            return None
        if workload.trouble or workload.queue != step.current.queue:
            raise Failure(WriteProblem.WORKLOAD_CHANGED())
        admissions = {workload.queue: obj["status"]["admission"]}
        if isinstance(step, Move):
            admissions[step.queue] = manifests.admission(step, self.session.workloads, "", {})["status"]["admission"]
        requests = {}
        if workload.maker is not Maker.KUEUE:  # Kueue's own Workloads are its to keep right
            requests = {each.pod_set: each.correction for each in request_differences(step.work, workload)}
        record = MoveRecord(workload.queue, admissions, requests)
        return {"metadata": {"labels": {marks.MOVING: "true"}, "annotations": {marks.MOVING: record.encode()}}}


def _late_objection(guard: Guard, moved: Sequence[Readmission]) -> Reason | None:
    """What would stop work at the release, now that it has its labels again. None if nothing would."""
    try:
        guard.reread()
        return next(filter(None, map(guard.objection, moved)), None)
    except Failure as failure:
        return failure.reason
