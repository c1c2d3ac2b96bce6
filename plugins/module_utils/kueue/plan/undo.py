"""What can be taken back from Kueue without stopping it."""

from __future__ import annotations

from dataclasses import replace

from ...kube.errors import Failure
from ...task.report import FAILED, SKIPPED, UNCHANGED
from ..api import marks
from ..api.settings import Settings
from ..input.options import Options
from ..model.members import Member, State
from ..model.snapshot import Snapshot
from ..model.work import Work
from .future import without_future_work
from .pairing import kept_together
from .patches import unmarks_patch
from .plan import REMOVED, Plan, Verdict
from .steps import Undo
from .webhook import without_foreseen_refusals

STOPPED = "Kueue has suspended it, and nothing would resume it. Run again when it has been admitted, or delete it."
WOULD_BE_SUSPENDED = (
    "Kueue runs with manageJobsWithoutQueueName, and would suspend it once its label went. "
    "Unset that, and restart Kueue."
)


_UNTRIED = (
    "Without probe_writes, it is not tried whether the running Kueue has manageJobsWithoutQueueName set, "
    "and would suspend the jobs. A run with probe_writes refuses if so."
)


def plan_undo(snapshot: Snapshot, options: Options) -> Plan[Undo]:
    plan = Plan.of(REMOVED, [(work, _decide(work, snapshot, options)) for work in snapshot.works])
    plan = kept_together(without_foreseen_refusals(without_future_work(plan, snapshot), snapshot, options))
    has_jobs = any(not undo.work.kind.is_pod for undo in plan.steps)
    return replace(plan, warnings=(_UNTRIED,)) if has_jobs and not options.probe_writes else plan


def _decide(work: Work, snapshot: Snapshot, options: Options) -> Undo | Verdict | None:
    if not work.selected:
        return None
    workloads = sorted(snapshot.workloads_of(work), key=lambda workload: not workload.ours)
    undo = Undo(work, workloads[0] if workloads else None)
    if work.is_part_among(options.kinds) and not (
        workloads or undo.assigned_pods or (work.kind.is_pod and marks.ADDED in work.lead.annotations)
    ):
        return None
    if not (undo.deletes or undo.assigned_pods) and not any(marks.ADDED in each.annotations for each in work.members):
        return None if work.job_among(options.kinds) else Verdict(UNCHANGED)
    if undo.workload and undo.workload.moving:
        return Verdict(SKIPPED, "Another run has begun to move it.")
    if any(member.state is State.ENDING for member in work.members):
        return Verdict(SKIPPED, "It is terminating.")
    try:
        objection = _objection(undo, snapshot, snapshot.settings)
    except Failure as failure:
        objection = str(failure)
    return Verdict(FAILED, objection) if objection else undo


def _objection(undo: Undo, snapshot: Snapshot, settings: Settings) -> str:
    work, workload = undo.work, undo.workload
    stays = [member for member in work.live if _stays_managed(member)]
    leaves = [member for member in work.live if member.managed and member not in stays]
    if stays and (undo.deletes or leaves):
        return (
            "It has Kueue's labels from something other than this import, so Kueue would stop it if its Workload "
            "went. Leave it out with label_selector, or set on_error to skip."
        )
    if leaves and workload and not workload.ours and not workload.finished:
        return "Kueue has since given it a Workload of its own, which would hold quota for ever. Leave it to Kueue."
    if leaves and work.lead.state is State.SUSPENDED:
        return STOPPED
    if leaves and not work.kind.is_pod:
        watched = work.kind.framework in settings.frameworks and settings.manages_namespace(
            snapshot.namespaces[work.namespace]
        )
        if watched and settings.manages_unlabelled_jobs:
            return WOULD_BE_SUSPENDED
    return ""


def _stays_managed(member: Member) -> bool:
    patch = unmarks_patch(member)
    removed = patch["metadata"]["labels"] if patch else {}
    return member.kind.is_managed({key: value for key, value in member.labels.items() if key not in removed})
