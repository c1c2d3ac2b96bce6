"""What the survey keeps of a node, and the pools that nodes fall into."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from ...kube.objects import Json, dig, labels_of, name_of
from ...kube.quantity import Amounts, add, parse_amounts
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
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeleted",
    "DeletionCandidate",
)
_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"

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


@dataclass(frozen=True, slots=True)
class Pool:
    """Nodes with one type of accelerator, or none, that are all spot or all not."""

    labels: tuple[tuple[str, str], ...]
    # The value of the label that names it; "gpu" if there is no such label.
    accelerator: str
    spot: bool
    nodes: tuple[Node, ...]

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
        if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith(_PASSING_TAINTS)
    )
    allocatable = {name: amount for name, amount in parse_amounts(dig(obj, "status", "allocatable")).items() if amount}
    return Node(name_of(obj), labels_of(obj), taints, allocatable)


def pools_of(nodes: Iterable[Node], selected_keys: Collection[str]) -> list[Pool]:
    """Those without accelerators first, and spot last. `selected_keys` has the labels that pods select nodes by."""
    nodes = [node for node in nodes if node.takes_work]
    # Kueue compares a pod's selector only on a flavor's own keys, so the flavors must use the pods'.
    type_keys, spot_keys = (
        sorted(keys, key=lambda key: key not in selected_keys) for keys in (_TYPE_LABELS, _SPOT_LABELS)
    )
    any_spot = any(map(_is_spot, nodes))
    pools = defaultdict(list)
    for node in nodes:
        has_accelerator = any(map(is_accelerator, node.allocatable))
        kind = _first_of(type_keys, node) if has_accelerator else ()
        capacity = _first_of(spot_keys, node) if any_spot else ()
        accelerator = kind[0][1] if kind else "gpu" * has_accelerator
        pools[has_accelerator, _is_spot(node), accelerator, (*kind, *capacity)].append(node)
    return [Pool(labels, name, spot, tuple(pools[key])) for key in sorted(pools) for _, spot, name, labels in (key,)]


def _is_spot(node: Node) -> bool:
    return any(node.labels.get(key) == value for key, value in _SPOT_LABELS.items())


def _first_of(keys: Iterable[str], node: Node) -> tuple[tuple[str, str], ...]:
    return next((((key, node.labels[key]),) for key in keys if key in node.labels), ())
