"""Steps 2 to 6 of the hand-over: hold, create and admit, wait, label, release.

At any cut, no running work is labelled without an admitted Workload.
docs/import-internals.md says why each step is needed.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ..kube.client import CONFLICT_RETRIES
from ..kube.errors import ApiError, Failure, may_have_landed
from ..kube.mirror import Key
from ..kube.objects import Json, format_time, uid_of, version_of
from ..task.report import FAILED, SKIPPED, without_name
from . import batches, manifests, marks
from .batches import Batch
from .discard import discard
from .manifests import Task
from .marking import Marker
from .members import Member, State
from .pod_sets import shape_of
from .workloads import Workload

IMPORTED = "imported"

_NO_KUEUE = "Check that the Kueue manager is running; if it is stopped on purpose, set hold_queues to false."


class EndedError(Failure):
    """The work ended by itself during the run, which is nobody's failure."""


class Handover:
    def __init__(self, marker: Marker, tasks: Sequence[Task]) -> None:
        self.done: list[Task] = []
        self._marker, self._session = marker, marker.session
        # Each is admitted, and then labelled.
        self._advance = self._session.run.progress.meter(f"importing {len(tasks)} objects", 2 * len(tasks))
        self._by_queue: dict[Key, list[Task]] = defaultdict(list)
        for task in tasks:
            self._by_queue[task.queue_key].append(task)
        self._uids: dict[Key, str] = {}

    def run(self, abandoned: Sequence[Workload]) -> set[Key]:
        """Returns the Workloads that were discarded on the way."""
        session = self._session
        return batches.work_through(
            session,
            {key: len(tasks) for key, tasks in self._by_queue.items()},
            abandoned,
            self._hand_over,
            stop=session.options.hold_queues,
            most_objects=batches.BATCH_OBJECTS,
        )

    def refresh_usage(self) -> None:
        """A ClusterQueue's status goes on showing the old usage until one of its Workloads changes."""
        session = self._session
        patch = {"metadata": {"annotations": {marks.RELEASED: format_time(session.client.now())}}}

        def touch(key: Key) -> None:
            with suppress(Failure):  # the quota is enforced all the same
                session.client.patch(session.workloads, *key, patch, metadata_only=True)

        session.client.each(touch, {task.cluster_queue: task.workload_key for task in self.done}.values())

    def _hand_over(self, batch: Batch) -> None:
        session = self._session
        keys = [key for key in batch.queues if key in self._by_queue]
        tasks = [task for key in keys for task in self._by_queue[key]]
        if session.options.hold_queues:
            session.wait(lambda: self._not_stopped(batch, keys), _NO_KUEUE)
        admitted = self._step(self._admit, batch, tasks)
        session.wait(lambda: self._not_mirrored(admitted), "Check the connection to the API server.")
        if session.options.hold_queues:
            session.wait(lambda: self._not_counted(batch, keys), _NO_KUEUE)
        self._step(self._label, batch, admitted)

    def _step(self, step: Callable[[Batch, Task], None], batch: Batch, tasks: Sequence[Task]) -> list[Task]:
        """The tasks that got through. One object's refusal spares the rest; a server in trouble ends the run."""
        run = self._session.run

        def attempt(task: Task) -> bool:
            run.check_stop()
            self._require_hold(batch, task.queue_key)
            self._advance()
            try:
                step(batch, task)
            except EndedError as ended:
                run.report.record(*task.work.subject, SKIPPED, str(ended))
            except Failure as failure:
                names = (task.workload_key[1], *(member.name for member in task.work.members))
                run.report.record(*task.work.subject, FAILED, without_name(str(failure), *names))
                run.report.failures_are_fatal = True
                if may_have_landed(failure):
                    raise Failure(
                        "The API server keeps failing, so the run stopped early. Run again to finish."
                    ) from None
            else:
                return True
            return False

        return [task for task, passed in zip(tasks, run.client.each(attempt, tasks), strict=True) if passed]

    def _require_hold(self, batch: Batch, key: Key) -> None:
        if self._session.options.hold_queues and not batch.lease.stands(key):
            raise Failure(
                f"The hold on LocalQueue {'/'.join(key)} was lifted or has lapsed, so the run stopped early. "
                "Keep others from changing its stopPolicy, and run again."
            )

    def _not_stopped(self, batch: Batch, keys: Sequence[Key]) -> str:
        now = self._session.client.now()
        for key in keys:
            self._require_hold(batch, key)
            queue = self._session.kueue.queues.items[key]
            if queue and not (queue.stopped or queue.has_no_kueue(now)):
                return f"Kueue to confirm the hold on {queue}"
        return ""

    def _not_mirrored(self, tasks: Sequence[Task]) -> str:
        items = self._session.kueue.workloads.items
        for key in (task.workload_key for task in tasks):
            seen = items.get(key)
            if key not in items or (seen and (seen.uid != self._uids[key] or seen.never_admitted)):
                return f"the admission of Workload {'/'.join(key)} to show"
        return ""

    def _not_counted(self, batch: Batch, keys: Sequence[Key]) -> str:
        """Counted anew each time, since other work finishes meanwhile."""
        kueue = self._session.kueue
        watched = [queue for key in keys if (queue := kueue.queues.items[key]) and queue.has_met_kueue]
        workloads = kueue.workloads.present() if watched else []
        admitted = Counter((w.namespace, w.queue) for w in workloads if w.admitted and w.active and not w.finished)
        for queue in watched:
            self._require_hold(batch, queue.key)
            if queue.count("admittedWorkloads") < admitted[queue.key]:
                return f"Kueue to count the {admitted[queue.key]} admitted Workloads of {queue}"
        return ""

    def _admit(self, batch: Batch, task: Task) -> None:
        session, key = self._session, task.workload_key
        batch.loose[key] = task.queue_key
        preconditions = self._usable(batch, task, session.fresh_workload(key) if task.existing else None)
        for attempt in range(CONFLICT_RETRIES + 1):
            if preconditions is None:
                return
            # With a resourceVersion, so that a late retry cannot wipe out an eviction.
            status = manifests.admission(task, session.workloads, format_time(session.client.now()), preconditions)
            try:
                manager = manifests.ADMISSION_MANAGER
                session.client.apply_status(session.workloads, status, field_manager=manager, metadata_only=True)
            except ApiError as error:
                if not (error.conflict or error.not_found) or attempt == CONFLICT_RETRIES:
                    raise
                found = session.fresh_workload(key)
                if found is None:
                    raise EndedError("It ended during the run, and its Workload went with it.") from None
                preconditions = self._usable(batch, task, found)
            else:
                return

    def _usable(self, batch: Batch, task: Task, found: Workload | None) -> Json | None:
        """See that the task has a Workload. Returns the preconditions for admitting it, or None if it is admitted."""
        session, key = self._session, task.workload_key
        for _ in range(CONFLICT_RETRIES):
            if found and found.serves(task.work, task.queue):
                self._uids[key] = found.uid
                if not task.add_labels.items() <= found.labels.items():
                    session.client.patch(session.workloads, *key, {"metadata": {"labels": task.add_labels}})
                return None if found.admitted else {"uid": found.uid, "resourceVersion": found.version}
            locked = bool(found and batch.lease.shuts_others_out((found.namespace, found.queue)))
            if (found and not discard(session, found, locked=locked)) or not task.needs_admission:
                break
            try:
                created = session.client.create(
                    session.workloads, manifests.workload(task, session.workloads), metadata_only=True
                )
            except ApiError as error:
                if not error.conflict:
                    raise
                found = session.fresh_workload(key)
            else:
                self._uids[key] = uid_of(created)
                return {"uid": uid_of(created), "resourceVersion": version_of(created)}
        raise Failure("Something else has made or changed its Workload during the run. Run again.")

    def _label(self, batch: Batch, task: Task) -> None:
        labelled: list[Member] = []
        try:
            # Finished pods last: after a kill, labels on them alone would be nobody's to finish or take back.
            for member in sorted(task.work.members, key=lambda member: member.state is State.FINISHED):
                if not self._marker.write(member, partial(self._marks, batch, task, member)):
                    raise EndedError("It was deleted during the run.")
                labelled.append(member)
        except Failure as failure:
            if may_have_landed(failure):
                # The label may yet arrive, so the Workload must stay. The next run sorts it out.
                del batch.loose[task.workload_key]
            else:
                self._take_back(batch, [member for member in labelled if not member.managed])
            raise
        del batch.loose[task.workload_key]
        self.done.append(task)
        self._session.run.report.record(*task.work.subject, IMPORTED)

    def _marks(self, batch: Batch, task: Task, planned: Member, current: Member) -> Json | None:
        """Asked right before each attempt to label, with the member as it is then."""
        patch = manifests.marks_patch(current, task.queue, task.add_labels)
        if patch is None:
            return None
        if current.state is not State.RUNNING and not (task.work.is_group and current.state is State.FINISHED):
            raise EndedError(f"It became {current.state.value} during the run.")
        if shape_of(current.pod_sets) != shape_of(planned.pod_sets) or _settings(current) != _settings(planned):
            raise Failure("It was changed during the run, and no longer matches the plan. Run again.")
        self._require_hold(batch, task.queue_key)
        self._require_sound(task)
        return patch

    def _require_sound(self, task: Task) -> None:
        def fault(workload: Workload | None) -> str:
            if workload is None or workload.uid != self._uids[task.workload_key]:
                return "gone"
            return workload.trouble or ("" if workload.matches(task.work) else "not stored as it was sent")

        mirror = self._session.kueue.workloads
        in_doubt = not mirror.connected or fault(mirror.items.get(task.workload_key))
        if in_doubt and (found := fault(self._session.fresh_workload(task.workload_key))):
            raise Failure(f"Its Workload is {found}, so labelling it would have stopped it. See why, and run again.")

    def _take_back(self, batch: Batch, members: Sequence[Member]) -> None:
        """A pod group is imported entirely or not at all."""
        for member in members:
            batch.unsettled = True
            if current := self._session.fresh_member(member.kind, member.namespace, member.name, member.uid):
                self._marker.write(current, manifests.unmarks_patch)


def _settings(member: Member) -> list[dict[str, str]]:
    """What Kueue reads from an owner besides its pod sets."""
    return [
        {key: value for key, value in each.items() if marks.KUEUE in key}
        for each in (member.labels, member.annotations)
    ]
