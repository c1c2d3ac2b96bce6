"""Which running work is to go to another queue. It keeps its Workload, whoever made that."""

from __future__ import annotations

from dataclasses import replace

from ...kinds.abilities import Copyable, Sentinel
from ...kube.objects import parse_time
from ...task.report import SKIPPED, UNCHANGED
from ..api import marks
from ..api.cluster_queues import checks_of
from ..api.local_queues import DRAIN
from ..api.marks import NEVER_QUEUED
from ..input.options import Options
from ..model.members import State
from ..model.snapshot import Catalog, Snapshot
from ..model.work import Work
from ..model.workloads import Workload
from .drift import drift_of
from .plan import Verdict
from .routing import route_of
from .steps import Candidate, Import
from .undo import WOULD_BE_SUSPENDED


def move_of(work: Work, snapshot: Snapshot, options: Options) -> Verdict | Candidate | None:
    """None if it is where the mapping wants it, or is not Kueue's."""
    workloads = snapshot.workloads_of(work)
    if any(each.moving for each in workloads):
        return Verdict(UNCHANGED, "Another run has begun to move it.")
    if not (options.move and len(workloads) == 1 and work.live and all(member.managed for member in work.live)):
        return None
    workload, queue = workloads[0], route_of(work, snapshot, options.mapping).queue
    if queue in ("", workload.queue) or not workload.admitted:
        return None
    if reason := _obstacle(work, workload, snapshot, options):
        return Verdict(SKIPPED, f"It stays in the queue {workload.queue}. {reason}")
    # As it will be between the two queues.
    return Candidate(work, queue, replace(workload, admitted=False, cluster_queue="", usage=()), leaves=workload)


def departure(step: Import, snapshot: Snapshot) -> Import | None:
    """The step as the risks of the queue that it leaves see it, since that is held too."""
    queue = step.leaves and snapshot.queues.get((step.work.namespace, step.leaves.queue))
    return (
        replace(step, queue=queue.key[1], cluster_queue=queue.cluster_queue, assignments=(), demands=())
        if queue
        else None
    )


def _obstacle(work: Work, workload: Workload, snapshot: Snapshot, options: Options) -> str:
    settings, queue = snapshot.settings, snapshot.queues.get((work.namespace, workload.queue))
    owners = (
        snapshot.owners.by_uid.get(ref.uid)
        for ref in snapshot.owners.chain(work.lead.controller)
        if ref.kind not in NEVER_QUEUED
    )
    newer = options.created_before and any(parse_time(each.created) >= options.created_before for each in work.members)
    drift = drift_of(work, workload)
    found = (
        (not isinstance(work.kind, (Sentinel, Copyable)), "Kueue cannot be asked whether it has let go of this kind."),
        (any(each and marks.QUEUE in each.labels for each in owners), "Its controller names that queue."),
        (work.kind.passes_labels_to, "Its operator copies its queue label to its cluster, which a move would suspend."),
        (work.lead.joining, "Its group is an import's making. Undo that, and import it again."),
        (newer, "It is newer than created_before."),
        (any(member.state is not State.RUNNING for member in work.live), "It is suspended or terminating."),
        (drift, f"Its Workload {drift}."),
        (queue and queue.policy == DRAIN, "That is on HoldAndDrain."),
        (workload.has_topology, "Its admission is topology-aware."),
        (not work.ready and "unready" not in options.accepted, "It is not ready (risk unready)."),
        (not work.kind.is_pod and settings.manages_unlabelled_jobs, WOULD_BE_SUSPENDED),
        (not options.hold_queues, "A move needs a running Kueue, and hold_queues."),
    )
    return next((reason for applies, reason in found if applies), "")


def arrival_obstacle(step: Import, catalog: Catalog) -> str:
    """What a move cannot write for the new queue."""
    if step.leaves and any(each.domains for each in step.assignments):
        return f"It stays in the queue {step.leaves.queue}. Its admission in {step.queue} would be topology-aware."
    if step.leaves and checks_of(catalog.cluster_queues[step.cluster_queue]):
        return f"It stays in the queue {step.leaves.queue}. ClusterQueue {step.cluster_queue} has admission checks."
    return ""
