"""Which work needs importing, and why the rest does not."""

from __future__ import annotations

from ....kinds.owners import BUILT_IN, Owner, Owners
from ....kube.errors import Failure
from ....kube.objects import group_of, parse_time
from ....kube.reasons import Reason
from ....kube.resources import PODS
from ....task.report import FAILED, SKIPPED, UNCHANGED
from ...api import marks
from ...input.options import Options
from ...model.members import State, kind_of
from ...model.requests import request_differences
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...model.workloads import Maker, Workload
from ...reasons.risks import ImportDanger, ImportRisk
from ...reasons.selection import ImportSkip, MappingProblem, WorkloadDrift
from ..plan import Verdict
from ..risks.later import risk_in_the_work
from ..steps import Candidate
from ..writes.patches import marks_patch
from .drift import drift_of, misplacement
from .made_groups import is_fragile_group, is_left_over
from .mending import flaw_of, mend_of
from .moving import move_of
from .routing import route_of


def triage(work: Work, snapshot: Snapshot, options: Options) -> Verdict | Candidate | None:
    """Return a Candidate for work to import, move or mend, a Verdict for other work, and None if it is not counted."""
    if is_left_over(work, snapshot):
        return None
    if not work.selected:
        return _danger_to_unselected(work, snapshot, options)
    workloads = snapshot.workloads_of(work)
    # A job speaks for its pods, unless they have been imported one by one.
    job = work.job_among(options.kinds)
    if job and job.uid in snapshot.owners.by_uid and not (workloads or work.lead.managed):
        return None
    if work.is_part_among(options.kinds) and not (workloads or (work.kind.is_pod and work.lead.managed)):
        return None
    if is_fragile_group(work, snapshot):  # the plan's warnings have the remedy
        return Verdict(UNCHANGED, ImportSkip.MADE_GROUP())
    move = None if why_not_importable(work) else move_of(work, snapshot, options)
    if isinstance(move, Candidate) or (move and any(each.moving for each in workloads)):
        return move
    if reason := why_not_importable(work) or _already_queued(work, workloads, snapshot):
        return move or Verdict(SKIPPED, reason)
    try:
        existing = workloads[0] if workloads else None
        is_sound = existing and work.lead.managed and not drift_of(work, existing)
        mend = mend_of(work, existing, snapshot, options) if existing and is_sound else None
        return mend or move or _decide(work, existing, snapshot, options)
    except Failure as failure:
        return Verdict(FAILED, failure.reason)


def works_to_admit(snapshot: Snapshot, options: Options) -> list[Work]:
    """The candidates whose queues, nodes and priority classes must be read."""

    def is_handed_over(work: Work) -> bool:
        admitted = (w.admitted and w.priority != marks.LOWEST_PRIORITY for w in snapshot.workloads_of(work))
        return all(member.managed for member in work.live) and any(admitted)

    undecided = (work for work in snapshot.works if work.selected and (options.move or not is_handed_over(work)))
    return [work for work in undecided if isinstance(triage(work, snapshot, options), Candidate)]


def _danger_to_unselected(work: Work, snapshot: Snapshot, options: Options) -> Verdict | None:
    """Drift, if Kueue would stop this imported work later. The run leaves it alone, since it is not selected."""
    if options.name or marks.ADDED not in work.lead.annotations or work.lead.state is not State.RUNNING:
        return None
    for workload in snapshot.workloads_of(work):
        if not (workload.ours and work.lead.managed) or drift_of(work, workload):
            continue
        if flaw := flaw_of(work, workload, snapshot):
            reason = WorkloadDrift.FLAW_NOT_SELECTED(flaw=flaw)
            return Verdict(UNCHANGED, reason, drift=True)
        return _risk_to_imported(work, options)
    return None


def _risk_to_imported(work: Work, options: Options) -> Verdict | None:
    if risk := risk_in_the_work(work, options):
        reason = WorkloadDrift.IMPORTED_AT_RISK(risk=risk)
        return Verdict(UNCHANGED, reason, drift=True)
    return None


