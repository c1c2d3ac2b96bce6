"""Which Deployments, StatefulSets and CronJobs get the queue label, or lose it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from ...kinds.controllers.base import Rolling
from ...kube.errors import Failure
from ...kube.managers import gitops_owner
from ...kube.names import is_label_value
from ...kube.objects import annotations_of, labels_of, parse_time
from ...task.report import FAILED, SKIPPED, UNCHANGED
from ..api import marks
from ..api.settings import Settings
from ..api.versions import NAMES_STATEFUL_SETS_BY_UID, Version
from ..input.options import Options
from ..model.members import State
from ..model.snapshot import Snapshot
from ..model.sources import Source
from ..model.work import Work, differ_in_size
from .admission import Admitter
from .pairing import BEFORE_ITS_PODS, kept_together
from .plan import Plan, Verdict
from .priority import named_class, of_class
from .routing import route_of
from .steps import Enqueue, Import, Priority, S, Undo

# The priority that each unit of work is about to be imported with.
Planned = Mapping[tuple[str, str, str], int]


def with_future_work(plan: Plan[Import], snapshot: Snapshot, options: Options) -> Plan[Import]:
    running = _below(snapshot, State.RUNNING)
    admitter = Admitter(snapshot, options)
    planned = {step.work.subject: step.priority.value for step in plan.steps if snapshot.sources}
    decisions = [
        (source.work, _decide(source, running[source.work.lead.uid], planned, snapshot, options, admitter))
        for source in snapshot.sources.values()
        if source.work.selected and options.future_work
    ]
    return kept_together(_with(plan, decisions))


def without_future_work(plan: Plan[Undo], snapshot: Snapshot) -> Plan[Undo]:
    running = _below(snapshot, State.RUNNING, State.ENDING)
    ours = (
        each
        for each in snapshot.sources.values()
        if each.work.selected and marks.FUTURE_WORK in annotations_of(each.obj)
    )
    plan = _with(plan, [(source.work, _decide_undo(source, running[source.work.lead.uid])) for source in ours])
    leaving = {step.work.lead.uid for step in plan.future}
    leaving |= {source.work.lead.uid for source in snapshot.sources.values() if marks.QUEUE not in source.labels}
    sources = ((undo, undo.workload and undo.workload.source) for undo in plan.steps)
    staying = (undo for undo, source in sources if source and source.uid not in leaving)
    return kept_together(plan.without((undo, BEFORE_ITS_PODS) for undo in staying))


def becomes_a_group(source: Source, settings: Callable[[], Settings], namespace_labels: dict[str, str] | None) -> bool:
    """Whether future_work reads its pods as one group. The settings are read only if that depends on them."""
    wanted = source.kind.is_one_group and source.work.selected and marks.QUEUE not in source.labels
    return wanted and not obstacle(source, settings(), namespace_labels)


def obstacle(source: Source, settings: Settings, namespace_labels: dict[str, str] | None) -> str:
    """Why its later work cannot be queued, whatever the mapping says."""
    if not isinstance(kind := source.kind, Rolling):
        return ""
    if settings.unknown:
        return f"{settings.unknown}, so it is not known whether Kueue manages this kind. Set kueue_namespace."
    if kind.framework not in settings.frameworks or not settings.manages_namespace(namespace_labels):
        return "Kueue does not manage this kind here. With the label, its pods would restart once it does."
    if marks.QUEUE in labels_of(source.template):
        return "Its pod template has the queue label, so Kueue already queues its pods."
    return (_no_group(source, settings.version) if kind.is_one_group else "") or freezing_obstacle(source)


def freezing_obstacle(source: Source) -> str:
    if not isinstance(kind := source.kind, Rolling):
        return ""
    if why := kind.obstacle(source.obj):
        return f"{why}, so its pods could restart. Run again when that is over."
    if not kind.is_frozen(source.obj) and (owner := gitops_owner(source.obj, kind.freeze[0])):
        return f"{owner} would revert its {kind.freeze[0]}, and its pods would restart. Take that out of Git for now."
    return ""


def _no_group(source: Source, version: Version | None) -> str:
    if source.scaler:
        return f"{source.scaler}, and Kueue stops all the pods of a StatefulSet that is scaled up."
    if not (version and version.has(*NAMES_STATEFUL_SETS_BY_UID)):
        return f"This takes Kueue {NAMES_STATEFUL_SETS_BY_UID[1]} or later. Upgrade it, or set kueue_version."
    return "" if is_label_value(source.work.workload_name) else "Its name is too long for that of a pod group."


def _with(plan: Plan[S], decisions: Sequence[tuple[Work, Enqueue | Verdict]]) -> Plan[S]:
    verdicts = (*plan.verdicts, *((work, each) for work, each in decisions if isinstance(each, Verdict)))
    return replace(plan, verdicts=verdicts, future=tuple(each for _, each in decisions if isinstance(each, Enqueue)))


def _below(snapshot: Snapshot, *states: State) -> dict[str, list[Work]]:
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
    work, kind = source.work, source.kind
    # Rules were written for the pods and Jobs, so one that runs speaks for those to come.
    sample = next((each for each in running if each.selected), work)
    route = route_of(sample, snapshot, options.mapping)
    queued = source.labels.get(marks.QUEUE)
    try:
        if queued and not source.record:
            return Verdict(SKIPPED, "Kueue already queues its work.")
        if queued and route.skip:
            return Verdict(SKIPPED, route.skip, stays=True)
        if queued and route.queue in ("", queued):
            return Verdict(UNCHANGED)
        if reason := "" if queued else route.skip or _left_out(source, running, snapshot, options):
            return Verdict(SKIPPED, reason)
        if route.error or queued:
            raise Failure(
                route.error or f"It is already set to the queue {queued}, not {route.queue}. Map it there, or skip it."
            )
        # Kueue sees a pod with the tolerations that admission adds. A Job that runs may be of an older template.
        cluster_queue = admitter.require_admissible(sample if isinstance(kind, Rolling) else work, route.queue)
        own = (labels_of(source.template) if isinstance(kind, Rolling) else {}) | source.labels
        name = named_class(own.get(marks.PRIORITY_CLASS, ""), route.priority_class)
        if name and (reason := _outranked(running, of_class(name, "label", snapshot.catalog), snapshot, planned)):
            return Verdict(SKIPPED, reason)
    except Failure as failure:
        return Verdict(FAILED, str(failure))
    name = "" if marks.PRIORITY_CLASS in source.labels else name
    labels = {marks.QUEUE: route.queue} | ({marks.PRIORITY_CLASS: name} if name else {})
    return Enqueue(source, labels, tuple(running) if isinstance(kind, Rolling) else (), cluster_queue)


def _left_out(source: Source, running: list[Work], snapshot: Snapshot, options: Options) -> str:
    lead = source.work.lead
    if lead.state is State.ENDING:
        return "It is terminating."
    if options.created_before and parse_time(lead.created) >= options.created_before:
        return "It is newer than created_before."
    if reason := obstacle(source, snapshot.settings, snapshot.namespaces[lead.namespace]):
        return reason
    if source.kind.is_one_group and any(work.lead.group != source.work.workload_name for work in running):
        if differ_in_size(pod for work in running for pod in work.live):
            return "Its pods differ in what they request, and Kueue would charge them all alike. Make them the same."
        return "Its pods were imported one by one, and must be one group. Undo their import, and run again."
    return ""


def _outranked(running: list[Work], coming: Priority, snapshot: Snapshot, planned: Planned) -> str:
    values = [planned[work.subject] for work in running if work.subject in planned]
    values += [each.priority for work in running if work.subject not in planned for each in snapshot.workloads_of(work)]
    if min(values, default=coming.value) >= coming.value:
        return ""
    return (
        f"Its new work would have the priority {coming.value} of {coming.name}, and could preempt what runs now at "
        f"{min(values)}. Undo the import of that, see that it names no other class, and run again."
    )


def _decide_undo(source: Source, running: list[Work]) -> Enqueue | Verdict:
    try:
        reason = "" if source.is_frozen else freezing_obstacle(source)
    except Failure as failure:
        reason = str(failure)
    return Verdict(FAILED, reason) if reason else Enqueue(source, {}, tuple(running))
