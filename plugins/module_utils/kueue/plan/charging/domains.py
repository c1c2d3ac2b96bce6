"""Where a pod set is within a topology-aware flavor, told so that Kueue counts each pod on its node once.

Kueue adds up the assignments of all Workloads and the running pods that have no topology annotation. So a pod has
either both an assignment and an annotation, or neither.

A node's `kubernetes.io/hostname` label may differ from its name. From 0.15.7, 0.16.4 and 0.17 up to 0.19.4, Kueue takes
such a node for lost as soon as it sends a new pod there, and evicts the work that is assigned to that hostname, its own
too. From 0.19 it spares plain pods. Where it would evict, or its version is unknown, annotated work is refused, and a
plain pod with no annotation gets quota only.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ....kube.errors import Failure
from ...api.flavors import has_node, topology_of
from ...api.settings import Settings
from ...api.topology import HOSTNAME, Domains, is_annotated, names_a_placement
from ...api.versions import TAKES_HOSTNAME_FOR_NAME, TELLS_HOSTNAME_FROM_NAME, counts_newly_annotated_twice
from ...model.members import Member, State
from ...model.snapshot import Catalog, Snapshot
from ...model.work import Work
from ...reasons.charging import ChargeProblem
from .demand import Demand


def aware_flavors(flavors: Collection[str], snapshot: Snapshot) -> list[str]:
    """The topology-aware ones among these flavors, sorted. Empty if Kueue has that feature off."""
    if snapshot.settings.gate("TopologyAwareScheduling") is False:
        return []
    return sorted(name for name in flavors if topology_of(snapshot.catalog.flavors.get(name)))


def domains_of(work: Work, demand: Demand, flavors: Collection[str], snapshot: Snapshot) -> Domains | None:
    """The pod set's topology assignment, or None if it is charged quota only. Fails if one it needs cannot be made."""
    aware = aware_flavors(flavors, snapshot)
    if not aware or not _needs_assignment(work, demand, snapshot.settings):
        return None
    if len(aware) > 1:
        raise Failure(ChargeProblem.SEVERAL_TOPOLOGIES(name=demand.name, flavors=" and ".join(aware)))
    flavor, catalog = aware[0], snapshot.catalog
    if not work.kind.is_pod and not names_a_placement(demand.request):
        raise Failure(ChargeProblem.NO_PLACEMENT_ASKED(name=demand.name, flavor=flavor))
    levels, pods = _levels(flavor, snapshot), [pod for pod in demand.pods if pod.state is State.RUNNING]
    if not pods or not all(pod.node for pod in pods):
        raise Failure(ChargeProblem.POD_NOT_SCHEDULED(flavor=flavor))
    if len(pods) > demand.count or (len(work.pod_sets) > 1 and not all(pod.role for pod in pods)):
        raise Failure(ChargeProblem.PODS_UNLIKE_POD_SETS(flavor=flavor))
    for node in dict.fromkeys(pod.node for pod in pods):
        labels = catalog.node_labels.get(node, {})
        if not has_node(catalog.flavors[flavor], labels):
            raise Failure(ChargeProblem.NODE_OUTSIDE_FLAVOR(node=node, flavor=flavor))
        if lacking := [level for level in levels if level not in labels]:
            raise Failure(ChargeProblem.NODE_LACKS_LEVEL(node=node, label=lacking[0], flavor=flavor))
    domains = Domains.of_nodes(levels, [catalog.node_labels[pod.node] for pod in pods])
    node = _misnamed_node(domains, pods, catalog)
    if not (node and _evicts_from_misnamed(work, snapshot.settings)):
        return domains
    if any(is_annotated(pod.annotations) for pod in pods):
        raise Failure(ChargeProblem.NODE_MISNAMED(node=node))
    return None


def _misnamed_node(domains: Domains, pods: Iterable[Member], catalog: Catalog) -> str:
    """For an assignment by hostname, the first node whose hostname label is not its name. Empty if there is none."""
    if domains.levels == (HOSTNAME,):
        for pod in pods:
            if catalog.node_labels.get(pod.node, {}).get(HOSTNAME, pod.node) != pod.node:
                return pod.node
    return ""


def _evicts_from_misnamed(work: Work, settings: Settings) -> bool:
    """Whether Kueue may evict work that is assigned to a hostname which is not its node's name."""
    if settings.gate("TASFailedNodeReplacement") is False:
        return False
    if work.is_single_pod and settings.gate("SkipReassignmentForPodOwnedWorkloads"):
        return False
    if settings.version:
        return settings.version.has(*TAKES_HOSTNAME_FOR_NAME) and settings.version < TELLS_HOSTNAME_FROM_NAME
    return settings.is_at_least(TAKES_HOSTNAME_FOR_NAME[0]) is not False


def _needs_assignment(work: Work, demand: Demand, settings: Settings) -> bool:
    """Whether the pod set gets a topology assignment: a single pod, which cannot move, and other work if it must."""
    if work.is_single_pod and not (settings.version and counts_newly_annotated_twice(settings.version)):
        return True
    annotated = {is_annotated(pod.annotations) for pod in demand.pods}
    if len(annotated) > 1:
        raise Failure(ChargeProblem.PARTLY_ANNOTATED(name=demand.name))
    # Work that is ready needs no more pods than it has.
    return annotated.pop() if annotated else bool(demand.request) and not work.ready


def _levels(flavor: str, snapshot: Snapshot) -> tuple[str, ...]:
    topologies, name = snapshot.catalog.topologies, topology_of(snapshot.catalog.flavors[flavor])
    if topologies is None:
        raise Failure(ChargeProblem.TOPOLOGIES_UNREADABLE(flavor=flavor))
    if not topologies.get(name):
        raise Failure(ChargeProblem.TOPOLOGY_MISSING(name=name, flavor=flavor))
    return topologies[name]
