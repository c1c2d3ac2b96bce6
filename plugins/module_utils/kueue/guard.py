"""Keeps asking, while a batch is handed over, whether the plan still holds."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence

from .catalog import with_queues
from .manifests import Task
from .queues import is_confirmed
from .recheck import Premises, Recheck
from .sentinels import NO_KUEUE
from .session import Session
from .workloads import Workload

# ClusterQueues may not be watched, so they are read again this often.
_REREAD_SECONDS = 1


class Guard:
    def __init__(self, session: Session, planned: Premises, tasks: Sequence[Task]) -> None:
        self._session, self._planned, self._tasks = session, planned, tasks
        self._catalog, self._read_at = planned.catalog, 0.0
        self._recheck: Recheck | None = None
        self._lock = threading.Lock()
        # Pending Workloads that the watch has shown, by UID and priority, and those that the last recheck knew of.
        self._rivals: dict[tuple[str, int], Workload] = {}
        self._weighed = 0
        session.kueue.workloads.observers.append(self._note_rival)

    def close(self) -> None:
        self._session.kueue.workloads.observers.remove(self._note_rival)

    def refresh(self) -> None:
        """A lagging Kueue could yet act on an earlier spec of a ClusterQueue, so it must have seen the present one."""
        names = sorted({task.cluster_queue for task in self._tasks})

        def unseen() -> str:
            self._read()
            queues = self._catalog.cluster_queues
            late = (name for name in names if name in queues and not is_confirmed(queues[name]))
            return next((f"Kueue to see the last change of ClusterQueue {name}" for name in late), "")

        if self._session.options.hold_queues:
            self._session.wait(unseen, NO_KUEUE)
        else:
            self._read()

    def objection(self, task: Task) -> str:
        with self._lock:
            if time.monotonic() - self._read_at > _REREAD_SECONDS:
                self._read()
            if self._recheck is None or self._weighed < len(self._rivals):
                kueue, rivals = self._session.kueue, dict(self._rivals)
                # An observer hears of a Workload just before the mirror has it.
                unlisted = [each for each in rivals.values() if each.key not in kueue.workloads.items]
                workloads = [*kueue.workloads.present(), *unlisted]
                self._recheck = Recheck(self._planned, self._tasks, self._catalog, workloads, kueue.queues.present())
                self._weighed = len(rivals)
            objection = self._recheck.objection(task)
        return objection and f"This came about after the plan. {objection}"

    def _read(self) -> None:
        self._catalog = with_queues(self._catalog, self._session.client, self._session.kueue.resources)
        self._read_at, self._recheck = time.monotonic(), None

    def _note_rival(self, workload: Workload) -> None:
        if workload.pending and not workload.ours:
            self._rivals[workload.uid, workload.priority] = workload
