"""Devices that pods get through resource claims, counted like any other resource."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ...kube.objects import Json, dig, name_of
from ...kube.quantity import Amounts, add

# Drivers write their classes' CEL selectors as a conjunction of these two.
_DRIVER = re.compile(r"""device\.driver\s*==\s*["']([^"']+)["']""")
_ATTRIBUTE = re.compile(r"""device\.attributes\[["'][^"']+["']\]\.(\w+)\s*==\s*["']([^"']+)["']""")


@dataclass(frozen=True, slots=True)
class Claims:
    # By namespace and name, the requests of each ResourceClaimTemplate.
    templates: Mapping[tuple[str, str], list[Json]] = field(default_factory=dict)
    # The DeviceClasses, and their entries in Kueue's deviceClassMappings, by name.
    classes: Mapping[str, Json] = field(default_factory=dict)
    mappings: Mapping[str, Json] = field(default_factory=dict)

    def resource_of(self, device_class: str) -> str:
        """The name under which Kueue charges a DeviceClass, or the one that is proposed if it has none."""
        mapped = dig(self.mappings, device_class, "name")
        return mapped or dig(self.classes, device_class, "spec", "extendedResourceName") or device_class

    def by_class(self, namespace: str, pod_spec: Json) -> Amounts:
        """How many devices of each DeviceClass one pod claims through templates."""
        counts = []
        for claim in pod_spec.get("resourceClaims") or ():
            for request in self.templates.get((namespace, claim.get("resourceClaimTemplateName")), ()):
                exactly = request.get("exactly")
                if exactly and not exactly.get("adminAccess") and exactly.get("allocationMode") != "All":
                    counts.append({exactly["deviceClassName"]: Fraction(exactly.get("count", 1))})
        return add(*counts)

    def with_devices(self, requests: Amounts, namespace: str, pod_spec: Json) -> Amounts:
        """A pod's requests with the devices that it claims, and with each device under the name that is charged."""
        backed = {dig(obj, "spec", "extendedResourceName"): name for name, obj in self.classes.items()}
        own = ({self.resource_of(backed[name]) if name in backed else name: n} for name, n in requests.items() if n)
        claimed = ({self.resource_of(name): n} for name, n in self.by_class(namespace, pod_spec).items())
        return add(*own, *claimed)

    def can_count(self, namespace: str, pod_spec: Json) -> bool:
        """Whether each of a pod's claims is from a known template that asks for a fixed number of devices."""
        for claim in pod_spec.get("resourceClaims") or ():
            requests = self.templates.get((namespace, claim.get("resourceClaimTemplateName")))
            if requests is None:
                return False
            if any("exactly" not in each or each["exactly"].get("allocationMode") == "All" for each in requests):
                return False
        return True

    def on_nodes(self, slices: Sequence[Json]) -> dict[str, Amounts]:
        """By node, the devices that these ResourceSlices publish for the DeviceClasses."""
        newest: dict[tuple[str, str], int] = defaultdict(int)
        specs = [obj["spec"] for obj in slices if obj["spec"].get("nodeName")]
        for spec in specs:
            pool = spec["driver"], spec["pool"]["name"]
            newest[pool] = max(newest[pool], spec["pool"].get("generation", 0))
        found: dict[str, Amounts] = defaultdict(dict)
        for spec in specs:
            if spec["pool"].get("generation", 0) < newest[spec["driver"], spec["pool"]["name"]]:
                continue
            for device in spec.get("devices") or ():
                resources = set(map(self.resource_of, _classes_of(spec["driver"], device, self.classes.values())))
                found[spec["nodeName"]] = add(found[spec["nodeName"]], dict.fromkeys(resources, Fraction(1)))
        return found


def _classes_of(driver: str, device: Json, classes: Iterable[Json]) -> list[str]:
    """The DeviceClasses that name this driver, and whose tests of text attributes the device passes."""
    attributes = {key.rpartition("/")[2]: each.get("string") for key, each in (device.get("attributes") or {}).items()}
    names = []
    for obj in classes:
        cel = " ".join(dig(each, "cel", "expression") or "" for each in dig(obj, "spec", "selectors") or ())
        if driver in _DRIVER.findall(cel) and all(attributes.get(key) == text for key, text in _ATTRIBUTE.findall(cel)):
            names.append(name_of(obj))
    return names
