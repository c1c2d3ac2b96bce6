"""The first read: the work in the namespaces, and the Workloads and LocalQueues that exist."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..kube.client import Client, Selection
from ..kube.errors import ApiError, Failure
from ..kube.mirror import Mirror
from ..kube.objects import Json
from ..kube.resources import Resource
from ..kube.scope import Scope, scan_namespaces
from ..task.module import Run
from . import marks
from .kinds.base import Kind
from .kinds.registry import JOB, POD, kind_for
from .members import Member, read_member
from .options import Options
from .queues import NONE, LocalQueue
from .work import Work, assemble
from .workloads import Workload, read_workload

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


@dataclass(frozen=True, slots=True)
class Survey:
    scope: Scope
    works: list[Work]
    workloads: dict[tuple[str, str], Workload]
    by_owner: dict[str, list[Workload]]
    queues: dict[tuple[str, str], LocalQueue]
    # False if Workloads outside the scope may not be read.
    sees_all: bool
    # The UIDs of the pending Workloads that Kueue had already tried to admit when the run began.
    waiting: frozenset[str] = frozenset()
    # Our Workloads that an earlier run finished in place of deleting them. The fields above leave them out.
    retired: tuple[Workload, ...] = ()
    # The pods and Jobs that runs have made to learn what Kueue has seen.
    sentinels: tuple[Member, ...] = ()

    def workloads_of(self, work: Work) -> list[Workload]:
        owned = {each.uid: each for member in work.members for each in self.by_owner.get(member.uid, ())}
        # All the pods that a group's Workload names may have been replaced since.
        named = self.workloads.get((work.namespace, work.workload_name)) if work.is_group else None
        if named and named.is_group and any(member.managed for member in work.live):
            owned[named.uid] = named
        return list(owned.values())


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


def take_survey(run: Run, kueue: Kueue, scope: Scope, options: Options) -> Survey:
    client = run.client

    def read(kind: Kind) -> list[Member]:
        def digest(obj: Json) -> Member:
            run.check_stop()
            run.progress.tick(f"reading {kind.resource.plural}")
            return read_member(kind, obj, options)

        served = kind in (POD, JOB) or kind.name in client.discover(kind.resource.group, kind.resource.version)
        return scan_namespaces(client, Selection(kind.resource), scope.names, digest) if served else []

    def read_work() -> list[Member]:
        # Pods first, so that the job of every pod is in the lists that follow.
        return [member for kind in kinds for member in read(kind)]

    kinds = list(dict.fromkeys((POD, *options.kinds)))
    steps: list[Callable[[], Any]] = [
        read_work,
        lambda: load_everywhere(client, kueue.workloads, kueue.resources["Workload"], scope),
    ]
    members, sees_all = client.each(lambda step: step(), steps)

    # Cleaning up concerns the owners of all our Workloads, whichever kinds this run imports.
    workloads = kueue.workloads.present()
    owners = {o[:2] for w in workloads if w.ours and w.namespace in scope.labels for o in w.owners}
    for other in {kind_for(*owner) for owner in owners} - {None, *kinds}:
        members += read(other) if other else []
    return survey_of(scope, members, workloads, kueue.queues.present(), sees_all=sees_all)


def survey_of(
    scope: Scope, members: list[Member], workloads: list[Workload], queues: list[LocalQueue], *, sees_all: bool = True
) -> Survey:
    labelled = {member.uid for member in members if member.managed}
    retired = {
        each.uid: each
        for each in workloads
        if each.ours and each.retired_at and each.namespace in scope.labels
        if not any(owner.uid in labelled for owner in each.owners)
    }
    current = {each.key: each for each in workloads if each.uid not in retired}
    by_owner: dict[str, list[Workload]] = defaultdict(list)
    for workload in current.values():
        for owner in workload.owners:
            by_owner[owner.uid].append(workload)
    by_key = {queue.key: queue for queue in queues}
    open_queues = {queue.key for queue in queues if queue.policy == NONE}
    return Survey(
        scope,
        assemble(member for member in members if marks.SENTINEL not in member.labels),
        current,
        by_owner,
        by_key,
        sees_all,
        frozenset(each.uid for each in workloads if each.judged and (each.namespace, each.queue) in open_queues),
        tuple(retired.values()),
        tuple(member for member in members if marks.SENTINEL in member.labels),
    )