def _decide(work: Work, existing: Workload | None, snapshot: Snapshot, options: Options) -> Verdict | Candidate:
    handed_over = any(member.managed for member in work.live)
    suspended = work.lead.state is State.SUSPENDED
    if existing and handed_over and (drift := drift_of(work, existing)):
        return Verdict(SKIPPED if suspended else UNCHANGED, WorkloadDrift.DRIFT(drift=drift), drift=True)
    if suspended:
        return Verdict(SKIPPED, ImportSkip.SUSPENDED())
    route = route_of(work, snapshot, options.mapping)
    # A pod that Kueue's importer has labelled is lost without a Workload, which outweighs the risks of giving it one.
    committed = handed_over and (existing or work.kind.is_pod)
    reason = route.skip
    if not reason and not committed:
        reason = _reason_to_skip(work, snapshot, options)
    if reason:
        admitted = bool(existing and existing.admitted)
        return Verdict(SKIPPED, reason, exposed=handed_over and not admitted, stays=handed_over and admitted)
    if route.error:
        raise Failure(route.error)
    if existing and existing.queue != route.queue and handed_over:
        raise Failure(MappingProblem.OTHER_QUEUE(current=existing.queue, wanted=route.queue))
    patches = [marks_patch(member, route.queue, options.add_labels) for member in work.members]
    complete = existing and existing.admitted and existing.priority != marks.LOWEST_PRIORITY and not any(patches)
    other_class = existing and route.priority_class not in ("", existing.priority_class)
    complete = complete and not (
        work.kind.relabels_children and any(not each.managed for each in work.labelled_children)
    )
    if existing and complete and options.add_labels.items() <= existing.labels.items():
        drifted = _drift_of_imported(work, existing, snapshot, options)
        return drifted or Verdict(UNCHANGED, ImportSkip.KEEPS_PRIORITY() if other_class else None)
    if work.is_group:
        work.require_whole()
    is_outdated = existing and (other_class or _has_outdated_pod_sets(work, existing))
    if existing and (not existing.serves(work, route.queue) or (is_outdated and not handed_over)):
        # Ours, left by a killed run and overtaken since; no label points at it, so it can be made anew.
        existing = None
    return Candidate(work, route.queue, existing, route.priority_class)


def _has_outdated_pod_sets(work: Work, workload: Workload) -> bool:
    # An assigned pod differs from its Workload until it is labelled, and gets its annotation in the same write.
    return workload.has_stale_marks or any(each.stored != each.derived for each in request_differences(work, workload))


def _drift_of_imported(work: Work, workload: Workload, snapshot: Snapshot, options: Options) -> Verdict | None:
    """What is to be said of work that matches its Workload and needs no write."""
    if endangered := _risk_to_imported(work, options):
        return endangered
    if drift := misplacement(work, workload, snapshot.catalog, options):
        return Verdict(UNCHANGED, WorkloadDrift.MISPLACED(where=drift), drift=True)
    return None


def why_not_importable(work: Work) -> Reason | None:
    """Why the work cannot be imported whatever the options, such as that it has finished. None if it can."""
    lead = work.lead
    if not work.live:
        return ImportSkip.FINISHED()
    if all(member.state is State.ENDING for member in work.live):
        return ImportSkip.TERMINATING()
    if lead.static or (lead.controller and lead.controller.kind == "Node"):
        return ImportSkip.STATIC_POD()
    if lead.controller and lead.controller.kind == "DaemonSet":  # of any group: none runs batch work
        return ImportSkip.DAEMON_SET()
    return None


