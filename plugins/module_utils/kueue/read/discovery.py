"""Finding Kueue's API on a cluster."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...kube.client import Client, Selection
from ...kube.errors import ApiError, Failure
from ...kube.mirror import Mirror
from ...kube.objects import Json
from ...kube.resources import Resource
from ...kube.scope import Scope
from ..api import marks
from ..api.local_queues import LocalQueue
from ..model.workloads import Workload, read_workload

_VERSIONS = ("v1beta2", "v1beta1")


@dataclass(frozen=True, slots=True)
class Kueue:
    """Kueue's API on one cluster, and mirrors of the objects that a run waits on."""

    resources: dict[str, Resource]
    workloads: Mirror[Workload]
    queues: Mirror[LocalQueue]
    # Not watched, since that would take a further permission. `load` it before use.
    cluster_queues: Mirror[Json]

    @classmethod
    def discover(cls, client: Client) -> Kueue:
        resources = client.discover(marks.GROUP)
        if "Workload" not in resources or resources["Workload"].version not in _VERSIONS:
            resources = next(filter(None, (client.discover(marks.GROUP, version) for version in _VERSIONS)), {})
        if missing := {"Workload", "LocalQueue", "ClusterQueue", "ResourceFlavor"} - resources.keys():
            raise Failure(
                f"The cluster serves no {min(missing)} at {marks.GROUP}/{' or '.join(_VERSIONS)}. "
                "Install Kueue, or check that this is the right cluster."
            )
        return cls(resources, Mirror(client, read_workload), Mirror(client, LocalQueue), Mirror(client, dict))

    def close(self) -> None:
        self.workloads.close()
        self.queues.close()


def load_everywhere(client: Client, mirror: Mirror[Any], resource: Resource, scope: Scope) -> bool:
    """Quota and preemption reach across namespaces, so read them all if we may. False if we may not."""
    try:
        mirror.load(Selection(resource))
    except ApiError as error:
        if not error.forbidden:
            raise
        client.each(lambda namespace: mirror.load(Selection(resource, namespace)), scope.names)
        return False
    return True
