"""RayServices: a Ray cluster that serves, and is replaced by another at an upgrade."""

from __future__ import annotations

from ..kube.objects import Json, dig
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .base import NOTHING, Referred
from .ray import RayKind
from .reasons import KindRefusal, Resizing


class RayService(RayKind):
    resource = Resource("ray.io", "v1", "rayservices", "RayService")
    framework = "ray.io/rayservice"
    cluster_field = "rayClusterConfig"
    ready_condition = "Ready"
    final_conditions = ()
    since = (0, 17, 0)
    has_child_jobs = True
    passes_labels_to = ("RayCluster",)
    # KubeRay relabels the cluster after an upgrade of its own, and Kueue would refuse that write.
    relabels_children = True
    suspends_children = True

    @property
    def suspend_path(self) -> tuple[str, ...]:
        return "spec", self.cluster_field, "suspend"

    def is_suspended(self, obj: Json) -> bool:
        return bool(self.cluster(obj).get("suspend")) or super().is_suspended(obj)

    def idle_copy(self, obj: Json, *, suspended: bool = True) -> Json:
        spec = super().idle_copy(obj)
        spec[self.cluster_field]["suspend"] = suspended
        return {key: value for key, value in spec.items() if key != "suspend"}

    def resizing(self, obj: Json) -> Reason | None:
        return Resizing.SECOND_CLUSTER()

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        clusters = (dig(obj, "status", f"{each}ServiceStatus", "rayClusterName") for each in ("active", "pending"))
        if all(clusters):
            return KindRefusal.UPGRADING()
        return super().refusal(obj, referred)


RAY_SERVICE = RayService()
