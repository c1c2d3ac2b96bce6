"""Which kinds a cluster serves, and their objects together with those that they refer to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from ...kube.client import Client, Selection
from ...kube.errors import NotFoundError
from ...kube.objects import Json, name_of, namespace_of
from ...kube.scope import list_namespaces, scan_namespaces
from ...kube.transport import Request
from ..abilities import Referring
from ..base import NOTHING, Kind, Reference, Referred
from ..registry import K

T = TypeVar("T")


def read_served(client: Client, kinds: Sequence[K]) -> tuple[list[K], dict[str, list[str]]]:
    """Return the kinds that the cluster serves, each in the first of our versions that it has.

    The second result maps each kind that is served only in versions that we do not know to those versions.
    """
    custom_groups = {kind.resource.group for kind in kinds if not kind.built_in}
    groups = {group: _versions(client, group) for group in custom_groups}
    served: dict[str, K] = {}
    for kind in kinds:
        if kind.built_in or kind.resource.version in groups[kind.resource.group].get(kind.name, ()):
            served.setdefault(kind.name, kind)
    others = {kind.name: groups[kind.resource.group].get(kind.name) for kind in kinds if kind.name not in served}
    return list(served.values()), {name: versions for name, versions in others.items() if versions}


def scan_jobs(
    client: Client, kind: Kind, namespaces: Collection[str], digest: Callable[[Json, Referred], T]
) -> list[T]:
    """Return what `digest` makes of each job of a kind. Each resource that they refer to costs one more list."""
    if not isinstance(kind, Referring):
        return scan_namespaces(client, Selection(kind.resource), namespaces, lambda obj: digest(obj, NOTHING))
    jobs = list_namespaces(client, Selection(kind.resource), namespaces)
    referred = read_referred(client, {reference for job in jobs for reference in kind.references(job)})
    return [digest(job, referred) for job in jobs]


def read_referred(client: Client, wanted: Collection[Reference]) -> Referred:
    referred: dict[Reference, Json] = {}
    for resource in {reference[0] for reference in wanted}:
        places = {namespace for each, namespace, _ in wanted if each == resource}
        listed = list_namespaces(client, Selection(resource), places)
        referred |= {(resource, namespace_of(obj), name_of(obj)): obj for obj in listed}
    return referred


def _versions(client: Client, group: str) -> dict[str, list[str]]:
    """The versions in which an API group serves each of its kinds.

    The kinds of one group may come from several projects, so its preferred version tells nothing.
    """
    try:
        served = client.transport.call(Request("GET", f"/apis/{group}", f"discover the API group {group}"))["versions"]
    except NotFoundError:
        return {}
    versions: dict[str, list[str]] = {}
    for entry in served:
        for kind in client.discover(group, entry["version"]):
            versions.setdefault(kind, []).append(entry["version"])
    return versions
