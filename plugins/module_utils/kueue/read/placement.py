"""What a placement is made from, besides the queues: topologies, the labels of nodes, and devices."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from ...kube.client import Client, Selection
from ...kube.objects import Json, dig, labels_of, name_of, namespace_of
from ...kube.resources import NODES
from ...kube.scope import list_namespaces
from ..api.devices import CLAIMS, EXTENDED, Devices, backing_classes
from ..api.flavors import topology_of
from ..api.settings import Settings
from ..api.topology import levels_of
from .discovery import Kueue, if_allowed

_DEVICES = "resource.k8s.io"


def read_topologies(client: Client, kueue: Kueue, flavors: Iterable[Json]) -> Mapping[str, tuple[str, ...]] | None:
    """The levels of each Topology, read only if one of these flavors names one. None if they may not be listed."""
    if not any(map(topology_of, flavors)):
        return {}
    return if_allowed(lambda: {name: levels_of(obj) for name, obj in kueue.by_name(client, "Topology").items()})


def read_node_labels(client: Client, keys: Collection[str]) -> dict[str, dict[str, str]]:
    def node(obj: Json) -> tuple[str, dict[str, str]]:
        return name_of(obj), {key: value for key, value in labels_of(obj).items() if key in keys}

    return dict(client.scan(Selection(NODES, metadata_only=True), node).items) if keys else {}


def read_devices(client: Client, demands: Collection[tuple[str, str]], settings: Settings) -> Devices:
    """What is needed to charge the devices of pods, each given as its namespace and its demand."""
    claiming = {namespace for namespace, demand in demands if "resourceClaimTemplateName" in demand}
    # Unless something changes its name or its amount, a resource costs the same as a device and as none.
    is_altered = settings.device_mappings or settings.excluded_prefixes or settings.transformations
    may_be_backed = is_altered and settings.gate(EXTENDED) is not False and any("/" in each[1] for each in demands)
    if settings.gate(CLAIMS) is False or not (claiming or may_be_backed):
        return Devices()
    served = client.discover(_DEVICES, "v1") or client.discover(_DEVICES, "v1beta2")
    if not served:
        return Devices()

    def templates() -> dict[tuple[str, str], list[Json]]:
        found = list_namespaces(client, Selection(served["ResourceClaimTemplate"]), claiming)
        return {(namespace_of(t), name_of(t)): dig(t, "spec", "spec", "devices", "requests") or [] for t in found}

    def backing() -> dict[str, str]:
        return backing_classes(client.list_all(Selection(served["DeviceClass"]))) if may_be_backed else {}

    return Devices(if_allowed(templates), if_allowed(backing))
