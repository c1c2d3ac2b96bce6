"""How manifests differ between the two versions of Kueue's API."""

from __future__ import annotations

from ...kube.objects import Json, dig
from ..kinds import CHECK, CLUSTER_QUEUE
from .shapes import FieldPath

V1BETA2, V1BETA1 = VERSIONS = ("v1beta2", "v1beta1")
# For each kind and version, the fields of the spec that only the other version has, and what to do about each.
_FOREIGN = {
    (CLUSTER_QUEUE, V1BETA2): {"cohort": "Write cohortName", "admissionChecks": "Use admissionChecksStrategy"},
    (CLUSTER_QUEUE, V1BETA1): {"cohortName": "Write cohort", "concurrentAdmissionPolicy": "Use v1beta2"},
    (CHECK, V1BETA2): {"retryDelayMinutes": "Remove it"},
}
# What v1beta1 calls MayStopSearch, in each field of flavorFungibility.
_STOP_SEARCH = {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}


def foreign_field(kind: str, version: str, spec: Json) -> tuple[FieldPath, str] | None:
    """The path of something that the manifest's own version forbids, and the end of a sentence that says so.

    The cluster's schema cannot tell, since it sees the manifest only after its conversion.
    """
    for name, remedy in _FOREIGN.get((kind, version), {}).items():
        if name in spec:
            return ("spec", name), f"which has no spec.{name}. {remedy}"
    if kind != CLUSTER_QUEUE:
        return None
    if spec.get("admissionChecks") and "admissionChecksStrategy" in spec:
        return ("spec", "admissionChecks"), "which takes admissionChecks or admissionChecksStrategy. Keep one"
    for name, old_word in _STOP_SEARCH.items():
        if version == V1BETA2 and dig(spec, "flavorFungibility", name) == old_word:
            return ("spec", "flavorFungibility", name), f"which has no {name}: {old_word}. Write MayStopSearch"
    return None


def converted(kind: str, spec: Json, version: str) -> Json:
    """The spec of a manifest that was written in the other version, as it is in this one."""
    spec = dict(spec)
    if kind == CHECK:
        # Kueue has ignored it since long before v1beta2 removed it.
        spec.pop("retryDelayMinutes", None)
    elif kind == CLUSTER_QUEUE and version == V1BETA2:
        _to_v1beta2(spec)
    elif kind == CLUSTER_QUEUE:
        _to_v1beta1(spec)
    return spec


def _to_v1beta2(spec: Json) -> None:
    if "cohort" in spec:
        spec["cohortName"] = spec.pop("cohort")
    if checks := spec.pop("admissionChecks", None):
        spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name} for name in checks]}
    for name, old_word in _STOP_SEARCH.items():
        if dig(spec, "flavorFungibility", name) == old_word:
            spec["flavorFungibility"] = spec["flavorFungibility"] | {name: "MayStopSearch"}


def _to_v1beta1(spec: Json) -> None:
    if "cohortName" in spec:
        spec["cohort"] = spec.pop("cohortName")
    for name, old_word in _STOP_SEARCH.items():
        if dig(spec, "flavorFungibility", name) == "MayStopSearch":
            spec["flavorFungibility"] = spec["flavorFungibility"] | {name: old_word}
