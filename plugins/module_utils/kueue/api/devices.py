"""What Kueue charges for the devices that one pod gets through Dynamic Resource Allocation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from ...kube.errors import Failure
from ...kube.objects import Json, dig, name_of
from ...kube.quantity import Amounts, add
from .settings import Settings

CLAIMS, EXTENDED = "KueueDRAIntegration", "KueueDRAIntegrationExtendedResource"
_NEVER = "so Kueue would never admit it again after an eviction"


@dataclass(frozen=True, slots=True)
class Devices:
    """The cluster's ResourceClaimTemplates and DeviceClasses. A field is None if they may not be read."""

    # By namespace and name, the requests of each ResourceClaimTemplate.
    templates: Mapping[tuple[str, str], list[Json]] | None = field(default_factory=dict)
    # The DeviceClass that backs each extended resource.
    backing: Mapping[str, str] | None = field(default_factory=dict)


def backing_classes(device_classes: list[Json]) -> dict[str, str]:
    """Map each extended resource to its DeviceClass. Of two classes the newer counts, then the first by name."""
    by_name = sorted(device_classes, key=name_of, reverse=True)
    by_age = sorted(by_name, key=lambda each: each["metadata"]["creationTimestamp"])
    return {name: name_of(each) for each in by_age if (name := dig(each, "spec", "extendedResourceName"))}


def claims_are_free(settings: Settings) -> bool:
    """Whether Kueue ignores resourceClaims, as it did with the gate off before that was on by default."""
    return settings.gate(CLAIMS) is False and not _refuses_claims(settings)


def claimed(spec: Json, namespace: str, devices: Devices, settings: Settings) -> Amounts:
    """The quota that a pod's resourceClaims cost. Every entry counts, whether a container uses it or not."""
    if not spec.get("resourceClaims") or claims_are_free(settings):
        return {}
    if settings.gate(CLAIMS) is False:
        raise Failure(f"It has resourceClaims and the gate {CLAIMS} is off, {_NEVER}. Turn it on, or skip it.")
    requests: list[tuple[str, int]] = []
    for claim in spec["resourceClaims"]:
        requests += _requests(claim, namespace, devices)
    for device_class, _count in requests:
        if device_class not in settings.device_mappings:
            where = f"unknown, since {settings.unknown}" if settings.unknown else f"not mapped, {_NEVER}"
            raise Failure(
                f"The DeviceClass {device_class} of its resourceClaims is {where}. "
                "It must be in resources.deviceClassMappings of Kueue's configuration."
            )
    return add(*({_mapped_name(device_class, settings): Fraction(count)} for device_class, count in requests))


def renamed(requests: Amounts, devices: Devices, settings: Settings) -> dict[str, str]:
    """The extended resources that are charged as devices, each with the name that it is charged under."""
    gates = settings.gate(CLAIMS), settings.gate(EXTENDED)
    if False in gates:
        return {}
    names = {}
    for name, device_class in (devices.backing or {}).items():
        if requests.get(name):
            names[name] = _mapped_name(device_class, settings) if device_class in settings.device_mappings else name
    doubtful = sorted(name for name in names if names[name] != name)
    if None in gates and doubtful:
        raise Failure(
            f"Whether Kueue charges {doubtful[0]} as {names[doubtful[0]]} depends on its version. Set kueue_version."
        )
    return names


def _refuses_claims(settings: Settings) -> bool:
    return settings.gate("KueueDRARejectWorkloadsWhenDRADisabled") is not False


def _requests(claim: Json, namespace: str, devices: Devices) -> Iterator[tuple[str, int]]:
    """Yield the DeviceClass and count of each request in the claim's template, except those for admin access."""
    if not (name := claim.get("resourceClaimTemplateName")):
        raise Failure(
            f"Its resourceClaims name the claim {claim.get('resourceClaimName')} and not a template, {_NEVER}. "
            "Skip it with a rule."
        )
    if devices.templates is None:
        raise Failure("The templates of its resourceClaims may not be listed. Allow it; examples/rbac has the roles.")
    if (namespace, name) not in devices.templates:
        raise Failure(f"The template {name} of its resourceClaims does not exist, {_NEVER}. Create it again.")
    for request in devices.templates[namespace, name]:
        exactly = request.get("exactly") or {}
        if exactly.get("adminAccess"):
            continue
        if not exactly or exactly.get("allocationMode") == "All":
            how = "allocationMode All" if exactly else "firstAvailable"
            raise Failure(f"The template {name} of its resourceClaims has {how}, {_NEVER}. Skip it with a rule.")
        yield exactly["deviceClassName"], exactly.get("count", 1)


def _mapped_name(device_class: str, settings: Settings) -> str:
    """The resource name under which Kueue charges this DeviceClass."""
    mapping = settings.device_mappings[device_class]
    if mapping.get("sources"):
        raise Failure(
            f"Kueue charges the DeviceClass {device_class} by counters or capacity, which the import cannot work out. "
            "Skip it with a rule."
        )
    return str(mapping["name"])
