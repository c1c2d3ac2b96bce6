"""Plain pods."""

from __future__ import annotations

from ..kube.objects import Json, is_true, pod_is_finished
from ..kube.resources import PODS
from .abilities import KUEUE_QUEUE, Queueable
from .base import NOTHING, Referred, ReplicaType

KUEUE_MANAGED = "kueue.x-k8s.io/managed"


class Pod(Queueable):
    resource = PODS
    framework = "pod"
    may_be_a_rank = imported_by_default = True

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [ReplicaType("", "", 1, obj)]

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return obj["status"].get("phase") == "Running" and is_true(obj, "Ready")

    def is_finished(self, obj: Json) -> bool:
        return pod_is_finished(obj)

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        return [{"name": "main", "count": 1, "template": {"spec": obj["spec"]}}]

    def queue_labels(self, queue: str) -> dict[str, str]:
        return {KUEUE_QUEUE: queue, KUEUE_MANAGED: "true"}

    def is_managed(self, labels: dict[str, str]) -> bool:
        return labels.get(KUEUE_MANAGED) == "true"


POD = Pod()
