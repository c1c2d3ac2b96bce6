"""A pod, as far as Volcano's job controller looks at it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...kube.objects import Json, annotations_of, controller_of, dig, is_terminating, labels_of
from .api import Subject, identity_of, is_volcano_job

JOB_NAME = "volcano.sh/job-name"
_TASK = "volcano.sh/task-spec"
_JOB_VERSION = "volcano.sh/job-version"
_OUT_OF_SYNC = "volcano.sh/controller-out-of-sync"
_PARTITION = "volcano.sh/partition-id"

_INTEGER = re.compile(r"[+-]?[0-9]{1,32}")
_INT32_LIMIT = 2**31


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
        if not (is_volcano_job(owner) and JOB_NAME in annotations and _TASK in annotations and _is_int32(version)):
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


def _is_int32(text: str) -> bool:
    return bool(_INTEGER.fullmatch(text)) and -_INT32_LIMIT <= int(text) < _INT32_LIMIT
