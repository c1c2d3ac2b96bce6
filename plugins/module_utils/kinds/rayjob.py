"""RayJobs: a Ray cluster, and a pod or a container that submits one job to it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

from ..kube.objects import Json, dig, is_terminating
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .base import NOTHING, Referred, ReplicaType
from .ray import RayKind
from .reasons import KindRefusal
from .releases import Release, has_change

_SUBMITTER = "submitter"
_SUBMITTER_CONTAINER: Json = {
    "name": "ray-job-submitter",
    "resources": {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}},
}


@dataclass(frozen=True)
class RayJob(RayKind):
    counts_sidecar: bool = True

    resource = Resource("ray.io", "v1", "rayjobs", "RayJob")
    framework = "ray.io/rayjob"
    cluster_field = "rayClusterSpec"
    has_child_jobs = True
    passes_labels_to = ("RayCluster",)

    def in_release(self, release: Release) -> Self:
        return replace(super().in_release(release), counts_sidecar=has_change(release, (0, 17, 7), (0, 18, 3)))

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        pod_sets, mode = super().pod_sets(obj), obj["spec"].get("submissionMode", "K8sJobMode")
        if not pod_sets:
            return []
        head = pod_sets[0]["template"]
        containers = head["spec"].get("containers") or [{}]
        if mode == "SidecarMode" and self.counts_sidecar:
            head["spec"] = head["spec"] | {"containers": [*containers, _SUBMITTER_CONTAINER]}
        elif mode == "K8sJobMode":
            container = _SUBMITTER_CONTAINER | {"image": containers[0].get("image", "")}
            default = {"spec": {"containers": [container], "restartPolicy": "Never"}}
            pod_sets.append(
                self.pod_set(ReplicaType(_SUBMITTER, "", 1, obj["spec"].get("submitterPodTemplate", default)))
            )
        return pod_sets

    def pod_set_of(self, pod: Json) -> str:
        return super().pod_set_of(pod) or _SUBMITTER

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return bool(dig(obj, "status", "rayClusterStatus", "state") == "ready")

    def is_finished(self, obj: Json) -> bool:
        return dig(obj, "status", "jobDeploymentStatus") in ("Complete", "Failed")

    def is_ending(self, obj: Json) -> bool:
        return is_terminating(obj) or dig(obj, "status", "jobDeploymentStatus") == "ValidationFailed"

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        if obj["spec"].get("clusterSelector"):
            return KindRefusal.CLUSTER_SELECTOR()
        if not obj["spec"].get("shutdownAfterJobFinishes"):
            return KindRefusal.NO_SHUTDOWN()
        return super().refusal(obj, referred)


RAY_JOB = RayJob()
