"""The fields of a job's manifest that a verdict relies on. Which others exist is for the cluster's schema to say."""

from __future__ import annotations

import re
from difflib import get_close_matches
from typing import Any

from ...kube.errors import Failure
from ...kube.quantity import parse_amounts, parse_quantity
from ...queues.input import scalars, shapes
from ...queues.input.scalars import text
from ...queues.input.shapes import Fields, Shape
from ...task.yaml_text import Node
from ...task.yaml_types import FLOAT, INTEGER

MOST_PODS = 100_000
_COUNTS = ("replicas", "parallelism", "completions", "numNodes", "numOfHosts", "instances")
# Under these keys the names are the user's own.
_FREE_FORM = ("env", "parameters", "rayStartParams", "sparkConf", "volumeAttributes", "volumes")


def _count(node: Node) -> int:
    if not 0 <= (count := scalars.integer(node)) <= MOST_PODS:
        raise Failure(f"{node.place}: {count} is no number of pods. Give one from 0 to {MOST_PODS}.")
    return count


def _quantity(node: Node) -> str:
    """Unlike a queue's quota, a pod's request may be a fraction with no quotes."""
    is_fraction = node.tag == FLOAT and re.fullmatch(r"[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", node.value)
    return scalars.quantity(Node(node.value, node.place) if is_fraction else node)


def _amounts(node: Node) -> dict[str, str]:
    amounts = {scalars.key(name, amount): _quantity(amount) for name, amount in shapes.entries(node).items()}
    for name, amount in amounts.items():
        if "/" not in name and not re.fullmatch("cpu|memory|storage|ephemeral-storage|hugepages-.+", name):
            raise Failure(
                f"{node.value[name].place}: Kubernetes has no resource {name[:80]!r}. "
                "Write cpu, memory, or a device's full name, such as nvidia.com/gpu."
            )
        if "/" in name and parse_quantity(amount).denominator != 1:
            raise Failure(f"{node.value[name].place}: {amount} is no whole number of {name}. Correct it.")
    return amounts


def _resources(node: Node) -> Any:
    fields = Fields(optional={"requests": _amounts, "limits": _amounts, "claims": _as_typed}, is_complete=True)
    resources = shapes.read(node, fields, ("resources",))
    limits = parse_amounts(resources.get("limits"))
    for name, amount in parse_amounts(resources.get("requests")).items():
        if "/" in name and limits.get(name) != amount:
            raise Failure(f"{node.place}: Kubernetes needs a limit of {name} that equals its request. Give it one.")
    return resources


def _misplaced(node: Node) -> None:
    raise Failure(f"{node.place}: Kubernetes does not know this field here. Put it under a container's `resources`.")


def _as_typed(node: Node) -> Any:
    """A value that no verdict relies on. A number stays as it was typed, so that `defaultMode: 0644` is no error."""
    if isinstance(node.value, list):
        return [_as_typed(item) for item in node.value]
    if isinstance(node.value, dict):
        return {key: _as_typed(item) for key, item in node.value.items() if not item.is_null}
    if node.tag in (INTEGER, FLOAT) and not re.fullmatch("0|-?[1-9][0-9]{0,17}", node.value):
        return node.value
    return scalars.any_type(node)


def _below_spec(node: Node) -> Any:
    """A part of any kind's spec. Pod specs, metadata and counts are checked wherever they stand in it."""
    if isinstance(node.value, list):
        return [_below_spec(item) for item in node.value]
    if not isinstance(node.value, dict):
        return _as_typed(node)
    for key, value in node.value.items():
        # A count that is misspelt would be taken for 1.
        if key not in _COUNTS and (meant := get_close_matches(str(key), _COUNTS, n=1, cutoff=0.9)):
            raise Failure(f"{value.place}: Kubernetes does not know the field {key!r}. Write {meant[0]}.")
    is_pod_spec = any(str(key).lower() == "containers" for key in node.value)
    return shapes.read(node, _POD_SPEC if is_pod_spec else _ANY_SPEC, ("spec",))


def _fields(required: dict[str, Shape], optional: dict[str, Shape]) -> Fields:
    return Fields(required, optional, others=_as_typed)


_MISPLACED: dict[str, Shape] = dict.fromkeys(("resource", "requests", "limits"), _misplaced)
_CONTAINER = _fields(
    {},
    {
        "name": text,
        "resources": _resources,
        "restartPolicy": text,
        "env": [_fields({"name": text}, {})],
        "ports": [_fields({"containerPort": scalars.integer}, {})],
        **_MISPLACED,
    },
)
_REQUIREMENT = Fields({"key": text, "operator": text}, {"values": [text]}, is_complete=True)
_TERM = Fields(optional={"matchExpressions": [_REQUIREMENT], "matchFields": [_REQUIREMENT]}, is_complete=True)
_REQUIRED_TERMS = {"requiredDuringSchedulingIgnoredDuringExecution": Fields({"nodeSelectorTerms": [_TERM]})}
_TOLERATION = _fields({}, dict.fromkeys(("key", "operator", "value", "effect"), text))
_POD_SPEC = _fields(
    {"containers": [_CONTAINER]},
    {
        "initContainers": [_CONTAINER],
        "resources": _resources,
        "overhead": _amounts,
        "nodeSelector": shapes.labels,
        "affinity": _fields({}, {"nodeAffinity": _fields({}, {**_REQUIRED_TERMS})}),
        "tolerations": [_TOLERATION],
        "resourceClaims": [_fields({"name": text}, {})],
        **dict.fromkeys(("nodeName", "priorityClassName", "runtimeClassName"), text),
        **_MISPLACED,
    },
)
_METADATA = _fields(
    {},
    {
        "labels": shapes.labels,
        "annotations": shapes.texts,
        **dict.fromkeys(("name", "generateName", "namespace"), text),
    },
)
_ANY_SPEC = Fields(
    optional={
        "metadata": _METADATA,
        "resourcesPerNode": _resources,
        **dict.fromkeys(_COUNTS, _count),
        **dict.fromkeys(_FREE_FORM, _as_typed),
    },
    others=_below_spec,
)
MANIFEST = Fields(
    {"apiVersion": text, "kind": text, "metadata": _METADATA, "spec": _below_spec},
    {"status": lambda _node: None},
    is_complete=True,
)
