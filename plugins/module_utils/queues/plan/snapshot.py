"""All that a plan knows of a cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...kube.objects import Json, dig
from ...kube.resources import Resource
from ...kueue.model.workloads import read_workload
from ..kinds import CLUSTER_QUEUE, LOCAL_QUEUE, Key, Objects


@dataclass(frozen=True, slots=True)
class Work:
    """A Workload that is not finished."""

    # Its job or pod, as users know it.
    title: str
    local_queue: Key
    # Where it has quota reserved, if anywhere.
    cluster_queue: str = ""
    # Flavor, resource and quantity.
    usage: tuple[tuple[str, str, str], ...] = ()
    running: bool = False
    waiting: bool = False
    priority: int = 0
    priority_class: str = ""
    # If it was admitted with fewer pods than it asked for: the node selectors of its pod sets.
    partial: tuple[tuple[str, str], ...] = ()
    # The admission checks that Kueue has started on it.
    checks: frozenset[str] = frozenset()

    @property
    def flavors(self) -> set[str]:
        return {charge[0] for charge in self.usage}

    def routed_to(self, objects: Objects) -> Key:
        """The ClusterQueue that its LocalQueue names, which need not be the one that it is charged to."""
        return Key(CLUSTER_QUEUE, dig(objects.get(self.local_queue), "spec", "clusterQueue") or "")

    def stop_policies(self, objects: Objects) -> dict[Key, str]:
        queues = (self.local_queue, self.routed_to(objects))
        return {key: dig(objects[key], "spec", "stopPolicy") or "None" for key in queues if key in objects}


@dataclass(frozen=True, slots=True)
class Snapshot:
    # By kind, for those that are served.
    resources: Mapping[str, Resource]
    schemas: Mapping[str, Json]
    objects: Objects
    namespaces: frozenset[str]
    work: tuple[Work, ...] = ()


def read_work(obj: Json) -> Work | None:
    workload, spec = read_workload(obj), obj.get("spec") or {}
    if workload.finished:
        return None
    owner = workload.owners[0] if len(workload.owners) == 1 else None
    admitted = {each.get("name"): each for each in dig(obj, "status", "admission", "podSetAssignments") or []}
    pod_sets = spec.get("podSets") or []
    is_partial = any((dig(admitted, each.get("name"), "count") or each["count"]) < each["count"] for each in pod_sets)
    return Work(
        title=f"{owner.kind if owner else 'Workload'} {workload.namespace}/{(owner or workload).name}",
        local_queue=Key(LOCAL_QUEUE, workload.queue, workload.namespace),
        cluster_queue=workload.cluster_queue,
        usage=workload.usage,
        running=workload.admitted and not workload.evicted,
        # Evicted work is about to wait again.
        waiting=workload.pending or (workload.evicted and workload.active),
        priority=workload.priority,
        priority_class=workload.priority_class,
        partial=tuple(
            pair
            for each in (pod_sets if is_partial else ())
            for pair in (dig(each, "template", "spec", "nodeSelector") or {}).items()
        ),
        checks=frozenset(each["name"] for each in dig(obj, "status", "admissionChecks") or []),
    )
