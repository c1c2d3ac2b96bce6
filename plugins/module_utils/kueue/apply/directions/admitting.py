"""Giving running work an admitted Workload, while its queue is on hold.

Someone may lift the hold. In a preempting queue, a Workload has the lowest priority until it is admitted.
`reclaimWithinCohort: Any` ignores priority, so there only one is pending at a time.

Where Kueue is not watching, nobody would remove a finalizer or set `PodsReady`. So our Workloads have no finalizer, and
ready work gets that condition. Kueue before 0.18 needs it under another field manager, in a separate write.
"""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from typing import ClassVar, TypeVar

from ....kube.client import CONFLICT_RETRIES
from ....kube.errors import ConflictError, Failure, NotFoundError
from ....kube.mirror import Key
from ....kube.objects import Json, format_time, uid_of, version_of
from ....kube.reasons import Reason
from ...api import marks
from ...api.settings import Settings
from ...api.versions import ADMISSION_HAS_READINESS
from ...model.members import State
from ...model.snapshot import Snapshot
from ...model.workloads import Workload, read_workload
from ...plan.plan import IMPORTED
from ...plan.steps import Import
from ...plan.writes import manifests
from ...plan.writes.alteration import lost_marks
from ...reasons.writing import WriteProblem
from ..protocol.direction import Direction
from ..protocol.discard import discard
from ..protocol.guard import Guard
from ..protocol.hold import Hold, Labels
from ..protocol.labeller import Labeller
from ..protocol.turn import EndedError, Turn
from ..protocol.verification import Verifier
from ..session import Session

AnyImport = TypeVar("AnyImport", bound=Import)


class Admitting(Direction[AnyImport]):
    """What an import and a move share: each leaves labelled work under an admitted Workload."""

    writes_per_step = 2
    admits = True
    # What the report says of work that fails the final check.
    fault: ClassVar[WriteProblem]

    def __init__(self, labeller: Labeller, steps: Sequence[AnyImport], planned: Snapshot, uids: dict[Key, str]) -> None:
        """`uids` has the UID of each step's Workload, by the time that the step is complete."""
        super().__init__(labeller, steps, IMPORTED)
        self._planned, self._uids = planned, uids

    @property
    def workload_uids(self) -> set[str]:
        return set(self._uids.values())

    def write(self, turn: Turn[AnyImport]) -> None:
        with closing(Guard(self.session, self._planned, turn.steps)) as guard:
            guard.refresh()
            self.write_guarded(turn, guard)

    @abstractmethod
    def write_guarded(self, turn: Turn[AnyImport], guard: Guard) -> None:
        """Send the writes of one turn, and ask the guard before each whether the plan still holds."""

    def faults(self, verifier: Verifier, steps: Sequence[AnyImport]) -> Iterator[tuple[AnyImport, Reason]]:
        found = verifier.faults([step.work for step in steps], managed=True)
        for step, fault_of_work in zip(steps, found, strict=True):
            key = step.workload_key
            if fault := fault_of_work or verifier.trouble(step.work, key, self._uids[key]):
                yield step, self.fault(fault=fault)


