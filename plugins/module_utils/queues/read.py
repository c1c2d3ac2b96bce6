"""Reading a cluster's queues, the schemas that they are held to, and the work and controllers that use them."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import replace

from ..kinds.leaderworkerset import LEADER_WORKER_SET
from ..kube.client import Client, Selection
from ..kube.errors import Failure, ForbiddenError, NotFoundError
from ..kube.objects import Json, is_terminating, labels_of, name_of, namespace_of
from ..kube.resources import (
    CRON_JOBS,
    DAEMON_SETS,
    DEPLOYMENTS,
    JOBS,
    NAMESPACES,
    REPLICA_SETS,
    STATEFUL_SETS,
    Resource,
)
from ..kube.transport import Request
from ..kueue.api.marks import GROUP
from ..kueue.read.discovery import Kueue
from ..routing.read import read_routes
from .kinds import KINDS, Key
from .plan.snapshot import Controller, Snapshot, of_routes, read_controller, read_work

# An old ReplicaSet is what a rollback brings back. A Job has no Workload if only its pods name a queue.
_CONTROLLERS = (CRON_JOBS, DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, REPLICA_SETS, JOBS, LEADER_WORKER_SET.resource)


def read_snapshot(client: Client, versions: Collection[str]) -> Snapshot:
    """The queues without the work, which only a change needs. `versions` are those of the manifests."""
    with closing(Kueue.discover(client)) as kueue:
        resources = {kind: each for kind, each in kueue.resources.items() if kind in (*KINDS, "Workload")}
    others = set(versions) - {resources["Workload"].version}
    unserved = frozenset(version for version in others if not client.discover(GROUP, version))
    return _with_objects(client, Snapshot(resources, _schemas(client, resources), {}, {}, unserved=unserved))


def read_again_with_work(client: Client, snapshot: Snapshot) -> Snapshot:
    """The snapshot with its objects read again, and with the work. That is read last, since it changes fastest."""
    snapshot = _with_objects(client, snapshot)
    return replace(snapshot, work=tuple(client.scan(Selection(snapshot.resources["Workload"]), read_work).items))


def _with_objects(client: Client, snapshot: Snapshot) -> Snapshot:
    lists = [Selection(snapshot.resources[kind]) for kind in KINDS if kind in snapshot.resources]
    namespaces, *found = client.each(client.list_all, [Selection(NAMESPACES, metadata_only=True), *lists])
    return replace(
        snapshot,
        objects={Key(obj["kind"], name_of(obj), namespace_of(obj)): obj for objects in found for obj in objects},
        namespaces={name_of(obj): labels_of(obj) for obj in namespaces if not is_terminating(obj)},
    )


def _schemas(client: Client, resources: dict[str, Resource]) -> dict[str, Json]:
    """The OpenAPI schema of each kind. Every account may read these, so a read-only plan knows the defaults too."""
    api_version = resources["Workload"].api_version
    document = client.transport.call(
        Request("GET", f"/openapi/v3/apis/{api_version}", f"read the schemas of {api_version}")
    )
    schemas = {}
    for schema in document["components"]["schemas"].values():
        for each in schema.get("x-kubernetes-group-version-kind", []):
            schemas[each["kind"]] = schema
    if missing := sorted(resources.keys() - schemas.keys()):
        raise Failure(f"The cluster has not yet published the schema of {missing[0]}. Run again in a moment.")
    return {kind: schemas[kind] for kind in resources}


def with_controllers(client: Client, snapshot: Snapshot) -> Snapshot:
    """The snapshot with the controllers and routes of all namespaces, and the kinds that may not be listed."""
    lists = client.each(lambda resource: _list_controllers(client, resource), _CONTROLLERS)
    controllers = tuple(controller for found in lists for controller in found or ())
    controllers += tuple(of_routes(namespace, routes) for namespace, routes in read_routes(client).items())
    unlisted = tuple(resource.plural for resource, found in zip(_CONTROLLERS, lists, strict=True) if found is None)
    return replace(snapshot, controllers=controllers, unlisted=unlisted)


def _list_controllers(client: Client, resource: Resource) -> list[Controller] | None:
    """The controllers of one kind. None if the cluster has the kind, and the account may not list it."""
    with suppress(ForbiddenError, NotFoundError):
        return client.scan(Selection(resource), read_controller).items
    # The server checks the permission before it looks for the kind.
    return None if resource.kind in client.discover(resource.group, resource.version) else []
