"""batch/v1 Jobs."""

from __future__ import annotations

import re

from ..kube.objects import Json, annotations_of, dig, is_terminating, is_true, labels_of
from ..kube.resources import JOBS
from .abilities import VOLCANO_QUEUE, Gang, Queueable
from .base import NOTHING, Referred, ReplicaType

_MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
# The Job controller sets these; Kueue leaves them out of a Workload.
_GENERATED_LABELS = ("job-name", "controller-uid", "batch.kubernetes.io/controller-uid")


class Job(Queueable, Gang):
    resource = JOBS
    framework = "batch/job"
    may_be_a_rank = True

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [ReplicaType("", "spec.template", _count(obj), obj["spec"]["template"])]

    def is_ready(self, obj: Json) -> bool:
        return (dig(obj, "status", "ready") or 0) + self.succeeded(obj) >= _count(obj)

    def is_finished(self, obj: Json) -> bool:
        return is_true(obj, "Complete") or is_true(obj, "Failed")

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj) or is_true(obj, "SuccessCriteriaMet") or is_true(obj, "FailureTarget")

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        [pod_set] = super().pod_sets(obj)
        metadata = pod_set["template"]["metadata"]
        metadata["labels"] = {key: value for key, value in metadata["labels"].items() if key not in _GENERATED_LABELS}
        least = annotations_of(obj).get(_MIN_PARALLELISM, "")
        return [pod_set | ({"minCount": int(least)} if re.fullmatch(r"[+-]?[0-9]{1,18}", least) else {})]

    def labels(self, obj: Json, referred: Referred = NOTHING) -> dict[str, str]:
        return labels_of(obj["spec"]["template"]) | labels_of(obj)

    def pod_selector(self, obj: Json) -> Json:
        return dict(obj["spec"]["selector"])

    def succeeded(self, obj: Json) -> int:
        return dig(obj, "status", "succeeded") or 0

    def completions(self, obj: Json, replicas: int) -> int:
        # Indexes that have used up their retries will not run again. They are listed as in 1,3-5.
        spans = (span.split("-") for span in (dig(obj, "status", "failedIndexes") or "").split(",") if span)
        return (obj["spec"].get("completions") or replicas) - sum(int(span[-1]) - int(span[0]) + 1 for span in spans)

    def has_manual_selector(self, obj: Json) -> bool:
        return bool(obj["spec"].get("manualSelector"))

    def scheduling_policy(self, obj: Json) -> Json:
        queue = annotations_of(obj["spec"]["template"]).get(VOLCANO_QUEUE)
        return {"priorityClass": self.priority_class(obj), "queue": queue}


def _count(job: Json) -> int:
    parallelism: int = job["spec"].get("parallelism", 1)
    return min(parallelism, int(job["spec"].get("completions", parallelism)))


JOB = Job()
