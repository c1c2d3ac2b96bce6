"""A flavor for each pool of nodes, and the work that they would send where no node is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kube.objects import Json, dig
from ...kueue.admission.eligibility import NodeSelection, is_tolerated
from ...kueue.api.flavors import node_labels_of, topology_of
from ...kueue.api.versions import COMPARES_OWN_KEYS
from ...kueue.model.snapshot import Snapshot
from ...task.quota import is_accelerator
from ...task.text import some_of
from ..model.cluster import Cluster
from ..model.nodes import Pool, Taint, pools_of
from ..model.running import RunningPod
from .names import names_for


@dataclass(frozen=True, slots=True)
class Flavor:
    name: str
    pool: Pool
    taints: tuple[Taint, ...]
    exists: bool


@dataclass(frozen=True, slots=True)
class NodeNeeds:
    """All that decides which flavors new work like a running pod can get."""

    selection: NodeSelection
    accelerators: frozenset[str]
    # Of the taints that nodes have, those that it tolerates.
    tolerated: frozenset[Taint]

    def takes(self, flavor: Flavor, keys: Collection[str]) -> bool:
        """Whether Kueue could give such work the flavor, if it compares node selectors on these label keys."""
        fits = self.accelerators <= flavor.pool.allocatable.keys() and self.tolerated >= {*flavor.taints}
        return fits and self.selection.takes_flavor(flavor.pool.labels, keys)


def node_needs_of(cluster: Cluster) -> dict[NodeNeeds, RunningPod]:
    """The distinct needs of pods that select nodes, each with one such pod: one outside the queues if there is any."""
    taints = {taint for node in cluster.nodes for taint in node.taints}
    all_needs: dict[NodeNeeds, RunningPod] = {}
    for each in sorted(cluster.pods, key=lambda each: (each.queued, each.pod.namespace, each.pod.name)):
        spec = {} if each.beyond_reach else each.pod.pod_sets[0].unpack()["template"]["spec"]
        selection = NodeSelection.of(spec)
        if selection.requirements:
            tolerated = frozenset(taint for taint in taints if _tolerates(spec, taint))
            all_needs.setdefault(
                NodeNeeds(selection, frozenset(filter(is_accelerator, each.requests)), tolerated), each
            )
    return all_needs


def flavors_for(cluster: Cluster, all_needs: Iterable[NodeNeeds]) -> list[Flavor]:
    """A flavor for each pool of nodes: an existing one that describes the pool, or else a new one."""
    pools = pools_of(cluster.nodes, {each for needs in all_needs for each in needs.selection.requirements})
    if not pools:
        raise Failure("No queues are proposed, since the cluster has no nodes for work.")
    unused = dict(sorted(cluster.snapshot.catalog.flavors.items()))
    titles = []
    for index, pool in enumerate(pools):
        title = pool.accelerator or "cpu"
        if pool.spot:
            title += " spot"
        # The spaces keep equal titles apart, and are no part of the names.
        titles.append(title + " " * index)
    names, flavors = names_for(titles, unused), []
    pods = defaultdict(list)
    for each in cluster.pods:
        pods[each.pod.node].append(each)
    for pool, title in zip(pools, titles, strict=True):
        if name := next((name for name, flavor in unused.items() if _describes(flavor, pool)), ""):
            flavors.append(Flavor(name, pool, _taints_of(unused.pop(name)), exists=True))
        else:
            taints = _taints(pool, [each for node in pool.nodes for each in pods[node.name]], cluster.snapshot)
            flavors.append(Flavor(names[title], pool, taints, exists=False))
    return flavors


def no_matching_node_warnings(
    cluster: Cluster, flavors: Sequence[Flavor], all_needs: dict[NodeNeeds, RunningPod]
) -> Iterator[str]:
    """Warnings about new work that would match no node once Kueue has added a flavor's labels to its selector."""
    stranding = defaultdict(list)
    outside = [needs for needs, pod in all_needs.items() if not pod.queued]
    for flavor in flavors:
        labels = flavor.pool.labels
        nodes = [node for node in cluster.nodes if node.has(labels)]
        if len(nodes) == len(cluster.nodes):
            continue
        for needs in outside:
            if needs.takes(flavor, labels) and not any(needs.selection.matches(node.labels) for node in nodes):
                keys = tuple(sorted({each.key for each in needs.selection.requirements} - labels.keys()))
                stranding[keys, f"{all_needs[needs].pod.namespace}/{all_needs[needs].pod.name}"].append(flavor.name)
                break
    for (keys, pod), names in stranding.items():
        yield (
            f"Pod {pod} selects nodes by {some_of(keys)}, which the proposed flavor {some_of(names)} cannot have. "
            "Kueue may give new work like it that flavor, and then no node matches. Split the flavor by that label, "
            "or have the work select by the flavors' labels."
        )


