"""The direction of an undo, which is the hand-over backwards: remove the labels, and then end the Workloads.

A Workload that Kueue made because of an import gets our label `imported`, loses Kueue's finalizer, and ends like ours.
In a group that an import made, all pods lose Kueue's labels before any loses the group's marks: Kueue takes a partial
group for unready.

A back-out is an undo with one more kind of step, `Dequeue`, which also starts work that waits. Waiting work goes first,
or Kueue would admit it on the quota that the rest gives back. A job is unlabelled and resumed in one write, but for one
with child jobs, where the proof comes in between. A RayService's cluster is resumed too, since KubeRay does not do
that. The pods of a group lose their labels before any loses its gates.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ....kinds.controllers.cronjob import CRON_JOB
from ....kinds.controllers.statefulset import STATEFUL_SET
from ....kube.errors import Failure
from ....kube.mirror import Key
from ....kube.objects import Json, dig, labels_of
from ....kube.reasons import Reason
from ...api import marks
from ...model.members import Member, State
from ...model.sources import Source
from ...model.work import Work
from ...model.workloads import Workload, read_workload
from ...plan.steps import Dequeue, Undo
from ...reasons.writing import WriteProblem
from ..protocol.direction import Direction
from ..protocol.discard import discard
from ..protocol.hold import Hold, Labels
from ..protocol.labeller import Change
from ..protocol.retirement import await_seen
from ..protocol.turn import Pace, Turn
from ..protocol.verification import Verifier
from ..session import Session
from .assigned_pods import remove_workload_annotation
from .children import resume_children, unlabel_children
from .controllers import fresh_jobs, fresh_pods


class Removal(Direction[Undo]):
    """Takes Kueue's labels off work. The release of each turn gets Kueue's proof, and then ends the Workloads."""

    doing = "taking back"
    writes_per_step = 1

    @property
    def phases(self) -> Sequence[Sequence[Undo]]:
        # With the quota that running work gives back, Kueue would start waiting work, and perhaps gate its pods.
        waiting = [undo for undo in self.steps if undo.work.waits]
        return [waiting, [undo for undo in self.steps if not undo.work.waits]]

    def queues_of(self, step: Undo) -> Sequence[Key]:
        return [step.queue_key]

    def write(self, turn: Turn[Undo]) -> None:
        self.session.load_mutators()
        unlabel_children(self.labeller, turn)
        turn.write(self._begin, Pace.FIRST_ALONE, [undo for undo in turn.remaining if undo.needs_proof_between_patches])
        self._await_seen([undo for undo in turn.remaining if undo.needs_proof_between_patches])
        turn.write(partial(self._unmark, turn.hold), Pace.FIRST_ALONE)
        # A Kueue that lags may yet make the Workload of work that had none.
        adopting = (undo for undo in turn.remaining if undo.adopts and undo.work.waits)
        late = [undo for undo in adopting if undo.workload_key not in turn.hold.loose]
        self._await_seen(late)
        for undo in late:
            if _adopt(self.session, undo.workload_key):
                turn.hold.loose[undo.workload_key] = undo.queue_key, Labels.REMOVED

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

    def _await_seen(self, steps: Sequence[Undo]) -> None:
        await_seen(self.session, [(undo.work.lead, undo.queue_key) for undo in steps])

    def _begin(self, undo: Undo) -> tuple[Workload | None, list[Member]]:
        """Adopt the Workload if it is to go, and send the first patches. Returns it and the members, as they end up."""
        # Before the marks go, since nothing else would tell a later run whose it is.
        workload = _adopt(self.session, undo.workload_key) if undo.adopts else undo.workload
        members = []
        for member in undo.work.members:
            if not undo.first_patch(member):
                members.append(member)
            elif written := self.labeller.write(member, self._if_still_safe(undo, undo.first_patch)):
                members.append(written)
        return workload, members

    def _unmark(self, hold: Hold, undo: Undo) -> None:
        """Take the marks off the work, and leave its Workload for the release to end."""
        if undo.workload and not undo.deletes:
            _remove_added_labels(self.session, undo.work, undo.workload)
        workload, members = self._begin(undo)
        resume_children(self.labeller, undo)
        for member in members:
            self.labeller.write(member, self._if_still_safe(undo, undo.patch))
        remove_workload_annotation(self.labeller, undo.assigned_pods)
        if workload and (undo.deletes or undo.adopts):
            # Work that a killed import has not labelled yet may still be.
            written = all(each.managed or each.born_under_a_controller or each.is_leaving for each in undo.work.live)
            hold.loose[workload.key] = undo.queue_key, Labels.REMOVED if written else Labels.UNKNOWN
        self.complete(undo)

    def _if_still_safe(self, undo: Undo, change: Change) -> Change:
        """Return `change`, made to fail for a member that has to stay as things are at the moment of the write."""

        def checked(member: Member) -> Json | None:
            if reason := undo.obstacle(member, partial(self.session.fresh_workload, undo.workload_key)):
                raise Failure(reason)
            return change(member)

        return checked


def delete_workloads_of_empty_sets(session: Session, sources: Sequence[Source], steps: Sequence[Undo]) -> None:
    """Delete the Workloads that Kueue keeps for StatefulSets that have no pods, and so no step."""
    keys = {undo.workload.key for undo in steps if undo.workload}
    for source in sources:
        key = source.work.namespace, source.work.workload_name
        if source.kind is STATEFUL_SET and key not in keys and (workload := _adopt(session, key)):
            discard(session, workload, others_kept_out=True)


def with_late_work(
    session: Session, planned: Sequence[Undo], sources: Sequence[Source], skipped: Collection[Work]
) -> list[Undo]:
    """Extend the steps by the pods and Jobs that these sources made after the plan, while they were still queued."""
    steps = {undo.work.subject: undo for undo in planned}
    known = {member.uid for work in (*skipped, *(undo.work for undo in planned)) for member in work.members}
    for source in sources:
        if source.kind is CRON_JOB and not dig(source.obj, "spec", "jobTemplate", "spec", "suspend"):
            for job in fresh_jobs(session, source):
                if job.uid not in known and job.managed and job.state in (State.RUNNING, State.SUSPENDED):
                    work = Work((job,))
                    steps[work.subject] = Dequeue(work, None, source.work.lead.uid, labels=source.added_labels)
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
