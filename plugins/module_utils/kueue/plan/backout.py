"""What a back-out takes out of Kueue: all that an undo does, and all else whose own manifest names no queue."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from ...kinds.controllers.cronjob import CRON_JOB
from ...kube.errors import Failure
from ...kube.objects import annotations_of, dig
from ...kube.reasons import Reason
from ...task.report import FAILED, SKIPPED
from ...task.text import some_of
from ..api import marks
from ..api.local_queues import DRAIN
from ..input.options import Options
from ..model.authorship import queue_named_by, shows_its_manifest
from ..model.members import Member, State
from ..model.snapshot import Snapshot
from ..model.sources import Source
from ..model.work import Work
from ..reasons.selection import ImportSkip, MoveObstacle, StaysQueued, UndoObstacle
from .future_work.sources import without_future_work
from .plan import Plan, Verdict
from .steps import Dequeue, Undo
from .undo import decide_undo, obstacle_to, plan_removal, undo_of, would_be_suspended


def plan_backout(snapshot: Snapshot, options: Options) -> Plan[Undo]:
    plan = plan_removal(snapshot, options, _plan_sources(snapshot), _decide)
    return replace(plan, warnings=(*plan.warnings, *_warnings(plan, snapshot)))


def _plan_sources(snapshot: Snapshot) -> Plan[Undo]:
    """The steps for the Deployments, StatefulSets and CronJobs that can leave, and a verdict on each that stays."""
    leaving, staying = {}, []
    for uid, source in snapshot.sources.items():
        if reason := _reason_for_a_source_to_stay(source):
            staying.append((source.work, Verdict(SKIPPED, reason)))
        else:
            leaving[uid] = source
    plan = without_future_work(replace(snapshot, sources=leaving))
    return replace(plan, verdicts=(*plan.verdicts, *staying))


def _reason_for_a_source_to_stay(source: Source) -> Reason | None:
    if marks.QUEUE not in source.labels:
        return None
    if manager := queue_named_by(source.obj, source.kind.labels_path):
        return StaysQueued.MANIFEST_NAMES_QUEUE(manager=manager)
    if marks.QUEUE not in source.added_labels:
        return StaysQueued.LABEL_OF_UNKNOWN_ORIGIN()
    if marks.FUTURE_WORK in annotations_of(source.obj) or shows_its_manifest(source.obj):
        return None
    return StaysQueued.RECORD_DROPPED()


def _decide(work: Work, leaving: Collection[str], snapshot: Snapshot, options: Options) -> Undo | Verdict | None:
    undo = undo_of(work, snapshot, leaving)
    if not _is_in_kueue(undo, options):
        if work.lead.authorship.queue_named_by:
            return None
        # An undo clears away what an import has left on finished work, and on the pods of jobs.
        decision = decide_undo(work, leaving, snapshot, options)
        return decision if isinstance(decision, Undo) or (decision and decision.reason) else None
    if undo.workload and undo.workload.moving:
        return Verdict(SKIPPED, MoveObstacle.BEING_MOVED())
    # Kueue sees to a single pod or job that is ending. It keeps its finalizer on a pod of a group.
    if work.lead.state is State.ENDING and not (work.is_group or work.is_leaving or undo.source_uid):
        return Verdict(SKIPPED, ImportSkip.TERMINATING())
    try:
        if reason := _reason_to_stay(undo, snapshot):
            return Verdict(SKIPPED, reason)
        if work.born_under_a_controller or work.is_made_group:
            return decide_undo(work, leaving, snapshot, options)
        step = undo if isinstance(undo, Dequeue) else Dequeue(work, undo.workload, is_rolling=undo.is_rolling)
        for member in work.members:
            step.patch(member)  # which fails for a record that cannot be read
    except Failure as failure:
        return Verdict(FAILED, failure.reason)
    return Verdict(FAILED, UndoObstacle.WOULD_BE_SUSPENDED()) if would_be_suspended(work, snapshot) else step


def _is_in_kueue(undo: Undo, options: Options) -> bool:
    """Whether this is unfinished work that is queued by itself, or that Kueue has left a hold on."""
    work, workload = undo.work, undo.workload
    if work.is_leaving:
        return True
    if not work.live:
        return False
    if workload and not workload.finished:
        return True
    if work.is_part_among(options.kinds):
        return False
    return any(each.managed or each.born_queued or marks.ROUTED in each.annotations for each in work.live)


def _reason_to_stay(undo: Undo, snapshot: Snapshot) -> Reason | None:
    work = undo.work
    if not undo.source_uid and (reason := _reason_in_its_manifest(work, snapshot)):
        return reason
    for child in work.pods:
        is_live = child.state in (State.RUNNING, State.SUSPENDED)
        if is_live and child.managed and not child.kind.is_pod and child not in work.labelled_children:
            return StaysQueued.CHILD_NAMES_QUEUE(kind=child.kind.name)
    # Its operator is about to make a child with the queue label, which Kueue would stop once the job had none.
    expects_a_child = work.kind.suspends_children if work.waits else work.kind.passes_labels_to
    if expects_a_child and work.lead.managed and not work.labelled_children:
        return UndoObstacle.STARTING_OR_STOPPING()
    if work.waits and not work.is_leaving and _is_drained(undo, snapshot):
        return StaysQueued.QUEUE_DRAINED()
    return obstacle_to(undo, snapshot)


def _reason_in_its_manifest(work: Work, snapshot: Snapshot) -> Reason | None:
    """Why the work's manifest, or its controller's, may name its queue. None if the objects show that neither does."""
    source = snapshot.source_of(work)
    # The CronJob is its manifest. A killed run may have taken that back, and not yet the Job.
    if source and source.kind is CRON_JOB and source.is_unqueued and not work.kind.is_pod:
        return None
    for member in work.live:
        if marks.SUSPENDING_PARENT in member.annotations and marks.ADDED not in member.annotations:
            return StaysQueued.CONTROLLER_STAYS()
        if marks.QUEUE not in member.labels:
            continue
        if manager := member.authorship.queue_named_by:
            return StaysQueued.MANIFEST_NAMES_QUEUE(manager=manager)
        if not _was_queued_for_it(member):
            return StaysQueued.LABEL_OF_UNKNOWN_ORIGIN()
    if source and source.kind is not CRON_JOB and _reason_for_a_source_to_stay(source):
        return StaysQueued.CONTROLLER_STAYS()
    return None


def _was_queued_for_it(member: Member) -> bool:
    """Whether it shows that an import, a route or a webhook has added its queue label."""
    if marks.ROUTED in member.annotations or member.authorship.queued_at_admission:
        return True
    return marks.QUEUE in member.added().labels


def _is_drained(undo: Undo, snapshot: Snapshot) -> bool:
    queue = snapshot.queues.get(undo.queue_key)
    if queue is None:
        return False
    cluster_queue = snapshot.catalog.cluster_queues.get(queue.cluster_queue)
    return DRAIN in (queue.policy, dig(cluster_queue, "spec", "stopPolicy"))


def _warnings(plan: Plan[Undo], snapshot: Snapshot) -> Iterator[str]:
    skipped = ((work, verdict.reason) for work, verdict in plan.verdicts if verdict.outcome == SKIPPED)
    staying = [work.title for work, reason in skipped if reason and reason.code is not ImportSkip.TERMINATING]
    if staying:
        yield (
            f"{len(staying)} object(s) stay in Kueue, so keep Kueue and their queues: {some_of(staying)}. "
            "The report has the remedy for each."
        )
    read = {member.uid for work in snapshot.works for member in work.members} | snapshot.sources.keys()
    unknown = [
        "/".join(each.key)
        for each in snapshot.workloads.values()
        if each.namespace in snapshot.namespaces and not (each.finished or each.ours)
        if read.isdisjoint(owner.uid for owner in each.owners)
    ]
    if unknown:
        yield f"The Workloads {some_of(sorted(unknown))} stay, since the run has read none of their owners."
    if names := sorted(namespace for namespace in snapshot.namespaces if (namespace, "default") in snapshot.queues):
        yield (
            f"Kueue goes on queueing new work in {some_of(names)}, where a LocalQueue is named default. "
            "Delete that queue, and run again."
        )
