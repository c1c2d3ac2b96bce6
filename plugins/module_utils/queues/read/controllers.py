"""Reading the controllers whose later work will need a queue."""

from __future__ import annotations

from dataclasses import replace

from ...kinds.leaderworkerset import LEADER_WORKER_SET
from ...kube.client import Client, Selection
from ...kube.errors import ApiError
from ...kube.resources import CRON_JOBS, DAEMON_SETS, DEPLOYMENTS, JOBS, REPLICA_SETS, STATEFUL_SETS, Resource
from ..plan.snapshot import Controller, Snapshot, read_controller

# An old ReplicaSet is what a rollback brings back. A Job has no Workload if only its pods name a queue.
_RESOURCES = (CRON_JOBS, DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, REPLICA_SETS, JOBS, LEADER_WORKER_SET.resource)


def with_controllers(client: Client, snapshot: Snapshot) -> Snapshot:
    """The snapshot with the controllers of all namespaces, and the names of the kinds that may not be listed."""
    controllers: list[Controller] = []
    unlisted = []
    for resource, found in zip(_RESOURCES, client.each(lambda each: _list(client, each), _RESOURCES), strict=True):
        if found is None:
            unlisted.append(resource.plural)
        else:
            controllers += found
    return replace(snapshot, controllers=tuple(controllers), unlisted=tuple(unlisted))


def _list(client: Client, resource: Resource) -> list[Controller] | None:
    """The controllers of one kind. None if the cluster has the kind, and the account may not list it."""
    try:
        return client.scan(Selection(resource), read_controller).items
    except ApiError as error:
        if not (error.forbidden or error.not_found):
            raise
    # The server checks the permission before it looks for the kind.
    return None if resource.kind in client.discover(resource.group, resource.version) else []
