"""From an old and a new object to the event that Volcano's job controller sees."""

from __future__ import annotations

from dataclasses import dataclass

from ..model.api import Subject
from ..model.command import Command
from ..model.job import Job, PodGroup
from ..model.pod import Pod, PodCounts

POD_FAILED, POD_EVICTED, POD_PENDING, POD_RUNNING = "PodFailed", "PodEvicted", "PodPending", "PodRunning"
TASK_COMPLETED, TASK_FAILED = "TaskCompleted", "TaskFailed"
UNKNOWN, OUT_OF_SYNC, COMMAND_ISSUED = "Unknown", "OutOfSync", "CommandIssued"
# A PodGroup's change to any phase but Unknown. It wakes the controller and matches no policy's events.
NAMELESS = ""

NOTABLE_EVENTS = (POD_FAILED, POD_EVICTED, TASK_COMPLETED, TASK_FAILED, UNKNOWN, COMMAND_ISSUED)
EVENTS = (*NOTABLE_EVENTS, OUT_OF_SYNC, POD_PENDING, POD_RUNNING)


@dataclass(frozen=True, slots=True)
class Event:
    name: str
    task: str = ""
    pod: str = ""
    partition: str = ""
    node: str = ""
    exit_code: int = 0
    job_version: int = 0
    job_uid: str = ""
    # The action of a Command.
    action: str = ""


def derive(old: Subject | None, new: Subject | None, job: Job, counts: PodCounts) -> Event | None:
    """The event for a change, if any. A side that does not exist is None; `counts` are from after the change."""
    if old and new and new.resource_version and old.resource_version == new.resource_version:
        return None
    match old, new:
        case None, Command(action=action):
            return Event(COMMAND_ISSUED, action=action)
        case None, Job():
            return Event(OUT_OF_SYNC)
        case Job() as before, Job() as after if (before.spec_hash, before.phase) != (after.spec_hash, after.phase):
            return Event(OUT_OF_SYNC)
        case PodGroup(phase=was), PodGroup(phase=phase) if phase != was:
            return Event(UNKNOWN if phase == "Unknown" else NAMELESS)
        case None, Pod() as pod:
            return pod_event(pod, POD_PENDING)
        case Pod() as pod, None:
            return pod_event(pod, POD_EVICTED)
        case Pod(phase=was), Pod() as pod:
            return pod_event(pod, _on_entering(pod, job, counts) if pod.phase != was else _on_staying(pod, job, counts))
    return None


def latest_event(pod: Pod, job: Job, counts: PodCounts) -> Event:
    """The event that a pod's present state stands for. Events are transitions, so this is an approximation."""
    if pod.terminating:
        return pod_event(pod, POD_EVICTED)
    failing = _on_staying(pod, job, counts) == TASK_FAILED
    return pod_event(pod, TASK_FAILED if failing else _on_entering(pod, job, counts))


def pod_event(pod: Pod, name: str) -> Event:
    return Event(
        name=OUT_OF_SYNC if pod.out_of_sync else name,
        task=pod.task,
        pod=pod.name,
        partition=pod.partition,
        node=pod.node,
        exit_code=pod.exit_code if name == POD_FAILED else 0,
        job_version=pod.job_version,
        job_uid=pod.job_uid,
    )


def _on_entering(pod: Pod, job: Job, counts: PodCounts) -> str:
    """The name of the event for a pod that has just entered its phase."""
    if pod.phase == "Succeeded":
        task, done = job.task(pod.task), (counts.staying + counts.leaving)[pod.task, pod.phase]
        return TASK_COMPLETED if task and 0 < task.replicas <= done else OUT_OF_SYNC
    return {"Failed": POD_FAILED, "Running": POD_RUNNING, "Pending": POD_PENDING}.get(pod.phase, OUT_OF_SYNC)


def _on_staying(pod: Pod, job: Job, counts: PodCounts) -> str:
    """The name of the event for a pod that has changed within its phase."""
    task = job.task(pod.task)
    if pod.phase not in ("Pending", "Running") or not task or not task.replicas or task.max_retry is None:
        return OUT_OF_SYNC
    return TASK_FAILED if counts.restarts[pod.task] >= task.max_retry else OUT_OF_SYNC