class Admissions:
    """The Workloads that one run creates or adopts."""

    def __init__(self, session: Session, settings: Settings) -> None:
        self.uids: dict[Key, str] = {}
        self._session = session
        self._one_pending = threading.Lock()
        self._admission_has_readiness = settings.is_at_least(ADMISSION_HAS_READINESS)

    def admit(self, hold: Hold, guard: Guard, step: Import) -> None:
        """See that the step has an admitted Workload. Until its owners are labelled, the release would end that."""
        session, key = self._session, step.workload_key
        # If someone lifts the hold, each Workload that is pending then could reclaim, whatever its priority.
        with self._one_pending if step.reclaims else nullcontext():
            guard.require(step)
            hold.loose[key] = step.queue_key, Labels.UNKNOWN if step.existing else Labels.NEVER_SENT
            preconditions = self._ensure_workload(hold, step, session.fresh_workload(key) if step.existing else None)
            for attempt in range(CONFLICT_RETRIES + 1):
                if preconditions is None or self._send_admission(step, preconditions, attempt):
                    break
                if (found := session.fresh_workload(key)) is None:
                    raise self._loss_of_workload(step)
                preconditions = self._ensure_workload(hold, step, found)
        if step.preempts or (step.existing and step.existing.priority == marks.LOWEST_PRIORITY):
            patch = {"metadata": {"uid": self.uids[key]}, "spec": {"priority": step.priority.value}}
            session.client.patch(session.workloads, *key, patch, metadata_only=True)

    def await_mirrored(self, steps: list[Import]) -> None:
        """Wait until the run's own watch shows what became of these admissions."""

        def unseen() -> str:
            items = self._session.kueue.workloads.items
            for key in (step.workload_key for step in steps):
                seen = items.get(key)
                if key not in items or (seen and (seen.uid != self.uids[key] or (seen.pending and not seen.judged))):
                    return f"the admission of Workload {'/'.join(key)} to show"
            return ""

        self._session.wait(unseen, "Check the connection to the API server.")

    def require_sound(self, step: Import) -> None:
        """Raise unless the work would go on running under its Workload, if it were labelled now."""
        mirror = self._session.kueue.workloads
        if mirror.connected and not self._fault(step, mirror.items.get(step.workload_key)):
            return
        if fault := self._fault(step, self._session.fresh_workload(step.workload_key)):
            raise Failure(WriteProblem.WORKLOAD_UNSOUND(fault=fault))

    def _fault(self, step: Import, workload: Workload | None) -> str:
        if workload is None or workload.uid != self.uids[step.workload_key]:
            return "gone"
        if workload.trouble:
            return workload.trouble
        is_still_lowered = workload.priority == marks.LOWEST_PRIORITY and step.priority.value != marks.LOWEST_PRIORITY
        if is_still_lowered or workload.queue != step.queue or not workload.matches(step.work):
            return "not stored as it was sent"
        return ""

    def _loss_of_workload(self, step: Import) -> Failure:
        """The error for a Workload that has gone: a failure if its work still runs, and otherwise an EndedError."""
        members = (self._session.fresh_member(m.kind, m.namespace, m.name, m.uid) for m in step.work.members)
        if any(member and member.state is State.RUNNING for member in members):
            return Failure(WriteProblem.WORKLOAD_DELETED())
        return EndedError(WriteProblem.ENDED())

    def _send_admission(self, step: Import, preconditions: Json, attempt: int) -> bool:
        """Write the Workload's admission. Returns False if it has changed or gone, and must be read again."""
        session = self._session
        # With a resourceVersion, so that a late retry cannot wipe out an eviction.
        status = manifests.admission(step, session.workloads, format_time(session.client.now()), preconditions)
        apply = partial(session.client.apply_status, session.workloads, metadata_only=True, urgent=step.preempts)
        try:
            if step.work.ready and session.has_kueue(step.queue_key) and not self._admission_has_readiness:
                readiness, status = manifests.readiness_apart(status)
                reply = apply(readiness, field_manager=manifests.READINESS_MANAGER)
                status["metadata"] = status["metadata"] | {"resourceVersion": version_of(reply)}
            apply(status, field_manager=manifests.ADMISSION_MANAGER)
        except (ConflictError, NotFoundError):
            if attempt == CONFLICT_RETRIES:
                raise
            return False
        return True

    def _ensure_workload(self, hold: Hold, step: Import, found: Workload | None) -> Json | None:
        """See that the step has a Workload. Returns the preconditions for admitting it, or None if it is admitted."""
        session, key = self._session, step.workload_key
        for _attempt in range(CONFLICT_RETRIES):
            if found and found.uid != self.uids.get(key) and not found.never_admitted:
                hold.loose[key] = step.queue_key, Labels.UNKNOWN
            if found and found.serves(step.work, step.queue):
                return self._adopt(step, found)
            if found and not (found.never_admitted and discard(session, found, others_kept_out=False)):
                break
            if not step.needs_admission:
                break
            try:
                return self._create(hold, step)
            except ConflictError:
                found = session.fresh_workload(key)
        raise Failure(WriteProblem.WORKLOAD_TAKEN_OVER())

    def _adopt(self, step: Import, found: Workload) -> Json | None:
        """Go on with the Workload of an earlier run, or of Kueue's importer."""
        session = self._session
        if self.uids.get(found.key) != found.uid:
            # Also a new resourceVersion, after which a deletion that a killed run has sent can no longer land.
            marked = {"labels": step.add_labels, "annotations": {marks.FENCE: session.id}}
            found = read_workload(
                session.client.patch(session.workloads, *found.key, {"metadata": marked | {"uid": found.uid}})
            )
            self.uids[found.key] = found.uid
        return {"uid": found.uid, "resourceVersion": found.version} if found.never_admitted else None

    def _create(self, hold: Hold, step: Import) -> Json:
        session, workload = self._session, manifests.workload(step, self._session.workloads)
        hold.require([step.queue_key])
        stands = partial(hold.is_intact, step.queue_key)
        created = session.client.create(session.workloads, workload, metadata_only=True, still_wanted=stands)
        self.uids[step.workload_key] = uid_of(created)
        if what := lost_marks(workload, created):
            # Without our mark, no later step would know it for ours.
            session.client.delete(session.workloads, *step.workload_key, uid=uid_of(created))
            raise session.altered(f"{what} of its Workload", session.workloads, step.work.namespace, "CREATE")
        return {"uid": uid_of(created), "resourceVersion": version_of(created)}