def missing_label_warnings(
    cluster: Cluster, flavors: Sequence[Flavor], all_needs: dict[NodeNeeds, RunningPod]
) -> Iterator[str]:
    """Warnings about work that an older Kueue would refuse its flavor, for lacking a label key that another has."""
    version = cluster.snapshot.settings.version
    if version and version.has(*COMPARES_OWN_KEYS):
        return
    all_keys = {key for flavor in flavors for key in flavor.pool.labels}
    pods = defaultdict(list)
    for needs, each in all_needs.items():
        if each.queued:
            continue
        homes = [
            flavor
            for flavor in flavors
            if needs.takes(flavor, flavor.pool.labels)
            and any(needs.selection.matches(node.labels) for node in flavor.pool.nodes)
        ]
        if homes and not any(needs.takes(flavor, all_keys) for flavor in homes):
            lacking = ({asked.key for asked in needs.selection.requirements} & all_keys) - homes[0].pool.labels.keys()
            pods[tuple(sorted(lacking)), homes[0].name].append(f"{each.pod.namespace}/{each.pod.name}")
    for (keys, flavor_name), names in pods.items():
        yield (
            f"Pod {some_of(names)} selects nodes by {some_of(keys)}, which the proposed flavor {flavor_name} lacks and "
            "another has. Kueue before 0.17.6 and 0.18.2 then keeps new work like it waiting. Upgrade Kueue, split "
            "the flavor by that label, or take the label off the others."
        )


def _describes(flavor: Json, pool: Pool) -> bool:
    """Whether an existing flavor suits the pool: the same labels, no taint that the nodes lack, and no topology.

    A taint that the nodes lack would keep their work out, and a topology changes how work is placed.
    """
    return node_labels_of(flavor) == pool.labels and {*_taints_of(flavor)} <= {*pool.taints} and not topology_of(flavor)


def _taints_of(flavor: Json) -> tuple[Taint, ...]:
    binding = (each for each in dig(flavor, "spec", "nodeTaints") or [] if each["effect"] != "PreferNoSchedule")
    return tuple((each["key"], each.get("value", ""), each["effect"]) for each in binding)


def _taints(pool: Pool, pods: Sequence[RunningPod], snapshot: Snapshot) -> tuple[Taint, ...]:
    """The taints for a new flavor: those of the pool that Kueue would not hold against the work there now."""
    if not (pool.labels and pool.taints):
        return ()
    # Kueue looks at a job's templates, which lack the tolerations that the API server adds to its pods.
    owners = {uid for each in pods if not each.beyond_reach for uid in each.lineage}
    pod_sets = (pod_set for work in snapshot.works if work.lead.uid in owners for pod_set in work.lead.pod_sets)
    specs = [pod_set.unpack()["template"]["spec"] for pod_set in pod_sets]
    jobs_seen = any(work.lead.uid in owners and not work.kind.is_pod for work in snapshot.works)

    def all_tolerate(taint: Taint) -> bool:
        return all(_tolerates(spec, taint) for spec in specs)

    return tuple(taint for taint in pool.taints if all_tolerate(taint) and (jobs_seen or not is_accelerator(taint[0])))


def _tolerates(spec: Json, taint: Taint) -> bool:
    key, value, effect = taint
    return is_tolerated({"key": key, "value": value, "effect": effect}, spec.get("tolerations") or ())
