"""A plan, and what became of its steps, as a report."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ...kube.objects import Json
from ...kube.quantity import format_quantity
from ...kueue.admission.quota import BORROWING, LENDING, NOMINAL, quotas_of
from ...sync.plan import CHANGES, UPDATED, Step
from ...sync.report import counts_line, shown
from ...task.report import Report
from ...task.text import table
from ..kinds import KINDS, Key
from .plan import Plan


def show(report: Report, plan: Plan, steps: Mapping[Key, Step], *, diff: bool) -> None:
    at_risk: dict[Key, set[str]] = defaultdict(set)
    for risk in plan.risks:
        if risk.code:
            for key in risk.causes:
                at_risk[key] |= set(risk.work)
    for key, step in steps.items():
        report.record(key.kind, key.namespace, key.name, step.outcome, step.reason, at_risk=sorted(at_risk[key]))
    written = [key for stage in plan.stages for key in stage if steps[key].outcome in CHANGES]
    report.changes += len(written)
    report.sections["quota_edits"] = [edit for key in written for edit in quota_edits(key, steps[key])]
    if diff:
        for key in written:
            report.diff(str(key), shown(steps[key].before), shown(steps[key].after))
    for warning in plan.warnings:
        report.warn(warning)
    for kind in KINDS:
        if outcomes := [step.outcome for key, step in steps.items() if key.kind == kind]:
            report.details.append(counts_line(report, kind, outcomes))
    rows = [(steps[key].outcome, key, steps[key].reason if steps[key].outcome == UPDATED else "") for key in written]
    report.details += table(("WOULD BE" if report.dry_run else "CHANGE", "OBJECT", "FIELDS"), rows)


def quota_edits(key: Key, step: Step) -> Iterator[Json]:
    """Each quota or limit that the step changes, from old to new."""
    old, new = quotas_of(step.before), quotas_of(step.after)
    for flavor, resource in old | new:
        for field in (NOMINAL, BORROWING, LENDING):
            amounts = [side.get((flavor, resource), {}).get(field) for side in (old, new)]
            if amounts[0] != amounts[1]:
                before, after = ("none" if each is None else format_quantity(each, resource) for each in amounts)
                names = {"kind": key.kind, "name": key.name, "flavor": flavor, "resource": resource}
                yield names | {"field": field, "before": before, "after": after}


def as_planned(steps: Iterable[Step]) -> list[Json]:
    """What a plan of the import needs to know: the objects that change, with a deletionTimestamp if they go."""
    changes = [step for step in steps if step.outcome in CHANGES]
    going = [step.before for step in changes if step.before and not step.after]
    gone = [obj | {"metadata": obj["metadata"] | {"deletionTimestamp": "planned"}} for obj in going]
    return [*(step.after for step in changes if step.after), *gone]
