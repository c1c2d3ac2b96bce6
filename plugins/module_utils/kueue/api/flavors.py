"""Reading a ResourceFlavor."""

from __future__ import annotations

from collections.abc import Mapping

from ...kube.objects import Json, dig


def node_labels_of(flavor: Json) -> dict[str, str]:
    return dig(flavor, "spec", "nodeLabels") or {}


def topology_of(flavor: Json | None) -> str:
    return dig(flavor, "spec", "topologyName") or ""


def has_node(flavor: Json, labels: Mapping[str, str]) -> bool:
    """Whether a node with these labels belongs to the flavor."""
    return node_labels_of(flavor).items() <= labels.items()


def most_specific_flavor(offered: Mapping[str, Json], labels: Mapping[str, str]) -> str:
    """The flavor with the most nodeLabels among those that match a node's labels. Empty if none matches."""
    fitting = (name for name, flavor in offered.items() if has_node(flavor, labels))
    return max(fitting, key=lambda name: len(node_labels_of(offered[name])), default="")


def has_extra_taints(flavor: Json, wider: Json) -> bool:
    """Whether `flavor` has more nodeLabels than `wider`, and a taint or toleration whose key `wider` lacks."""
    return len(node_labels_of(flavor)) > len(node_labels_of(wider)) and bool(_taint_keys(flavor) - _taint_keys(wider))


def _taint_keys(flavor: Json) -> set[str]:
    return {each.get("key", "") for field in ("nodeTaints", "tolerations") for each in dig(flavor, "spec", field) or ()}
