"""Finding Kueue's API on a cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ...kube.client import Client, Selection
from ...kube.errors import Failure, ForbiddenError
from ...kube.mirror import Key, Mirror
from ...kube.objects import Json, is_terminating, name_of, namespace_of
from ...kube.resources import Resource
from ...kube.scope import Scope
from ..api import marks
from ..api.local_queues import LocalQueue
from ..model.workloads import Workload, read_workload

T = TypeVar("T")
_VERSIONS = ("v1beta2", "v1beta1")


@dataclass(frozen=True, slots=True)
class Kueue:
    """Kueue's API on one cluster, and mirrors of the objects that a run waits on."""

    resources: dict[str, Resource]
    workloads: Mirror[Workload]
    queues: Mirror[LocalQueue]
    # Not watched, since that would take a further permission. `load` it before use.
    cluster_queues: Mirror[Json]
    # For a plan: objects as they will be, by kind, namespace and name. None for one that will be gone.
    planned: dict[tuple[str, str, str], Json | None] = field(default_factory=dict)

    @classmethod
    def discover(cls, client: Client, *, required: bool = True) -> Kueue:
        """Find Kueue's API. On a cluster without Kueue, fail if it is `required`, or else give no resources."""
        resources = client.discover(marks.GROUP)
        if "Workload" not in resources or resources["Workload"].version not in _VERSIONS:
            resources = next(filter(None, (client.discover(marks.GROUP, version) for version in _VERSIONS)), {})
        missing = {"Workload", "LocalQueue", "ClusterQueue", "ResourceFlavor"} - resources.keys()
        if missing and (required or resources):
            raise Failure(
                f"The cluster serves no {min(missing)} at {marks.GROUP}/{' or '.join(_VERSIONS)}. "
                "Install Kueue, or check that this is the right cluster."
            )
        return cls(resources, Mirror(client, read_workload), Mirror(client, LocalQueue), Mirror(client, dict))

    @property
    def api_version(self) -> str:
        """The version of Kueue's API on this cluster, or the newest if Kueue is not installed."""
        return self.resources["Workload"].version if self.resources else _VERSIONS[0]

    def by_name(self, client: Client, kind: str, needed: object = True) -> dict[str, Json]:
        """The objects of one of its cluster-wide kinds, if they are `needed`."""
        resource = self.resources.get(kind)
        found = {name_of(obj): obj for obj in client.list_all(Selection(resource))} if resource and needed else {}
        planned = found | {name: obj for (each, _namespace, name), obj in self.planned.items() if each == kind}
        return {name: obj for name, obj in planned.items() if obj}

    def as_planned(self, queues: dict[Key, LocalQueue]) -> dict[Key, LocalQueue]:
        """Return these LocalQueues as they will be once the planned ones are made, changed or deleted."""
        planned = {key[1:]: obj for key, obj in self.planned.items() if key[0] == "LocalQueue"}
        unchanged = {key: queue for key, queue in queues.items() if key not in planned}
        return unchanged | {key: LocalQueue(obj) for key, obj in planned.items() if obj}

    def close(self) -> None:
        self.workloads.close()
        self.queues.close()


def if_allowed(read: Callable[[], T]) -> T | None:
    """Return what `read` does, or None if that is forbidden."""
    try:
        return read()
    except ForbiddenError:
        return None


def planned_objects(objects: Iterable[Json]) -> dict[tuple[str, str, str], Json | None]:
    """Index planned_queues by kind, namespace and name. One with a deletionTimestamp will be gone, and is None."""
    try:
        return {(obj["kind"], namespace_of(obj), name_of(obj)): None if is_terminating(obj) else obj for obj in objects}
    except (KeyError, TypeError):
        raise Failure("planned_queues has an object with no kind or name. Give it what kueue_queues returns.") from None


def load_everywhere(client: Client, mirror: Mirror[Any], resource: Resource, scope: Scope) -> bool:
    """Load the mirror from all namespaces, since quota and preemption reach across them.

    If that is forbidden, load the namespaces in scope and return False.
    """
    try:
        mirror.load(Selection(resource))
    except ForbiddenError:
        client.each(lambda namespace: mirror.load(Selection(resource, namespace)), scope.names)
        return False
    return True
