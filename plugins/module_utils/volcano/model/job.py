"""A Volcano Job with its PodGroup and its priority, as far as Volcano's decisions depend on them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from ...kube.objects import PREFIX, Json, annotations_of, dig, is_terminating, labels_of, name_of, owners_of
from .api import Subject, identity_of
from .pod import PodCounts

_DEFAULT_MAX_RETRY = 3


class Phase:
    PENDING, RUNNING, RESTARTING, ABORTING, ABORTED = "Pending", "Running", "Restarting", "Aborting", "Aborted"
    TERMINATING, TERMINATED, COMPLETING, COMPLETED = "Terminating", "Terminated", "Completing", "Completed"
    FAILED = "Failed"

    ACTIVE, FINAL = (PENDING, RUNNING), (COMPLETED, TERMINATED, FAILED)
    # Where each phase ends in which the job waits for its pods to go.
    ENDS = MappingProxyType({ABORTING: ABORTED, TERMINATING: TERMINATED, COMPLETING: COMPLETED})
    ALL = (*ACTIVE, RESTARTING, *ENDS, ABORTED, *FINAL)


@dataclass(frozen=True, slots=True)
class Policy:
    path: str
    action: str
    events: tuple[str, ...]
    exit_code: int | None
    timeout: str | None


@dataclass(frozen=True, slots=True)
class TaskSpec:
    name: str
    replicas: int
    min_available: int
    partition_size: int
    # None for no limit.
    max_retry: int | None
    policies: tuple[Policy, ...]


@dataclass(frozen=True, slots=True)
class Job(Subject):
    labels: Mapping[str, str]
    # The annotations that this collection wrote.
    annotations: Mapping[str, str]
    deleting: bool
    spec_hash: int
    queue: str
    priority_class: str
    tasks: tuple[TaskSpec, ...]
    policies: tuple[Policy, ...]
    min_available: int
    min_success: int | None
    max_retry: int
    phase: str
    version: int
    retry_count: int
    status_min_available: int
    counts: PodCounts

    @property
    def replicas(self) -> int:
        return sum(task.replicas for task in self.tasks)

    @property
    def retries_left(self) -> int:
        """How many more restarts or resumes it survives: the one that reaches maxRetry fails it."""
        return max(0, self.max_retry - self.retry_count - 1)

    def task(self, name: str) -> TaskSpec | None:
        return next((task for task in self.tasks if task.name == name), None)

    @classmethod
    def parse(cls, job: Json) -> Job:
        """Read a job or its manifest. What a manifest leaves out gets the default of Volcano's webhook."""
        spec, status, uid = job.get("spec") or {}, job.get("status") or {}, job["metadata"].get("uid", "")
        tasks = tuple(_task(index, task) for index, task in enumerate(spec.get("tasks") or []))
        phase, max_retry = dig(status, "state", "phase"), spec.get("maxRetry", _DEFAULT_MAX_RETRY)
        of_tasks = sum(task.min_available for task in tasks)
        min_available = spec.get("minAvailable", of_tasks)
        # In a manifest, the webhook will replace a 0. A stored 0 has got past it, and the controller honours it.
        if not uid:
            min_available = min_available or of_tasks
            max_retry = max_retry or _DEFAULT_MAX_RETRY
        return cls(
            *identity_of(job),
            job=name_of(job),
            labels=labels_of(job),
            annotations={key: value for key, value in annotations_of(job).items() if key.startswith(PREFIX)},
            deleting=is_terminating(job),
            spec_hash=hash(json.dumps(spec, sort_keys=True, default=str)),
            queue=spec.get("queue") or "default",
            priority_class=spec.get("priorityClassName", ""),
            tasks=tasks,
            policies=_policies("spec", spec),
            min_success=spec.get("minSuccess"),
            min_available=min_available,
            max_retry=max_retry,
            phase=phase if phase in Phase.ALL else Phase.PENDING,
            version=status.get("version", 0),
            retry_count=status.get("retryCount", 0),
            status_min_available=status.get("minAvailable", 0),
            counts=PodCounts.from_status(status),
        )


def _task(index: int, task: Json) -> TaskSpec:
    replicas: int = task.get("replicas", 0)
    max_retry = task.get("maxRetry") or _DEFAULT_MAX_RETRY
    size, least = (dig(task, "partitionPolicy", key) or 0 for key in ("partitionSize", "minPartitions"))
    return TaskSpec(
        name=task.get("name") or f"default{index}",
        replicas=replicas,
        min_available=task.get("minAvailable", least * size if least > 0 else replicas),
        partition_size=size,
        max_retry=None if max_retry == -1 else max_retry,
        policies=_policies(f"spec.tasks[{index}]", task),
    )


def _policies(path: str, holder: Json) -> tuple[Policy, ...]:
    return tuple(
        Policy(
            path=f"{path}.policies[{index}]",
            action=policy.get("action", ""),
            events=tuple(filter(None, [*(policy.get("events") or []), policy.get("event")])),
            exit_code=policy.get("exitCode"),
            timeout=policy.get("timeout"),
        )
        for index, policy in enumerate(holder.get("policies") or [])
    )


@dataclass(frozen=True, slots=True)
class PodGroup(Subject):
    phase: str

    @classmethod
    def parse(cls, group: Json) -> PodGroup:
        owners = [owner["name"] for owner in owners_of(group) if owner.get("kind") == "Job"]
        return cls(*identity_of(group), owners[-1] if owners else name_of(group), dig(group, "status", "phase") or "")


def group_of_job(job: Job, groups: Mapping[tuple[str, str], PodGroup]) -> PodGroup | None:
    """The job's PodGroup, if it has one. Old releases of Volcano named it without the job's UID."""
    return groups.get((job.namespace, f"{job.name}-{job.uid}")) or groups.get(job.key)


def effective_priority(class_name: str, classes: Sequence[Json]) -> tuple[str | None, int]:
    """The class that counts, and its value. One that is unset or missing gives way to the default."""
    # The API server allows one default, but for a race. The scheduler then keeps the last that it sees.
    defaults = (entry for entry in reversed(classes) if entry.get("globalDefault"))
    found = next((entry for entry in classes if name_of(entry) == class_name), next(defaults, None))
    return (name_of(found), int(found.get("value", 0))) if found else (None, 0)
