"""Commands: how anyone but Volcano asks for an action on a job."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from ...kube.objects import PREFIX, Json, annotations_of, controller_reference
from .api import COMMANDS, VOLCANO_JOBS, Subject, identity_of, is_volcano_job
from .job import Job

# On the Commands of this collection: the run that sent it.
SENT_BY = f"{PREFIX}run"

_LONGEST_STEM = 200


class Action:
    SYNC_JOB, ABORT_JOB, RESUME_JOB = "SyncJob", "AbortJob", "ResumeJob"
    TERMINATE_JOB, COMPLETE_JOB, RESTART_JOB = "TerminateJob", "CompleteJob", "RestartJob"
    RESTART_TASK, RESTART_POD, RESTART_PARTITION = "RestartTask", "RestartPod", "RestartPartition"


@dataclass(frozen=True, slots=True)
class Command(Subject):
    action: str
    created: str
    sent_by: str

    @classmethod
    def parse(cls, command: Json) -> Command | None:
        """Read a Command; None if the job controller ignores it, as a Queue's. Like it, we ignore the target's UID."""
        target, metadata = command.get("target") or {}, command["metadata"]
        if not is_volcano_job(target):
            return None
        return cls(
            *identity_of({"metadata": {"name": "", **metadata}}),
            job=target.get("name", ""),
            action=command.get("action", ""),
            created=metadata.get("creationTimestamp", ""),
            sent_by=annotations_of(command).get(SENT_BY, ""),
        )


def command_name(job: Job, action: str) -> str:
    """A name that is the same for all runs that want this of the job now, so that only one Command is created."""
    digest = hashlib.sha256(f"{job.uid}/{job.retry_count}".encode()).hexdigest()[:10]
    return f"{job.name[:_LONGEST_STEM].rstrip('.-')}-{action.lower()}-{digest}"


def command_manifest(job: Job, action: str, run_id: str) -> Json:
    typed = {"apiVersion": VOLCANO_JOBS.api_version, "kind": VOLCANO_JOBS.kind}
    target = controller_reference({**typed, "metadata": {"name": job.name, "uid": job.uid}})
    return {
        "apiVersion": COMMANDS.api_version,
        "kind": COMMANDS.kind,
        "metadata": {
            "namespace": job.namespace,
            "name": command_name(job, action),
            "annotations": {SENT_BY: run_id},
            # Blocking the job's deletion would gain nothing, and some clusters want a further permission for it.
            "ownerReferences": [target | {"blockOwnerDeletion": False}],
        },
        "action": action,
        "target": target,
    }
