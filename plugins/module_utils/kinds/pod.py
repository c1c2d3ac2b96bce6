"""Plain pods."""

from __future__ import annotations

from collections.abc import Callable

from ..kube.objects import PREFIX, Json, is_true, labels_of, pod_is_finished
from ..kube.resources import PODS
from .abilities import KUEUE_QUEUE, Sentinel
from .base import NOTHING, Referred, ReplicaType

KUEUE_MANAGED = "kueue.x-k8s.io/managed"


class Pod(Sentinel):
    resource = PODS
    framework = "pod"
    rank_label = "kueue.x-k8s.io/pod-group-pod-index"
    may_be_gang_member = imported_by_default = is_pod = True

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        return [ReplicaType("", "", 1, obj)]

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return obj["status"].get("phase") == "Running" and is_true(obj, "Ready")

    def is_finished(self, obj: Json) -> bool:
        return pod_is_finished(obj)

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        return [{"name": "main", "count": 1, "template": {"spec": obj["spec"]}}]

    def labels(self, obj: Json, referred: Referred = NOTHING) -> dict[str, str]:
        return labels_of(obj)

    def idle_spec(self, pod_spec: Json) -> Json:
        return pod_spec | {"schedulingGates": [{"name": f"{PREFIX}sentinel"}]}

    def would_be_queued(self, idle: Json, try_out: Callable[[Json], Json]) -> bool:
        return self.is_managed(labels_of(try_out(idle)))

    def queue_labels(self, queue: str) -> dict[str, str]:
        return {KUEUE_QUEUE: queue, KUEUE_MANAGED: "true"}

    def is_managed(self, labels: dict[str, str]) -> bool:
        return labels.get(KUEUE_MANAGED) == "true"


POD = Pod()
