"""What can be taken back from Kueue without stopping it. Pure."""

from __future__ import annotations

from dataclasses import dataclass

from ..kube.errors import Failure
from ..task.report import FAILED, SKIPPED, UNCHANGED
from . import marks
from .kinds.registry import POD
from .manifests import unmarks_patch
from .members import Member, State
from .options import Options
from .settings import Settings
from .survey import Survey
from .triage import Verdict
from .work import Work
from .workloads import Workload

STOPPED = "Kueue has suspended it, and nothing would resume it. Run again when it has been admitted, or delete it."
WOULD_BE_SUSPENDED = (
    "Kueue runs with manageJobsWithoutQueueName, and would suspend it once its label went. "
    "Unset that, and restart Kueue."
)


@dataclass(frozen=True, slots=True)
class Undo:
    work: Work
    workload: Workload | None

    @property
    def queue_key(self) -> tuple[str, str]:
        return self.work.namespace, self.workload.queue if self.workload else self.work.lead.labels.get(marks.QUEUE, "")

    @property
    def deletes(self) -> bool:
        return bool(self.workload and self.workload.ours)


def plan_undo(work: Work, survey: Survey, settings: Settings, options: Options) -> Undo | Verdict | None:
    """None for work that this run does not count."""
    if not work.selected:
        return None
    workloads = sorted(survey.workloads_of(work), key=lambda workload: not workload.ours)
    undo = Undo(work, workloads[0] if workloads else None)
    if not undo.deletes and not any(marks.ADDED in member.annotations for member in work.members):
        return None if work.job_among(options.kinds) else Verdict(UNCHANGED)
    if any(member.state is State.ENDING for member in work.members):
        return Verdict(SKIPPED, "It is terminating.")
    try:
        objection = _objection(undo, survey, settings)
    except Failure as failure:
        objection = str(failure)
    return Verdict(FAILED, objection) if objection else undo


def _objection(undo: Undo, survey: Survey, settings: Settings) -> str:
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
    if leaves and work.kind is not POD:
        watched = work.kind.framework in settings.frameworks and settings.manages_namespace(
            survey.scope.labels[work.namespace]
        )
        if watched and settings.manages_unlabelled_jobs:
            return WOULD_BE_SUSPENDED
    return ""


def _stays_managed(member: Member) -> bool:
    patch = unmarks_patch(member)
    removed = patch["metadata"]["labels"] if patch else {}
    return member.kind.is_managed({key: value for key, value in member.labels.items() if key not in removed})
