"""What clouds' and vendors' labels say of a node, and the pools of like nodes that follow from that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from ...kube.nodes import NAME_FIELD, Node, Taint
from ...kube.selectors import Requirement
from ...task.quota import is_accelerator


class Tells(Enum):
    # Which accelerator the node has.
    MODEL = auto()
    # The same, for a node with no label of a model.
    MACHINE = auto()
    # That its accelerators are partitioned or shared.
    SHARING = auto()
    # With one of _SPOT_VALUES, that the cloud may take the node back.
    SPOT = auto()


# Of two that tell the same, the first is taken unless work selects by the other.
LABELS = {
    # GKE
    "cloud.google.com/gke-accelerator": Tells.MODEL,
    "cloud.google.com/gke-tpu-accelerator": Tells.MODEL,
    "cloud.google.com/gke-gpu-partition-size": Tells.SHARING,
    "cloud.google.com/gke-gpu-sharing-strategy": Tells.SHARING,
    "cloud.google.com/gke-max-shared-clients-per-gpu": Tells.SHARING,
    "cloud.google.com/gke-provisioning": Tells.SPOT,
    "cloud.google.com/gke-spot": Tells.SPOT,
    "cloud.google.com/gke-preemptible": Tells.SPOT,
    # EKS and Karpenter
    "karpenter.k8s.aws/instance-gpu-name": Tells.MODEL,
    "karpenter.k8s.aws/instance-accelerator-name": Tells.MODEL,
    "eks.amazonaws.com/instance-gpu-name": Tells.MODEL,
    "eks.amazonaws.com/capacityType": Tells.SPOT,
    "karpenter.sh/capacity-type": Tells.SPOT,
    # AKS, whose label `accelerator` names only the vendor
    "kubernetes.azure.com/scalesetpriority": Tells.SPOT,
    # NVIDIA
    "nvidia.com/gpu.product": Tells.MODEL,
    "nvidia.com/gpu.sharing-strategy": Tells.SHARING,
    "nvidia.com/gpu.replicas": Tells.SHARING,
    "nvidia.com/mig.config": Tells.SHARING,
    # AMD
    "amd.com/gpu.product-name": Tells.MODEL,
    "beta.amd.com/gpu.product-name": Tells.MODEL,
    "amd.com/gpu.device-id": Tells.MODEL,
    "amd.com/compute-memory-partition": Tells.SHARING,
    "amd.com/gpu.compute-memory-partition": Tells.SHARING,
    # Intel
    "gpu.intel.com/product": Tells.MODEL,
    "habana.ai/product.name": Tells.MODEL,
    # Any cloud
    "node.kubernetes.io/instance-type": Tells.MACHINE,
}
_SPOT_VALUES = ("spot", "SPOT", "preemptible", "true")
# The values with which a label of sharing says that there is none.
_WHOLE_VALUES = ("none", "1", "all-disabled", "spx_nps1")
_INFRA = "node-role.kubernetes.io/infra"
_SYSTEM_TAINTS = (
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/master",
    "CriticalAddonsOnly",
    _INFRA,
)
# Kueue would pin work to one node or zone with these, and a pod's volume may be in another.
_PLACE_KEYS = (NAME_FIELD, "kubernetes.io/hostname", "topology.", "failure-domain.")
# The most nodeLabels and nodeTaints that Kueue lets a flavor have.
_MOST_LABELS = _MOST_TAINTS = 8
# Past this many, the labels that work selects by no longer split a pool.
_MOST_POOLS = 24


@dataclass(frozen=True, slots=True)
class Pool:
    """Nodes that are alike to the work of the cluster."""

    labels: dict[str, str]
    taints: tuple[Taint, ...]
    nodes: tuple[Node, ...]


def takes_work(node: Node) -> bool:
    """Whether the node is for users' work, and not for the control plane or the cluster's own services."""
    return _INFRA not in node.labels and not any(taint.key in _SYSTEM_TAINTS for taint in node.taints)


def accelerators_of(resources: Iterable[str]) -> list[str]:
    return sorted(filter(is_accelerator, resources))


def variant_labels(labels: Mapping[str, str]) -> dict[str, str]:
    """Those of the labels that say that a node is spot, or that its accelerators are not whole."""
    variants = {}
    for key, value in labels.items():
        if LABELS.get(key) is Tells.SHARING and value not in _WHOLE_VALUES:
            variants[key] = value
        if LABELS.get(key) is Tells.SPOT and value in _SPOT_VALUES:
            variants[key] = value
    return variants


def title_of(labels: Mapping[str, str], accelerators: Iterable[str] = ()) -> str:
    """Words for a flavor with these labels, such as "nvidia-l4 spot". If none names a model, its resource does."""
    resource = min(accelerators, default="cpu").rpartition("/")[2]
    models = (value for key, value in labels.items() if LABELS.get(key) in (Tells.MODEL, Tells.MACHINE))
    words = [next(models, resource)]
    for key, value in variant_labels(labels).items():
        if LABELS[key] is Tells.SHARING:
            words.append(value)
        else:
            words.append("preemptible" if "preemptible" in key + value else "spot")
    return " ".join(dict.fromkeys(words))


def pools_of(nodes: Sequence[Node], asked: Collection[Requirement], left_out: Collection[Taint]) -> list[Pool]:
    """Group nodes by their hardware, their taints but for those `left_out`, and the labels that work asks for."""
    hardware = _hardware_labels(nodes, asked)
    # Kueue compares a pod's selector only on a flavor's own keys, so the flavors must have the pods'.
    keys = {each.key for each in asked if not all(each.matches(node.labels) for node in nodes)}
    keys = {key for key in keys if not key.startswith(_PLACE_KEYS) and LABELS.get(key) is not Tells.SPOT}
    selected = sorted(keys, key=lambda key: (len({node.labels.get(key) for node in nodes}), key))
    while True:
        labels = {node.name: hardware[node.name] | _present(selected, node) for node in nodes}
        pools = pools_by(nodes, labels, left_out)
        if len(pools) <= _MOST_POOLS or not selected:
            return pools
        selected.pop()


def pools_by(nodes: Iterable[Node], labels: Mapping[str, dict[str, str]], left_out: Collection[Taint]) -> list[Pool]:
    """Group nodes by their taints, and by the labels that `labels` has under their names."""
    groups = defaultdict(list)
    for node in nodes:
        own = tuple(labels.get(node.name, {}).items())[:_MOST_LABELS]
        taints = tuple(sorted(node.taints.difference(left_out)))[:_MOST_TAINTS]
        # Nothing else may tell the accelerators of two vendors apart.
        vendors = sorted({name.partition("/")[0] for name in accelerators_of(node.allocatable)}) if labels else []
        groups[len(taints), own, taints, tuple(vendors)].append(node)
    return [Pool(dict(key[1]), key[2], tuple(members)) for key, members in sorted(groups.items())]


def _hardware_labels(nodes: Sequence[Node], asked: Collection[Requirement]) -> dict[str, dict[str, str]]:
    """By node name, the fewest labels that tell its accelerators, and whether it is spot, from those of the others."""
    selected = {each.key for each in asked}

    def keys(*meanings: Tells) -> list[str]:
        return sorted((key for key in LABELS if LABELS[key] in meanings), key=lambda key: key not in selected)

    model_keys, spot_keys = keys(Tells.MODEL) + keys(Tells.MACHINE), keys(Tells.SPOT)
    labels: dict[str, dict[str, str]] = {node.name: {} for node in nodes}
    accelerated = [node for node in nodes if accelerators_of(node.allocatable)]
    for node in accelerated:
        labels[node.name] = _first(model_keys, node)
    for key in keys(Tells.MODEL, Tells.SHARING):
        alike = defaultdict(list)
        for node in accelerated:
            alike[tuple(labels[node.name].items())].append(node)
        for members in alike.values():
            values = {node.labels.get(key) for node in members}
            # A node that is new may still lack a label of its model, but one that lacks a label of sharing is whole.
            if len(values - {None}) > 1 or (len(values) > 1 and LABELS[key] is Tells.SHARING):
                for node in members:
                    labels[node.name] |= _present([key], node)
    spot = {node.name: _first(spot_keys, node, _SPOT_VALUES) for node in nodes}
    ways_to_spot = {each.key for each in asked if each.key in spot_keys and not each.matches({})}
    for node in nodes if any(spot.values()) else ():
        if spot[node.name]:
            labels[node.name] |= spot[node.name]
        # Kueue cannot keep work that asks for spot by a key that this node lacks off its flavor. So that flavor
        # must not say "no spot" by another key: no node would have both.
        elif ways_to_spot <= node.labels.keys():
            labels[node.name] |= _first(spot_keys, node)
    return labels


def _present(keys: Iterable[str], node: Node) -> dict[str, str]:
    return {key: node.labels[key] for key in keys if key in node.labels}


def _first(keys: Iterable[str], node: Node, values: Collection[str] = ()) -> dict[str, str]:
    """The first of these labels that the node has, with one of `values` if any are given. Empty if it has none."""
    for key, value in _present(keys, node).items():
        if not values or value in values:
            return {key: value}
    return {}
