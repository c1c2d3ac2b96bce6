"""Reading a ClusterQueue."""

from __future__ import annotations

from collections.abc import Collection
from fractions import Fraction

from ...kube.objects import Json, dig, is_true
from ...kube.quantity import parse_quantity
from . import marks

# The controllerName of an AdmissionCheck that asks an autoscaler for nodes.
PROVISIONING_CONTROLLER = f"{marks.KUEUE}provisioning-request"


def checks_of(cluster_queue: Json | None) -> dict[str, frozenset[str]]:
    """Map each admission check of the ClusterQueue to the flavors that it is for. An empty set means all."""
    checks: dict[str, frozenset[str]] = {}
    for name in dig(cluster_queue, "spec", "admissionChecks") or []:
        checks[name] = frozenset()
    for entry in dig(cluster_queue, "spec", "admissionChecksStrategy", "admissionChecks") or []:
        checks[entry["name"]] = frozenset(entry.get("onFlavors") or ())
    return checks


def checks_on(cluster_queue: Json | None, flavors: Collection[str]) -> list[str]:
    """The admission checks that Kueue runs on work with these flavors."""
    return [name for name, own in checks_of(cluster_queue).items() if not own or not own.isdisjoint(flavors)]


def is_active(admission_check: Json | None) -> bool:
    """Whether the AdmissionCheck exists, and its controller says that it works."""
    return bool(admission_check and is_true(admission_check, "Active"))


def cohort_of(cluster_queue: Json) -> str:
    return dig(cluster_queue, "spec", "cohortName") or dig(cluster_queue, "spec", "cohort") or ""


def resource_groups(cluster_queue: Json) -> list[Json]:
    return dig(cluster_queue, "spec", "resourceGroups") or []


def flavor_names(cluster_queue: Json) -> list[str]:
    return [flavor["name"] for group in resource_groups(cluster_queue) for flavor in group["flavors"]]


def covered_resources(cluster_queue: Json) -> set[str]:
    return {resource for group in resource_groups(cluster_queue) for resource in group["coveredResources"]}


def reserved_by_status(cluster_queue: Json) -> dict[tuple[str, str], Fraction]:
    """By flavor and resource, the quota that Kueue last said was reserved. Empty if it has not said."""
    return {
        (flavor["name"], resource["name"]): parse_quantity(resource.get("total", 0))
        for flavor in dig(cluster_queue, "status", "flavorsReservation") or ()
        for resource in flavor["resources"]
    }


def has_kueue_status(cluster_queue: Json) -> bool:
    """Whether the ClusterQueue has Kueue's conditions or finalizer, which show that a Kueue manager has run.

    Kueue's webhook adds the finalizer as a ClusterQueue is created, however far behind its controllers are.
    """
    finalizers = dig(cluster_queue, "metadata", "finalizers") or []
    return bool(dig(cluster_queue, "status", "conditions")) or any(name.startswith(marks.KUEUE) for name in finalizers)
