"""Reading the controllers above pods and jobs, with one list for each kind and not one request for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

from ...kube.client import Client, Selection
from ...kube.errors import ForbiddenError
from ...kube.objects import Json, group_of, labels_of, uid_of
from ...kube.scope import scan_namespaces
from ..owners import BUILT_IN, Owner, Owners, Ref, T

# From an API version, a kind and namespaces to the owners there by UID, or to None if we may not list them.
Lister = Callable[[Client, str, str, set[str]], Mapping[str, T] | None]


def read_owners(
    client: Client, controllers: Collection[tuple[str, Ref]], known: Mapping[str, T], lister: Lister[T]
) -> Owners[T]:
    """Read these controllers, each given with its namespace, and all above them. Those in `known` need no list."""
    found = dict(known)
    listed: set[tuple[str, str, str]] = set()
    unreadable: set[str] = set()
    while True:
        owners, wanted = Owners(found, frozenset(unreadable)), defaultdict(set)
        for namespace, controller in controllers:
            top = owners.topmost(controller)
            if top and top.uid not in found and (top.api_version, top.kind, namespace) not in listed:
                wanted[top.api_version, top.kind].add(namespace)
        if not wanted:
            return owners
        for (api_version, kind), namespaces in wanted.items():
            listed |= {(api_version, kind, namespace) for namespace in namespaces}
            if (more := lister(client, api_version, kind, namespaces)) is None:
                unreadable.add(kind)
            found.update(more or {})


def list_metadata(client: Client, api_version: str, kind: str, namespaces: set[str]) -> dict[str, Owner] | None:
    """A `Lister` for controllers of any kind. A forbidden list gives None, but raises for Kubernetes' own kinds."""

    def digest(obj: Json) -> tuple[str, Owner]:
        return uid_of(obj), Owner(Ref.above(obj), labels_of(obj))

    if kind in ("DaemonSet", "Node"):  # their pods are no batch work, so no role needs to grant these
        return {}
    group, version = group_of(api_version), api_version.rpartition("/")[2]
    try:
        resource = BUILT_IN.get((group, kind)) or client.discover(group, version).get(kind)
        # A reference keeps its version after the CRD has dropped it.
        if resource is None and group:
            resource = client.discover(group).get(kind)
        if resource is None or not resource.namespaced:
            return {}
        return dict(scan_namespaces(client, Selection(resource, metadata_only=True), namespaces, digest))
    except ForbiddenError:
        if (group, kind) in BUILT_IN:
            raise
        return None
