"""What Kueue charges for the devices that one pod gets through Dynamic Resource Allocation."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

from ...kube.errors import Failure
from ...kube.objects import Json, dig, name_of
from ...kube.quantity import Amounts, add
from ..reasons.charging import ChargeProblem
from .settings import Settings

CLAIMS, EXTENDED = "KueueDRAIntegration", "KueueDRAIntegrationExtendedResource"


@dataclass(frozen=True, slots=True)
class Devices:
    """The cluster's ResourceClaimTemplates and DeviceClasses. A field is None if they may not be read."""

    # By namespace and name, the requests of each ResourceClaimTemplate.
    templates: Mapping[tuple[str, str], list[Json]] | None = field(default_factory=dict)
    # The DeviceClass that backs each extended resource.
    backing: Mapping[str, str] | None = field(default_factory=dict)


def backing_classes(device_classes: list[Json]) -> dict[str, str]:
    """Map each extended resource to its DeviceClass. Of two classes the newer counts, then the first by name."""
    # The last entry for a resource wins, so the preferred class is sorted last.
    by_name = sorted(device_classes, key=name_of, reverse=True)
    by_age = sorted(by_name, key=lambda each: each["metadata"]["creationTimestamp"])
    return {name: name_of(each) for each in by_age if (name := dig(each, "spec", "extendedResourceName"))}


def claims_are_free(settings: Settings) -> bool:
    """Whether Kueue ignores resourceClaims, as it did with the gate off before that was on by default."""
    return settings.gate(CLAIMS) is False and settings.gate("KueueDRARejectWorkloadsWhenDRADisabled") is False


def claimed(spec: Json, namespace: str, devices: Devices, settings: Settings) -> Amounts:
    """The quota that a pod's resourceClaims cost. Every entry counts, whether a container uses it or not."""
    if not spec.get("resourceClaims") or claims_are_free(settings):
        return {}
    if settings.gate(CLAIMS) is False:
        raise Failure(ChargeProblem.CLAIMS_OFF())
    requests: list[tuple[str, int]] = []
    for claim in spec["resourceClaims"]:
        requests += _requests(claim, namespace, devices)
    for device_class, _count in requests:
        if device_class in settings.device_mappings:
            continue
        if settings.unknown:
            raise Failure(ChargeProblem.DEVICE_CLASS_UNKNOWN(device_class=device_class, unknown=settings.unknown))
        raise Failure(ChargeProblem.DEVICE_CLASS_UNMAPPED(device_class=device_class))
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
        raise Failure(ChargeProblem.DEVICE_CHARGE_IN_DOUBT(resource=doubtful[0], mapped=names[doubtful[0]]))
    return names


def _requests(claim: Json, namespace: str, devices: Devices) -> Iterator[tuple[str, int]]:
    """Yield the DeviceClass and count of each request in the claim's template, except those for admin access."""
    if not (name := claim.get("resourceClaimTemplateName")):
        raise Failure(ChargeProblem.SHARED_CLAIM(claim=claim.get("resourceClaimName")))
    if devices.templates is None:
        raise Failure(ChargeProblem.CLAIM_TEMPLATES_UNREADABLE())
    if (namespace, name) not in devices.templates:
        raise Failure(ChargeProblem.CLAIM_TEMPLATE_MISSING(name=name))
    for request in devices.templates[namespace, name]:
        exactly = request.get("exactly") or {}
        if exactly.get("adminAccess"):
            continue
        if not exactly or exactly.get("allocationMode") == "All":
            how = "allocationMode All" if exactly else "firstAvailable"
            raise Failure(ChargeProblem.UNCOUNTABLE_CLAIM(name=name, how=how))
        yield exactly["deviceClassName"], exactly.get("count", 1)


def _mapped_name(device_class: str, settings: Settings) -> str:
    """The resource name under which Kueue charges this DeviceClass."""
    mapping = settings.device_mappings[device_class]
    if mapping.get("sources"):
        raise Failure(ChargeProblem.DEVICE_COUNTERS(device_class=device_class))
    return str(mapping["name"])
