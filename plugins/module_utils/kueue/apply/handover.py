"""Steps 2 to 6 of the hand-over: hold, create and admit, wait, label, release.

At any cut, no running work is labelled without an admitted Workload.
docs/import-internals.md says why each step is needed.
"""

from __future__ import annotations

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial

from ...kube.client import CONFLICT_RETRIES
from ...kube.errors import ApiError, Failure, may_have_landed
from ...kube.mirror import Key
from ...kube.objects import Json, format_time, uid_of, version_of
from ...task.report import SKIPPED, without_name
from ..api import marks
from ..api.pod_sets import shape_of
from ..api.versions import ADMISSION_HAS_READINESS
from ..model.members import Member, State
from ..model.snapshot import Snapshot
from ..model.workloads import Workload, read_workload
from ..plan import manifests
from ..plan.alteration import AlteredError, lost_marks, stop_if_grave
from ..plan.patches import unmarks_patch
from ..plan.plan import IMPORTED, Verdict
from ..plan.steps import Import
from . import batches
from .assigned_pods import name_workload, unname_if_not_imported
from .batch import Batch, Labels
from .children import label_children
from .discard import discard
from .guard import Guard
from .labeller import Labeller
from .sentinels import await_workloads_seen
from .session import Session

_MOST_HOLDS = 10


class EndedError(Failure):
    """The work ended by itself during the run, which is nobody's failure."""


