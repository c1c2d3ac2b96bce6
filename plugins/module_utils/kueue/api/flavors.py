"""Reading a ResourceFlavor."""

from __future__ import annotations

from collections.abc import Mapping

from ...kube.objects import Json, dig


def node_labels_of(flavor: Json) -> dict[str, str]:
    return dig(flavor, "spec", "nodeLabels") or {}


def topology_of(flavor: Json | None) -> str:
    return dig(flavor, "spec", "topologyName") or ""


def has_node(flavor: Json, labels: Mapping[str, str]) -> bool:
    return node_labels_of(flavor).items() <= labels.items()


def own_flavor(offered: Mapping[str, Json], labels: Mapping[str, str]) -> str:
    """The most particular of a node's flavors, rather than a catch-all. Empty if it has none."""
    fitting = (name for name, flavor in offered.items() if has_node(flavor, labels))
    return max(fitting, key=lambda name: len(node_labels_of(offered[name])), default="")


def is_set_apart(flavor: Json, wider: Json) -> bool:
    """Whether its nodes, which the wider flavor's labels match too, have a taint that that one does not know of."""
    return len(node_labels_of(flavor)) > len(node_labels_of(wider)) and bool(_taint_keys(flavor) - _taint_keys(wider))


def _taint_keys(flavor: Json) -> set[str]:
    return {each.get("key", "") for field in ("nodeTaints", "tolerations") for each in dig(flavor, "spec", field) or ()}
