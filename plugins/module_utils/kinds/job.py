"""batch/v1 Jobs."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from ..kube.objects import Json, annotations_of, dig, is_terminating, is_true, labels_of
from ..kube.resources import JOBS
from .abilities import VOLCANO_QUEUE, Gang, Progress, Sentinel
from .base import NOTHING, Referred, ReplicaType

COMPLETION_INDEX = "batch.kubernetes.io/job-completion-index"
_MIN_PARALLELISM = "kueue.x-k8s.io/job-min-parallelism"
# The Job controller sets these; Kueue leaves them out of a Workload.
_GENERATED_LABELS = ("job-name", "controller-uid", "batch.kubernetes.io/controller-uid")


class Job(Sentinel, Gang):
    resource = JOBS
    framework = "batch/job"
    rank_label = COMPLETION_INDEX
    final_conditions = ("Complete", "Failed")
    may_be_gang_member = imported_by_default = established = True

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [ReplicaType("", "spec.template", pods_at_once(obj), obj["spec"]["template"])]

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return (dig(obj, "status", "ready") or 0) + self.progress(obj).succeeded >= pods_at_once(obj)

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj) or is_true(obj, "SuccessCriteriaMet") or is_true(obj, "FailureTarget")

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        [pod_set] = super().pod_sets(obj)
        metadata = pod_set["template"]["metadata"]
        metadata["labels"] = {key: value for key, value in metadata["labels"].items() if key not in _GENERATED_LABELS}
        least = annotations_of(obj).get(_MIN_PARALLELISM, "")
        if re.fullmatch(r"[+-]?[0-9]{1,18}", least):
            pod_set["minCount"] = int(least)
        return [pod_set]

    def labels(self, obj: Json, referred: Referred = NOTHING) -> dict[str, str]:
        return labels_of(obj["spec"]["template"]) | labels_of(obj)

    def reclaimable(self, obj: Json, referred: Referred = NOTHING) -> Mapping[str, int]:
        parallelism, succeeded = obj["spec"].get("parallelism", 1), self.progress(obj).succeeded
        remaining = max(0, obj["spec"].get("completions", parallelism) - succeeded)
        spare = min(pods_at_once(obj), max(0, parallelism - remaining))
        return {"main": spare} if parallelism > 1 and succeeded else {}

    def idle_spec(self, pod_spec: Json) -> Json:
        return {"suspend": True, "template": {"spec": pod_spec}}

    def would_be_queued(self, idle: Json, try_out: Callable[[Json], Json]) -> bool:
        return self.is_suspended(try_out(idle | {"spec": idle["spec"] | {"suspend": False}}))

    def pod_selector(self, obj: Json) -> Json:
        return dict(obj["spec"]["selector"])

    def progress(self, obj: Json, referred: Referred = NOTHING) -> Progress:
        # Indexes that have used up their retries will not run again. They are listed as in 1,3-5.
        spans = (span.split("-") for span in (dig(obj, "status", "failedIndexes") or "").split(",") if span)
        failed = sum(int(span[-1]) - int(span[0]) + 1 for span in spans)
        completions = obj["spec"].get("completions") or pods_at_once(obj)
        return Progress(dig(obj, "status", "succeeded") or 0, completions - failed)

    def has_manual_selector(self, obj: Json) -> bool:
        return bool(obj["spec"].get("manualSelector"))

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        queue = annotations_of(obj["spec"]["template"]).get(VOLCANO_QUEUE)
        return {"priorityClass": self.priority_class(obj), "queue": queue}


def pods_at_once(job: Json) -> int:
    """How many pods a Job, or the template of one, runs at the same time."""
    spec = job.get("spec") or {}
    parallelism: int = spec.get("parallelism", 1)
    return min(parallelism, int(spec.get("completions", parallelism)))


JOB = Job()
