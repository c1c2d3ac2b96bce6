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
    """What a cluster says of devices. Each is None if it may not be read."""

    # By namespace and name, the requests of each ResourceClaimTemplate.
    templates: Mapping[tuple[str, str], list[Json]] | None = field(default_factory=dict)
    # The DeviceClass that backs each extended resource.
    backing: Mapping[str, str] | None = field(default_factory=dict)


def backing_classes(device_classes: list[Json]) -> dict[str, str]:
    """Of two classes with one extended resource the newer counts, and then the first by name."""
    by_name = sorted(device_classes, key=name_of, reverse=True)
    by_age = sorted(by_name, key=lambda each: each["metadata"]["creationTimestamp"])
    return {name: name_of(each) for each in by_age if (name := dig(each, "spec", "extendedResourceName"))}


def claims_are_free(settings: Settings) -> bool:
    """Before its gate was on by default, a Kueue without it admitted work whatever that claimed."""
    return settings.gate(CLAIMS) is False and not _refuses_claims(settings)


def claimed(spec: Json, namespace: str, devices: Devices, settings: Settings) -> Amounts:
    """Every entry of resourceClaims counts, whether a container uses it or not."""
    if not spec.get("resourceClaims") or claims_are_free(settings):
        return {}
    if settings.gate(CLAIMS) is False:
        raise Failure(f"It has resourceClaims and the gate {CLAIMS} is off, {_NEVER}. Turn it on, or skip it.")
    requests = [each for claim in spec["resourceClaims"] for each in _requests(claim, namespace, devices)]
    for device_class, _count in requests:
        if device_class not in settings.device_mappings:
            where = f"unknown, since {settings.unknown}" if settings.unknown else f"not mapped, {_NEVER}"
            raise Failure(
                f"The DeviceClass {device_class} of its resourceClaims is {where}. "
                "It must be in resources.deviceClassMappings of Kueue's configuration."
            )
    return add(*({_mapped(device_class, settings): Fraction(count)} for device_class, count in requests))


def renamed(requests: Amounts, devices: Devices, settings: Settings) -> dict[str, str]:
    """The extended resources that are charged as devices, each with the name that it is charged under."""
    gates = settings.gate(CLAIMS), settings.gate(EXTENDED)
    backed = {name: each for name, each in (devices.backing or {}).items() if requests.get(name) and False not in gates}
    names = {
        name: _mapped(each, settings) if each in settings.device_mappings else name for name, each in backed.items()
    }
    if None in gates and (doubtful := sorted(name for name in names if names[name] != name)):
        raise Failure(
            f"Whether Kueue charges {doubtful[0]} as {names[doubtful[0]]} depends on its version. Set kueue_version."
        )
    return names


def _refuses_claims(settings: Settings) -> bool:
    return settings.gate("KueueDRARejectWorkloadsWhenDRADisabled") is not False


def _requests(claim: Json, namespace: str, devices: Devices) -> Iterator[tuple[str, int]]:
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


def _mapped(device_class: str, settings: Settings) -> str:
    mapping = settings.device_mappings[device_class]
    if mapping.get("sources"):
        raise Failure(
            f"Kueue charges the DeviceClass {device_class} by counters or capacity, which the import cannot work out. "
            "Skip it with a rule."
        )
    return str(mapping["name"])
