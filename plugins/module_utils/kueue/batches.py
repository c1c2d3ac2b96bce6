"""Working through the queues a few at a time, each under a lease that is cleaned up and released whatever happens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

from ..kube.client import CONFLICT_RETRIES
from ..kube.errors import Failure
from ..kube.mirror import Key
from ..kube.transport import backoff
from .batch import Batch, Ended
from .hold import Lease, TakenError, most_queues, wait_until_free
from .marking import Marker
from .release import release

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
    marker: Marker,
    sizes: Mapping[Key, int],
    work: Callable[[Batch], None],
    ended: Ended,
    *,
    stop: bool,
    most_objects: float,
) -> None:
    """Call `work` for each batch of the queues in `sizes`."""
    session = marker.session
    for keys in split(sizes, most_objects, min(_BATCH_QUEUES, most_queues(session.client.limits.qps))):
        session.run.check_stop()
        session.load_cluster_queues()
        batch = _acquire(marker, keys, ended, stop=stop)
        try:
            work(batch)
        finally:
            release(marker, batch)


def _acquire(marker: Marker, keys: list[Key], ended: Ended, *, stop: bool) -> Batch:
    """All of the queues or none, so that two runs never wait for each other."""
    session = marker.session

    def acquire(key: Key) -> None:
        queue = session.kueue.queues.items.get(key)
        if stop or (queue and (queue.hold or session.options.hold_queues)):
            batch.lease.acquire(key, stop=stop)

    session.kueue.queues.follow({namespace for namespace, _ in keys})
    attempt = 0
    while True:
        wait_until_free(session, keys)
        batch = Batch(keys, Lease(session), ended)
        try:
            session.client.each(acquire, keys)
            session.wait(batch.lease.unseen, "Check whether something reverts changes to it.")
        except Failure as failure:
            release(marker, batch)
            if not isinstance(failure, TakenError) or attempt == CONFLICT_RETRIES:
                raise
        else:
            return batch
        attempt += 1
        session.run.sleep(backoff(attempt))
