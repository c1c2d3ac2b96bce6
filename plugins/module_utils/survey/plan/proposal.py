"""The flavors and queues that a cluster lacks, with quota that covers what runs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from ...kube.errors import Failure
from ...kube.quantity import Amounts, add, counts_bytes, times
from ...kueue.api.usage import charged
from ...kueue.model.snapshot import Snapshot
from ...kueue.plan.charging.forecast import Quota
from ...task.quota import is_accelerator
from ..model.cluster import Cluster
from ..model.running import RunningPod, total
from .capacity import nodes_of, nominal_quota
from .flavors import Flavor, flavors_for, missing_label_warnings, no_matching_node_warnings, node_needs_of
from .names import names_for

COHORT, LOCAL_QUEUE = "teams", "main"
# Of one resource group.
_MOST_FLAVORS, _MOST_RESOURCES, _MOST_PAIRS = 64, 64, 512
_ALWAYS_COVERED = ("cpu", "memory", "ephemeral-storage")
_GIBIBYTE = 2**30


@dataclass(frozen=True, slots=True)
class TeamQueue:
    """A ClusterQueue to make."""

    name: str
    team: str
    namespaces: tuple[str, ...]
    # By flavor.
    used: dict[str, Amounts]
    quota: dict[str, Amounts]


@dataclass(frozen=True, slots=True)
class Destination:
    """The LocalQueue for one team's work in one namespace."""

    namespace: str
    team: str
    labelled: bool
    local_queue: str
    cluster_queue: str
    exists: bool


@dataclass(frozen=True, slots=True)
class Proposal:
    flavors: tuple[Flavor, ...] = ()
    resources: tuple[str, ...] = ()
    queues: tuple[TeamQueue, ...] = ()
    destinations: tuple[Destination, ...] = ()
    warnings: tuple[str, ...] = ()

    def covering(self, forecast: Iterable[Quota]) -> Proposal:
        """The proposal with its quota raised to what the import would charge, which counts pods before they run."""
        charged = {(row.cluster_queue, row.flavor, row.resource): row.after for row in forecast}

        def raised(queue: TeamQueue) -> TeamQueue:
            quota: dict[str, Amounts] = {}
            for flavor, amounts in queue.quota.items():
                quota[flavor] = {
                    name: max(amount, charged.get((queue.name, flavor, name), amount))
                    for name, amount in amounts.items()
                }
            return replace(queue, quota=quota)

        return replace(self, queues=tuple(map(raised, self.queues)))


def propose(cluster: Cluster) -> Proposal:
    waiting = [each for each in cluster.pods if not (each.queued or each.beyond_reach)]
    destinations = _destinations(waiting, cluster.snapshot)
    names = {each.cluster_queue: each.team for each in destinations}
    new = {name: names[name] for name in sorted(names.keys() - cluster.snapshot.catalog.cluster_queues.keys())}
    # A LocalQueue that names a missing ClusterQueue is the import's to complain of.
    new = {
        name: team for name, team in new.items() if any(d.cluster_queue == name and not d.exists for d in destinations)
    }
    if not new:
        return Proposal(destinations=destinations)
    all_needs = node_needs_of(cluster)
    flavors = flavors_for(cluster, all_needs)
    flavor_of = {node.name: flavor.name for flavor in flavors for node in flavor.pool.nodes}
    queue_of = {(each.namespace, each.team, each.labelled): each.cluster_queue for each in destinations}
    pods = defaultdict(list)
    for each in waiting:
        queue = queue_of[each.pod.namespace, each.team, each.labelled]
        pods[queue, flavor_of.get(each.pod.node, flavors[0].name)].append(each)
    settings = cluster.snapshot.settings
    charge = partial(
        charged,
        version=settings.version,
        excluded_prefixes=settings.excluded_prefixes,
        transformations=settings.transformations,
    )
    used = {name: {flavor.name: charge(total(pods[name, flavor.name])) for flavor in flavors} for name in new}
    left = {flavor: charge(amounts) for flavor, amounts in _left(cluster, flavors).items()}
    resources = _resources(cluster, charge(total(waiting)), left)
    if len(flavors) > _MOST_FLAVORS or len(resources) > _MOST_RESOURCES or len(flavors) * len(resources) > _MOST_PAIRS:
        raise Failure(f"No queues are proposed: Kueue takes no {len(flavors)} flavors of {len(resources)} resources.")
    # Where no work uses accelerators yet, any team may be the first.
    in_use = any(map(is_accelerator, charge(total(each for each in cluster.pods if not each.beyond_reach))))
    users = [not in_use or any(map(is_accelerator, add(*used[name].values()))) for name in new]
    shares = {}
    for flavor in flavors:
        for resource in resources:
            amounts = [used[name][flavor.name].get(resource, Fraction(0)) for name in new]
            available = left[flavor.name].get(resource, Fraction(0))
            takers = [index for index, is_user in enumerate(users) if is_user or not is_accelerator(resource)]
            shares[flavor.name, resource] = _shares(amounts, available, resource, takers)
    queues = []
    for index, (name, team) in enumerate(new.items()):
        namespaces = tuple(sorted({each.namespace for each in destinations if each.cluster_queue == name}))
        quota = {
            each.name: {resource: shares[each.name, resource][index] for resource in resources} for each in flavors
        }
        queues.append(TeamQueue(name, team, namespaces, used[name], quota))
    warnings = (
        *no_matching_node_warnings(cluster, flavors, all_needs),
        *missing_label_warnings(cluster, flavors, all_needs),
    )
    return Proposal(tuple(flavors), resources, tuple(queues), destinations, warnings)


