"""RayClusters. As gangs, they stand for the RayJobs and RayServices that make them, too."""

from __future__ import annotations

from ..kube.objects import Json, controller_of, dig, labels_of, name_of
from ..kube.resources import Resource
from .abilities import Gang
from .base import NOTHING, Referred, ReplicaType
from .ray import HEAD, RayKind, hosts_of, worker_groups


class RayCluster(RayKind, Gang):
    resource = Resource("ray.io", "v1", "rayclusters", "RayCluster")
    framework = "ray.io/raycluster"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        types, cluster = super().replica_types(obj), self.cluster(obj)
        for index, group in enumerate(worker_groups(cluster), start=1):
            hosts = 0 if group.get("suspend") else hosts_of(group)
            fewest = group.get("minReplicas", 0)
            replicas = max(fewest, min(group.get("replicas", 0), group.get("maxReplicas", 2**31)))
            types[index] = types[index]._replace(
                replicas=replicas * hosts, fewest=fewest * hosts if cluster.get("enableInTreeAutoscaling") else None
            )
        # A cluster that another object makes has a generated name, which no manifest can know.
        return [each._replace(path="") for each in types] if controller_of(obj) else types

    def is_ready(self, obj: Json, referred: Referred = NOTHING) -> bool:
        return bool(dig(obj, "status", "state") == "ready")

    def is_finished(self, obj: Json) -> bool:
        return False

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


RAY_CLUSTER = RayCluster()
