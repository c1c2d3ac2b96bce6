"""The direction of an import: admit a Workload, get proof that Kueue has seen that, and label the work.

At any cut, no running work is labelled without an admitted Workload.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ....kube.errors import Failure, may_have_landed
from ....kube.mirror import Key
from ....kube.objects import Json, format_time
from ...api import marks
from ...api.pod_sets import shape_of
from ...model.members import Member, State
from ...model.snapshot import Snapshot
from ...plan.steps import Import
from ...plan.writes.alteration import AlteredError
from ...plan.writes.patches import unmarks_patch
from ...reasons.writing import WriteProblem
from ..protocol.guard import Guard
from ..protocol.hold import Hold, Labels
from ..protocol.labeller import Labeller
from ..protocol.sentinels import await_workloads_seen
from ..protocol.turn import EndedError, Pace, Turn
from .admitting import Admissions, Admitting
from .assigned_pods import add_workload_annotation, unname_if_not_imported
from .children import label_children


class Handover(Admitting[Import]):
    doing = "importing"
    fault = WriteProblem.FAULT_AFTER_IMPORT

    def __init__(self, labeller: Labeller, steps: Sequence[Import], planned: Snapshot) -> None:
        self._admissions = Admissions(labeller.session, planned.settings)
        super().__init__(labeller, steps, planned, self._admissions.uids)
        # The steps whose pods name their Workload, and those pods as that write left them.
        self._named: list[Import] = []
        self._named_pods: dict[str, Member] = {}

    def queues_of(self, step: Import) -> Sequence[Key]:
        return [step.queue_key]

    def write_guarded(self, turn: Turn[Import], guard: Guard) -> None:
        session, hold = self.session, turn.hold
        hold.unproved = True
        turn.write(partial(self._admit, hold, guard), Pace.TOGETHER)

        if hold.stopped and any(map(session.has_kueue, hold.queues)):
            await_workloads_seen(session, hold.queues[0][0])
        hold.unproved = False
        self._admissions.await_mirrored(turn.remaining)

        session.load_mutators()
        guard.refresh()
        try:
            turn.write(partial(self._label, hold, guard), Pace.FIRST_ALONE)
        finally:
            self._take_back_endangered(turn, guard)
        label_children(self.labeller, turn)

    def tidy_up(self) -> None:
        imported = self.completed(self.steps)
        keys = {step.workload_key for step in imported}
        left_out = [step for step in self._named if step.workload_key not in keys]
        self.session.client.each(partial(unname_if_not_imported, self.labeller), left_out)
        if not self.session.stop.is_set():
            self._refresh_usage(imported)

    def _refresh_usage(self, imported: Sequence[Import]) -> None:
        """Touch one Workload of each ClusterQueue, whose status shows the old usage until one of them changes."""
        session = self.session
        patch = {"metadata": {"annotations": {marks.RELEASED: format_time(session.client.now())}}}

        def touch(key: Key) -> None:
            with suppress(Failure):  # the quota is enforced all the same
                session.client.patch(session.workloads, *key, patch, metadata_only=True)

        session.client.each(touch, {step.cluster_queue: step.workload_key for step in imported}.values())

    def _admit(self, hold: Hold, guard: Guard, step: Import) -> None:
        if step.assigned_pods:
            self._named.append(step)
            self._named_pods.update(add_workload_annotation(self.labeller, step))
        self._admissions.admit(hold, guard, step)

    def _label(self, hold: Hold, guard: Guard, step: Import) -> None:
        labelled: list[Member] = []
        try:
            # Finished pods last: after a kill, labels on them alone would be nobody's to finish or take back.
            for member in sorted(step.work.members, key=lambda member: member.state is State.FINISHED):
                latest = self._named_pods.pop(member.uid, member)
                if not self.labeller.write(latest, partial(self._checked_patch, hold, guard, step, member)):
                    raise EndedError(WriteProblem.DELETED())
                labelled.append(member)
        except Failure as failure:
            if may_have_landed(failure) or (isinstance(failure, AlteredError) and failure.written):
                # The label may yet arrive, or cannot safely be taken off. So the Workload must stay.
                del hold.loose[step.workload_key]
            elif labelled:
                self._take_back(hold, step, labelled)
            raise
        del hold.loose[step.workload_key]
        self.complete(step)

    def _checked_patch(self, hold: Hold, guard: Guard, step: Import, planned: Member, current: Member) -> Json | None:
        """The patch that labels a member as it is now. Raises if that is no longer safe."""
        patch = step.patch(current)
        if patch is None:
            return None
        if current.state is not State.RUNNING and not (step.work.is_group and current.state is State.FINISHED):
            raise EndedError(WriteProblem.STATE_CHANGED(state=current.state.value))
        if shape_of(current.pod_sets) != shape_of(planned.pod_sets) or current.kueue_marks != planned.kueue_marks:
            raise Failure(WriteProblem.EDITED())
        if current.operated != planned.operated or current.doubt or guard.referred_objects_changed(planned):
            raise Failure(WriteProblem.RUNTIME_EDITED())
        guard.require(step)
        self._admissions.require_sound(step)
        hold.require([step.queue_key])
        return patch

    def _take_back_endangered(self, turn: Turn[Import], guard: Guard) -> None:
        """Take the labels off work that a drain or a new rival would stop at the release."""

        def take_back(step: Import) -> None:
            had_labels = any(member.managed for member in step.work.members)
            try:
                if not had_labels and (objection := guard.objection(step)):
                    turn.drop(step, objection)
                    self._take_back(turn.hold, step, step.work.members)
            except Failure as failure:  # the other work must lose its labels all the same
                turn.hold.unsafe = failure.reason

        try:
            if labelled := self.completed(turn.steps):
                guard.reread()
                self.session.client.each(take_back, [step for step in labelled if guard.objection(step)])
        except Failure as failure:
            turn.hold.unsafe = failure.reason

    def _take_back(self, hold: Hold, step: Import, members: Sequence[Member]) -> None:
        """Take off the labels that this run has put on these members, and leave the Workload for the release to end."""
        _queue, labels = hold.loose.get(step.workload_key, (None, Labels.REMOVED))
        hold.loose[step.workload_key] = step.queue_key, Labels.UNKNOWN if labels is Labels.UNKNOWN else Labels.REMOVED
        for member in members:
            if member.managed:
                continue
            current = self.session.fresh_member(member.kind, member.namespace, member.name, member.uid)
            if current and current.state is not State.SUSPENDED:
                self.labeller.write(current, unmarks_patch)
