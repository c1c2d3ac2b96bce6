"""Steps 2 to 6 of the hand-over: hold, create and admit, wait, label, release.

At any cut, no running work is labelled without an admitted Workload.
docs/import-internals.md says why each step is needed.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from functools import partial

from ..kube.client import CONFLICT_RETRIES
from ..kube.errors import ApiError, Failure, may_have_landed
from ..kube.mirror import Key
from ..kube.objects import Json, format_time, uid_of, version_of
from ..task.report import FAILED, SKIPPED, without_name
from . import batches, manifests, marks
from .alteration import STOPPED_AT_VICTIM, AlteredError, lost_marks
from .batch import Batch, Ended, Labels
from .discard import discard
from .guard import Guard
from .manifests import Task
from .marking import Marker
from .members import Member, State
from .pod_sets import shape_of
from .recheck import Premises
from .sentinels import NO_KUEUE, await_workloads_seen
from .workloads import Workload, read_workload

IMPORTED = "imported"


class EndedError(Failure):
    """The work ended by itself during the run, which is nobody's failure."""


class Handover:
    def __init__(self, marker: Marker, tasks: Sequence[Task], planned: Premises) -> None:
        # The tasks whose queues were held, those that are complete, and the UID of each Workload.
        self.touched: list[Task] = []
        self.done: list[Task] = []
        self.uids: dict[Key, str] = {}
        self._marker, self._session, self._planned = marker, marker.session, planned
        # Each is admitted, and then labelled.
        self._advance = self._session.run.progress.meter(f"importing {len(tasks)} objects", 2 * len(tasks))
        self._by_queue: dict[Key, list[Task]] = defaultdict(list)
        for task in tasks:
            self._by_queue[task.queue_key].append(task)
        self._one_pending = threading.Lock()

    def run(self, ended: Ended) -> None:
        sizes = {key: len(tasks) for key, tasks in self._by_queue.items()}
        stop = self._session.options.hold_queues
        batches.work_through(self._marker, sizes, self._hand_over, ended, stop=stop, most_objects=batches.BATCH_OBJECTS)

    def refresh_usage(self) -> None:
        """A ClusterQueue's status goes on showing the old usage until one of its Workloads changes."""
        session = self._session
        patch = {"metadata": {"annotations": {marks.RELEASED: format_time(session.client.now())}}}

        def touch(key: Key) -> None:
            with suppress(Failure):  # the quota is enforced all the same
                session.client.patch(session.workloads, *key, patch, metadata_only=True)

        session.client.each(touch, {task.cluster_queue: task.workload_key for task in self.done}.values())

    def _hand_over(self, batch: Batch) -> None:
        session, holding = self._session, self._session.options.hold_queues
        tasks = [task for key in batch.queues for task in self._by_queue[key]]
        if holding:
            session.wait(lambda: self._not_stopped(batch), NO_KUEUE)
        self.touched += tasks
        with closing(Guard(session, self._planned, tasks)) as guard:
            guard.refresh()
            batch.unproved = True
            passed = session.client.each(partial(self._attempt, self._admit, batch, guard), tasks)
            admitted = [task for task, ok in zip(tasks, passed, strict=True) if ok]
            if holding and any(map(session.has_kueue, batch.queues)):
                await_workloads_seen(session, batch.queues[0][0])
            batch.unproved = False
            session.wait(lambda: self._not_mirrored(admitted), "Check the connection to the API server.")
            self._marker.look_for_mutators()
            guard.refresh()
            earlier = len(self.done)
            self._marker.each(partial(self._attempt, self._label, batch, guard), admitted)
            # What has come about meanwhile would strike at the release.
            doomed = [task for task in self.done[earlier:] if guard.objection(task)]
            session.client.each(partial(self._withdraw, batch, guard), doomed)

    def _attempt(self, step: Callable[[Batch, Guard, Task], None], batch: Batch, guard: Guard, task: Task) -> bool:
        """Whether it got through. One refusal spares the rest; a victim, or a server in trouble, ends the run."""
        run = self._session.run
        run.check_stop()
        self._require_hold(batch, task.queue_key)
        self._advance()
        try:
            step(batch, guard, task)
        except EndedError as ended:
            run.report.record(*task.work.subject, SKIPPED, str(ended))
        except Failure as failure:
            self._fail(task, str(failure))
            if may_have_landed(failure):
                raise Failure("The API server keeps failing, so the run stopped early. Run again to finish.") from None
            if isinstance(failure, AlteredError) and failure.written:
                raise Failure(STOPPED_AT_VICTIM) from None
        else:
            return True
        return False

    def _fail(self, task: Task, reason: str) -> None:
        report, names = self._session.run.report, (task.workload_key[1], *(each.name for each in task.work.members))
        report.record(*task.work.subject, FAILED, without_name(reason, *names))
        report.failures_are_fatal = True

    def _stands(self, batch: Batch, key: Key) -> bool:
        return not self._session.options.hold_queues or batch.lease.stands(key)

    def _require_hold(self, batch: Batch, key: Key) -> None:
        if not self._stands(batch, key):
            raise Failure(batch.lease.why_lost(key))

    def _not_stopped(self, batch: Batch) -> str:
        session = self._session
        for key in batch.queues:
            self._require_hold(batch, key)
            queue = session.kueue.queues.items[key]
            if queue and not queue.stopped and (session.has_kueue(key) or queue.is_new(session.client.now())):
                return f"Kueue to confirm the hold on {queue}"
        return ""

    def _not_mirrored(self, tasks: Sequence[Task]) -> str:
        items = self._session.kueue.workloads.items
        for key in (task.workload_key for task in tasks):
            seen = items.get(key)
            if key not in items or (seen and (seen.uid != self.uids[key] or (seen.pending and not seen.judged))):
                return f"the admission of Workload {'/'.join(key)} to show"
        return ""

    def _admit(self, batch: Batch, guard: Guard, task: Task) -> None:
        session, key = self._session, task.workload_key
        # If someone lifts the hold, each Workload that is pending then could reclaim, whatever its priority.
        with self._one_pending if task.reclaims else nullcontext():
            _require(guard, task)
            batch.loose[key] = task.queue_key, Labels.UNKNOWN if task.existing else Labels.NEVER_SENT
            preconditions = self._usable(batch, task, session.fresh_workload(key) if task.existing else None)
            for attempt in range(CONFLICT_RETRIES + 1):
                if preconditions is None or self._send_admission(task, preconditions, attempt):
                    break
                if (found := session.fresh_workload(key)) is None:
                    raise EndedError("It ended during the run, and its Workload went with it.")
                preconditions = self._usable(batch, task, found)
        if task.preempts or (task.existing and task.existing.priority == marks.LOWEST_PRIORITY):
            patch = {"metadata": {"uid": self.uids[key]}, "spec": {"priority": task.priority.value}}
            session.client.patch(session.workloads, *key, patch, metadata_only=True)

    def _send_admission(self, task: Task, preconditions: Json, attempt: int) -> bool:
        session, manager = self._session, manifests.ADMISSION_MANAGER
        # With a resourceVersion, so that a late retry cannot wipe out an eviction.
        status = manifests.admission(task, session.workloads, format_time(session.client.now()), preconditions)
        try:
            session.client.apply_status(
                session.workloads, status, field_manager=manager, metadata_only=True, urgent=task.preempts
            )
        except ApiError as error:
            if not (error.conflict or error.not_found) or attempt == CONFLICT_RETRIES:
                raise
            return False
        return True

    def _usable(self, batch: Batch, task: Task, found: Workload | None) -> Json | None:
        """See that the task has a Workload. Returns the preconditions for admitting it, or None if it is admitted."""
        session, key = self._session, task.workload_key
        for _ in range(CONFLICT_RETRIES):
            if found and found.uid != self.uids.get(key) and not found.never_admitted:
                batch.loose[key] = task.queue_key, Labels.UNKNOWN
            if found and found.serves(task.work, task.queue):
                return self._adopt(task, found)
            if (
                found and not (found.never_admitted and discard(session, found, locked=False))
            ) or not task.needs_admission:
                break
            try:
                return self._create(batch, task)
            except ApiError as error:
                if not error.conflict:
                    raise
                found = session.fresh_workload(key)
        raise Failure("Something else has made or changed its Workload during the run. Run again.")

    def _adopt(self, task: Task, found: Workload) -> Json | None:
        session = self._session
        if self.uids.get(found.key) != found.uid:
            # Also a new resourceVersion, after which a deletion that a killed run has sent can no longer land.
            marked = {"labels": task.add_labels, "annotations": {marks.FENCE: session.id}}
            found = read_workload(
                session.client.patch(session.workloads, *found.key, {"metadata": marked | {"uid": found.uid}})
            )
            self.uids[found.key] = found.uid
        return {"uid": found.uid, "resourceVersion": found.version} if found.never_admitted else None

    def _create(self, batch: Batch, task: Task) -> Json:
        session, workload = self._session, manifests.workload(task, self._session.workloads)
        self._require_hold(batch, task.queue_key)
        stands = partial(self._stands, batch, task.queue_key)
        created = session.client.create(session.workloads, workload, metadata_only=True, still_wanted=stands)
        self.uids[task.workload_key] = uid_of(created)
        if what := lost_marks(workload, created):
            # Without our mark, no later step would know it for ours.
            session.client.delete(session.workloads, *task.workload_key, uid=uid_of(created))
            raise AlteredError(f"{what} of its Workload")
        return {"uid": uid_of(created), "resourceVersion": version_of(created)}

    def _label(self, batch: Batch, guard: Guard, task: Task) -> None:
        labelled: list[Member] = []
        try:
            # Finished pods last: after a kill, labels on them alone would be nobody's to finish or take back.
            for member in sorted(task.work.members, key=lambda member: member.state is State.FINISHED):
                if not self._marker.write(member, partial(self._marks, batch, guard, task, member)):
                    raise EndedError("It was deleted during the run.")
                labelled.append(member)
        except Failure as failure:
            if may_have_landed(failure) or (isinstance(failure, AlteredError) and failure.written):
                # The label may yet arrive, or cannot safely be taken off. So the Workload must stay.
                del batch.loose[task.workload_key]
            elif labelled:
                self._take_back(batch, task, labelled)
            raise
        del batch.loose[task.workload_key]
        self.done.append(task)
        self._session.run.report.record(*task.work.subject, IMPORTED)

    def _marks(self, batch: Batch, guard: Guard, task: Task, planned: Member, current: Member) -> Json | None:
        """Asked right before each attempt to label, with the member as it is then."""
        patch = manifests.marks_patch(current, task.queue, task.owner_labels)
        if patch is None:
            return None
        if current.state is not State.RUNNING and not (task.work.is_group and current.state is State.FINISHED):
            raise EndedError(f"It became {current.state.value} during the run.")
        if shape_of(current.pod_sets) != shape_of(planned.pod_sets) or current.kueue_marks != planned.kueue_marks:
            raise Failure("It was changed during the run, and no longer matches the plan. Run again.")
        _require(guard, task)
        self._require_sound(task)
        self._require_hold(batch, task.queue_key)
        return patch

    def _require_sound(self, task: Task) -> None:
        def fault(workload: Workload | None) -> str:
            if workload is None or workload.uid != self.uids[task.workload_key]:
                return "gone"
            same = workload.matches(task.work) and workload.queue == task.queue
            lowered = workload.priority == marks.LOWEST_PRIORITY != task.priority.value
            return workload.trouble or ("" if same and not lowered else "not stored as it was sent")

        mirror = self._session.kueue.workloads
        in_doubt = not mirror.connected or fault(mirror.items.get(task.workload_key))
        if in_doubt and (found := fault(self._session.fresh_workload(task.workload_key))):
            raise Failure(f"Its Workload is {found}, so labelling it would have stopped it. See why, and run again.")

    def _withdraw(self, batch: Batch, guard: Guard, task: Task) -> None:
        if not any(member.managed for member in task.work.members) and (objection := guard.objection(task)):
            self.done.remove(task)
            self._fail(task, objection)
            self._take_back(batch, task, task.work.members)

    def _take_back(self, batch: Batch, task: Task, members: Sequence[Member]) -> None:
        """A pod group is imported entirely or not at all."""
        known = batch.loose.get(task.workload_key, (None, Labels.REMOVED))[1]
        batch.loose[task.workload_key] = task.queue_key, Labels.UNKNOWN if known is Labels.UNKNOWN else Labels.REMOVED
        for member in (member for member in members if not member.managed):
            current = self._session.fresh_member(member.kind, member.namespace, member.name, member.uid)
            if current and current.state is not State.SUSPENDED:
                self._marker.write(current, manifests.unmarks_patch)


def _require(guard: Guard, task: Task) -> None:
    if objection := guard.objection(task):
        raise Failure(objection)
