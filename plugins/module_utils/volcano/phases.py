"""What an action does to a job in each phase."""

from __future__ import annotations

from dataclasses import dataclass

from .events import Event
from .job import (
    ABORTED,
    ABORTING,
    COMPLETED,
    COMPLETING,
    FAILED,
    PENDING,
    RESTARTING,
    RUNNING,
    TERMINATED,
    TERMINATING,
    Job,
)
from .policies import (
    ABORT_JOB,
    COMPLETE_JOB,
    RESTART_JOB,
    RESTART_PARTITION,
    RESTART_POD,
    RESTART_TASK,
    RESUME_JOB,
    SYNC_JOB,
    TERMINATE_JOB,
)
from .tally import Tally

# Which pods an action deletes.
ALL, UNFINISHED, TASK, PARTITION, POD, NONE = "all", "unfinished", "task", "partition", "pod", "none"

_TARGETS = {RESTART_TASK: TASK, RESTART_PARTITION: PARTITION, RESTART_POD: POD}
_STOPS = {ABORT_JOB: ABORTING, TERMINATE_JOB: TERMINATING, COMPLETE_JOB: COMPLETING}
_ENDS = {ABORTING: ABORTED, TERMINATING: TERMINATED, COMPLETING: COMPLETED}


@dataclass(frozen=True, slots=True)
class Effect:
    # The phase that this one action leaves the job in.
    next_phase: str
    # The phase in which it comes to rest once the deleted pods are gone, before any new pod is scheduled.
    settles_in: str
    deletes: str = NONE
    spends_retry: bool = False

    @property
    def kills_job(self) -> bool:
        """If so, status.version goes up, and the events of all present pods are stale."""
        return self.deletes in (ALL, UNFINISHED)


def effect_of(action: str, job: Job, tally: Tally, event: Event | None = None) -> Effect:
    """`event` names the target of a targeted restart."""
    if job.deleting:
        return Effect(job.phase, job.phase)
    if job.phase in (PENDING, RUNNING):
        return _while_active(action, job, tally, event)
    if job.phase == RESTARTING:
        return _while_restarting(action, job, tally, event)
    if job.phase in (ABORTING, ABORTED) and action == RESUME_JOB:
        return _restart(job, UNFINISHED)
    end = _ENDS.get(job.phase, job.phase)
    return Effect(job.phase if tally.count("Pending", "Running") + tally.terminating else end, end, UNFINISHED)


def _while_active(action: str, job: Job, tally: Tally, event: Event | None) -> Effect:
    if action == RESTART_JOB:
        return _restart(job, _all_pods(job))
    if action in _STOPS:
        return Effect(_STOPS[action], _ENDS[_STOPS[action]], UNFINISHED)
    if action in _TARGETS:
        target = _target(action, event)
        return Effect(job.phase, job.phase) if (action, target) == (RESTART_PARTITION, NONE) else _restart(job, target)
    if job.phase == RUNNING:
        phase = _synced_while_running(job, tally)
        return Effect(phase, phase)
    if tally.count("Running", "Succeeded", "Failed") >= job.min_available:
        return Effect(RUNNING, _synced_while_running(job, tally))
    return Effect(PENDING, PENDING)


def _while_restarting(action: str, job: Job, tally: Tally, event: Event | None) -> Effect:
    deletes = NONE if action == SYNC_JOB else _target(action, event) if action in _TARGETS else _all_pods(job)
    if job.retry_count >= job.max_retry:
        return Effect(FAILED, FAILED, deletes)
    task = job.task(event.task) if event else None
    of_task = sum(count for (name, _), count in tally.staying.items() if event and name == event.task)
    terminating = {
        ALL: tally.terminating + tally.staying.total(),
        UNFINISHED: tally.terminating + tally.count("Pending", "Running", "Unknown"),
        TASK: of_task,
        PARTITION: max(1, min(of_task, task.partition_size if task else 0)),
        POD: 1,
        NONE: tally.terminating,
    }[deletes]
    return Effect(PENDING if job.replicas - terminating >= job.status_min_available else RESTARTING, PENDING, deletes)


def _restart(job: Job, deletes: str) -> Effect:
    return Effect(RESTARTING, PENDING if job.retries_left else FAILED, deletes, spends_retry=True)


def _all_pods(job: Job) -> str:
    # The last retry spares finished pods, for their logs.
    return ALL if job.retries_left else UNFINISHED


def _target(action: str, event: Event | None) -> str:
    named = event and {RESTART_TASK: event.task, RESTART_PARTITION: event.partition, RESTART_POD: event.task}[action]
    return _TARGETS[action] if named else NONE


def _synced_while_running(job: Job, tally: Tally) -> str:
    succeeded = tally.count("Succeeded")
    if not job.replicas:
        return RUNNING
    if job.min_success is not None and succeeded >= job.min_success:
        return COMPLETED
    if succeeded + tally.count("Failed") == job.replicas:
        enough = job.min_success is None and succeeded >= job.min_available
        return COMPLETED if enough and not _a_task_fell_short(job, tally) else FAILED
    return PENDING if tally.count("Pending") > job.replicas - job.min_available else RUNNING


def _a_task_fell_short(job: Job, tally: Tally) -> bool:
    counted = {task for (task, _), count in tally.staying.items() if count}
    return job.min_available >= sum(task.min_available for task in job.tasks) and any(
        tally.staying[task.name, "Succeeded"] < task.min_available for task in job.tasks if task.name in counted
    )
