"""What the report says of future work: the lines for Git, and what becomes different."""

from __future__ import annotations

from ...kinds.registry import CONTROLLERS
from ...kube.objects import Json
from ...task.report import Report
from ...task.text import some_of, table
from ..api import marks
from ..plan.outcomes import Outcomes
from ..plan.plan import IMPORTED, MOVED, Plan, Verdict
from ..plan.steps import S
from .tables import show_stops, stop_codes


def report_future_work(report: Report, plan: Plan[S], outcomes: Outcomes, *, diff: bool) -> None:
    taken = [step for step in plan.future if outcomes.verdicts.get(step.work.subject) == Verdict(plan.outcome)]
    rows = []
    for step in taken:
        kind, labels = step.source.kind, step.labels or step.source.added_labels
        path, lines = ".".join(kind.labels_path), [f"{key}: {value}" for key, value in labels.items()]
        fields: Json = {"queue": labels.get(marks.QUEUE, ""), "git": {path: labels}}
        if step.labels:
            fields["stopped_by"] = stop_codes(step.work)
        if step.old_queue:
            report.record(*step.work.subject, MOVED, from_queue=step.old_queue, **fields)
        else:
            report.record(*step.work.subject, plan.outcome, **fields)
        rows += [(kind.name, step.work.title, path, line) for line in lines]
        if diff:
            without_labels: Json = {path: {marks.QUEUE: step.old_queue} if step.old_queue else {}}
            with_labels: Json = {path: labels}
            before, after = (without_labels, with_labels) if step.labels else (with_labels, without_labels)
            report.diff(f"{kind.name} {step.work.title}", before, after)
    verb = "ADD IN GIT" if plan.outcome == IMPORTED else "REMOVE IN GIT"
    report.details += table(("KIND", "FUTURE WORK OF", "UNDER", verb), rows)
    newly_queued = [step for step in taken if step.labels and not step.old_queue]
    show_stops(report, "LATER WORK OF", [step.work for step in newly_queued])
    for kind in CONTROLLERS:
        if names := [step.work.title for step in newly_queued if step.source.kind is kind]:
            report.warn(f"Once the {kind.name} {some_of(names)} is queued, {kind.consequence}.")
