"""Holding LocalQueues: it keeps Kueue's scheduler away, and is the lock between runs."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

from ....kube.client import CONFLICT_RETRIES
from ....kube.errors import ConflictError, Failure, InvalidError, NotFoundError
from ....kube.mirror import Key
from ....kube.objects import FIELD_MANAGER, Json, annotations_of, format_time, uid_of
from ....kube.reasons import Reason
from ...api import local_queues, marks
from ...api.local_queues import DRAIN, HOLD, NONE, LocalQueue
from ...api.records import HoldRecord
from ...reasons.charging import ChargeProblem
from ...reasons.writing import CleanupProblem, WriteProblem
from ..session import Session

HEARTBEAT_SECONDS = 5
_HEARTBEAT_SHARE = 0.2
_RETAKE_SECONDS = 5
_MOST_QUEUES = 32


class TakenError(Failure):
    """Another run got to a free queue first."""


def most_queues(qps: float) -> int:
    """How many queues a run can hold at once, and still have most of its requests for the work."""
    if not qps:
        return _MOST_QUEUES
    return min(_MOST_QUEUES, max(1, int(qps * HEARTBEAT_SECONDS * _HEARTBEAT_SHARE)))


def wait_until_free(session: Session, keys: Collection[Key]) -> None:
    """Wait until each queue's holder has released it, or has been silent for long enough to be taken for dead."""

    def taken() -> str:
        now = session.client.now()
        current = (session.kueue.queues.items.get(key) for key in keys)
        busy = [queue for queue in current if queue and queue.holder != session.id and queue.holder_is_alive(now)]
        return f"another run to release {busy[0]}" if busy else ""

    if taken():
        session.kueue.queues.follow({namespace for namespace, _ in keys})
        patience = session.options.wait_timeout + local_queues.STALE_SECONDS
        session.wait(taken, "Let that run finish, or raise wait_timeout.", patience)


def hold_patch(queue: LocalQueue, run_id: str, now: str, *, stop: bool, until_imported: bool = False) -> list[Json]:
    """The patch that records this run as a queue's holder and, with `stop`, puts the queue on hold.

    It is a JSON patch: Kueue rewrites a busy queue's status so often that a resourceVersion would never hold.
    """
    annotations = annotations_of(queue.obj)
    stopping = queue.own_policy == NONE and (stop or queue.policy == HOLD)
    record = HoldRecord(run_id, NONE if stopping else None, until_imported).encode()
    patch = [
        _test("/metadata/uid", uid_of(queue.obj)),
        _test("/metadata/generation", queue.obj["metadata"]["generation"]),
    ]
    if not annotations:
        patch += [_test("/metadata/annotations", None), _add("/metadata/annotations", {})]
    for key, value in ((marks.HOLD, record), (marks.HEARTBEAT, now)):
        patch += [_test(_path(key), annotations.get(key)), _add(_path(key), value)]
    return [*patch, _add("/spec/stopPolicy", HOLD)] if stopping else patch


def release_patch(queue: LocalQueue) -> list[Json]:
    annotations = annotations_of(queue.obj)
    patch = [
        _test(_path(marks.HOLD), annotations.get(marks.HOLD)) if annotations else _test("/metadata/annotations", None),
        _test("/metadata/generation", queue.obj["metadata"]["generation"]),
    ]
    patch += [{"op": "remove", "path": _path(key)} for key in (marks.HOLD, marks.HEARTBEAT) if key in annotations]
    # A policy that someone has set since is theirs, and stays.
    return [*patch, _add("/spec/stopPolicy", queue.own_policy)] if queue.own_policy != queue.policy else patch


def disown_patch(queue: LocalQueue, earlier_owners: Collection[Json]) -> list[Json]:
    """The patch that gives the ownership of stopPolicy back to its earlier field managers.

    Whoever changes a field comes to own it, and its real owner's next server-side apply would conflict.
    """
    patch = [_test("/metadata/generation", queue.obj["metadata"]["generation"])]
    returned = {(entry["manager"], entry["operation"]) for entry in earlier_owners}
    for index, entry in reversed(list(enumerate(queue.managers))):
        path = f"/metadata/managedFields/{index}"
        same = [_test(f"{path}/{field}", entry[field]) for field in ("manager", "fieldsV1")]
        if entry["manager"] == FIELD_MANAGER:
            patch += [*same, {"op": "remove", "path": path}]
        elif (entry["manager"], entry["operation"]) in returned and "f:spec" in entry["fieldsV1"]:
            patch += [*same, _add(f"{path}/fieldsV1/f:spec/f:stopPolicy", {})]
    return patch


