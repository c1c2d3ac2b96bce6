"""All that a plan is made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ...kinds.controllers.deployment import DEPLOYMENT
from ...kinds.owners import Owner, Owners, Ref
from ...kube.objects import Json
from ...kube.resources import CRON_JOBS, REPLICA_SETS
from ..api import marks
from ..api.devices import Devices
from ..api.local_queues import NONE, LocalQueue
from ..api.settings import Settings
from .members import Member
from .sources import Source
from .work import Work, assemble
from .workloads import Workload


@dataclass(frozen=True, slots=True)
class Catalog:
    """The objects that work refers to, such as queues, flavors and nodes, by name."""

    cluster_queues: dict[str, Json] = field(default_factory=dict)
    flavors: dict[str, Json] = field(default_factory=dict)
    cohorts: dict[str, Json] = field(default_factory=dict)
    admission_checks: dict[str, Json] = field(default_factory=dict)
    priority_classes: dict[str, Json] = field(default_factory=dict)
    workload_priority_classes: dict[str, Json] = field(default_factory=dict)
    overheads: dict[str, Json] = field(default_factory=dict)
    # The levels of each Topology; None if they may not be read.
    topologies: Mapping[str, tuple[str, ...]] | None = field(default_factory=dict)
    devices: Devices = field(default_factory=Devices)
    # Of each node, only the labels that some flavor or topology asks about.
    node_labels: dict[str, dict[str, str]] = field(default_factory=dict)
    limit_ranges: dict[str, list[Json]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Snapshot:
    now: datetime
    # The labels of each namespace in scope, where they may be read.
    namespaces: dict[str, dict[str, str] | None]
    works: list[Work]
    workloads: dict[tuple[str, str], Workload]
    by_owner: dict[str, list[Workload]]
    queues: dict[tuple[str, str], LocalQueue]
    # The UIDs of the pending Workloads that Kueue had already tried to admit when the run began.
    waiting: frozenset[str] = frozenset()
    # Our Workloads that an earlier run finished in place of deleting them. The fields above leave them out.
    retired: tuple[Workload, ...] = ()
    # The pods and Jobs that runs have made to learn what Kueue has seen.
    sentinels: tuple[Member, ...] = ()
    # False if Workloads outside the scope may not be read.
    sees_all: bool = True
    # True while they have not been asked for.
    lacks_other_namespaces: bool = False
    # The kinds of job that may not be listed.
    unread: frozenset[str] = frozenset()
    # The ValidatingWebhookConfigurations that we may see.
    webhooks: tuple[Json, ...] = ()
    # By UID.
    sources: Mapping[str, Source] = field(default_factory=dict)
    # These are read only as far as the work calls for them.
    owners: Owners[Owner] = field(default_factory=lambda: Owners({}))
    catalog: Catalog = field(default_factory=Catalog)
    settings: Settings = field(default_factory=Settings)
    has_settings: bool = False

    @property
    def shared_cluster_queues(self) -> set[str]:
        """The ClusterQueues that have LocalQueues both in the scope and outside it."""
        inside = {queue.cluster_queue for key, queue in self.queues.items() if key[0] in self.namespaces}
        return inside & {queue.cluster_queue for key, queue in self.queues.items() if key[0] not in self.namespaces}

    def source_of(self, work: Work) -> Source | None:
        """The Deployment, StatefulSet or CronJob that is the topmost controller of this work, if it was read."""
        top = self.owners.topmost(work.lead.controller)
        return self.sources.get(top.uid) if top else None

    def queued_deployment_of(self, work: Work) -> Source | None:
        """The Deployment above this work, if an import has queued it."""
        source = self.source_of(work) if self.sources else None
        return source if source and source.kind is DEPLOYMENT and marks.QUEUE in source.added_labels else None

    def queue_label_of(self, controller: Ref) -> str | None:
        """The queue that a controller names. Kueue ignores the label on a CronJob or a ReplicaSet."""
        owner = self.owners.by_uid.get(controller.uid)
        return owner.labels.get(marks.QUEUE) if owner and not controller.is_a(CRON_JOBS, REPLICA_SETS) else None

    def is_queued(self, controller: Ref) -> bool:
        """Whether a controller names a queue or has a Workload."""
        return bool(self.queue_label_of(controller)) or controller.uid in self.by_owner

    def workloads_of(self, work: Work) -> list[Workload]:
        owned = {each.uid: each for member in work.members for each in self.by_owner.get(member.uid, ())}
        # All the pods that a group's Workload names may have been replaced since.
        named = self.workloads.get((work.namespace, work.workload_name)) if work.is_group else None
        if named and named.is_group and any(member.managed for member in work.live):
            owned[named.uid] = named
        return list(owned.values())


def snapshot_of(
    now: datetime,
    namespaces: dict[str, dict[str, str] | None],
    members: list[Member],
    workloads: list[Workload],
    queues: list[LocalQueue],
) -> Snapshot:
    labelled = {member.uid for member in members if member.managed}
    retired = {}
    for workload in workloads:
        is_retired = workload.ours and workload.retired_at and workload.namespace in namespaces
        if is_retired and not any(owner.uid in labelled for owner in workload.owners):
            retired[workload.uid] = workload
    current = {each.key: each for each in workloads if each.uid not in retired}
    by_owner: dict[str, list[Workload]] = defaultdict(list)
    for workload in current.values():
        for owner in workload.owners:
            by_owner[owner.uid].append(workload)
    # Kueue has let the job run on this Workload, which tells its rules as well as a copy would.
    members = [_settled(member, by_owner.get(member.uid, ())) if member.doubt else member for member in members]
    by_key = {queue.key: queue for queue in queues}
    open_queues = {queue.key for queue in queues if queue.policy == NONE}
    return Snapshot(
        now,
        namespaces,
        assemble(member for member in members if marks.SENTINEL not in member.labels),
        current,
        by_owner,
        by_key,
        frozenset(each.uid for each in workloads if each.judged and (each.namespace, each.queue) in open_queues),
        tuple(retired.values()),
        tuple(member for member in members if marks.SENTINEL in member.labels),
    )


def _settled(job: Member, workloads: Iterable[Workload]) -> Member:
    """The job with the pod sets that one of its Workloads shows, if Kueue manages it. Otherwise the job as it is."""
    if job.managed:
        for workload in workloads:
            if settled := job.settled(workload.shape):
                return settled
    return job
