"""What can be taken back from Kueue without stopping it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from ...kinds.controllers.base import Rolling
from ...kinds.controllers.cronjob import CRON_JOB
from ...kinds.job import JOB
from ...kube.errors import Failure
from ...kube.objects import dig
from ...kube.reasons import Reason
from ...task.report import FAILED, SKIPPED, UNCHANGED
from ...task.text import some_of
from ..api import marks
from ..input.options import Options
from ..model.members import State
from ..model.snapshot import Snapshot
from ..model.sources import Source
from ..model.work import Work
from ..reasons.selection import ImportSkip, MoveObstacle, UndoObstacle
from .future_work.pairing import kept_together
from .future_work.sources import without_future_work
from .plan import REMOVED, Plan, Verdict
from .selection.dequeuing import obstacle_to_dequeuing
from .selection.made_groups import is_left_over
from .steps import Dequeue, Undo
from .writes.patches import has_topology_gate, stays_managed
from .writes.webhook import without_foreseen_refusals

_UNTRIED = (
    "Without probe_writes, it is not tried whether the running Kueue has manageJobsWithoutQueueName set, "
    "and would suspend the jobs. A run with probe_writes refuses if so."
)

# From a unit of work, and the UIDs of the sources that the run is to take back.
Decide = Callable[[Work, Collection[str], Snapshot, Options], Undo | Verdict | None]


def plan_undo(snapshot: Snapshot, options: Options) -> Plan[Undo]:
    return plan_removal(snapshot, options, without_future_work(snapshot), decide_undo)


def plan_removal(snapshot: Snapshot, options: Options, sources: Plan[Undo], decide: Decide) -> Plan[Undo]:
    """Return the plan for the `sources` of future work, extended by what `decide` says of each unit of work."""
    leaving = {step.work.lead.uid for step in sources.future}
    leaving |= {work.lead.uid for work, verdict in sources.verdicts if verdict.outcome == FAILED}
    plan = Plan.of(REMOVED, [(work, decide(work, leaving, snapshot, options)) for work in snapshot.works])
    plan = replace(plan, verdicts=(*plan.verdicts, *sources.verdicts), future=sources.future)
    plan = kept_together(without_foreseen_refusals(plan, snapshot, options))
    warnings = []
    skipped = ((work, verdict.reason) for work, verdict in plan.verdicts if verdict.reason)
    if names := [work.title for work, reason in skipped if reason.code is UndoObstacle.GATED_TEMPLATE]:
        warnings.append(f"{some_of(names)}: {UndoObstacle.GATED_TEMPLATE()}")
    if any(not undo.work.kind.is_pod for undo in plan.steps) and not options.probe_writes:
        warnings.append(_UNTRIED)
    return replace(plan, warnings=tuple(warnings))


def plan_left_over(snapshot: Snapshot) -> Plan[Undo]:
    """The undo of what killed runs have half made into a group, or half taken back, whatever the run selects."""
    works = (work for work in snapshot.works if work.is_leaving or is_left_over(work, snapshot))
    return Plan(REMOVED, tuple(undo_of(work, snapshot, ()) for work in works))


def undo_of(work: Work, snapshot: Snapshot, leaving: Collection[str]) -> Undo:
    """Make the undo step for this work. `leaving` has the UIDs of the sources that this run is to take back."""
    workloads = sorted(snapshot.workloads_of(work), key=lambda workload: (not workload.ours, workload.finished))
    undo, source = Undo(work, workloads[0] if workloads else None), snapshot.source_of(work)
    if work.is_leaving:
        return Dequeue(work, undo.workload)
    if source and source.kind is CRON_JOB and _follows_its_cron_job(undo, source, leaving):
        return Dequeue(work, undo.workload, source.work.lead.uid, labels=source.added_labels)
    if not (source and isinstance(source.kind, Rolling)) or source.work.lead.controller:
        return undo
    uid = source.work.lead.uid
    follows = (work.born_under_a_controller or work.is_made_group) and (uid in leaving or source.is_unqueued)
    return replace(undo, source_uid=uid if follows else "", is_rolling=not source.kind.is_settled(source.obj))


def _follows_its_cron_job(undo: Undo, source: Source, leaving: Collection[str]) -> bool:
    """Whether the work is a Job that Kueue has only because an import queued its CronJob."""
    job = undo.work.lead
    if job.kind is not JOB or not job.managed or marks.ADDED in job.annotations:
        return False
    # A killed undo has taken the CronJob back, and has made the Workload ours.
    return source.work.lead.uid in leaving or bool(undo.workload and undo.workload.ours and source.is_unqueued)


def obstacle_to(step: Undo, snapshot: Snapshot) -> Reason | None:
    """Why work that Kueue has admitted, or makes wait, is to stay in its queue. None if it can leave."""
    work, workload = step.work, step.workload
    queued = [member for member in work.live if member.managed]
    for member in queued:
        if reason := obstacle_to_dequeuing(member, workload):
            return reason
    if not queued or work.lead.state is not State.SUSPENDED:
        return None
    source = snapshot.source_of(work)
    if source and dig(source.obj, "spec", "jobTemplate", "spec", "suspend"):
        return UndoObstacle.STOPPED_ON_PURPOSE()
    # Kueue is about to resume it. If it has run before, someone else has just suspended it.
    if workload and not workload.trouble and not work.lead.authorship.is_as_created:
        return UndoObstacle.STARTING_OR_STOPPING()
    return None


def would_be_suspended(work: Work, snapshot: Snapshot) -> bool:
    """Whether Kueue's configuration has it suspend this job even without a queue label."""
    settings = snapshot.settings
    if work.kind.is_pod or work.kind.framework not in settings.frameworks:
        return False
    return settings.manages_unlabelled_jobs and settings.manages_namespace(snapshot.namespaces[work.namespace])