def _already_queued(work: Work, workloads: list[Workload], snapshot: Snapshot) -> Reason | None:
    """The reason to skip work that Kueue already queues, itself or through a controller. None if it does not."""
    if any(not _an_import_made(workload, work) for workload in workloads) or len(workloads) > 1:
        return ImportSkip.ALREADY_QUEUED()
    if workloads:
        return None
    prebuilt = snapshot.workloads.get((work.namespace, work.lead.mark(marks.PREBUILT_WORKLOAD)))
    if any(member.born_queued for member in work.members) or (prebuilt and not prebuilt.ours):
        return ImportSkip.ALREADY_QUEUED()
    if snapshot.queued_deployment_of(work) and not work.born_under_a_controller:
        return None  # it was made just before its Deployment's template had Kueue's marks
    for ref in (ref for member in work.members for ref in snapshot.owners.chain(member.controller)):
        if work.lead.set_owner and ref.is_a(work.kind.resource):
            continue  # a leader's Workload is for the leader alone
        if snapshot.is_queued(ref):
            return ImportSkip.CONTROLLER_QUEUED(kind=ref.kind)
    return None


def _an_import_made(workload: Workload, work: Work) -> bool:
    """Whether the Workload was made by us or by Kueue's importer, and not by Kueue."""
    if workload.ours:
        return True
    # Kueue's importer labels first. Kueue itself lets no pod run, and gates each one, until its Workload is admitted.
    labelled = work.kind.is_pod and all(member.managed and not member.born_queued for member in work.members)
    return labelled and (
        workload.maker is Maker.IMPORTER or (workload.maker is Maker.UNKNOWN and workload.never_admitted)
    )


def _reason_to_skip(work: Work, snapshot: Snapshot, options: Options) -> Reason | None:
    """Why work that has a queue to go to is skipped all the same. None if it is not."""
    if reason := work.lead.refusal or _part_of_a_job(work, snapshot):
        return reason
    child_jobs = (each.ref for each in work.pods if work.lead.operated and not each.kind.is_pod)
    if part := next(filter(snapshot.is_queued, sorted({*child_jobs, *work.between})), None):
        return ImportSkip.PART_QUEUED(kind=part.kind, name=part.name)
    if any(pod.uid in snapshot.by_owner or pod.managed for pod in work.pods):
        return ImportSkip.PODS_IMPORTED()
    if any(pod.group and not pod.set_owner for pod in work.pods):
        return ImportSkip.PODS_GROUPED()
    is_new = options.created_before and any(parse_time(m.created) >= options.created_before for m in work.members)
    if is_new and not snapshot.queued_deployment_of(work):
        return ImportSkip.TOO_NEW()
    if "foreign_owner" not in options.accepted and (owner := foreign_owner(work, snapshot.owners, options)):
        return ImportRisk.FOREIGN_OWNER(owner=owner)
    if work.is_group:
        work.require_whole()
    if "unready" not in options.accepted and not work.ready:
        return ImportRisk.UNREADY(danger=ImportDanger.PENDING())
    return risk_in_the_work(work, options)


def _part_of_a_job(work: Work, snapshot: Snapshot) -> Reason | None:
    """The reason to skip a part of an operator's job, since the operator would undo what Kueue does to it."""
    if work.kind.may_be_gang_member:  # that is the risk foreign_owner
        return None
    above = (kind_of(ref) for ref in reversed(snapshot.owners.chain(work.lead.controller)))
    kind = next((kind for kind in above if kind and kind.has_child_jobs), None)
    return ImportSkip.PART_OF_A_JOB(kind=kind.name) if kind else None


def foreign_owner(work: Work, owners: Owners[Owner], options: Options) -> str:
    """The kind of the topmost owner that we do not know. A StatefulSet or a Job may be one rank of its gang."""
    if work.is_group or work.lead.set_owner or not work.kind.may_be_gang_member:
        return ""
    foreign = [
        ref for ref in owners.chain(work.lead.controller) if (group_of(ref.api_version), ref.kind) not in BUILT_IN
    ]
    # What is above the nearest does not tie its pods together, and a pod that starts others is just one more of them.
    nearest = next(((ref.kind.lower(), group_of(ref.api_version)) for ref in foreign if not ref.is_a(PODS)), None)
    if not foreign or nearest in options.single_pod_owners:
        return ""
    return foreign[-1].kind
