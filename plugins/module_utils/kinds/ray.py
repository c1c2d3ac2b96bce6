"""RayClusters, and what they share with RayJobs and RayServices, each of which holds the spec of one."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

from ..kube.objects import Json, annotations_of, controller_of, dig, labels_of, name_of
from ..kube.quantity import parse_quantity
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .abilities import Copyable, Derived, Gang
from .base import NOTHING, Referred, ReplicaType
from .reasons import KindRefusal
from .releases import Release, has_change

HEAD = "head"
_FAULT_TOLERANT = "ray.io/ft-enabled"
# The Job that cleans Redis up runs when the head is gone, on the head's quota.
_REDIS_CLEANUP = {"cpu": "200m", "memory": "256Mi"}


@dataclass(frozen=True)
class RayKind(Derived, Copyable):
    counts_redis_cleanup: bool = True

    role_label = "ray.io/group"
    sizing_annotations = (_FAULT_TOLERANT,)
    cluster_field = ""  # under spec; empty if the spec is the cluster's

    def in_release(self, release: Release) -> Self:
        return replace(self, counts_redis_cleanup=has_change(release, (0, 17, 6), (0, 18, 2)))

    def cluster(self, obj: Json) -> Json:
        path = ("spec", self.cluster_field) if self.cluster_field else ("spec",)
        return dig(obj, *path) or {}

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        cluster = self.cluster(obj)
        if "headGroupSpec" not in cluster:
            return []
        path = f"spec.{self.cluster_field}".rstrip(".")
        types = [ReplicaType(HEAD, f"{path}.headGroupSpec.template", 1, cluster["headGroupSpec"]["template"])]
        for index, group in enumerate(_worker_groups(cluster)):
            count = group.get("replicas", 0) * _hosts_of(group)
            types.append(
                ReplicaType(group["groupName"], f"{path}.workerGroupSpecs[{index}].template", count, group["template"])
            )
        return types

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        # From the spec as it is written. An operator's own view of the counts is not Kueue's.
        pod_sets = [self.pod_set(each) for each in RayKind.replica_types(self, obj)]
        tolerant = annotations_of(obj).get(_FAULT_TOLERANT, "").lower() == "true"
        if pod_sets and self.counts_redis_cleanup and (tolerant or "gcsFaultToleranceOptions" in self.cluster(obj)):
            pod_sets[0] = deepcopy(pod_sets[0])
            for container in pod_sets[0]["template"]["spec"].get("containers", [])[:1]:
                requests = container.setdefault("resources", {}).setdefault("requests", {})
                for name, least in _REDIS_CLEANUP.items():
                    requests[name] = max(requests.get(name, 0), least, key=parse_quantity)
        return pod_sets

    def pod_set_of(self, pod: Json) -> str:
        group = super().pod_set_of(pod)
        return HEAD if group == "headgroup" or labels_of(pod).get("ray.io/node-type") == HEAD else group

    def idle_copy(self, obj: Json, *, suspended: bool = True) -> Json:
        spec = super().idle_copy(obj, suspended=suspended)
        cluster = self.cluster({"spec": spec})
        for group in (cluster.get("headGroupSpec", {}), *_worker_groups(cluster)):
            group.setdefault("rayStartParams", {})  # or Kueue's webhook writes a null, which the CRD refuses
        return spec

    def refusal(self, obj: Json, referred: Referred = NOTHING) -> Reason | None:
        cluster = self.cluster(obj)
        if cluster.get("enableInTreeAutoscaling"):
            return KindRefusal.RAY_AUTOSCALING()
        if any(group["groupName"] == HEAD for group in _worker_groups(cluster)):
            return KindRefusal.RESERVED_GROUP_NAME()
        return super().refusal(obj, referred)


class RayCluster(RayKind, Gang):
    """As a gang, it also stands for the RayJob or RayService that makes it."""

    resource = Resource("ray.io", "v1", "rayclusters", "RayCluster")
    framework = "ray.io/raycluster"
    final_conditions = ()

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        types, cluster = super().replica_types(obj), self.cluster(obj)
        for index, group in enumerate(_worker_groups(cluster), start=1):
            hosts = 0 if group.get("suspend") else _hosts_of(group)
            fewest = group.get("minReplicas", 0)
            replicas = max(fewest, min(group.get("replicas", 0), group.get("maxReplicas", 2**31)))
            types[index] = types[index]._replace(
                replicas=replicas * hosts, fewest=fewest * hosts if cluster.get("enableInTreeAutoscaling") else None
            )
        # A cluster that another object makes has a generated name, which no manifest can know.
        return [each._replace(path="") for each in types] if controller_of(obj) else types

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return bool(dig(obj, "status", "state") == "ready")

    def pod_selector(self, obj: Json) -> Json:
        return {"matchLabels": {"ray.io/cluster": name_of(obj)}}

    def role_labels(self, name: str) -> dict[str, str]:
        return {"ray.io/node-type": HEAD} if name == HEAD else {self.role_label: name}

    def has_own_groups(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return not labels_of(obj).keys().isdisjoint(("ray.io/scheduler-name", "ray.io/gang-scheduling-enabled"))

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        labels = labels_of(obj)
        return {
            "priorityClass": labels.get("ray.io/priority-class-name") or self.priority_class(obj),
            "queue": labels.get("volcano.sh/queue-name"),
        }


def _worker_groups(cluster: Json) -> list[Json]:
    return cluster.get("workerGroupSpecs") or []


def _hosts_of(group: Json) -> int:
    return int(max(group.get("numOfHosts", 1), 1))


RAY_CLUSTER = RayCluster()
