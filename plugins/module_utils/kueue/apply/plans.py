"""Applying a plan: the directions that an import and an undo take, in their order."""

from __future__ import annotations

from ...task.report import FAILED, SKIPPED
from ..model.snapshot import Snapshot
from ..plan.future_work.pairing import without_sources
from ..plan.plan import IMPORTED, REMOVED, Plan, Verdict
from ..plan.steps import Import, Readmission, Undo
from ..reasons.selection import FutureObstacle
from ..reasons.writing import CleanupProblem, WriteProblem
from .directions.future_work import FutureWork
from .directions.handover import Handover
from .directions.moving import Moving
from .directions.removal import Removal, delete_workloads_of_empty_sets, with_late_work
from .protocol.direction import carry_out
from .protocol.labeller import Labeller
from .protocol.retirement import delete_retired


def apply_import(labeller: Labeller, snapshot: Snapshot, plan: Plan[Import]) -> None:
    """Import and move the running work, and then queue the future work of the sources whose pods are all in."""
    outcomes = labeller.session.outcomes
    imports, moves = [], []
    for step in plan.steps:
        if isinstance(step, Readmission):
            moves.append(step)
        elif any(member.uid in outcomes.owners_with_old_workloads for member in step.work.members):
            outcomes.fail(step.work, WriteProblem.OLD_WORKLOAD())
        else:
            imports.append(step)
    may_go_on = carry_out(Handover(labeller, imports, snapshot)) and carry_out(Moving(labeller, moves, snapshot))

    left_out = {
        step.work.subject for step in plan.steps if outcomes.verdicts.get(step.work.subject) != Verdict(IMPORTED)
    }
    ready = []
    for source in plan.future:
        if any(work.subject in left_out for work in source.running):
            outcomes.verdicts[source.work.subject] = Verdict(SKIPPED, FutureObstacle.PODS_NOT_IMPORTED())
        else:
            ready.append(source)
    if may_go_on:
        carry_out(FutureWork(labeller, ready, IMPORTED))


def apply_undo(labeller: Labeller, plan: Plan[Undo]) -> None:
    """Take back the sources of future work, and then the running work, but for the pods of a source that failed."""
    session, outcomes = labeller.session, labeller.session.outcomes
    if not carry_out(FutureWork(labeller, plan.future, REMOVED)):
        return
    rest = without_sources(plan, [(step, outcomes.verdicts[step.work.subject].reason) for step in plan.future])
    for work, verdict in rest.verdicts[len(plan.verdicts) :]:
        outcomes.verdicts[work.subject] = verdict

    sources = [step.source for step in rest.future]
    skipped = [work for work, verdict in rest.verdicts if verdict.outcome == SKIPPED]
    steps = with_late_work(session, rest.steps, sources, skipped)
    may_go_on = carry_out(Removal(labeller, steps, REMOVED))
    # The report lists only what was planned.
    for late in steps[len(rest.steps) :]:
        result = outcomes.verdicts.get(late.work.subject)
        if result and result.outcome == FAILED:
            outcomes.errors.append(
                CleanupProblem.LATE_WORK_FAILED(kind=late.work.kind.name, title=late.work.title, cause=result.reason)
            )
    if may_go_on:
        delete_workloads_of_empty_sets(session, sources, steps)


def apply_backout(labeller: Labeller, plan: Plan[Undo]) -> None:
    """Apply the plan as an undo's. Then wait until the Workloads that could only be finished can be deleted too."""
    session = labeller.session
    apply_undo(labeller, plan)
    if not session.outcomes.errors:
        finished = session.client.each(session.fresh_workload, sorted(session.outcomes.finished))
        delete_retired(session, [workload for workload in finished if workload and workload.retired_at])
