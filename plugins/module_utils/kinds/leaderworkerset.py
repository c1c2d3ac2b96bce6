"""LeaderWorkerSets: several groups of a leader and its workers. Each group is a gang, and none ever finishes."""

from __future__ import annotations

from ..kube.objects import Json, annotations_of, dig, labels_of, name_of
from ..kube.resources import Resource
from .abilities import VOLCANO_QUEUE, Replicated
from .base import NOTHING, Referred, ReplicaType

_PREFIX = "leaderworkerset.sigs.k8s.io/"


class LeaderWorkerSet(Replicated):
    resource = Resource("leaderworkerset.x-k8s.io", "v1", "leaderworkersets", "LeaderWorkerSet")
    role_label = f"{_PREFIX}worker-index"
    name_label = f"{_PREFIX}name"
    group_label = f"{_PREFIX}group-index"
    final_conditions = ()

    def groups(self, obj: Json) -> int:
        return int(obj["spec"].get("replicas", 1))

    def numbered_groups(self, obj: Json) -> int:
        return 0 if obj["spec"].get("groupIdentity") == "Hash" else self.groups(obj)

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        group = obj["spec"]["leaderWorkerTemplate"]
        worker, workers = group["workerTemplate"], group.get("size", 1) - 1
        # Under exclusive placement, the workers are made once the leader has a node.
        exclusive = f"{_PREFIX}exclusive-topology" in annotations_of(obj)
        late = obj["spec"].get("startupPolicy") == "LeaderReady" or exclusive
        leader = ReplicaType("leader", "", 1, group.get("leaderTemplate") or worker)
        return [leader, ReplicaType("worker", "", workers, worker, starts_late=late)] if workers else [leader]

    def pod_set_of(self, pod: Json) -> str:
        index = labels_of(pod).get(self.role_label, "")
        if not index:
            return index
        return "leader" if index == "0" else "worker"

    def pod_selector(self, obj: Json) -> Json:
        return {"matchLabels": {self.name_label: name_of(obj)}}

    def role_labels(self, name: str) -> dict[str, str]:
        return {self.role_label: "0" if name == "leader" else "1"}

    def role_selector(self, name: str) -> str:
        return f"{self.role_label}=0" if name == "leader" else f"{self.role_label}!=0"

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        named = (dig(each.template, "spec", "priorityClassName") for each in self.replica_types(obj))
        return {"priorityClass": next(filter(None, named), ""), "queue": annotations_of(obj).get(VOLCANO_QUEUE)}


LEADER_WORKER_SET = LeaderWorkerSet()
