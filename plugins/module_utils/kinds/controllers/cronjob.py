"""CronJobs, of which Kueue knows only the Jobs."""

from __future__ import annotations

from ...kube.objects import Json, labels_of
from ...kube.resources import CRON_JOBS
from ..base import NOTHING, Referred, ReplicaType
from ..job import JOB
from .base import Controller


class CronJob(Controller):
    resource = CRON_JOBS
    creates = JOB
    framework = JOB.framework
    labels_path = ("spec", "jobTemplate", "metadata", "labels")
    consequence = "a Job waits for quota, and with concurrencyPolicy: Forbid it keeps the next ones from starting"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return JOB.replica_types(obj["spec"]["jobTemplate"])

    def labels(self, obj: Json, referred: Referred = NOTHING) -> dict[str, str]:
        return JOB.labels(obj["spec"]["jobTemplate"]) | labels_of(obj)


CRON_JOB = CronJob()
