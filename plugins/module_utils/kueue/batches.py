"""Working through the queues a few at a time, each under a lease that is cleaned up and released whatever happens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..kube.client import CONFLICT_RETRIES, Selection
from ..kube.errors import Failure
from ..kube.mirror import Key
from ..kube.transport import backoff
from . import marks
from .discard import discard
from .hold import Lease, TakenError, wait_until_free
from .recovery import left_on_hold
from .session import Session
from .workloads import Workload, read_workload

# Small queues share the waits for Kueue, but none waits long for the others' writes.
BATCH_OBJECTS = 250
_BATCH_QUEUES = 32


@dataclass(slots=True)
class Batch:
    queues: list[Key]
    lease: Lease
    # The Workloads to discard before the release, unless labelled work depends on them by then.
    loose: dict[Key, Key] = field(default_factory=dict)
    # Whether Kueue may not yet have seen that an owner of one of those has lost its labels.
    unsettled: bool = False
    discarded: set[Key] = field(default_factory=set)


def split(sizes: Mapping[Key, int], first: set[Key], most_objects: float) -> Iterator[list[Key]]:
    batch: list[Key] = []
    for key in sorted(sizes, key=lambda key: (key not in first, key)):
        if batch and (len(batch) == _BATCH_QUEUES or sum(map(sizes.__getitem__, batch)) + sizes[key] > most_objects):
            yield batch
            batch = []
        batch.append(key)
    if batch:
        yield batch


def work_through(
    session: Session,
    sizes: Mapping[Key, int],
    abandoned: Sequence[Workload],
    work: Callable[[Batch], None],
    *,
    stop: bool,
    most_objects: float,
) -> set[Key]:
    """Call `work` for each batch of the queues in `sizes`, and tidy up the queues that killed runs have left.

    Returns the Workloads that were discarded.
    """
    # These go first: they may be on hold, or have a Workload whose name is now wanted in another queue.
    untidy = {queue.key for queue in left_on_hold(session)} | {(w.namespace, w.queue) for w in abandoned}
    discarded: set[Key] = set()
    for keys in split({**dict.fromkeys(untidy, 0), **sizes}, untidy, most_objects):
        session.run.check_stop()
        batch = _acquire(session, keys, {key for key in keys if stop and key in sizes})
        try:
            for workload in (each for each in abandoned if (each.namespace, each.queue) in keys):
                batch.loose[workload.key] = workload.namespace, workload.queue
                batch.unsettled |= workload.admitted
            work(batch)
        finally:
            _let_go(session, batch)
        discarded |= batch.discarded
    return discarded


def release_left_holds(session: Session) -> None:
    """For a run that could not read enough to do more."""
    work_through(session, {}, [], lambda _: None, stop=False, most_objects=BATCH_OBJECTS)


def _acquire(session: Session, keys: list[Key], stopping: set[Key]) -> Batch:
    """All of the queues or none, so that two runs never wait for each other."""

    def acquire(key: Key) -> None:
        queue = session.kueue.queues.items.get(key)
        if key in stopping or (queue and (queue.hold or session.options.hold_queues)):
            batch.lease.acquire(key, stop=key in stopping)

    session.kueue.queues.follow({namespace for namespace, _ in keys})
    attempt = 0
    while True:
        wait_until_free(session, keys)
        batch = Batch(keys, Lease(session))
        try:
            session.client.each(acquire, keys)
            session.wait(batch.lease.unseen, "Check whether something reverts changes to it.")
        except Failure as failure:
            _let_go(session, batch)
            if not isinstance(failure, TakenError) or attempt == CONFLICT_RETRIES:
                raise
        else:
            return batch
        attempt += 1
        session.run.sleep(backoff(attempt))


def _let_go(session: Session, batch: Batch) -> None:
    batch.lease.release(keep=_tidy_up(session, batch))
    session.run.report.changes += len(batch.lease.taken_over)


def _tidy_up(session: Session, batch: Batch) -> set[Key]:
    """The queues that must stay on hold: released with an unadmitted Workload of ours, Kueue would preempt for it."""
    report, lease = session.run.report, batch.lease
    try:
        for namespace in {namespace for namespace, _ in lease.taken_over}:
            # The killed run may have gone on writing after our survey.
            ours = session.client.scan(Selection(session.workloads, namespace, marks.IMPORTED), read_workload).items
            batch.loose |= {
                w.key: (namespace, w.queue) for w in ours if w.never_admitted and (namespace, w.queue) in batch.queues
            }
    except Failure as failure:
        report.error(f"{failure} The queues that a killed run held stay on hold; run again to release them.")
        return set(batch.queues)
    if batch.unsettled:
        session.settle()
    stuck: set[Key] = set()

    def tidy(key: Key) -> None:
        queue = batch.loose[key]
        try:
            workload = None if queue in stuck else session.fresh_workload(key)
            locked = lease.shuts_others_out(queue)
            if workload and workload.queue == queue[1] and discard(session, workload, locked=locked):
                batch.discarded.add(key)
        except Failure as failure:
            stuck.add(queue)
            report.error(
                f"{failure} LocalQueue {'/'.join(queue)} is not released; run again to clean up and release it."
            )

    session.client.each(tidy, batch.loose)
    return stuck
