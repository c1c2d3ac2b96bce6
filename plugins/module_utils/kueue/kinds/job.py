"""batch/v1 Jobs."""

from __future__ import annotations

import re

from ...kube.objects import Json, annotations_of, dig, is_terminating, is_true, labels_of
from ...kube.resources import JOBS
from ..marks import KUEUE
from .base import Kind

_MIN_PARALLELISM = f"{KUEUE}job-min-parallelism"
# The Job controller sets these; Kueue leaves them out of a Workload.
_GENERATED_LABELS = ("job-name", "controller-uid", "batch.kubernetes.io/controller-uid")


class Job(Kind):
    resource = JOBS
    framework = "batch/job"
    may_be_a_rank = True

    def pod_sets(self, obj: Json) -> list[Json]:
        template = obj["spec"]["template"]
        labels = {key: value for key, value in labels_of(template).items() if key not in _GENERATED_LABELS}
        metadata = {"labels": labels, "annotations": annotations_of(template)}
        pod_set = {"name": "main", "count": _count(obj), "template": {"metadata": metadata, "spec": template["spec"]}}
        least = annotations_of(obj).get(_MIN_PARALLELISM, "")
        return [pod_set | ({"minCount": int(least)} if re.fullmatch(r"[+-]?[0-9]{1,18}", least) else {})]

    def labels(self, obj: Json) -> dict[str, str]:
        return labels_of(obj["spec"]["template"]) | labels_of(obj)

    def is_ready(self, obj: Json) -> bool:
        return (dig(obj, "status", "ready") or 0) + (dig(obj, "status", "succeeded") or 0) >= _count(obj)

    def reclaimable(self, obj: Json) -> int:
        parallelism, succeeded = obj["spec"].get("parallelism", 1), dig(obj, "status", "succeeded") or 0
        remaining = max(0, obj["spec"].get("completions", parallelism) - succeeded)
        return int(min(_count(obj), max(0, parallelism - remaining))) if parallelism > 1 and succeeded else 0

    def is_finished(self, obj: Json) -> bool:
        return is_true(obj, "Complete") or is_true(obj, "Failed")

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj) or is_true(obj, "SuccessCriteriaMet") or is_true(obj, "FailureTarget")


def _count(job: Json) -> int:
    parallelism: int = job["spec"].get("parallelism", 1)
    return min(parallelism, int(job["spec"].get("completions", parallelism)))
