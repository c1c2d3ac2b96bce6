"""The controllers above pods and jobs, read with one list for each kind and not one request for each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..kube.client import Client, Selection
from ..kube.errors import ApiError
from ..kube.objects import Json, controller_of, group_of, labels_of, uid_of
from ..kube.resources import CRON_JOBS, DEPLOYMENTS, JOBS, REPLICA_SETS, STATEFUL_SETS, Resource
from ..kube.scope import scan_namespaces
from . import marks
from .members import Member, Ref

_BUILT_IN = {(each.group, each.kind): each for each in (REPLICA_SETS, DEPLOYMENTS, STATEFUL_SETS, JOBS, CRON_JOBS)}
# Kueue has no integration for these, so a queue label on one does nothing.
_NEVER_QUEUED = (CRON_JOBS.kind, REPLICA_SETS.kind)
_MOST_GENERATIONS = 10


@dataclass(frozen=True, slots=True)
class Ancestor:
    has_queue_label: bool
    controller: Ref | None


def _ancestor(kind: str, labels: dict[str, str], controller: Ref | None) -> Ancestor:
    return Ancestor(bool(labels.get(marks.QUEUE)) and kind not in _NEVER_QUEUED, controller)


def is_known(ref: Ref) -> bool:
    return (group_of(ref.api_version), ref.kind) in _BUILT_IN


@dataclass(frozen=True, slots=True)
class Ancestry:
    by_uid: dict[str, Ancestor]
    # Kinds of controller that we may not list.
    unreadable: frozenset[str] = frozenset()

    def chain(self, member: Member) -> Iterator[Ref]:
        ref = member.controller
        for _ in range(_MOST_GENERATIONS):
            if ref is None:
                return
            yield ref
            ref = self.by_uid[ref.uid].controller if ref.uid in self.by_uid else None

    def has_queue_label(self, ref: Ref) -> bool:
        return ref.uid in self.by_uid and self.by_uid[ref.uid].has_queue_label


def read_ancestry(client: Client, members: Iterable[Member]) -> Ancestry:
    members = list(members)
    found = {member.uid: _ancestor(member.kind.name, member.labels, member.controller) for member in members}
    listed: set[tuple[str, str, str]] = set()
    unreadable: set[str] = set()
    while True:
        ancestry, wanted = Ancestry(found, frozenset(unreadable)), defaultdict(set)
        for member in (member for member in members if member.selected):
            for ref in ancestry.chain(member):
                needed = ref.uid not in found and ref.kind not in ("DaemonSet", "Node")
                if needed and (ref.api_version, ref.kind, member.namespace) not in listed:
                    wanted[ref.api_version, ref.kind].add(member.namespace)
        if not wanted:
            return ancestry
        for (api_version, kind), namespaces in wanted.items():
            listed |= {(api_version, kind, namespace) for namespace in namespaces}
            try:
                found |= _list(client, _resource(client, api_version, kind), namespaces)
            except ApiError as error:
                if not error.forbidden or (group_of(api_version), kind) in _BUILT_IN:
                    raise
                unreadable.add(kind)


def _resource(client: Client, api_version: str, kind: str) -> Resource | None:
    group, _, version = api_version.rpartition("/")
    return _BUILT_IN.get((group, kind)) or client.discover(group, None if group else version).get(kind)


def _list(client: Client, resource: Resource | None, namespaces: set[str]) -> dict[str, Ancestor]:
    def digest(obj: Json) -> tuple[str, Ancestor]:
        controller = controller_of(obj)
        return uid_of(obj), _ancestor(obj["kind"], labels_of(obj), Ref.of(controller) if controller else None)

    if resource is None or not resource.namespaced:
        return {}
    return dict(scan_namespaces(client, Selection(resource, metadata_only=True), namespaces, digest))
