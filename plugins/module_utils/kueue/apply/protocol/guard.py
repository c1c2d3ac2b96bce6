"""Keeps asking, while the steps of a turn are written, whether the plan still holds.

The run rereads the ClusterQueues every second, and watches for pending Workloads. Where a queue preempts, it also lists
suspended jobs and gated pods, which may have no Workload yet. It weighs the risks on any change and after the last
label, even when ending early. A new risk takes the turn's labels off again. If it cannot tell, or cannot do that, the
queues stay on hold.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from dataclasses import replace

from ....kinds.abilities import Queueable
from ....kinds.base import NOTHING, Referred
from ....kinds.read.jobs import read_referred
from ....kinds.registry import QUEUEABLE
from ....kube.errors import Failure
from ....kube.objects import dig
from ....kube.reasons import Reason
from ...admission.policies import has_preemptors
from ...api.local_queues import is_confirmed
from ...model.members import Member
from ...model.snapshot import Snapshot
from ...model.workloads import Workload
from ...plan.risks.recheck import Recheck
from ...plan.steps import Import, Readmission
from ...read.catalog import with_queues
from ...read.members import read_waiting
from ...reasons.writing import WriteProblem
from ..session import Session
from .sentinels import NO_KUEUE

# ClusterQueues may not be watched, so they are read again this often.
_REREAD_SECONDS = 1


class Guard:
    def __init__(self, session: Session, planned: Snapshot, steps: Sequence[Import]) -> None:
        self._session, self._planned, self._steps = session, planned, steps
        self._catalog, self._read_at = planned.catalog, 0.0
        self._recheck: Recheck | None = None
        self._lock = threading.Lock()
        # Pending Workloads that the watch has shown, by UID and priority, and those that the last recheck knew of.
        self._rivals: dict[tuple[str, int], Workload] = {}
        self._rivals_checked = 0
        self._waiting: dict[Queueable, list[Member]] = {kind: [] for kind in QUEUEABLE}
        self._referred: Referred = NOTHING
        session.kueue.workloads.observers.append(self._note_rival)

    def close(self) -> None:
        self._session.kueue.workloads.observers.remove(self._note_rival)

    def refresh(self) -> None:
        """Read the queues, the waiting work and the objects that the jobs refer to again.

        If queues are held, wait for Kueue to see each ClusterQueue's present spec: it could yet act on an earlier one.
        """
        names = sorted({step.cluster_queue for step in self._steps})

        def unseen() -> str:
            self._read()
            queues = self._catalog.cluster_queues
            late = (name for name in names if name in queues and not is_confirmed(queues[name]))
            return next((f"Kueue to see the last change of ClusterQueue {name}" for name in late), "")

        if self._session.options.hold_queues:
            self._session.wait(unseen, NO_KUEUE)
        else:
            self._read()
        self._read_waiting()
        self._referred = read_referred(
            self._session.client, {each for step in self._steps for each in step.work.lead.references}
        )

    def reread(self) -> None:
        """Read the queues and the waiting work again without waiting for Kueue, for the last check of a turn."""
        self._read()
        self._read_waiting()

    def referred_objects_changed(self, job: Member) -> bool:
        """Whether an object that the job's pod sets come from had changed by the last refresh."""
        return any(
            dig(self._referred.get(each), "spec") != dig(job.context.referred.get(each), "spec")
            for each in job.references
        )

    def objection(self, step: Import) -> Reason | None:
        """Why the step has become unsafe since the plan; None if it has not."""
        with self._lock:
            if time.monotonic() - self._read_at > _REREAD_SECONDS:
                self._read()
            if self._recheck is None or self._rivals_checked < len(self._rivals):
                kueue, rivals = self._session.kueue, dict(self._rivals)
                # An observer hears of a Workload just before the mirror has it.
                workloads = {each.key: each for each in rivals.values()} | kueue.workloads.items
                current = replace(
                    self._planned,
                    catalog=self._catalog,
                    workloads={key: each for key, each in workloads.items() if each},
                    queues={each.key: each for each in kueue.queues.present()},
                )
                waiting = [member for members in self._waiting.values() for member in members]
                self._recheck = Recheck(self._planned, current, self._session.options, self._steps, waiting)
                self._rivals_checked = len(rivals)
            objection = self._recheck.objection(step)
        return objection and WriteProblem.UNSAFE_SINCE_PLAN(objection=objection)

    def require(self, step: Import) -> None:
        """Raise if the step has become unsafe since the plan."""
        if objection := self.objection(step):
            raise Failure(objection)

    def _read(self) -> None:
        self._catalog = with_queues(self._catalog, self._session.client, self._session.kueue)
        self._read_at, self._recheck = time.monotonic(), None

    def _read_waiting(self) -> None:
        session, catalog = self._session, self._catalog
        names = {step.cluster_queue for step in self._steps}
        names.update(step.current.cluster_queue for step in self._steps if isinstance(step, Readmission))
        if any(has_preemptors(catalog, name) for name in names & catalog.cluster_queues.keys()):
            namespaces = {step.work.namespace for step in self._steps}
            self._waiting = read_waiting(session.client, self._waiting, namespaces, session.options)
            self._recheck = None

    def _note_rival(self, workload: Workload) -> None:
        if workload.pending and not workload.ours:
            self._rivals[workload.uid, workload.priority] = workload
