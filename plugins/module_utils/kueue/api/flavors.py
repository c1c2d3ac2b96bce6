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


def untolerated_taint(flavor: Json, tolerations: list[Json]) -> str:
    """The key of a taint for which Kueue keeps such pods off the flavor. Its own tolerations count as theirs."""
    tolerations = [*tolerations, *(dig(flavor, "spec", "tolerations") or ())]
    for taint in dig(flavor, "spec", "nodeTaints") or ():
        if taint["effect"] != "PreferNoSchedule" and not any(_tolerates(each, taint) for each in tolerations):
            return str(taint["key"])
    return ""


def _tolerates(toleration: Json, taint: Json) -> bool:
    if any(toleration.get(field) not in (None, "", taint[field]) for field in ("effect", "key")):
        return False
    operator, own, value = toleration.get("operator") or "Equal", toleration.get("value", ""), taint.get("value", "")
    if operator in ("Lt", "Gt"):
        numbers = all(text.removeprefix("-").isdecimal() for text in (own, value))
        return numbers and (int(value) < int(own) if operator == "Lt" else int(value) > int(own))
    return operator == "Exists" or bool(own == value)
