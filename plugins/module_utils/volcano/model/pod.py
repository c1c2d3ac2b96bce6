"""A pod, as far as Volcano's job controller looks at it, and its counts of a job's pods."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from ...kube.objects import Json, annotations_of, controller_of, dig, is_terminating, labels_of
from .api import Subject, identity_of, is_volcano_job

JOB_NAME = "volcano.sh/job-name"
_TASK = "volcano.sh/task-spec"
_JOB_VERSION = "volcano.sh/job-version"
_OUT_OF_SYNC = "volcano.sh/controller-out-of-sync"
_PARTITION = "volcano.sh/partition-id"

_INTEGER = re.compile(r"[+-]?[0-9]{1,32}")
_NO_TASK = ""
_POD_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")


@dataclass(frozen=True, slots=True)
class Pod(Subject):
    job_uid: str
    job_version: int
    task: str
    partition: str
    node: str
    phase: str
    exit_code: int
    restarts: int
    terminating: bool
    # The controller marks the pods that it kills itself, so that their deaths match no policy.
    out_of_sync: bool

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @classmethod
    def parse(cls, pod: Json) -> Pod | None:
        """Read a pod; None if the job controller ignores it."""
        owner, annotations, status = controller_of(pod) or {}, annotations_of(pod), pod.get("status") or {}
        version = str(annotations.get(_JOB_VERSION, ""))
        is_int32 = _INTEGER.fullmatch(version) and -(2**31) <= int(version) < 2**31
        if not (is_volcano_job(owner) and JOB_NAME in annotations and _TASK in annotations and is_int32):
            return None
        containers = status.get("containerStatuses") or []
        every_container = [*(status.get("initContainerStatuses") or []), *containers]
        return cls(
            *identity_of(pod),
            job=annotations[JOB_NAME],
            job_uid=owner.get("uid", ""),
            job_version=int(version),
            task=annotations[_TASK],
            partition=labels_of(pod).get(_PARTITION, ""),
            node=dig(pod, "spec", "nodeName") or "",
            phase=status.get("phase") or "Pending",
            exit_code=dig(next(iter(containers), None), "state", "terminated", "exitCode") or 0,
            restarts=sum(container.get("restartCount", 0) for container in every_container),
            terminating=is_terminating(pod),
            out_of_sync=_OUT_OF_SYNC in annotations,
        )


@dataclass(frozen=True, slots=True)
class PodCounts:
    # Both by task and phase. A pod is in one or the other.
    staying: Counter[tuple[str, str]] = field(default_factory=Counter)
    leaving: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By task, over its Pending and Running pods.
    restarts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, pods: Iterable[Pod]) -> PodCounts:
        counts = cls()
        for pod in pods:
            by_phase = counts.leaving if pod.terminating else counts.staying
            by_phase[pod.task, pod.phase] += 1
            if pod.phase in ("Pending", "Running"):
                counts.restarts[pod.task] += pod.restarts
        return counts

    @classmethod
    def from_status(cls, status: Json) -> PodCounts:
        """The counts in a job's status, which has none of container restarts."""
        counts = cls(leaving=Counter({(_NO_TASK, "Unknown"): max(0, status.get("terminating", 0))}))
        for task, entry in (status.get("taskStatusCount") or {}).items():
            counts.staying.update({(task, phase): count for phase, count in (entry.get("phase") or {}).items()})
        for phase in _POD_PHASES:
            counts.staying[_NO_TASK, phase] = max(0, status.get(phase.lower(), 0) - counts.count(phase))
        return counts

    @property
    def terminating(self) -> int:
        return self.leaving.total()

    def count(self, *phases: str) -> int:
        return sum(count for (_task, phase), count in self.staying.items() if phase in phases)

    def moved(self, old: Pod | None, new: Pod | None) -> PodCounts:
        """The counts after one pod has come, changed or gone."""
        before, after = PodCounts.of([old] if old else []), PodCounts.of([new] if new else [])
        if old and not self.staying[old.task, old.phase]:
            # A status may count the pod without naming its task.
            before.staying[_NO_TASK, old.phase] = before.staying.total()
        return PodCounts(
            self.staying - before.staying + after.staying,
            self.leaving - before.leaving + after.leaving,
            self.restarts - before.restarts + after.restarts,
        )

    def with_new_pod(self, task: str) -> PodCounts:
        return replace(self, staying=self.staying + Counter([(task, "Pending")]))
