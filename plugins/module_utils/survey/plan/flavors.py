"""The flavors that a cluster has and those that it lacks, and which nodes belong to each."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from ...kube.nodes import Node, Taint
from ...kube.objects import Json, annotations_of, dig
from ...kube.quantity import Amounts, add, parse_quantity
from ...kueue.admission.quota import NOMINAL, quotas_of
from ...kueue.api.flavors import node_labels_of, topology_of
from ...kueue.api.marks import SURVEYED
from ...kueue.model.snapshot import Catalog
from ...task.quota import is_accelerator, listed
from ..model.cluster import Cluster
from ..model.hardware import Pool, accelerators_of, pools_by, pools_of, takes_work, title_of, variant_labels
from ..model.shapes import all_pods

# The flavor for the CPUs and memory of work with accelerators. Its nodes are those whose taints keep other work out.
HOSTS = "accelerator-hosts"
# In the name of a flavor for work that no node is for.
NO_NODES = "scaled-to-zero"
_RECORDED = re.compile(r"(\d+[mkMG]?) ([^\s,]+)")


@dataclass(frozen=True, eq=False)
class Flavor:
    name: str
    labels: dict[str, str]
    taints: tuple[Taint, ...] = ()
    # The accelerators that it gives out, and whether it gives out CPUs and the other resources.
    accelerators: frozenset[str] = frozenset()
    is_general: bool = False
    # The object in the cluster, if there is one.
    live: Json | None = None
    # Whether no queue has it yet.
    is_new: bool = True
    # Why it is as it is, if the check has changed it.
    note: str = ""

    @cached_property
    def obj(self) -> Json:
        spec: Json = {"nodeLabels": self.labels} if self.labels else {}
        if self.taints:
            spec["nodeTaints"] = [{key: text for key, text in each._asdict().items() if text} for each in self.taints]
        return self.live or {"kind": "ResourceFlavor", "metadata": {"name": self.name}, "spec": spec}

    @property
    def record(self) -> str:
        return annotations_of(self.live or {}).get(SURVEYED, "")

    @property
    def recorded(self) -> Amounts:
        return {resource: parse_quantity(amount) for amount, resource in _RECORDED.findall(self.record)}

    def offers(self, resource: str) -> bool:
        return resource in self.accelerators if is_accelerator(resource) else self.is_general


class Flavors:
    """Flavors with their nodes. For each resource a node belongs to one, the most particular that matches it."""

    def __init__(self, flavors: Iterable[Flavor], nodes: Sequence[Node]) -> None:
        self.by_name = {flavor.name: flavor for flavor in flavors}
        self.nodes = [node for node in nodes if takes_work(node)]
        self._homes: dict[str, dict[str, str]] = {}

    def offering(self, resource: str) -> list[Flavor]:
        return [flavor for flavor in self.by_name.values() if flavor.offers(resource)]

    def homes(self, resource: str) -> dict[str, str]:
        """By node, the name of the flavor that gives out this resource of it."""
        resource = resource if is_accelerator(resource) else "cpu"
        if resource not in self._homes:
            flavors, homes = self.offering(resource), {}
            for node in self.nodes:
                matching = [flavor for flavor in flavors if _is_for(flavor, node)]
                if matching and (resource == "cpu" or resource in node.allocatable):
                    homes[node.name] = max(matching, key=lambda flavor: _closeness(flavor, node)).name
            self._homes[resource] = homes
        return self._homes[resource]

    def nodes_of(self, name: str, resource: str) -> list[Node]:
        """The nodes whose resource this flavor gives out, with those that are cordoned or down."""
        homes = self.homes(resource)
        return [node for node in self.nodes if homes.get(node.name) == name]

    def members(self, name: str) -> list[Node]:
        """The available nodes of a flavor, for any resource."""
        flavor = self.by_name[name]
        homes = [self.homes(resource) for resource in (*flavor.accelerators, "cpu")]
        return [node for node in self.nodes if node.available and any(each.get(node.name) == name for each in homes)]

    def allocatable(self, name: str, resource: str) -> Fraction:
        nodes = (node for node in self.nodes_of(name, resource) if node.available)
        return sum((node.allocatable[resource] for node in nodes if resource in node.allocatable), Fraction(0))

    def record_of(self, name: str) -> str:
        """What the flavor's nodes have of its accelerators, or else of CPUs, as its annotation says it."""
        resources = self.by_name[name].accelerators or ("cpu",)
        return listed({resource: self.allocatable(name, resource) for resource in resources})

    def installed(self, name: str) -> Amounts:
        """The same amounts, with the nodes that are cordoned or down."""
        return {
            resource: Fraction(sum(node.allocatable.get(resource, 0) for node in self.nodes_of(name, resource)))
            for resource in self.by_name[name].accelerators or ("cpu",)
        }

    def adding(self, title: str, flavor: Flavor, taken: Collection[str]) -> Flavors:
        """These flavors and one more, which gets a free name from `title`."""
        name = names_for([title], {*taken, *self.by_name})[title]
        return Flavors([*self.by_name.values(), replace(flavor, name=name)], self.nodes)

    def without(self, *names: str) -> Flavors:
        return Flavors([flavor for flavor in self.by_name.values() if flavor.name not in names], self.nodes)


