"""Working through the queues a few at a time, each under a lease that is cleaned up and released whatever happens."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping

from ...kube.client import CONFLICT_RETRIES
from ...kube.errors import Failure
from ...kube.mirror import Key
from ...kube.transport import backoff
from ..api.local_queues import is_confirmed
from .batch import Batch
from .hold import Lease, TakenError, most_queues, wait_until_free
from .labeller import Labeller
from .release import release
from .sentinels import NO_KUEUE, await_workloads_seen
from .session import Session

# Small queues share the waits for Kueue, but none waits long for the others' writes.
BATCH_OBJECTS = 250
_BATCH_QUEUES = 32


def split(sizes: Mapping[Key, int], most_objects: float, most_keys: float) -> Iterator[list[Key]]:
    batch: list[Key] = []
    for key in sorted(sizes):
        if batch and (len(batch) >= most_keys or sum(map(sizes.__getitem__, batch)) + sizes[key] > most_objects):
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch


def work_through(
    session: Session, labeller: Labeller, sizes: Mapping[Key, int], work: Callable[[Batch], None], *, stop: bool
) -> None:
    """Call `work` for each batch of the queues in `sizes`. With `stop` they are on hold, and otherwise only locked."""
    # A lock costs nobody anything, so its batch can be large.
    most_objects = BATCH_OBJECTS if stop else math.inf
    for keys in split(sizes, most_objects, min(_BATCH_QUEUES, most_queues(session.client.limits.qps))):
        work_on(session, labeller, keys, work, stop=stop)


def work_on(
    session: Session, labeller: Labeller, keys: list[Key], work: Callable[[Batch], None], *, stop: bool
) -> None:
    session.check_stop()
    session.load_cluster_queues()
    batch = _acquire(session, labeller, keys, stop=stop)
    try:
        work(batch)
    finally:
        release(session, labeller, batch)


def await_holds(session: Session, batch: Batch) -> None:
    def unconfirmed() -> str:
        require_holds(batch)
        for queue in filter(None, map(session.kueue.queues.items.get, batch.queues)):
            if not queue.stopped and (session.has_kueue(queue.key) or queue.is_new(session.client.now())):
                return f"Kueue to confirm the hold on {queue}"
        return ""

    session.wait(unconfirmed, NO_KUEUE)


def await_release(session: Session, keys: Collection[Key]) -> None:
    """Until Kueue has seen these queues released, and has then had a turn at their Workloads."""

    def unseen() -> str:
        current = filter(None, map(session.kueue.queues.items.get, watched))
        late = (queue for queue in current if queue.holder == session.id or not is_confirmed(queue.obj))
        return next((f"Kueue to see the release of {queue}" for queue in late), "")

    if watched := [key for key in sorted(keys) if session.options.hold_queues and session.has_kueue(key)]:
        session.wait(unseen, NO_KUEUE)
        await_workloads_seen(session, watched[0][0])


def require_holds(batch: Batch) -> None:
    for key in (key for key in batch.queues if not batch.lease.stands(key)):
        raise Failure(batch.lease.why_lost(key))


def _acquire(session: Session, labeller: Labeller, keys: list[Key], *, stop: bool) -> Batch:
    """All of the queues or none, so that two runs never wait for each other."""

    def acquire(key: Key) -> None:
        queue = session.kueue.queues.items.get(key)
        if stop or (queue and (queue.hold or session.options.hold_queues)):
            batch.lease.acquire(key, stop=stop)

    session.kueue.queues.follow({namespace for namespace, _ in keys})
    attempt = 0
    while True:
        wait_until_free(session, keys)
        batch = Batch(keys, Lease(session))
        try:
            session.client.each(acquire, keys)
            session.wait(batch.lease.unseen, "Check whether something reverts changes to it.")
        except Failure as failure:
            release(session, labeller, batch)
            if not isinstance(failure, TakenError) or attempt == CONFLICT_RETRIES:
                raise
        else:
            return batch
        attempt += 1
        session.sleep(backoff(attempt))
