"""The fields of Kueue's manifests that a plan relies on, and how they differ between the two versions of its API.

Which other fields exist is for the cluster's own schema to say.
"""

from __future__ import annotations

from ...kube.errors import Failure
from ...kube.objects import Json, dig
from ...task.yaml_text import Node
from .. import kinds
from .shapes import FieldPath, Fields, Shape, integer, labels, name, quantity, text, texts


def _ignored(_node: Node) -> None:
    """The shape of what the server writes, and an export carries along."""


def _namespace(node: Node) -> str:
    return name(node) if node.value != "" else ""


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

V1BETA2, V1BETA1 = VERSIONS = ("v1beta2", "v1beta1")
# For each kind and version, the fields of the spec that only the other version has, and what to do about each.
_FOREIGN = {
    (kinds.CLUSTER_QUEUE, V1BETA2): {"cohort": "Write cohortName", "admissionChecks": "Use admissionChecksStrategy"},
    (kinds.CLUSTER_QUEUE, V1BETA1): {"cohortName": "Write cohort", "concurrentAdmissionPolicy": "Use v1beta2"},
    (kinds.CHECK, V1BETA2): {"retryDelayMinutes": "Remove it"},
}
# What v1beta1 calls MayStopSearch, in each field of flavorFungibility.
_STOP_SEARCH = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}


def foreign_field(kind: str, version: str, spec: Json) -> tuple[FieldPath, str] | None:
    """The path of something that the manifest's own version forbids, and the end of a sentence that says so.

    The cluster's schema cannot tell, since it sees the manifest only after its conversion.
    """
    for field, remedy in _FOREIGN.get((kind, version), {}).items():
        if field in spec:
            return ("spec", field), f"which has no spec.{field}. {remedy}"
    if kind != kinds.CLUSTER_QUEUE:
        return None
    if spec.get("admissionChecks") and "admissionChecksStrategy" in spec:
        return ("spec", "admissionChecks"), "which takes admissionChecks or admissionChecksStrategy. Keep one"
    for field, old_word in _STOP_SEARCH.items():
        if version == V1BETA2 and dig(spec, "flavorFungibility", field) == old_word:
            return ("spec", "flavorFungibility", field), f"which has no {field}: {old_word}. Write MayStopSearch"
    return None


def converted(kind: str, spec: Json, version: str) -> Json:
    """The spec of a manifest that was written in the other version, as it is in this one."""
    spec = dict(spec)
    if kind == kinds.CHECK:
        # Kueue has ignored it since long before v1beta2 removed it.
        spec.pop("retryDelayMinutes", None)
    elif kind == kinds.CLUSTER_QUEUE and version == V1BETA2:
        _to_v1beta2(spec)
    elif kind == kinds.CLUSTER_QUEUE:
        _to_v1beta1(spec)
    return spec


def _to_v1beta2(spec: Json) -> None:
    if "cohort" in spec:
        spec["cohortName"] = spec.pop("cohort")
    if checks := spec.pop("admissionChecks", None):
        spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": check} for check in checks]}
    for field, old_word in _STOP_SEARCH.items():
        if dig(spec, "flavorFungibility", field) == old_word:
            spec["flavorFungibility"] = spec["flavorFungibility"] | {field: "MayStopSearch"}


def _to_v1beta1(spec: Json) -> None:
    if "cohortName" in spec:
        spec["cohort"] = spec.pop("cohortName")
    for field, old_word in _STOP_SEARCH.items():
        if dig(spec, "flavorFungibility", field) == "MayStopSearch":
            spec["flavorFungibility"] = spec["flavorFungibility"] | {field: old_word}