def _is_for(flavor: Flavor, node: Node) -> bool:
    if flavor.name == HOSTS:
        return _is_closed_host(node)
    return node.has(flavor.labels) and bool(flavor.labels or NO_NODES not in flavor.name)


def _closeness(flavor: Flavor, node: Node) -> tuple[bool, int, bool, int]:
    return flavor.name == HOSTS, len(flavor.labels), node.taints.issuperset(flavor.taints), len(flavor.taints)


def _is_closed_host(node: Node) -> bool:
    return bool(node.taints and accelerators_of(node.allocatable))


def existing_flavors(catalog: Catalog, nodes: Sequence[Node]) -> Flavors:
    """The flavors that some queue has, each with the resources that it gives out."""
    quota: dict[str, Amounts] = defaultdict(dict)
    for holder in (*catalog.cluster_queues.values(), *catalog.cohorts.values()):
        for (name, resource), amounts in quotas_of(holder).items():
            quota[name] = add(quota[name], {resource: amounts[NOMINAL]})
    flavors = []
    for name, obj in sorted(catalog.flavors.items()):
        if name not in quota and name != HOSTS:
            continue
        recorded = Flavor(name, {}, live=obj).recorded
        accelerators = {each for each in accelerators_of(quota[name]) if quota[name][each] or each in recorded}
        if accelerators and (labels := node_labels_of(obj)):
            # Its nodes may have come to offer another, such as the partitions of a GPU.
            accelerators.update(*(accelerators_of(node.allocatable) for node in nodes if node.has(labels)))
        is_general = "cpu" in quota[name] or name == HOSTS
        flavors.append(
            Flavor(name, node_labels_of(obj), _taints_of(obj), frozenset(accelerators), is_general, obj, False)
        )
    return Flavors(flavors, nodes)


def flavors_for(cluster: Cluster) -> Flavors:
    """The flavors that exist, and a new one for each pool of nodes that none of them is for.

    Accelerators get flavors of their own. Beside them, those for CPUs and memory have no labels: Kueue adds the labels
    of both to a pod, and would otherwise send work to nodes that it cannot run on.
    """
    flavors, all_sets = existing_flavors(cluster.snapshot.catalog, cluster.nodes), all_pods(cluster.shapes)
    in_use = {name for pods in all_sets for name in pods.nodes}
    nodes = [node for node in flavors.nodes if node.available or node.name in in_use]
    left_out = _taints_to_leave_out(cluster)
    one_group = _needs_one_group(flavors)
    is_ours = not flavors.offering("cpu") or any(flavor.record for flavor in flavors.offering("cpu"))

    accelerated = [node for node in nodes if accelerators_of(node.allocatable)]
    lacking = _without_a_flavor(flavors, accelerated)
    takers = (pods for pods in all_sets if one_group or accelerators_of(pods.requests))
    for pool in pools_of(accelerated, {each for pods in takers for each in pods.selection.requirements}, left_out):
        if any(node.name in lacking for node in pool.nodes):
            accelerators = accelerators_of({name for node in pool.nodes for name in node.allocatable})
            title = title_of(pool.labels, accelerators)
            if one_group:
                pool = replace(pool, taints=_taints_that_all_tolerate(pool, cluster))
            flavors = _with_pool(flavors, cluster, title, pool, frozenset(accelerators), is_general=one_group)

    has_accelerators = accelerated or any(accelerators_of(shape.resources) for shape in cluster.shapes)
    is_split = bool(has_accelerators) and not one_group
    needs_hosts = 0 < sum(map(_is_closed_host, nodes)) < len(nodes) or cluster.has_pinned_cpu_work
    if is_split and is_ours and needs_hosts and HOSTS not in cluster.snapshot.catalog.flavors:
        flavors = flavors.adding(HOSTS, Flavor(HOSTS, {}, is_general=True), ())
    plain = [node for node in nodes if is_split or not accelerators_of(node.allocatable)]
    homes = flavors.homes("cpu")
    if is_split:
        pools = pools_by((node for node in plain if node.name not in homes), {}, left_out)
    else:
        pools = pools_of(plain, {each for pods in all_sets for each in pods.selection.requirements}, left_out)
    for pool in pools:
        if any(node.name not in homes for node in pool.nodes):
            title = title_of(variant_labels(pool.labels))
            if pool.taints:
                title += " " + (pool.taints[0].value or pool.taints[0].key.rpartition("/")[2])
            flavors = _with_pool(flavors, cluster, title, pool, frozenset(), is_general=True)
    return flavors