def _destinations(waiting: Iterable[RunningPod], snapshot: Snapshot) -> tuple[Destination, ...]:
    """A LocalQueue for each team in each namespace: one that exists and will do, or else a new one."""
    places = sorted({(each.pod.namespace, each.team, each.labelled) for each in waiting})
    names = names_for(sorted({team for _, team, _ in places}), {"default"})
    existing = defaultdict(list)
    for key in sorted(snapshot.queues):
        existing[key[0]].append(snapshot.queues[key])
    found = []
    for namespace, team, labelled in places:
        # A label's value must map to one name everywhere.
        name = names[team] if labelled else LOCAL_QUEUE
        own = sorted(existing[namespace], key=lambda queue: (queue.key[1] != name, queue.cluster_queue != names[team]))
        if own and (own[0].key[1] == name or not labelled):
            found.append(Destination(namespace, team, labelled, own[0].key[1], own[0].cluster_queue, exists=True))
        else:
            found.append(Destination(namespace, team, labelled, name, names[team], exists=False))
    return tuple(found)


def _left(cluster: Cluster, flavors: Sequence[Flavor]) -> dict[str, Amounts]:
    """By flavor: what its nodes have, less what can never be queued there, and less the quota that exists."""
    fixed = defaultdict(list)
    for each in (each for each in cluster.pods if each.beyond_reach and not each.queued):
        fixed[each.pod.node].append(each)
    left = {}
    for flavor in flavors:
        nodes = [node.name for node in flavor.pool.nodes]
        held = add(
            total(pod for node in nodes for pod in fixed[node]), *(cluster.others.get(node, {}) for node in nodes)
        )
        left[flavor.name] = add(flavor.pool.allocatable, times(held, -1))
    for (name, resource), nominal in sorted(nominal_quota(cluster.snapshot.catalog).items()):
        matched = {node.name for node in nodes_of(cluster.snapshot.catalog.flavors.get(name), cluster.nodes)}
        for flavor in sorted(flavors, key=lambda flavor: flavor.name != name):
            if any(node.name in matched for node in flavor.pool.nodes):
                taken = max(Fraction(0), min(nominal, left[flavor.name].get(resource, Fraction(0))))
                left[flavor.name], nominal = add(left[flavor.name], {resource: -taken}), nominal - taken
    return left


def _resources(cluster: Cluster, requested: Amounts, left: dict[str, Amounts]) -> tuple[str, ...]:
    """The resources that the new ClusterQueues cover. Work that asks for any other would wait for ever."""
    on_nodes = {name for amounts in left.values() for name in amounts if "/" in name or name.startswith("hugepages-")}
    usual = (name for name in _ALWAYS_COVERED if not name.startswith(cluster.snapshot.settings.excluded_prefixes))
    return tuple(dict.fromkeys((*usual, *sorted({*requested, *on_nodes} - {"pods"}))))


def _shares(used: Sequence[Fraction], left: Fraction, resource: str, takers: Sequence[int]) -> list[Fraction]:
    """Each queue's quota: what it uses, and for `takers` an equal part of the rest. In whole units if there is room."""
    unit = _GIBIBYTE if counts_bytes(resource) else 1
    whole = [math.ceil(amount / unit) for amount in used]
    spare = math.floor(left / unit) - sum(whole)
    if spare < 0:
        return list(used)
    for turn, index in enumerate(takers):
        whole[index] += spare // len(takers)
        if turn < spare % len(takers):
            whole[index] += 1
    return [Fraction(amount * unit) for amount in whole]
