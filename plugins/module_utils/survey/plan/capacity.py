"""The quota that exists, set beside the nodes."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from ...kube.quantity import format_quantity
from ...kueue.admission.quota import NOMINAL, Pool, quotas_of
from ...kueue.api.flavors import has_node, node_labels_of
from ...kueue.model.snapshot import Catalog
from ...task.quota import is_accelerator
from ...task.text import some_of
from ..model.cluster import Cluster
from ..model.hardware import takes_work
from .flavors import HOSTS, NO_NODES, existing_flavors
from .queues import is_for_services
from .quota import stands_apart


@dataclass(frozen=True, slots=True)
class Capacity:
    flavor: str
    resource: str
    nominal: Fraction
    allocatable: Fraction
    nodes: int


def _quotas(catalog: Catalog) -> Iterator[tuple[Pool, Fraction, bool]]:
    """Each nominal quota of the ClusterQueues and Cohorts, and whether it stands apart from the sums."""
    for name, holder in (*catalog.cluster_queues.items(), *catalog.cohorts.items()):
        of_services = is_for_services(name, holder)
        for pool, quota in quotas_of(holder).items():
            yield pool, quota[NOMINAL], stands_apart(pool, quota, of_services=of_services)


def capacities(cluster: Cluster) -> list[Capacity]:
    """Each flavor's quota beside its available nodes. A node counts only for its most particular flavor."""
    totals: dict[Pool, Fraction] = defaultdict(Fraction)
    for pool, nominal, is_apart in _quotas(cluster.snapshot.catalog):
        if not is_apart:
            totals[pool] += nominal
    flavors, rows = existing_flavors(cluster.snapshot.catalog, cluster.nodes), []
    for (name, resource), nominal in sorted(totals.items()):
        nodes = sum(node.available for node in flavors.nodes_of(name, resource))
        rows.append(Capacity(name, resource, nominal, flavors.allocatable(name, resource), nodes))
    return rows


def mismatches(cluster: Cluster, rows: Sequence[Capacity]) -> Iterator[str]:
    """Warnings about quota and flavors that do not match the nodes."""
    flavors, for_work = cluster.snapshot.catalog.flavors, list(filter(takes_work, cluster.nodes))
    nodes = {name: {node.name for node in for_work if has_node(flavors[name], node.labels)} for name in sorted(flavors)}
    quotas = list(_quotas(cluster.snapshot.catalog))
    if missing := sorted({pool[0] for pool, _nominal, _is_apart in quotas} - flavors.keys()):
        yield f"There is quota of ResourceFlavor {some_of(missing)}, which does not exist. Its queues admit nothing."
    if empty := [name for name, found in nodes.items() if not found]:
        yield f"ResourceFlavor {some_of(empty)} matches no node. Unless an autoscaler makes some, its work cannot run."
    # Others, such as Kueue's own transformations make, are on no node by design.
    real = {resource for node in cluster.nodes for resource in node.allocatable}
    for row in rows:
        if row.nodes and row.nominal > row.allocatable and (row.resource in real or is_accelerator(row.resource)):
            nominal, have = (format_quantity(amount, row.resource) for amount in (row.nominal, row.allocatable))
            yield f"The quota of {row.resource} on {row.flavor} is {nominal}, but its nodes have only {have}."
    offered = {pool for pool, nominal, _is_apart in quotas if nominal or pool[0] == HOSTS}
    scarce = sorted(resource for resource in real if is_accelerator(resource) or resource == "cpu")
    for resource in scarce if quotas else ():
        having = {node.name for node in for_work if node.available and resource in node.allocatable}
        covering = {name: found & having for name, found in nodes.items() if (name, resource) in offered}
        if bare := sorted(having.difference(*covering.values())):
            yield f"No flavor with quota of {resource} covers the node {some_of(bare)}."
        yield from _overlaps(cluster, rows, resource, covering)


def coming_mismatches(cluster: Cluster, planned: Catalog, today: Sequence[str]) -> Iterator[str]:
    """Warnings about the mismatches that the planned queues would add to those of today."""
    after = replace(cluster, snapshot=replace(cluster.snapshot, catalog=planned))
    for warning in mismatches(after, capacities(after)):
        if warning not in today:
            yield f"With the planned queues: {warning}"


def _overlaps(
    cluster: Cluster, rows: Sequence[Capacity], resource: str, covering: dict[str, set[str]]
) -> Iterator[str]:
    """Warnings about flavors that share nodes. An overlap by design is harmless while the nodes cover the quota."""
    labels = {name: node_labels_of(cluster.snapshot.catalog.flavors[name]).items() for name in covering}
    nominal = {row.flavor: row.nominal for row in rows if row.resource == resource}
    accelerated = {row.flavor for row in rows if row.nominal and is_accelerator(row.resource)}
    # A flavor with no labels lies over all the others. That is meant for CPUs, and for nodes that are yet to come.
    named = [
        name for name in covering if name in nominal and (labels[name] or not (resource == "cpu" or NO_NODES in name))
    ]

    def fits(names: set[str]) -> bool:
        have = sum(node.allocatable[resource] for node in cluster.nodes if node.name in names)
        return sum(nominal[name] for name in named if covering[name] <= names) <= have

    for first, second in itertools.combinations(named, 2):
        nested = labels[first] <= labels[second] or labels[second] <= labels[first]
        # No label says that a node has no accelerator.
        by_design = nested or (first in accelerated) != (second in accelerated)
        shared = sorted(covering[first] & covering[second])
        if shared and not (by_design and fits(covering[first] | covering[second])):
            yield f"The flavors {first} and {second} overlap, so both give out the {resource} of {some_of(shared)}."