def _needs_one_group(flavors: Flavors) -> bool:
    """Whether new flavors for accelerators must give out CPUs too: the others do, or those for CPUs have labels."""
    accelerated = [flavor for flavor in flavors.by_name.values() if flavor.accelerators]
    if accelerated:
        return any(flavor.is_general for flavor in accelerated)
    return any(flavor.labels for flavor in flavors.offering("cpu"))


def _without_a_flavor(flavors: Flavors, nodes: Iterable[Node]) -> set[str]:
    """The nodes whose accelerators no flavor gives out, or only one that was proposed for other hardware."""
    lacking, by_flavor = set(), defaultdict(list)
    for node in nodes:
        for resource in accelerators_of(node.allocatable):
            if name := flavors.homes(resource).get(node.name):
                by_flavor[name].append(node)
            else:
                lacking.add(node.name)
    for name, members in by_flavor.items():
        flavor = flavors.by_name[name]
        if flavor.labels and flavor.record not in ("", flavors.record_of(name)) and not variant_labels(flavor.labels):
            variants = {node.name for node in members if variant_labels(node.labels)}
            if len(variants) < len({node.name for node in members}):
                lacking |= variants
    return lacking


def _with_pool(
    flavors: Flavors, cluster: Cluster, title: str, pool: Pool, accelerators: frozenset[str], *, is_general: bool
) -> Flavors:
    """Add a flavor for the pool: one that no queue has yet if it asks no more than the nodes do, or else a new one."""
    live = cluster.snapshot.catalog.flavors
    flavor = Flavor("", pool.labels, pool.taints, accelerators, is_general)
    shared = frozenset.intersection(*(node.taints for node in pool.nodes))
    for name, obj in sorted(live.items()):
        taints = _taints_of(obj)
        suits = node_labels_of(obj) == pool.labels and {*pool.taints} <= {*taints} <= shared and not topology_of(obj)
        if suits and name not in flavors.by_name and not any(is_accelerator(taint.key) for taint in taints):
            return Flavors(
                [*flavors.by_name.values(), replace(flavor, name=name, taints=taints, live=obj)], flavors.nodes
            )
    return flavors.adding(title, flavor, live)


def _taints_to_leave_out(cluster: Cluster) -> set[Taint]:
    """The taints that work may tolerate only once it is a pod. Kueue looks at templates, and would keep it out."""
    by_name = {node.name: node for node in cluster.nodes}
    taints = {taint for node in cluster.nodes for taint in node.taints if taint.key in node.allocatable}
    taints |= {taint for node in cluster.nodes for taint in node.taints if is_accelerator(taint.key)}
    for pods in all_pods(cluster.shapes):
        met = {taint for name in pods.nodes & by_name.keys() for taint in by_name[name].taints}
        taints |= {taint for taint in met if not taint.is_tolerated(pods.request.pod_spec.get("tolerations") or ())}
    return taints


def _taints_that_all_tolerate(pool: Pool, cluster: Cluster) -> tuple[Taint, ...]:
    """For a flavor that also gives out CPUs, which only a taint can keep CPU work off."""
    specs = [pods.request.pod_spec for pods in all_pods(cluster.shapes) if accelerators_of(pods.requests)]
    shared = frozenset.intersection(*(node.taints for node in pool.nodes))
    tolerated = {each for each in shared if all(each.is_tolerated(spec.get("tolerations") or ()) for spec in specs)}
    return tuple(sorted(tolerated.union(pool.taints)))


def _taints_of(flavor: Json) -> tuple[Taint, ...]:
    taints = map(Taint.of, dig(flavor, "spec", "nodeTaints") or [])
    return tuple(taint for taint in taints if taint.effect != "PreferNoSchedule")


def names_for(texts: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """For each text, a valid object name that is not taken and that no other text gets."""
    names: dict[str, str] = {}
    used = set(taken)
    for text in texts:
        stem = re.sub(r"[^a-z0-9]+", "-", text.lower())[:56].strip("-") or "unnamed"
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        names[text] = next(name for name in itertools.chain([stem], numbered) if name not in used)
        used.add(names[text])
    return names
