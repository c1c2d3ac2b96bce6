"""The fields of Kueue's manifests that a plan relies on, and reading a document by them.

Which other fields exist is for the cluster's own schema to say.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from ...kube.errors import Failure
from ...kube.names import is_object_name, require_label_key, require_label_value, require_text
from ...kube.quantity import parse_quantity
from ...task.yaml_text import Node
from .. import kinds

# A function reads one value, and a list of one shape stands for a list of such values.
Shape: TypeAlias = "Callable[[Node], Any] | list[Shape] | Fields"


@dataclass(frozen=True, slots=True)
class Fields:
    required: dict[str, Shape] = field(default_factory=dict)
    optional: dict[str, Shape] = field(default_factory=dict)


def read(node: Node, shape: Shape | None, path: str, places: dict[str, str]) -> Any:
    """The plain value. `places` gets the line of each path in it."""
    places[path] = node.place
    if callable(shape):
        return shape(node)
    if isinstance(shape, list) or (shape is None and isinstance(node.value, list)):
        if not isinstance(node.value, list):
            raise Failure(f"{node.place}: {path} is a list. Begin each of its entries with '- '.")
        each = shape[0] if shape else None
        return [read(item, each, f"{path}[{index}]", places) for index, item in enumerate(node.value)]
    if shape is None and not isinstance(node.value, dict):
        return node.value
    fields, given = shape or Fields(), {key: value for key, value in entries(node).items() if not value.is_empty}
    known = fields.required | fields.optional
    _require_spelling(given, known)
    if missing := [name for name in fields.required if name not in given]:
        raise Failure(f"{node.place}: {path or 'the manifest'} has no {missing[0]}. Add it, or check the indentation.")
    return {key: read(value, known.get(key), f"{path}.{key}".lstrip("."), places) for key, value in given.items()}


def entries(node: Node) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise Failure(f"{node.place}: expected lines of the form 'key: value'. Check the indentation and the colon.")
    return node.value


def _require_spelling(given: dict[str, Node], known: dict[str, Shape]) -> None:
    spellings = {name.lower(): name for name in known}
    for key, value in given.items():
        if (right := spellings.get(require_text(key, value.place).strip().lower(), key)) != key:
            raise Failure(f"{value.place}: Kubernetes would ignore {key!r}. Write {right}.")


def text(node: Node) -> str:
    if isinstance(node.value, (dict, list)):
        raise Failure(f"{node.place}: expected one value, not a list or a map. Check the indentation, or add quotes.")
    if "\N{REPLACEMENT CHARACTER}" in require_text(node.value, node.place):
        raise Failure(f"{node.place}: a character cannot be read. Save the file as UTF-8.")
    return str(node.value)


def _name(node: Node) -> str:
    if not is_object_name(name := text(node)):
        raise Failure(f"{node.place}: {name[:80]!r} cannot name an object. Use a-z, 0-9, '-' and '.'.")
    return name


def _integer(node: Node) -> int:
    if not re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,18})", str(node.value)):
        raise Failure(f"{node.place}: {str(node.value)[:80]!r} is not a whole number. Write it like 1000.")
    return int(node.value)


def _quantity(node: Node) -> str:
    try:
        if parse_quantity(node.value) < 0:
            raise Failure(f"{node.value} is negative. Give 0 or more.")
    except Failure as failure:
        raise Failure(f"{node.place}: {failure}") from None
    return str(node.value).strip()


def _texts(node: Node) -> dict[str, str]:
    return {key: text(value) for key, value in entries(node).items()}


def _labels(node: Node) -> dict[str, str]:
    for key, value in entries(node).items():
        require_label_key(key, value.place)
        require_label_value(text(value), value.place)
    return _texts(node)


def _one_of(*choices: str) -> Shape:
    def choice(node: Node) -> str:
        if (chosen := text(node)) not in choices:
            raise Failure(f"{node.place}: {chosen[:80]!r} is not one of {', '.join(choices)}. Correct it.")
        return chosen

    return choice


_STOP_POLICY = _one_of("None", "Hold", "HoldAndDrain")
_FAIR_SHARING = Fields(optional={"weight": _quantity})
_QUOTA = Fields({"name": text, "nominalQuota": _quantity}, {"borrowingLimit": _quantity, "lendingLimit": _quantity})
_GROUPS: Shape = [Fields({"coveredResources": [text], "flavors": [Fields({"name": _name, "resources": [_QUOTA]})]})]
_CLUSTER_QUEUE: dict[str, Shape] = {
    "cohort": _name,
    "cohortName": _name,
    "resourceGroups": _GROUPS,
    "namespaceSelector": Fields(optional={"matchLabels": _labels}),
    "stopPolicy": _STOP_POLICY,
    "fairSharing": _FAIR_SHARING,
    "flavorFungibility": Fields(optional={"whenCanBorrow": text, "whenCanPreempt": text}),
    "preemption": Fields(
        optional={
            "withinClusterQueue": text,
            "reclaimWithinCohort": text,
            "borrowWithinCohort": Fields(optional={"policy": text, "maxPriorityThreshold": _integer}),
        }
    ),
    "admissionChecks": [_name],
    "admissionChecksStrategy": Fields(optional={"admissionChecks": [Fields({"name": _name}, {"onFlavors": [_name]})]}),
}
_FLAVOR: dict[str, Shape] = {
    "nodeLabels": _labels,
    "nodeTaints": [Fields({"key": text, "effect": text})],
    "tolerations": [Fields(optional={"tolerationSeconds": _integer})],
    "topologyName": _name,
}
_IDENTITY: dict[str, Shape] = {
    "apiVersion": text,
    "kind": text,
    "metadata": Fields({"name": _name}, {"namespace": _name, "labels": _labels, "annotations": _texts}),
}


def _with_spec(spec: Fields) -> Fields:
    return Fields(_IDENTITY | {"spec": spec}) if spec.required else Fields(_IDENTITY, {"spec": spec})


MANIFESTS = {
    kinds.TOPOLOGY: _with_spec(Fields({"levels": [Fields({"nodeLabel": text})]})),
    kinds.FLAVOR: _with_spec(Fields(optional=_FLAVOR)),
    kinds.PRIORITY_CLASS: Fields(_IDENTITY | {"value": _integer}, {"description": text}),
    kinds.PROVISIONING_CONFIG: _with_spec(Fields({"provisioningClassName": text}, {"parameters": _texts})),
    kinds.CHECK: _with_spec(Fields({"controllerName": text}, {"parameters": Fields({"kind": text, "name": _name})})),
    kinds.COHORT: _with_spec(
        Fields(optional={"parentName": _name, "resourceGroups": _GROUPS, "fairSharing": _FAIR_SHARING})
    ),
    kinds.CLUSTER_QUEUE: Fields(_IDENTITY | {"spec": Fields(optional=_CLUSTER_QUEUE)}),
    kinds.LOCAL_QUEUE: _with_spec(
        Fields({"clusterQueue": _name}, {"stopPolicy": _STOP_POLICY, "fairSharing": _FAIR_SHARING})
    ),
}
