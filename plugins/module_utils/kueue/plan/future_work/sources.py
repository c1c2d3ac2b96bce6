"""Which Deployments and CronJobs get the queue label, and which of them and of the StatefulSets lose it.

An undo takes the same steps to remove the label.

- It knows its own label by the annotation or, after a rollback or a replace has dropped that, by `managedFields`.
- It works in a rollout, and on a paused Deployment, which stays paused.
- It takes the marks out of the old ReplicaSets too, so that a rollback does not bring them back.
- It frees the pods that Kueue has made wait or has admitted since, and deletes their Workloads. A stalled rollout then
  goes on.
- It takes back the Jobs that a queued CronJob has made since, and starts those that wait. One that is made during the
  run, or that someone has suspended or deactivated, stays in its queue.

The undo takes a StatefulSet back with all its pods, also if it has been scaled and they wait. It freezes it with
`updateStrategy: OnDelete`, so it refuses one whose updates are partitioned. It also replaces the ControllerRevisions
that have Kueue's marks, and fails, once all else is done, if it may not. A group that a killed run has left half made,
or half taken back, is taken back by every real run, also with `state: recovered`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....kinds.controllers.base import Rolling
from ....kinds.controllers.statefulset import STATEFUL_SET
from ....kube.errors import Failure
from ....kube.managers import gitops_owner
from ....kube.objects import annotations_of, labels_of, parse_time
from ....kube.reasons import Reason
from ....task.report import FAILED, SKIPPED, UNCHANGED
from ...api import marks
from ...api.settings import Settings
from ...input.mapping import Route
from ...input.options import Options
from ...model.members import State
from ...model.snapshot import Snapshot
from ...model.sources import Source, is_marked
from ...model.work import Work
from ...reasons.risks import ImportDanger, ImportRisk
from ...reasons.selection import FutureObstacle, ImportSkip, MappingProblem
from ..charging.admitter import Admitter
from ..charging.priority import named_class, of_class
from ..plan import REMOVED, Plan, Verdict
from ..selection.routing import route_of
from ..steps import Enqueue, Import, Priority, S, Undo
from .pairing import kept_together

# The priority that each unit of work is about to be imported with.
Planned = Mapping[tuple[str, str, str], int]


def with_future_work(plan: Plan[Import], snapshot: Snapshot, options: Options) -> Plan[Import]:
    """Return the plan with a step or a verdict for each selected source, if future_work is set."""
    running = _work_by_top_owner(snapshot, State.RUNNING)
    admitter = Admitter(snapshot, options)
    planned = {step.work.subject: step.priority.value for step in plan.steps if snapshot.sources}
    decisions = []
    for source in snapshot.sources.values():
        if source.work.selected and options.future_work:
            decision = _decide(source, running[source.work.lead.uid], planned, snapshot, options, admitter)
            decisions.append((source.work, decision))
    return kept_together(_with_decisions(plan, decisions))


def without_future_work(snapshot: Snapshot) -> Plan[Undo]:
    """The part of an undo that is about the sources themselves."""
    running = _work_by_top_owner(snapshot, State.RUNNING, State.ENDING)
    decisions = [
        (source.work, _decide_undo(source, running[uid]))
        for uid, source in snapshot.sources.items()
        if source.work.selected and _has_marks_of_an_import(source, snapshot.settings)
    ]
    return _with_decisions(Plan(REMOVED), decisions)


def freezing_obstacle(source: Source, *, taking_back: bool) -> Reason | None:
    """Why its template's marks cannot change now without a restart. An undo cannot wait for a rollout to end."""
    kind = source.kind
    if not isinstance(kind, Rolling):
        return None
    if obstacle := kind.obstacle_to_freezing(source.obj):
        return obstacle
    if not taking_back and kind.is_frozen(source.obj):
        return FutureObstacle.PAUSED()
    if not taking_back and not kind.is_settled(source.obj):
        return FutureObstacle.IN_A_ROLLOUT()
    if not kind.is_frozen(source.obj) and (owner := gitops_owner(source.obj, kind.freeze[0])):
        return FutureObstacle.FREEZE_REVERTED(owner=owner, field=kind.freeze[0])
    return None


def _has_marks_of_an_import(source: Source, settings: Settings) -> bool:
    if source.added_labels or marks.FUTURE_WORK in annotations_of(source.obj):
        return True
    # Otherwise Kueue marks only what has the queue label, and lets nobody but an undo take that off.
    if marks.QUEUE in source.labels or settings.manages_unlabelled_jobs:
        return False
    return is_marked(source.template) or source.has_marked_history


def _obstacle(source: Source, snapshot: Snapshot) -> Reason | None:
    """Why its later work cannot be queued, whatever the mapping says."""
    kind = source.kind
    if not isinstance(kind, Rolling):
        return None
    settings = snapshot.settings
    if settings.unknown:
        return FutureObstacle.SETTINGS_UNKNOWN(unknown=settings.unknown)
    is_managed = kind.framework in settings.frameworks
    if not (is_managed and settings.manages_namespace(snapshot.namespaces[source.work.namespace])):
        return FutureObstacle.KIND_NOT_MANAGED()
    if marks.QUEUE in labels_of(source.template) and not source.added_labels:
        return FutureObstacle.TEMPLATE_QUEUED()
    return freezing_obstacle(source, taking_back=False)


