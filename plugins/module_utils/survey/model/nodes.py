"""What the survey keeps of a node, and the pools that nodes fall into."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...kube.objects import Json, dig, labels_of, name_of
from ...kube.quantity import Amounts, add, parse_amounts
from ...kube.selectors import Requirement
from ...task.quota import is_accelerator

# The labels that name a type of accelerator, in the order in which they are taken unless pods select by another.
_TYPE_LABELS = (
    "cloud.google.com/gke-accelerator",
    "cloud.google.com/gke-tpu-accelerator",
    "karpenter.k8s.aws/instance-gpu-name",
    "eks.amazonaws.com/instance-gpu-name",
    "nvidia.com/gpu.product",
    "node.kubernetes.io/instance-type",
)
# The labels that tell spot nodes, and the value that does.
_SPOT_LABELS = {
    "cloud.google.com/gke-provisioning": "spot",
    "cloud.google.com/gke-spot": "true",
    "eks.amazonaws.com/capacityType": "SPOT",
    "karpenter.sh/capacity-type": "spot",
    "kubernetes.azure.com/scalesetpriority": "spot",
}
# These come and go, and say nothing of what a node is for.
_TRANSIENT_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeleted",
    "DeletionCandidate",
)
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
# A flavor with this label would never have a second node.
_HOSTNAME = "kubernetes.io/hostname"
# The most nodeLabels that one flavor may have.
_MOST_LABELS = 8

# Key, value and effect.
Taint = tuple[str, str, str]


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: dict[str, str]
    taints: frozenset[Taint]
    allocatable: Amounts

    @property
    def takes_work(self) -> bool:
        return all(key != _CONTROL_PLANE for key, _, _ in self.taints)

    def has(self, labels: Mapping[str, str]) -> bool:
        return labels.items() <= self.labels.items()


@dataclass(frozen=True, slots=True)
class Pool:
    """Nodes with one type of accelerator, or none, that are all spot or all not."""

    labels: dict[str, str]
    # The value of the label that names it; "gpu" if there is no such label.
    accelerator: str
    spot: bool
    nodes: tuple[Node, ...]
    # Whether its flavor would also take work that is on spot nodes or asks for them, and so must come after theirs.
    follows_spot: bool

    @property
    def allocatable(self) -> Amounts:
        return add(*(node.allocatable for node in self.nodes))

    @property
    def taints(self) -> list[Taint]:
        return sorted(frozenset.intersection(*(node.taints for node in self.nodes)))


def read_node(obj: Json) -> Node:
    taints = frozenset(
        (taint["key"], taint.get("value", ""), taint["effect"])
        for taint in dig(obj, "spec", "taints") or []
        if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith(_TRANSIENT_TAINTS)
    )
    allocatable = {name: amount for name, amount in parse_amounts(dig(obj, "status", "allocatable")).items() if amount}
    return Node(name_of(obj), labels_of(obj), taints, allocatable)


def pools_of(nodes: Iterable[Node], asked: Collection[Requirement]) -> list[Pool]:
    """Group the nodes for work into pools, in the order of their flavors. `asked` is what pods ask of node labels."""
    nodes = [node for node in nodes if node.takes_work]
    selected = {each.key for each in asked}
    # Kueue compares a pod's selector only on a flavor's own keys, so the flavors must use the pods'.
    type_keys = sorted(_TYPE_LABELS, key=lambda key: key not in selected)
    spot_keys = sorted(_SPOT_LABELS, key=lambda key: key not in selected)
    differing = sorted(key for key in selected - {_HOSTNAME} if len({node.labels.get(key) for node in nodes}) > 1)
    spot_nodes = list(filter(_is_spot, nodes))
    ways_to_spot = {each.key for each in asked if spot_nodes and _asks_for_spot(each)}
    groups = defaultdict(list)
    for node in nodes:
        has_accelerator, spot = any(map(is_accelerator, node.allocatable)), _is_spot(node)
        kind = _first_of(type_keys, node) if has_accelerator else ()
        # Kueue cannot keep work that asks for spot by a key that this node lacks off its flavor. So that flavor
        # must not say "no spot" by another key: no node would have both.
        is_open = not spot and not ways_to_spot <= node.labels.keys()
        capacity = _first_of(spot_keys, node) if spot_nodes and not is_open else ()
        accelerator = ""
        if has_accelerator:
            accelerator = kind[0][1] if kind else "gpu"
        groups[accelerator, spot, is_open, (*kind, *capacity)].append(node)
    pools = []
    for (accelerator, spot, is_open, own), members in sorted(groups.items()):
        shared = _shared([key for key in differing if not (is_open and key in _SPOT_LABELS)], members)
        labels = dict(list((dict(own) | shared).items())[:_MOST_LABELS])
        follows_spot = not spot and (is_open or any(node.has(labels) for node in spot_nodes))
        pools.append(Pool(labels, accelerator, spot, tuple(members), follows_spot))
    return sorted(pools, key=lambda pool: (bool(pool.accelerator), pool.follows_spot, pool.spot))


def _shared(keys: Iterable[str], nodes: Sequence[Node]) -> dict[str, str]:
    """The labels with these keys that have the same value on all the nodes."""
    first = {key: nodes[0].labels[key] for key in keys if key in nodes[0].labels}
    return {key: value for key, value in first.items() if all(node.has({key: value}) for node in nodes)}


def _asks_for_spot(asked: Requirement) -> bool:
    return asked.key in _SPOT_LABELS and asked.matches(_SPOT_LABELS) and not asked.matches({})


def _is_spot(node: Node) -> bool:
    return any(node.labels.get(key) == value for key, value in _SPOT_LABELS.items())


def _first_of(keys: Iterable[str], node: Node) -> tuple[tuple[str, str], ...]:
    """The node's label for the first of the keys that it has, as a tuple of one pair; empty if it has none."""
    for key in keys:
        if key in node.labels:
            return ((key, node.labels[key]),)
    return ()
