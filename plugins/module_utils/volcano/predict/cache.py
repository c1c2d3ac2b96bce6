"""A copy of what Volcano's job controller has cached, which turns each change into a prediction."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..model.api import JobKey, Subject
from ..model.job import Job, PodGroup
from ..model.pod import Pod, PodCounts
from .events import derive
from .prediction import Prediction, predict


@dataclass(frozen=True, slots=True)
class Change:
    subject: Subject
    deleted: bool = False


class ControllerCache:
    def __init__(self) -> None:
        self._by_uid: dict[str, Subject] = {}
        self._jobs: dict[JobKey, Job] = {}
        self._counts: dict[JobKey, PodCounts] = {}

    def apply(self, change: Change) -> Prediction | None:
        """Record a change, and predict what the controller does about it. None if it gives no event."""
        subject, key = change.subject, change.subject.key
        old = self._by_uid.pop(subject.uid, None)
        new = None if change.deleted else subject
        if new:
            self._by_uid[new.uid] = new
        if isinstance(subject, Pod):
            if isinstance(old, Pod):
                self._move_count(old.key, old, None)
            if not change.deleted:
                self._move_count(key, None, subject)
            # The controller goes by the pod's last state, which its deletion carries.
            old = subject if old and change.deleted else old
        elif isinstance(new, Job):
            self._jobs[key] = new
        elif isinstance(subject, Job) and key in self._jobs and self._jobs[key].uid == subject.uid:
            del self._jobs[key]
        job, counts = self._jobs.get(key), self._counts.get(key) or PodCounts()
        if job is None or job.deleting:
            return None
        event = derive(old, new, job, counts)
        return predict(event, job, counts) if event else None

    def catch_up(self, listed: Sequence[Subject]) -> list[Prediction]:
        """Take on a whole list, and predict for what has changed, by the jobs as they are now."""
        present = {subject.uid for subject in listed}
        changes = [Change(subject, deleted=True) for uid, subject in self._by_uid.items() if uid not in present]
        changes += [Change(step) for subject in listed for step in self._steps_to(subject)]
        changes.sort(key=lambda change: not isinstance(change.subject, Job))
        return [prediction for change in changes if (prediction := self.apply(change))]

    def knows_job(self, key: JobKey) -> bool:
        return key in self._jobs

    def load(self, listed: Iterable[Subject]) -> None:
        for subject in listed:
            self.apply(Change(subject))

    def _steps_to(self, subject: Subject) -> Iterator[Subject]:
        """The states that a listed object must have passed since it was last seen, ending with the listed one."""
        known = self._by_uid.get(subject.uid)
        if isinstance(subject, PodGroup) and known is None:
            yield replace(subject, phase="", resource_version="")
        if isinstance(subject, Pod):
            if not isinstance(known, Pod):
                known = replace(subject, phase="Pending", restarts=0, resource_version="")
                yield known
            if known.phase != subject.phase and known.restarts < subject.restarts and not subject.finished:
                yield replace(subject, restarts=known.restarts, resource_version="")
        yield subject

    def _move_count(self, key: JobKey, old: Pod | None, new: Pod | None) -> None:
        """Update a job's pod counts, and forget them once it has no pods."""
        counts = self._counts.pop(key, PodCounts()).moved(old, new)
        if counts.staying or counts.leaving:
            self._counts[key] = counts
