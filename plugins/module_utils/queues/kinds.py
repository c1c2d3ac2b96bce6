"""The kinds of Kueue's objects that can be declared, and how they refer to each other."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..kube.objects import Json, dig
from ..kueue.admission.cohorts import parent_of, path_to_root
from ..kueue.api.cluster_queues import checks_of

TOPOLOGY = "Topology"
FLAVOR = "ResourceFlavor"
PRIORITY_CLASS = "WorkloadPriorityClass"
PROVISIONING_CONFIG = "ProvisioningRequestConfig"
CHECK = "AdmissionCheck"
COHORT = "Cohort"
CLUSTER_QUEUE = "ClusterQueue"
LOCAL_QUEUE = "LocalQueue"
# An object refers only to its own kind and to those before it.
KINDS = (TOPOLOGY, FLAVOR, PRIORITY_CLASS, PROVISIONING_CONFIG, CHECK, COHORT, CLUSTER_QUEUE, LOCAL_QUEUE)


class Key(NamedTuple):
    kind: str
    name: str
    namespace: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


# All of a cluster's queues, flavors and so on, as they are or as they will be.
Objects = Mapping[Key, Json]


def flavor_quotas(obj: Json | None) -> list[Json]:
    return [flavor for group in dig(obj, "spec", "resourceGroups") or [] for flavor in group["flavors"]]


def cluster_queue_of(local_queue: Json | None) -> Key:
    return Key(CLUSTER_QUEUE, dig(local_queue, "spec", "clusterQueue") or "")


def references(obj: Json | None) -> Iterator[Key]:
    """The objects that an object names: its topology, provisioning config, cohort, ClusterQueue, flavors and checks."""
    parameters = dig(obj, "spec", "parameters") if dig(obj, "kind") == CHECK else None
    config = dig(parameters, "name") if dig(parameters, "kind") == PROVISIONING_CONFIG else None
    named = (
        (TOPOLOGY, dig(obj, "spec", "topologyName")),
        (PROVISIONING_CONFIG, config),
        (COHORT, parent_of(obj)),
        (CLUSTER_QUEUE, dig(obj, "spec", "clusterQueue")),
        *((FLAVOR, flavor["name"]) for flavor in flavor_quotas(obj)),
        *((CHECK, name) for name in checks_of(obj)),
    )
    return (Key(kind, name) for kind, name in named if name)


def ancestry(objects: Objects, key: Key) -> list[Key]:
    """A ClusterQueue or Cohort, and the cohorts above it up to the root. A cohort need not have an object."""
    path = path_to_root((key.kind, key.name), lambda holder: objects.get(Key(*holder)))
    return [key, *(Key(*cohort) for cohort in path[1:])]
