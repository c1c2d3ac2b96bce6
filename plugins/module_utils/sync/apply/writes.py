"""Many independent writes: one that fails stops no other, but an interrupt or a dead server stops them all."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import TypeVar

from ...kube.errors import ApiError, Failure, TransportError
from ...kube.reasons import Reason
from ...task.module import Run
from ..reasons import Syncing

T = TypeVar("T")

# Each of these has used up its retries. Thousands more would take hours to fail the same way.
_OUTAGES_IN_A_ROW = 16


def write_each(
    run: Run, what: str, items: Sequence[T], write: Callable[[T], T], failed: Callable[[T, Reason], T]
) -> list[T]:
    """Call `write` on the items in parallel. Returns each result, or what `failed` makes of the item and its error.

    A dry run writes nothing, and returns the items as they were planned.
    """
    if run.dry_run:
        return list(items)
    lock = threading.Lock()
    tick_progress = run.progress.meter(what, len(items))
    outages = 0

    def attempt(item: T) -> T:
        nonlocal outages
        if outages >= _OUTAGES_IN_A_ROW:
            return failed(item, Syncing.SERVER_DOWN())
        result: T | Failure
        try:
            run.check_stop()
            result = write(item)
        except Failure as failure:
            result = failure
        server_fault = isinstance(result, ApiError) and result.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        with lock:
            outages = outages + 1 if server_fault or isinstance(result, TransportError) else 0
        tick_progress()
        return failed(item, result.reason) if isinstance(result, Failure) else result

    return run.client.each(attempt, items)
