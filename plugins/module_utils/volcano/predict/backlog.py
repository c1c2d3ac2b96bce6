"""Changes from several watches, held for a moment so that they can be put in the order in which they happened.

A pod's failure that was read after the restart that it caused would look stale.
"""

from __future__ import annotations

import heapq
import itertools
from collections import defaultdict
from dataclasses import dataclass, field

from ..model.api import JobKey
from ..model.job import Job
from .cache import Change

HOLD_SECONDS = 0.5


@dataclass(order=True, slots=True)
class _Entry:
    order: tuple[int, int]
    due: float = field(compare=False)
    change: Change | None = field(compare=False)


class Backlog:
    def __init__(self) -> None:
        self._heap: list[_Entry] = []
        self._of_job: dict[JobKey, list[_Entry]] = defaultdict(list)
        self._arrivals = itertools.count()

    def add(self, change: Change, now: float) -> None:
        # Resources in one etcd share a counter. Where they don't, only changes within the hold can be misplaced.
        version = change.subject.resource_version
        entry = _Entry((int(version) if version.isdecimal() else 0, next(self._arrivals)), now + HOLD_SECONDS, change)
        heapq.heappush(self._heap, entry)
        if isinstance(change.subject, Job):
            self._of_job[change.subject.key].append(entry)

    def pop(self, now: float) -> Change | None:
        """The earliest change, if it has been held long enough."""
        while self._heap and self._heap[0].due <= now:
            if change := self._take(heapq.heappop(self._heap)):
                return change
        return None

    def pop_kill(self, job: Job) -> list[Change]:
        """Take, out of turn, the job's changes up to the one that raises its version, if that has arrived."""
        entries = self._of_job.get(job.key, [])
        for index, entry in enumerate(entries):
            if entry.change and isinstance(entry.change.subject, Job) and entry.change.subject.version > job.version:
                return [change for earlier in entries[: index + 1] if (change := self._take(earlier))]
        return []

    def _take(self, entry: _Entry) -> Change | None:
        change, entry.change = entry.change, None
        if change and isinstance(change.subject, Job):
            self._of_job[change.subject.key].remove(entry)
            if not self._of_job[change.subject.key]:
                del self._of_job[change.subject.key]
        return change