def _with_decisions(plan: Plan[S], decisions: Sequence[tuple[Work, Enqueue | Verdict]]) -> Plan[S]:
    verdicts = (*plan.verdicts, *((work, each) for work, each in decisions if isinstance(each, Verdict)))
    return replace(plan, verdicts=verdicts, future=tuple(each for _, each in decisions if isinstance(each, Enqueue)))


def _work_by_top_owner(snapshot: Snapshot, *states: State) -> dict[str, list[Work]]:
    """The work with a member in one of these states, by the UID of its topmost owner."""
    found = defaultdict(list)
    for work in snapshot.works if snapshot.sources else ():
        top = snapshot.owners.topmost(work.lead.controller)
        if top and any(member.state in states for member in work.members):
            found[top.uid].append(work)
    return found


def _decide(
    source: Source, running: list[Work], planned: Planned, snapshot: Snapshot, options: Options, admitter: Admitter
) -> Enqueue | Verdict:
    queued = source.labels.get(marks.QUEUE)
    if queued and not (source.added_labels or marks.FUTURE_WORK in annotations_of(source.obj)):
        return Verdict(SKIPPED, FutureObstacle.WORK_QUEUED())
    if source.kind is STATEFUL_SET:
        return Verdict(UNCHANGED) if queued else Verdict(SKIPPED, FutureObstacle.STATEFUL_SET())
    # Rules were written for the pods and Jobs, so one that runs speaks for those to come.
    sample = next((each for each in running if each.selected), source.work)
    route = route_of(sample, snapshot, options.mapping)
    try:
        source.require_readable_record()
        if route.skip:
            return Verdict(SKIPPED, route.skip, stays=bool(queued))
        if queued and route.queue in ("", queued):
            return Verdict(UNCHANGED)
        if queued and not options.move:
            raise Failure(MappingProblem.MOVE_NOT_SET(current=queued, wanted=route.queue))
        if reason := _reason_to_skip(source, snapshot, options):
            return Verdict(SKIPPED, reason)
        if route.error:
            raise Failure(route.error)
        return _enqueue(source, sample, running, route, planned, snapshot, admitter)
    except Failure as failure:
        return Verdict(FAILED, failure.reason)


def _enqueue(
    source: Source,
    sample: Work,
    running: list[Work],
    route: Route,
    planned: Planned,
    snapshot: Snapshot,
    admitter: Admitter,
) -> Enqueue | Verdict:
    rolls = isinstance(source.kind, Rolling)
    # Kueue sees a pod with the tolerations that admission adds. A Job that runs may be of an older template.
    cluster_queue = admitter.require_admissible(sample if rolls else source.work, route.queue)
    labels = {marks.QUEUE: route.queue}
    # As moved work does, a source that is moved keeps its priority.
    if marks.QUEUE not in source.labels:
        name = named_class(source.labels_of_its_work.get(marks.PRIORITY_CLASS, ""), route.priority_class)
        if name and (reason := _outranked(running, of_class(name, "label", snapshot.catalog), snapshot, planned)):
            return Verdict(SKIPPED, reason)
        if name and marks.PRIORITY_CLASS not in source.labels:
            labels[marks.PRIORITY_CLASS] = name
    return Enqueue(source, labels, tuple(running) if rolls else (), cluster_queue)


def _reason_to_skip(source: Source, snapshot: Snapshot, options: Options) -> Reason | None:
    """Why the source is skipped. None if it is not."""
    lead = source.work.lead
    if lead.state is State.ENDING:
        return ImportSkip.TERMINATING()
    if options.created_before and parse_time(lead.created) >= options.created_before:
        return ImportSkip.TOO_NEW()
    if marks.MAX_EXEC_TIME in source.labels_of_its_work and "deadline" not in options.accepted:
        return ImportRisk.DEADLINE(danger=ImportDanger.TIME_LIMIT_OF_LATER_WORK())
    return _obstacle(source, snapshot)


def _outranked(running: list[Work], coming: Priority, snapshot: Snapshot, planned: Planned) -> Reason | None:
    """Why the source is skipped if its new work would have a higher priority than some that runs. Otherwise None."""
    values = [planned[work.subject] for work in running if work.subject in planned]
    for work in running:
        if work.subject not in planned:
            values += [each.priority for each in snapshot.workloads_of(work)]
    if min(values, default=coming.value) >= coming.value:
        return None
    return FutureObstacle.WOULD_OUTRANK(value=coming.value, name=coming.name, lowest=min(values))


def _decide_undo(source: Source, running: list[Work]) -> Enqueue | Verdict:
    try:
        reason = None if source.is_frozen else freezing_obstacle(source, taking_back=True)
    except Failure as failure:
        reason = failure.reason
    return Verdict(FAILED, reason) if reason else Enqueue(source, {}, tuple(running))
