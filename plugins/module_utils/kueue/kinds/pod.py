"""Plain pods."""

from __future__ import annotations

from ...kube.objects import Json, is_true, labels_of, pod_is_finished
from ...kube.resources import PODS
from ..marks import MANAGED, QUEUE
from .base import Kind


class Pod(Kind):
    resource = PODS
    framework = "pod"
    may_be_a_rank = True

    def pod_sets(self, obj: Json) -> list[Json]:
        return [{"name": "main", "count": 1, "template": {"spec": obj["spec"]}}]

    def is_ready(self, obj: Json) -> bool:
        return obj["status"].get("phase") == "Running" and is_true(obj, "Ready")

    def is_finished(self, obj: Json) -> bool:
        return pod_is_finished(obj)

    def labels(self, obj: Json) -> dict[str, str]:
        return labels_of(obj)

    def queue_labels(self, queue: str) -> dict[str, str]:
        return {QUEUE: queue, MANAGED: "true"}

    def is_managed(self, labels: dict[str, str]) -> bool:
        return labels.get(MANAGED) == "true"
