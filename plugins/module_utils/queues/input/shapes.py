"""The fields of Kueue's manifests that a plan relies on, and reading a document by them.

Which other fields exist is for the cluster's own schema to say.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, TypeAlias

from ...kube.errors import Failure
from ...kube.names import require_label_key, require_label_value
from ...task.yaml_text import Node
from .. import kinds
from . import scalars
from .scalars import integer, name, quantity, text

# A function reads one value, and a list of one shape stands for a list of such values.
Shape: TypeAlias = "Callable[[Node], Any] | list[Shape] | Fields"
# The keys and list positions that lead from the top of a manifest to a value.
FieldPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Fields:
    required: dict[str, Shape] = field(default_factory=dict)
    optional: dict[str, Shape] = field(default_factory=dict)
    # Whether these are all the fields that there are, on any cluster.
    is_complete: bool = False
    # The shape of the fields that are not named.
    others: Shape | None = None


def read(node: Node, shape: Shape | None, path: FieldPath = ()) -> Any:
    """The plain value of a node, checked against its shape if it has one."""
    if callable(shape):
        return shape(node)
    if isinstance(shape, list) or (shape is None and isinstance(node.value, list)):
        if not isinstance(node.value, list):
            raise Failure(f"{node.place}: {dotted(path)} is a list. Begin each of its entries with '- '.")
        each = shape[0] if shape else None
        return [read(item, each, (*path, index)) for index, item in enumerate(node.value)]
    if shape is None and not isinstance(node.value, dict):
        return scalars.any_type(node)
    return _read_fields(node, shape or Fields(), path)


def _read_fields(node: Node, fields: Fields, path: FieldPath) -> dict[str, Any]:
    known = fields.required | fields.optional
    spellings = {each.lower(): each for each in known}
    # As for kubectl, a key with no value is as good as none.
    given = {scalars.key(key, value): value for key, value in entries(node).items() if not value.is_null}
    for key, value in given.items():
        if key in known:
            continue
        if right := spellings.get(key.strip().lower()):
            raise Failure(f"{value.place}: Kubernetes does not know the field {key!r}. Write {right}.")
        if fields.is_complete:
            remedy = remedy_for_unknown(key, known)
            raise Failure(f"{value.place}: {dotted((*path, key))} is no field of this kind. {remedy}.")
    if missing := [each for each in fields.required if each not in given]:
        subject = dotted(path) or "the manifest"
        raise Failure(
            f"{node.place}: {subject} has no {missing[0]}. Add it, or check the indentation. "
            "If its value is the word null, put it in quotes."
        )
    return {key: read(value, known.get(key, fields.others), (*path, key)) for key, value in given.items()}


def entries(node: Node) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise Failure(f"{node.place}: expected lines of the form 'key: value'. Check the indentation and the colon.")
    return node.value


def dotted(path: FieldPath) -> str:
    """A path as people write it, such as spec.resourceGroups[0].flavors."""
    steps = [f"[{step}]" if isinstance(step, int) else f".{step[:80]}" for step in path]
    return "".join(steps).removeprefix(".")


def remedy_for_unknown(key: str, known: Collection[str]) -> str:
    if similar := get_close_matches(key, known, n=1, cutoff=0.75):
        return f"Write {similar[0]}, or remove it"
    return "Check its spelling and its indentation, or remove it"


def _ignored(_node: Node) -> None:
    """The shape of what the server writes, and an export carries along."""


def _namespace(node: Node) -> str:
    return name(node) if node.value != "" else ""


def texts(node: Node) -> dict[str, str]:
    return {scalars.key(key, value): text(value) for key, value in entries(node).items()}


def labels(node: Node) -> dict[str, str]:
    for key, value in entries(node).items():
        require_label_key(key, value.place)
        require_label_value(text(value), value.place)
    return texts(node)


def _one_of(*choices: str) -> Shape:
    def choice(node: Node) -> str:
        if (chosen := text(node)) not in choices:
            raise Failure(f"{node.place}: {chosen[:80]!r} is not one of {', '.join(choices)}. Correct it.")
        return chosen

    return choice


_STOP_POLICY = _one_of("None", "Hold", "HoldAndDrain")
_FAIR_SHARING = Fields(optional={"weight": quantity})
_QUOTA = Fields({"name": text, "nominalQuota": quantity}, {"borrowingLimit": quantity, "lendingLimit": quantity})
_GROUPS: Shape = [Fields({"coveredResources": [text], "flavors": [Fields({"name": name, "resources": [_QUOTA]})]})]
_REQUIREMENT = Fields({"key": text, "operator": _one_of("In", "NotIn", "Exists", "DoesNotExist")}, {"values": [text]})
_CLUSTER_QUEUE: dict[str, Shape] = {
    "cohort": name,
    "cohortName": name,
    "resourceGroups": _GROUPS,
    "namespaceSelector": Fields(optional={"matchLabels": labels, "matchExpressions": [_REQUIREMENT]}),
    "stopPolicy": _STOP_POLICY,
    "fairSharing": _FAIR_SHARING,
    "flavorFungibility": Fields(optional={"whenCanBorrow": text, "whenCanPreempt": text}),
    "preemption": Fields(
        optional={
            "withinClusterQueue": text,
            "reclaimWithinCohort": text,
            "borrowWithinCohort": Fields(optional={"policy": text, "maxPriorityThreshold": integer}),
        }
    ),
    "admissionChecks": [name],
    "admissionChecksStrategy": Fields(optional={"admissionChecks": [Fields({"name": name}, {"onFlavors": [name]})]}),
}
_FLAVOR: dict[str, Shape] = {
    "nodeLabels": labels,
    "nodeTaints": [Fields({"key": text, "effect": text}, {"value": text})],
    "tolerations": [Fields(optional={"key": text, "value": text, "tolerationSeconds": integer})],
    "topologyName": name,
}
_SERVER_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
)
_METADATA = Fields(
    {"name": name},
    {"namespace": _namespace, "labels": labels, "annotations": texts, **dict.fromkeys(_SERVER_METADATA, _ignored)},
    is_complete=True,
)


def _manifest(required: dict[str, Shape], optional: dict[str, Shape]) -> Fields:
    identity: dict[str, Shape] = {"apiVersion": text, "kind": text, "metadata": _METADATA}
    return Fields(identity | required, {"status": _ignored, **optional}, is_complete=True)


def _with_spec(spec: Fields) -> Fields:
    return _manifest({"spec": spec}, {}) if spec.required else _manifest({}, {"spec": spec})


WITH_QUOTA = (kinds.COHORT, kinds.CLUSTER_QUEUE)
MANIFESTS = {
    kinds.TOPOLOGY: _with_spec(Fields({"levels": [Fields({"nodeLabel": text})]})),
    kinds.FLAVOR: _with_spec(Fields(optional=_FLAVOR)),
    kinds.PRIORITY_CLASS: _manifest({"value": integer}, {"description": text}),
    kinds.PROVISIONING_CONFIG: _with_spec(Fields({"provisioningClassName": text}, {"parameters": texts})),
    kinds.CHECK: _with_spec(Fields({"controllerName": text}, {"parameters": Fields({"kind": text, "name": name})})),
    kinds.COHORT: _with_spec(
        Fields(optional={"parentName": name, "resourceGroups": _GROUPS, "fairSharing": _FAIR_SHARING})
    ),
    kinds.CLUSTER_QUEUE: _manifest({"spec": Fields(optional=_CLUSTER_QUEUE)}, {}),
    kinds.LOCAL_QUEUE: _with_spec(
        Fields({"clusterQueue": name}, {"stopPolicy": _STOP_POLICY, "fairSharing": _FAIR_SHARING})
    ),
}