def _decide_dequeue(step: Dequeue, snapshot: Snapshot) -> Undo | Verdict | None:
    if not step.work.is_leaving and step.work.lead.state not in (State.RUNNING, State.SUSPENDED):
        return None
    if reason := obstacle_to(step, snapshot):
        return Verdict(FAILED if reason.code is UndoObstacle.STARTING_OR_STOPPING else SKIPPED, reason)
    return Verdict(FAILED, UndoObstacle.WOULD_BE_SUSPENDED()) if would_be_suspended(step.work, snapshot) else step


def decide_undo(work: Work, leaving: Collection[str], snapshot: Snapshot, options: Options) -> Undo | Verdict | None:
    undo = undo_of(work, snapshot, leaving)
    if not (work.selected or undo.source_uid in leaving):
        return None
    if undo.workload and undo.workload.moving:
        return Verdict(SKIPPED, MoveObstacle.BEING_MOVED())
    if isinstance(undo, Dequeue):
        return _decide_dequeue(undo, snapshot)
    if undo.source_uid:
        return undo if work.live else None
    has_record = any(marks.ADDED in each.annotations for each in work.members)
    if work.is_part_among(options.kinds) and not (
        undo.workload or undo.assigned_pods or (work.kind.is_pod and has_record)
    ):
        return None
    if not (has_record or undo.assigned_pods or (undo.workload and undo.workload.ours)):
        return None if work.job_among(options.kinds) else Verdict(UNCHANGED)
    if any(member.state is State.ENDING for member in work.members):
        return Verdict(SKIPPED, ImportSkip.TERMINATING())
    if _has_gated_template(undo):
        return Verdict(SKIPPED, UndoObstacle.GATED_TEMPLATE())
    try:
        objection = _objection(undo, snapshot)
    except Failure as failure:
        objection = failure.reason
    return Verdict(FAILED, objection) if objection else undo


def _has_gated_template(undo: Undo) -> bool:
    """Whether Kueue has started this job with a topology scheduling gate in its pod template."""
    work, workload = undo.work, undo.workload
    if work.kind.is_pod or work.lead.state is not State.RUNNING or not work.lead.managed:
        return False
    # Not every kind shows the gate in its pod sets.
    if workload and workload.has_topology and workload.ever_evicted:
        return True
    return has_topology_gate(work.lead)


def _objection(undo: Undo, snapshot: Snapshot) -> Reason | None:
    """Why the undo would stop or strand the work. None if it is safe."""
    work, workload = undo.work, undo.workload
    if (workload and workload.source) or (work.is_made_group and work.lead.mark(marks.PREBUILT_WORKLOAD)):
        return (
            UndoObstacle.CONTROLLER_STILL_QUEUED()
        )  # a StatefulSet's group, and that is not among the sources to take back
    stays = [member for member in work.live if stays_managed(member)]
    leaves = [member for member in work.live if member.managed and member not in stays]
    if stays and (undo.deletes or leaves):
        return UndoObstacle.FOREIGN_LABELS()
    if leaves and work.lead.state is State.SUSPENDED:
        return UndoObstacle.STOPPED_BY_KUEUE()
    if leaves and would_be_suspended(work, snapshot):
        return UndoObstacle.WOULD_BE_SUSPENDED()
    return None
