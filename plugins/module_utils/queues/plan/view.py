"""A plan, and what became of its steps, as a report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ...sync.plan import CHANGES, UPDATED, Step
from ...sync.report import counts_line, shown
from ...task.report import Report
from ...task.text import table
from ..kinds import KINDS, Key
from .plan import Plan


def show(report: Report, plan: Plan, steps: Mapping[Key, Step], *, diff: bool) -> None:
    at_risk: dict[Key, set[str]] = defaultdict(set)
    for risk in plan.risks:
        for key in risk.causes if risk.name else ():
            at_risk[key] |= set(risk.work)
    for key, step in steps.items():
        report.record(key.kind, key.namespace, key.name, step.outcome, step.reason, at_risk=sorted(at_risk[key]))
    written = [key for stage in plan.stages for key in stage if steps[key].outcome in CHANGES]
    report.changes += len(written)
    for key in written if diff else ():
        report.diff(str(key), shown(steps[key].before), shown(steps[key].after))
    for warning in plan.warnings:
        report.warn(warning)
    for kind in KINDS:
        if outcomes := [step.outcome for key, step in steps.items() if key.kind == kind]:
            report.details.append(counts_line(kind, outcomes))
    rows = [(steps[key].outcome, key, steps[key].reason if steps[key].outcome == UPDATED else "") for key in written]
    report.details += table(("CHANGE", "OBJECT", "FIELDS"), rows)
