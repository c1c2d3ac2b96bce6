"""The direction of an undo, which is the hand-over backwards: remove the labels, and then end the Workloads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ....kinds.controllers.statefulset import STATEFUL_SET
from ....kube.errors import Failure
from ....kube.mirror import Key
from ....kube.objects import Json, labels_of
from ....kube.reasons import Reason
from ...api import marks
from ...model.members import Member, State
from ...model.sources import Source
from ...model.work import Work
from ...model.workloads import Workload, read_workload
from ...plan.steps import ScheduledJobUndo, Undo
from ...plan.writes.patches import release_patch
from ...reasons.selection import UndoObstacle
from ...reasons.writing import WriteProblem
from ..protocol.batch import Batch, Labels
from ..protocol.direction import Direction
from ..protocol.discard import discard
from ..protocol.turn import Pace, Turn
from ..protocol.verification import Verifier
from ..session import Session
from .assigned_pods import remove_workload_annotation
from .children import unlabel_children
from .controllers import fresh_pods


class Removal(Direction[Undo]):
    """Takes Kueue's labels off work. The release of each turn gets Kueue's proof, and then ends the Workloads."""

    doing = "taking back"
    writes_per_step = 1

    def queues_of(self, step: Undo) -> Sequence[Key]:
        return [step.queue_key]

    def write(self, turn: Turn[Undo]) -> None:
        self.session.load_mutators()
        unlabel_children(self.labeller, turn)
        turn.write(partial(self._unmark, turn.batch), Pace.FIRST_ALONE)

    def faults(self, verifier: Verifier, steps: Sequence[Undo]) -> Iterator[tuple[Undo, Reason]]:
        session = self.session
        rolling = {member.uid for undo in steps if undo.is_rolling for member in undo.work.members}
        found = verifier.faults([undo.work for undo in steps], managed=False, replaceable=rolling)
        ended = session.outcomes.deleted | session.outcomes.finished
        for undo, fault in zip(steps, found, strict=True):
            key = undo.workload.key if undo.workload and undo.deletes else None
            if fault:
                yield undo, WriteProblem.FAULT_AFTER_UNDO(fault=fault)
            elif key and key not in ended and session.fresh_workload(key):
                yield undo, WriteProblem.WORKLOAD_KEPT()

    def _unmark(self, batch: Batch, undo: Undo) -> None:
        """Take the marks off the work, and leave its Workload for the release to end."""
        session, labeller, workload = self.session, self.labeller, undo.workload

        def unmarks(member: Member) -> Json | None:
            if member.managed and member.state is State.SUSPENDED and not isinstance(undo, ScheduledJobUndo):
                raise Failure(UndoObstacle.STOPPED_BY_KUEUE())
            return undo.patch(member)

        if workload and not undo.deletes:
            _remove_added_labels(session, undo.work, workload)
        key = workload.key if workload else (undo.work.namespace, undo.work.workload_name)
        if undo.adopts:
            # Before the marks go, since nothing else would tell a later run whose it is.
            workload = _adopt(session, key)
        released = [labeller.write(each, release_patch) if release_patch(each) else each for each in undo.work.members]
        for member in filter(None, released):
            labeller.write(member, unmarks)
        remove_workload_annotation(labeller, undo.assigned_pods)
        if undo.adopts and workload is None:
            workload = _adopt(session, key)  # Kueue may have made it meanwhile
        if workload and (undo.deletes or undo.adopts):
            # Work that a killed import has not labelled yet may still be.
            written = all(member.managed or member.born_under_a_controller for member in undo.work.live)
            batch.loose[workload.key] = undo.queue_key, Labels.REMOVED if written else Labels.UNKNOWN
        self.complete(undo)


def delete_workloads_of_empty_sets(session: Session, sources: Sequence[Source], steps: Sequence[Undo]) -> None:
    """Delete the Workloads that Kueue keeps for StatefulSets that have no pods, and so no step."""
    keys = {undo.workload.key for undo in steps if undo.workload}
    for source in sources:
        key = source.work.namespace, source.work.workload_name
        if source.kind is STATEFUL_SET and key not in keys and (workload := _adopt(session, key)):
            discard(session, workload, locked=True)


def with_late_pods(session: Session, planned: Sequence[Undo], sources: Sequence[Source]) -> list[Undo]:
    """Extend the steps by the pods that these sources made after the plan, while their templates had the marks."""
    steps = {undo.work.subject: undo for undo in planned}
    known = {member.uid for undo in planned for member in undo.work.members}
    for source in sources:
        for pod in fresh_pods(session, source):
            if pod.uid in known or not pod.born_under_a_controller or pod.state is State.FINISHED:
                continue
            work = Work((pod,))
            if group := steps.get(work.subject):
                steps[work.subject] = replace(group, work=Work((*group.work.members, pod)))
            else:
                workload = session.fresh_workload((work.namespace, work.workload_name))
                steps[work.subject] = Undo(work, workload, source.work.lead.uid, is_rolling=True)
    return list(steps.values())


def _adopt(session: Session, key: Key) -> Workload | None:
    """Make ours the Workload, if any, that Kueue has made because of an import, so that any run can end it."""

    def as_ours(obj: Json) -> Json | None:
        finalizers = obj["metadata"].get("finalizers") or []
        others = [name for name in finalizers if not name.startswith(marks.KUEUE)]
        if others == finalizers and marks.IMPORTED in labels_of(obj):
            return None
        return {"metadata": {"labels": {marks.IMPORTED: "true"}, "finalizers": others}}

    obj = session.client.get(session.workloads, *key)
    obj = obj and session.client.update(session.workloads, obj, as_ours)
    return read_workload(obj) if obj else None


def _remove_added_labels(session: Session, work: Work, workload: Workload) -> None:
    """Take the add_labels of an import off a Workload that stays because Kueue's importer made it."""
    added = work.lead.added().labels
    ours = [key for key, value in added.items() if marks.KUEUE not in key and workload.labels.get(key) == value]
    if ours:
        session.client.patch(session.workloads, *workload.key, {"metadata": {"labels": dict.fromkeys(ours)}})