def _disown(session: Session, queue: LocalQueue | None, earlier_owners: Collection[Json]) -> None:
    for attempt in range(CONFLICT_RETRIES + 1):
        if queue is None or not queue.is_left_owned:
            return
        queue = _patch(session, queue.key, disown_patch(queue, earlier_owners), last_try=attempt == CONFLICT_RETRIES)


def _patch(session: Session, key: Key, patch: list[Json], *, last_try: bool) -> LocalQueue | None:
    """Patch a queue, and return it as it is afterwards. A failed test in the patch raises only on the last try."""
    try:
        return LocalQueue(session.client.patch(session.queues, *key, patch))
    except (InvalidError, NotFoundError, ConflictError):
        if last_try:
            raise
    return _get(session, key)


def _get(session: Session, key: Key) -> LocalQueue | None:
    obj = session.client.get(session.queues, *key)
    return LocalQueue(obj) if obj else None


def _path(annotation: str) -> str:
    return f"/metadata/annotations/{annotation.replace('/', '~1')}"


def _test(path: str, value: object) -> Json:
    return {"op": "test", "path": path, "value": value}


def _add(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}


@dataclass(slots=True)
class _Held:
    queue: LocalQueue
    renewed: float


def _has_lapsed(held: _Held) -> bool:
    """Whether the last heartbeat is so old that another run may soon take this one for dead."""
    return time.monotonic() - held.renewed > local_queues.STALE_SECONDS * 2 / 3


