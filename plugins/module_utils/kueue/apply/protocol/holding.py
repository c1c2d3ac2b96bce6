"""Holding some queues for a time, and the waits for Kueue to see the hold and its release.

Before holding a queue again, the run waits until Kueue has seen the release and answered a sentinel, so that waiting
work is admitted.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ....kube.client import CONFLICT_RETRIES
from ....kube.errors import Failure
from ....kube.mirror import Key
from ....kube.transport import backoff
from ...api.local_queues import is_confirmed
from ..session import Session
from .hold import Hold
from .labeller import Labeller
from .lease import Lease, TakenError, wait_until_free
from .release import release
from .sentinels import NO_KUEUE, await_workloads_seen


@contextmanager
def held(labeller: Labeller, keys: list[Key], *, stop: bool) -> Iterator[Hold]:
    """Lock the queues against other runs, and clean up and release them afterwards, whatever happens.

    With `stop` they are also put on hold, and Kueue has confirmed that before the block starts.
    """
    session = labeller.session
    session.check_stop()
    if keys:
        session.load_cluster_queues()
    hold = _acquire(labeller, keys, stop=stop)
    try:
        if stop:
            _await_holds(session, hold)
        yield hold
    finally:
        release(labeller, hold)


def await_release(session: Session, keys: Collection[Key]) -> None:
    """Wait until Kueue has seen these queues released, and has then had a turn at their Workloads."""
    released = sorted(set(keys) - session.held_throughout)
    watched = [key for key in released if session.options.hold_queues and session.has_kueue(key)]

    def unseen() -> str:
        for key in watched:
            queue = session.kueue.queues.items.get(key)
            if queue and (queue.holder == session.id or not is_confirmed(queue.obj)):
                return f"Kueue to see the release of {queue}"
        return ""

    if watched:
        session.wait(unseen, NO_KUEUE)
        await_workloads_seen(session, watched[0][0])


def _await_holds(session: Session, hold: Hold) -> None:
    def unconfirmed() -> str:
        hold.require(hold.queues)
        for queue in filter(None, map(session.kueue.queues.items.get, hold.queues)):
            if not queue.stopped and (session.has_kueue(queue.key) or queue.is_new(session.client.now())):
                return f"Kueue to confirm the hold on {queue}"
        return ""

    session.wait(unconfirmed, NO_KUEUE)


def _acquire(labeller: Labeller, keys: list[Key], *, stop: bool) -> Hold:
    """Take all of the queues or none, so that two runs never wait for each other."""
    session = labeller.session

    def acquire(key: Key) -> None:
        queue = session.kueue.queues.items.get(key)
        if stop or (queue and (queue.hold or session.options.hold_queues)):
            hold.lease.acquire(key, stop=stop)

    session.kueue.queues.follow({namespace for namespace, _name in keys})
    attempt = 0
    while True:
        wait_until_free(session, keys)
        hold = Hold(keys, Lease(session), stopped=stop)
        try:
            session.client.each(acquire, keys)
            session.wait(hold.lease.unseen, "Check whether something reverts changes to it.")
        except Failure as failure:
            release(labeller, hold)
            if not isinstance(failure, TakenError) or attempt == CONFLICT_RETRIES:
                raise
        else:
            return hold
        attempt += 1
        session.sleep(backoff(attempt))