class Handover:
    def __init__(self, session: Session, labeller: Labeller, steps: Sequence[Import], planned: Snapshot) -> None:
        # The steps whose queues were held, those that are complete, and the UID of each Workload.
        self.touched: list[Import] = []
        self.done: list[Import] = []
        self.uids: dict[Key, str] = {}
        self._labeller, self._session, self._planned = labeller, session, planned
        # Each is admitted, and then labelled.
        self._advance = self._session.progress.meter(f"importing {len(steps)} objects", 2 * len(steps))
        self._rounds = _in_rounds(steps)
        # The steps whose pods name their Workload, and those pods as that write left them.
        self._named: list[Import] = []
        self._named_pods: dict[str, Member] = {}
        self._one_pending = threading.Lock()
        self._admission_has_readiness = planned.settings.is_at_least(ADMISSION_HAS_READINESS)

    def run(self) -> None:
        session = self._session
        try:
            for by_queue in self._rounds:
                # So that what has waited meanwhile gets its turn.
                batches.await_release(session, by_queue.keys() & {step.queue_key for step in self.touched})
                sizes, work = {key: len(steps) for key, steps in by_queue.items()}, partial(self._hand_over, by_queue)
                batches.work_through(session, self._labeller, sizes, work, stop=session.options.hold_queues)
        finally:
            done = {step.workload_key for step in self.done}
            left = [step for step in self._named if step.workload_key not in done]
            self._session.client.each(partial(unname_if_not_imported, self._labeller), left)

    def refresh_usage(self) -> None:
        """A ClusterQueue's status goes on showing the old usage until one of its Workloads changes."""
        session = self._session
        patch = {"metadata": {"annotations": {marks.RELEASED: format_time(session.client.now())}}}

        def touch(key: Key) -> None:
            with suppress(Failure):  # the quota is enforced all the same
                session.client.patch(session.workloads, *key, patch, metadata_only=True)

        session.client.each(touch, {step.cluster_queue: step.workload_key for step in self.done}.values())

    def _hand_over(self, by_queue: dict[Key, list[Import]], batch: Batch) -> None:
        session, holding = self._session, self._session.options.hold_queues
        steps = [step for key in batch.queues for step in by_queue[key]]
        if holding:
            batches.await_holds(session, batch)
        self.touched += steps
        with closing(Guard(session, self._planned, steps)) as guard:
            guard.refresh()
            batch.unproved = True
            passed = session.client.each(partial(self._attempt, self._admit, batch, guard), steps)
            admitted = [step for step, ok in zip(steps, passed, strict=True) if ok]
            if holding and any(map(session.has_kueue, batch.queues)):
                await_workloads_seen(session, batch.queues[0][0])
            batch.unproved = False
            session.wait(lambda: self._not_mirrored(admitted), "Check the connection to the API server.")
            self._session.look_for_mutators()
            guard.refresh()
            earlier = len(self.done)
            try:
                self._labeller.each(partial(self._attempt, self._label, batch, guard), admitted)
            finally:
                self._withdraw_doomed(batch, guard, self.done[earlier:])
            label_children(session, self._labeller, self.done[earlier:])

    def _attempt(self, write: Callable[[Batch, Guard, Import], None], batch: Batch, guard: Guard, step: Import) -> bool:
        """Whether it got through."""
        self._session.check_stop()
        self._require_hold(batch, step.queue_key)
        self._advance()
        try:
            write(batch, guard, step)
        except EndedError as ended:
            self._session.outcomes.verdicts[step.work.subject] = Verdict(SKIPPED, str(ended))
        except Failure as failure:
            self._fail(step, str(failure))
            stop_if_grave(failure)
        else:
            return True
        return False

    def _fail(self, step: Import, reason: str) -> None:
        self._session.outcomes.fail(step.work, without_name(reason, step.workload_key[1]))

    def _stands(self, batch: Batch, key: Key) -> bool:
        return not self._session.options.hold_queues or batch.lease.stands(key)

    def _require_hold(self, batch: Batch, key: Key) -> None:
        if not self._stands(batch, key):
            raise Failure(batch.lease.why_lost(key))

    def _not_mirrored(self, steps: Sequence[Import]) -> str:
        items = self._session.kueue.workloads.items
        for key in (step.workload_key for step in steps):
            seen = items.get(key)
            if key not in items or (seen and (seen.uid != self.uids[key] or (seen.pending and not seen.judged))):
                return f"the admission of Workload {'/'.join(key)} to show"
        return ""

    def _admit(self, batch: Batch, guard: Guard, step: Import) -> None:
        session, key = self._session, step.workload_key
        if step.assigned_pods:
            self._named.append(step)
            self._named_pods.update(name_workload(self._labeller, step))
        # If someone lifts the hold, each Workload that is pending then could reclaim, whatever its priority.
        with self._one_pending if step.reclaims else nullcontext():
            _require(guard, step)
            batch.loose[key] = step.queue_key, Labels.UNKNOWN if step.existing else Labels.NEVER_SENT
            preconditions = self._usable(batch, step, session.fresh_workload(key) if step.existing else None)
            for attempt in range(CONFLICT_RETRIES + 1):
                if preconditions is None or self._send_admission(step, preconditions, attempt):
                    break
                if (found := session.fresh_workload(key)) is None:
                    raise self._loss_of_workload(step)
                preconditions = self._usable(batch, step, found)
        if step.preempts or (step.existing and step.existing.priority == marks.LOWEST_PRIORITY):
            patch = {"metadata": {"uid": self.uids[key]}, "spec": {"priority": step.priority.value}}
            session.client.patch(session.workloads, *key, patch, metadata_only=True)

    def _loss_of_workload(self, step: Import) -> Failure:
        members = (self._session.fresh_member(m.kind, m.namespace, m.name, m.uid) for m in step.work.members)
        if any(member and member.state is State.RUNNING for member in members):
            return Failure("Its Workload was deleted during the run. Run again.")
        return EndedError("It ended during the run, and its Workload went with it.")

    def _send_admission(self, step: Import, preconditions: Json, attempt: int) -> bool:
        session = self._session
        # With a resourceVersion, so that a late retry cannot wipe out an eviction.
        status = manifests.admission(step, session.workloads, format_time(session.client.now()), preconditions)
        apply = partial(session.client.apply_status, session.workloads, metadata_only=True, urgent=step.preempts)
        try:
            if step.work.ready and session.has_kueue(step.queue_key) and not self._admission_has_readiness:
                readiness, status = manifests.readiness_apart(status)
                reply = apply(readiness, field_manager=manifests.READINESS_MANAGER)
                status["metadata"] = status["metadata"] | {"resourceVersion": version_of(reply)}
            apply(status, field_manager=manifests.ADMISSION_MANAGER)
        except ApiError as error:
            if not (error.conflict or error.not_found) or attempt == CONFLICT_RETRIES:
                raise
            return False
        return True

    def _usable(self, batch: Batch, step: Import, found: Workload | None) -> Json | None:
        """See that the step has a Workload. Returns the preconditions for admitting it, or None if it is admitted."""
        session, key = self._session, step.workload_key
        for _ in range(CONFLICT_RETRIES):
            if found and found.uid != self.uids.get(key) and not found.never_admitted:
                batch.loose[key] = step.queue_key, Labels.UNKNOWN
            if found and found.serves(step.work, step.queue):
                return self._adopt(step, found)
            if (
                found and not (found.never_admitted and discard(session, found, locked=False))
            ) or not step.needs_admission:
                break
            try:
                return self._create(batch, step)
            except ApiError as error:
                if not error.conflict:
                    raise
                found = session.fresh_workload(key)
        raise Failure("Something else has made or changed its Workload during the run. Run again.")

    def _adopt(self, step: Import, found: Workload) -> Json | None:
        session = self._session
        if self.uids.get(found.key) != found.uid:
            # Also a new resourceVersion, after which a deletion that a killed run has sent can no longer land.
            marked = {"labels": step.add_labels, "annotations": {marks.FENCE: session.id}}
            found = read_workload(
                session.client.patch(session.workloads, *found.key, {"metadata": marked | {"uid": found.uid}})
            )
            self.uids[found.key] = found.uid
        return {"uid": found.uid, "resourceVersion": found.version} if found.never_admitted else None

    def _create(self, batch: Batch, step: Import) -> Json:
        session, workload = self._session, manifests.workload(step, self._session.workloads)
        self._require_hold(batch, step.queue_key)
        stands = partial(self._stands, batch, step.queue_key)
        created = session.client.create(session.workloads, workload, metadata_only=True, still_wanted=stands)
        self.uids[step.workload_key] = uid_of(created)
        if what := lost_marks(workload, created):
            # Without our mark, no later step would know it for ours.
            session.client.delete(session.workloads, *step.workload_key, uid=uid_of(created))
            raise session.altered(f"{what} of its Workload", session.workloads, step.work.namespace, "CREATE")
        return {"uid": uid_of(created), "resourceVersion": version_of(created)}

    def _label(self, batch: Batch, guard: Guard, step: Import) -> None:
        labelled: list[Member] = []
        try:
            # Finished pods last: after a kill, labels on them alone would be nobody's to finish or take back.
            for member in sorted(step.work.members, key=lambda member: member.state is State.FINISHED):
                latest = self._named_pods.pop(member.uid, member)
                if not self._labeller.write(latest, partial(self._marks, batch, guard, step, member)):
                    raise EndedError("It was deleted during the run.")
                labelled.append(member)
        except Failure as failure:
            if may_have_landed(failure) or (isinstance(failure, AlteredError) and failure.written):
                # The label may yet arrive, or cannot safely be taken off. So the Workload must stay.
                del batch.loose[step.workload_key]
            elif labelled:
                self._take_back(batch, step, labelled)
            raise
        del batch.loose[step.workload_key]
        self.done.append(step)
        self._session.outcomes.verdicts[step.work.subject] = Verdict(IMPORTED)

    def _marks(self, batch: Batch, guard: Guard, step: Import, planned: Member, current: Member) -> Json | None:
        """Asked right before each attempt to label, with the member as it is then."""
        patch = step.patch(current)
        if patch is None:
            return None
        if current.state is not State.RUNNING and not (step.work.is_group and current.state is State.FINISHED):
            raise EndedError(f"It became {current.state.value} during the run.")
        if shape_of(current.pod_sets) != shape_of(planned.pod_sets) or current.kueue_marks != planned.kueue_marks:
            raise Failure("It was changed during the run, and no longer matches the plan. Run again.")
        if current.operated != planned.operated or current.doubt or guard.has_changed_around(planned):
            raise Failure("It or its runtime was changed during the run, and may no longer match the plan. Run again.")
        _require(guard, step)
        self._require_sound(step)
        self._require_hold(batch, step.queue_key)
        return patch

    def _require_sound(self, step: Import) -> None:
        def fault(workload: Workload | None) -> str:
            if workload is None or workload.uid != self.uids[step.workload_key]:
                return "gone"
            same = workload.matches(step.work) and workload.queue == step.queue
            lowered = workload.priority == marks.LOWEST_PRIORITY != step.priority.value
            return workload.trouble or ("" if same and not lowered else "not stored as it was sent")

        mirror = self._session.kueue.workloads
        in_doubt = not mirror.connected or fault(mirror.items.get(step.workload_key))
        if in_doubt and (found := fault(self._session.fresh_workload(step.workload_key))):
            raise Failure(f"Its Workload is {found}, so labelling it would have stopped it. See why, and run again.")

    def _withdraw_doomed(self, batch: Batch, guard: Guard, labelled: Sequence[Import]) -> None:
        """What has come about meanwhile would strike at the release, however early the labelling has ended."""

        def withdraw(step: Import) -> None:
            if not any(member.managed for member in step.work.members) and (objection := guard.objection(step)):
                self.done.remove(step)
                self._fail(step, objection)
                self._take_back(batch, step, step.work.members)

        try:
            if labelled:
                guard.reread()
                self._session.client.each(withdraw, [step for step in labelled if guard.objection(step)])
        except Failure as failure:
            batch.unsafe = str(failure)

    def _take_back(self, batch: Batch, step: Import, members: Sequence[Member]) -> None:
        """A pod group is imported entirely or not at all."""
        known = batch.loose.get(step.workload_key, (None, Labels.REMOVED))[1]
        batch.loose[step.workload_key] = step.queue_key, Labels.UNKNOWN if known is Labels.UNKNOWN else Labels.REMOVED
        for member in (member for member in members if not member.managed):
            current = self._session.fresh_member(member.kind, member.namespace, member.name, member.uid)
            if current and current.state is not State.SUSPENDED:
                self._labeller.write(current, unmarks_patch)


def _in_rounds(steps: Sequence[Import]) -> list[dict[Key, list[Import]]]:
    """A large queue is held several times, so that its new work never waits for the whole run."""
    by_queue = defaultdict(list)
    for step in steps:
        by_queue[step.queue_key].append(step)
    rounds: list[dict[Key, list[Import]]] = [{} for _ in range(_MOST_HOLDS)]
    for key, own in by_queue.items():
        size = max(2 * batches.BATCH_OBJECTS, math.ceil(len(own) / _MOST_HOLDS))
        for index, start in enumerate(range(0, len(own), size)):
            rounds[index][key] = own[start : start + size]
    return list(filter(None, rounds))


def _require(guard: Guard, step: Import) -> None:
    if objection := guard.objection(step):
        raise Failure(objection)
