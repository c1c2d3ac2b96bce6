"""What an action does to a job in each phase."""

from __future__ import annotations

from dataclasses import dataclass

from ..model.command import Action
from ..model.job import Job, Phase
from ..model.pod import PodCounts
from .events import Event

# Which pods an action deletes.
ALL, UNFINISHED, TASK, PARTITION, POD, NONE = "all", "unfinished", "task", "partition", "pod", "none"

_TARGETS = {Action.RESTART_TASK: TASK, Action.RESTART_PARTITION: PARTITION, Action.RESTART_POD: POD}
_STOPS = {
    Action.ABORT_JOB: Phase.ABORTING,
    Action.TERMINATE_JOB: Phase.TERMINATING,
    Action.COMPLETE_JOB: Phase.COMPLETING,
}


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
        """Whether all pods, or all unfinished ones, go. Then status.version goes up, and their events are stale."""
        return self.deletes in (ALL, UNFINISHED)


def effect_of(action: str, job: Job, counts: PodCounts, event: Event | None = None) -> Effect:
    """What an action does to the job in its present phase. `event` names the task, partition or pod to restart."""
    if job.deleting:
        return Effect(job.phase, job.phase)
    if job.phase in Phase.ACTIVE:
        return _while_active(action, job, counts, event)
    if job.phase == Phase.RESTARTING:
        return _while_restarting(action, job, counts, event)
    if job.phase in (Phase.ABORTING, Phase.ABORTED) and action == Action.RESUME_JOB:
        return _restart(job, UNFINISHED)
    end = Phase.ENDS.get(job.phase, job.phase)
    pods_left = counts.count("Pending", "Running") + counts.terminating
    return Effect(job.phase if pods_left else end, end, UNFINISHED)


def _while_active(action: str, job: Job, counts: PodCounts, event: Event | None) -> Effect:
    if action == Action.RESTART_JOB:
        return _restart(job, _whole_job(job))
    if action in _STOPS:
        return Effect(_STOPS[action], Phase.ENDS[_STOPS[action]], UNFINISHED)
    if action in _TARGETS:
        target = _target(action, event)
        ignored = (action, target) == (Action.RESTART_PARTITION, NONE)
        return Effect(job.phase, job.phase) if ignored else _restart(job, target)
    if job.phase == Phase.RUNNING:
        phase = _synced_while_running(job, counts)
        return Effect(phase, phase)
    if counts.count("Running", "Succeeded", "Failed") >= job.min_available:
        return Effect(Phase.RUNNING, _synced_while_running(job, counts))
    return Effect(Phase.PENDING, Phase.PENDING)


def _while_restarting(action: str, job: Job, counts: PodCounts, event: Event | None) -> Effect:
    if action == Action.SYNC_JOB:
        deletes = NONE
    elif action in _TARGETS:
        deletes = _target(action, event)
    else:
        deletes = _whole_job(job)
    if job.retry_count >= job.max_retry:
        return Effect(Phase.FAILED, Phase.FAILED, deletes)
    task = job.task(event.task) if event else None
    of_task = sum(count for (name, _phase), count in counts.staying.items() if event and name == event.task)
    terminating = {
        ALL: counts.terminating + counts.staying.total(),
        UNFINISHED: counts.terminating + counts.count("Pending", "Running", "Unknown"),
        TASK: of_task,
        PARTITION: max(1, min(of_task, task.partition_size if task else 0)),
        POD: 1,
        NONE: counts.terminating,
    }[deletes]
    room = job.replicas - terminating >= job.status_min_available
    return Effect(Phase.PENDING if room else Phase.RESTARTING, Phase.PENDING, deletes)


def _restart(job: Job, deletes: str) -> Effect:
    return Effect(Phase.RESTARTING, Phase.PENDING if job.retries_left else Phase.FAILED, deletes, spends_retry=True)


def _whole_job(job: Job) -> str:
    """Which pods a restart of the job deletes. The last retry spares finished pods, for their logs."""
    return ALL if job.retries_left else UNFINISHED


def _target(action: str, event: Event | None) -> str:
    """Which pods a restart of a task, partition or pod deletes; NONE if the event names no target."""
    if event is None:
        return NONE
    named = event.partition if action == Action.RESTART_PARTITION else event.task
    return _TARGETS[action] if named else NONE


def _synced_while_running(job: Job, counts: PodCounts) -> str:
    """The phase in which a sync leaves a Running job."""
    succeeded = counts.count("Succeeded")
    if not job.replicas:
        return Phase.RUNNING
    if job.min_success is not None and succeeded >= job.min_success:
        return Phase.COMPLETED
    if succeeded + counts.count("Failed") == job.replicas:
        enough = job.min_success is None and succeeded >= job.min_available
        return Phase.COMPLETED if enough and not _a_task_fell_short(job, counts) else Phase.FAILED
    return Phase.PENDING if counts.count("Pending") > job.replicas - job.min_available else Phase.RUNNING


def _a_task_fell_short(job: Job, counts: PodCounts) -> bool:
    """Whether fewer pods of some task have succeeded than its minAvailable.

    Volcano checks this only if the job's minAvailable is at least the sum of its tasks'.
    """
    if job.min_available < sum(task.min_available for task in job.tasks):
        return False
    counted = {task for (task, _phase), count in counts.staying.items() if count}
    return any(
        counts.staying[task.name, "Succeeded"] < task.min_available for task in job.tasks if task.name in counted
    )
