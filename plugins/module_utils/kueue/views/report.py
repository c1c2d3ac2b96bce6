"""The report of a run, which is a view of its plans and outcomes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from ...kube.objects import Json
from ...task.report import FAILED, Report
from ...task.text import some_of
from ..model.snapshot import Snapshot
from ..model.workloads import Workload
from ..plan.charging.forecast import forecast
from ..plan.outcomes import Outcomes
from ..plan.plan import IMPORTED, MENDED, MOVED, Plan, Verdict
from ..plan.recovery import Recovery
from ..plan.steps import Enqueue, Import, Mend, Move, Readmission, S, Undo
from ..reasons.writing import WriteProblem
from .diff import diff_admission, diff_deletion, diff_marks, diff_mend, priority_fields
from .tables import show_queues, show_quota, show_stops, stop_codes

_NOT_REACHED = Verdict(FAILED, WriteProblem.NOT_REACHED())


def report_outcomes(report: Report, plan: Plan[S], outcomes: Outcomes) -> list[S]:
    """Report what became of each unit of work, with the errors and warnings. Returns the imports or undos done."""
    reached = [(step, outcomes.verdicts.get(step.work.subject, _NOT_REACHED)) for step in plan.all_steps]
    for work, verdict in (*plan.verdicts, *((step.work, verdict) for step, verdict in reached)):
        more: Json = {"drift": True} if verdict.drift else {}
        report.record(*work.subject, verdict.outcome, verdict.reason, **more)
    for error in (*plan.errors, *outcomes.errors):
        report.error(error)
    for warning in (*plan.warnings, *outcomes.warnings):
        report.warn(warning)
    # on_error: skip spares only what the plan has refused.
    report.failures_are_fatal |= any(verdict.outcome == FAILED for _, verdict in reached)
    report.outcomes = list(dict.fromkeys([*report.outcomes, plan.outcome]))
    if outcomes.preempted:
        report.sections["preempted_workloads"] = sorted(map("/".join, outcomes.preempted))
    if outcomes.exempted:
        report.details += ["", f"  Exempted from Kueue's webhook while the run lasts: {', '.join(outcomes.exempted)}"]
    taken = [step for step, verdict in reached if verdict.outcome == plan.outcome]
    report.changes += len(taken) + outcomes.other_changes
    return [step for step in taken if not isinstance(step, Enqueue)]


def report_import(
    report: Report, snapshot: Snapshot, steps: Sequence[Import], freed: Sequence[Workload], *, diff: bool
) -> None:
    """Report the imports, moves and mends that were done: their queues, quota and diffs."""
    imports = [step for step in steps if not isinstance(step, Readmission)]
    show_queues(report, "IMPORT", ((step.work, step.queue) for step in imports))
    for verb, sort in (("MOVE HERE", Move), ("MEND", Mend)):
        show_queues(report, verb, ((step.work, step.queue) for step in steps if isinstance(step, sort)))
    show_quota(report, forecast(snapshot, steps, freed))
    show_stops(report, "ONCE IMPORTED", [step.work for step in imports])
    for step in steps:
        fields: Json = {"queue": step.queue, "workload": step.workload_key[1], "flavors": step.flavors}
        fields |= {"priority": priority_fields(step.priority), "stopped_by": stop_codes(step.work)}
        if isinstance(step, Mend):
            report.record(*step.work.subject, MENDED, step.flaw, drift=True, **fields)
        elif isinstance(step, Move):
            report.record(*step.work.subject, MOVED, from_queue=step.current.queue, **fields)
        else:
            report.record(*step.work.subject, IMPORTED, **fields)
        if diff and isinstance(step, Mend):
            diff_mend(report, step)
        elif diff:
            diff_marks(report, step)
            diff_admission(report, step)


def report_undo(
    report: Report, snapshot: Snapshot, steps: Sequence[Undo], freed: Sequence[Workload], *, diff: bool
) -> None:
    """Report the undos that were done: their queues, quota and diffs."""
    deleted = [undo.workload for undo in steps if undo.workload and undo.deletes]
    show_queues(report, "REMOVE", ((undo.work, undo.queue_key[1]) for undo in steps))
    show_quota(report, forecast(snapshot, [], [*deleted, *freed]))
    if diff:
        for undo in steps:
            diff_marks(report, undo)
        for workload in deleted:
            diff_deletion(report, workload)


def report_recovery(report: Report, recovery: Recovery, outcomes: Outcomes) -> None:
    """Report the Workloads that the cleaning up has deleted, and those that could only be finished."""
    for why, whose, workloads in (
        ("swept", "whose work has ended", recovery.ended),
        ("abandoned", "that a killed run has left", recovery.abandoned),
        ("retired", "that an earlier run has finished", recovery.retired),
    ):
        deleted = [each for each in workloads if each.key in outcomes.deleted]
        names = sorted("/".join(each.key) for each in deleted)
        report.sections.setdefault("deleted_workloads", {})[why] = names
        report.changes += len(deleted) + sum(each.key in outcomes.finished for each in workloads)
        for workload in deleted:
            diff_deletion(report, workload)
        if names:
            verb = "To delete" if report.dry_run else "Deleted"
            report.details += ["", f"  {verb}: Workloads {whose}, {some_of(names)}"]
    names = report.sections["finished_workloads"] = sorted(map("/".join, outcomes.finished))
    if names:
        report.warn(
            f"Kueue could not prove that it has seen the labels go, so the Workloads {some_of(names)} were finished "
            "and not deleted. They hold no quota, and a later run deletes them."
        )


def recovery_warnings(recovery: Recovery, now: datetime) -> Iterator[str]:
    """A dry run's warnings about what a real run would clear away."""
    for queue in recovery.held:
        if queue.holder_is_alive(now):
            yield f"{queue} is held by a run that is going on or was just killed. A real run would wait for it."
        else:
            yield f"{queue} was left on hold by a killed run. A real run would release it."
    if names := sorted("/".join(each.key) for each in recovery.moving):
        yield f"Another run has begun to move {some_of(names)}. A real run would end that first."
    if names := [work.title for work in recovery.left_over]:
        yield (
            f"A killed run has left {some_of(names)} half made into a group, or half taken back. "
            "A real run would take that back first."
        )
    for source in recovery.frozen:
        yield f"Another run has frozen {source.kind.name} {source.work.title}, and not thawed it. A real run would."
    if recovery.sentinels:
        yield "There is a sentinel of a run that is going on or was killed. It is harmless; a real run would delete it."
    if recovery.exemptions:
        yield (
            "Kueue's webhook has the exemption of a run that is going on or was killed. "
            "It is harmless, and a real run would remove it."
        )