class Lease:
    """Writes this run's record and stopPolicy on some queues, and renews them from `acquire` to `release`."""

    def __init__(self, session: Session) -> None:
        self.taken_over: set[Key] = set()
        self._session = session
        self._held: dict[Key, _Held] = {}
        # Who owned the policy of each queue that we have tried to take.
        self._attempted: dict[Key, list[Json]] = {}
        self._ended = threading.Event()
        self._heartbeat_thread = threading.Thread(target=self._send_heartbeats, daemon=True)
        self._heartbeat_thread.start()

    def acquire(self, key: Key, *, stop: bool) -> None:
        """With `stop`, put the queue on hold; without, only keep other runs off it."""
        session = self._session
        queue = session.kueue.queues.items.get(key)
        for attempt in range(CONFLICT_RETRIES + 1):
            if queue is None:
                raise Failure(WriteProblem.QUEUE_GONE(queue="/".join(key)))
            started = time.monotonic()
            if queue.holder != session.id:
                if queue.holder_is_alive(session.client.now()) and (queue.holder or key not in self._held):
                    raise TakenError(WriteProblem.QUEUE_TAKEN(queue=str(queue)))
                if stop and queue.policy == DRAIN:
                    raise Failure(ChargeProblem.QUEUE_DRAINED(queue=str(queue)))
                self._attempted.setdefault(key, queue.policy_owners)
                if queue.hold:
                    self.taken_over.add(key)
                now = format_time(session.client.now())
                patch = hold_patch(queue, session.id, now, stop=stop, until_imported=key in session.held_throughout)
                was_recorded = not queue.hold or queue.holder
                queue = _patch(session, key, patch, last_try=attempt == CONFLICT_RETRIES)
                if was_recorded and queue and queue.hold and not queue.holder:
                    raise session.altered(f"strips the annotation {marks.HOLD} from {queue}", session.queues, key[0])
            if queue and queue.holder == session.id:
                self._held[key] = _Held(queue, started)
                return
        raise Failure(WriteProblem.QUEUE_BUSY(queue=str(queue)))

    def retake(self) -> None:
        """Take back the holds whose annotation someone has removed, since cleaning up needs the lock."""
        seen = (self._session.kueue.queues.items.get(key) for key in self._held)
        if lost := [queue.key for queue in seen if queue and queue.hold and not queue.holder]:
            with suppress(Failure):  # a later run cleans up
                for key in lost:
                    self.acquire(key, stop=False)
                self._session.wait(self.unseen, "", _RETAKE_SECONDS, uninterruptible=True)

    def has(self, key: Key) -> bool:
        return key in self._held

    def is_ours(self, key: Key) -> bool:
        """Whether no other run can have taken the queue over, nor is about to."""
        held, seen = self._held.get(key), self._session.kueue.queues.items.get(key)
        if held is None or _has_lapsed(held):
            return False
        return seen is None or annotations_of(seen.obj).get(marks.HOLD) == annotations_of(held.queue.obj)[marks.HOLD]

    def excludes_other_runs(self, key: Key) -> bool:
        """Whether no other run can be labelling work for this queue."""
        session = self._session
        return self.is_ours(key) or session.kueue.queues.items.get(key) is None or not session.options.hold_queues

    def stands(self, key: Key) -> bool:
        """Whether the queue is still this run's, and still on hold."""
        seen = self._session.kueue.queues.items.get(key)
        return self.is_ours(key) and seen is not None and seen.policy == HOLD

    def why_lost(self, key: Key) -> Reason:
        name, held, seen = f"LocalQueue {'/'.join(key)}", self._held.get(key), self._session.kueue.queues.items.get(key)
        if seen is None:
            return WriteProblem.QUEUE_DELETED(name=name)
        if seen.policy == DRAIN:
            return ChargeProblem.QUEUE_DRAINED(queue=name)
        if held and _has_lapsed(held):
            return WriteProblem.HOLD_LAPSED(name=name)
        what = "stopPolicy" if self.is_ours(key) else f"annotation {marks.HOLD}"
        return WriteProblem.HOLD_LIFTED(name=name, what=what)

    def unseen(self) -> str:
        """Describe a hold that the mirror does not show yet, for `Session.wait`; empty if it shows them all."""
        late = [held.queue for key, held in self._held.items() if not self.is_ours(key)]
        return f"the hold on {late[0]} to show" if late else ""

    def release(self, keep: Collection[Key]) -> None:
        """Stop the heartbeat, and release every queue that is not in `keep`."""
        self._ended.set()
        self._heartbeat_thread.join()
        session, keys = self._session, sorted(self._attempted.keys() - keep)
        session.kept_on_hold.update(keep)
        for key, failure in zip(keys, session.client.each(self._release, keys), strict=True):
            if failure:
                session.kept_on_hold.add(key)
                session.outcomes.errors.append(CleanupProblem.RELEASE_FAILED(cause=failure))

    def _release(self, key: Key) -> Reason | None:
        """Release one queue. Returns why that failed, or None."""
        session = self._session
        try:
            queue = self._held[key].queue if key in self._held else _get(session, key)
            for attempt in range(CONFLICT_RETRIES + 1):
                # A hold without a holder has lost its record.
                if queue is None or not queue.hold or queue.holder not in (session.id, ""):
                    break
                queue = _patch(session, key, release_patch(queue), last_try=attempt == CONFLICT_RETRIES)
            if queue and queue.holder == session.id:
                raise session.altered(f"puts the annotation {marks.HOLD} back on {queue}", session.queues, key[0])
            _disown(session, queue, self._attempted[key])
        except Failure as failure:
            return failure.reason
        return None

    def _send_heartbeats(self) -> None:
        while not self._ended.wait(HEARTBEAT_SECONDS):
            self._session.client.each(self._renew, list(self._held.values()))

    def _renew(self, held: _Held) -> None:
        started, client = time.monotonic(), self._session.client
        ours = _test(_path(marks.HOLD), annotations_of(held.queue.obj)[marks.HOLD])
        try:
            beat = [ours, _add(_path(marks.HEARTBEAT), format_time(client.now()))]
            client.patch(self._session.queues, *held.queue.key, beat, urgent=True)
        except Failure:
            return  # the hold lapses by itself if this goes on, and the writes stop
        held.renewed = started
