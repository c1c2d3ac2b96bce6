"""What the report says of routes: who goes where, and what becomes different."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..kube.objects import Json, annotations_of, dig
from ..kueue.reasons.selection import ImportSkip
from ..sync.plan import CHANGES, Step
from ..sync.report import counts_line
from ..task.report import SKIPPED, UNCHANGED, Report, fields_of
from ..task.text import some_of, table
from .decision import LeftWork
from .model import DENY, ROUTE, WARN, RouteRule, Routes
from .plan.routes import Plan

_CONSEQUENCES = {
    ROUTE: (
        "gets its queue from now on. It can then wait for quota, and be preempted where the queue allows that. In a "
        "full queue a Deployment's rollout stalls, and a CronJob with concurrencyPolicy: Forbid misses runs."
    ),
    WARN: "still runs outside the queues, but whoever submits it is told which label to add.",
    DENY: "is refused from now on, unless a controller makes it. A pipeline fails until it adds the label.",
}
# What the import says of work that needs no word: it has ended, or Kueue has it.
_UNREMARKABLE = {str(code) for code in (ImportSkip.FINISHED, ImportSkip.ALREADY_QUEUED, ImportSkip.TERMINATING)}


def report_plan(report: Report, plan: Plan, changed: list[str]) -> None:
    """Report the routes of all namespaces, and what follows for those whose policies are `changed`."""
    for namespace, reason in plan.skipped.items():
        report.record("Namespace", "", namespace, SKIPPED, reason)
    rows = [(namespace, *row) for namespace, each in plan.routes.items() for row in _rows(each)]
    report.sections["routes"] = [dict(zip(("namespace", "work", "queue"), row, strict=True)) for row in rows]
    shown = [(namespace, work, queue or "(left alone)") for namespace, work, queue in rows]
    report.details += table(("NAMESPACE", "NEW WORK", "LOCALQUEUE"), shown)
    for warning in plan.warnings:
        report.warn(warning)
    if changed:
        consequence = _CONSEQUENCES[plan.routes[changed[0]].mode]
        report.warn(f"New work in {some_of(changed)} that has no queue label {consequence}")


def report_steps(report: Report, steps: Mapping[str, list[Step]], *, diff: bool) -> None:
    lines = []
    for kind, of_kind in steps.items():
        for step in of_kind:
            report.record(kind, "", step.claim.name, step.outcome, step.reason)
            if step.outcome in CHANGES:
                report.changes += 1
                if diff:
                    report.diff(f"{kind} {step.claim.name}", _for_diff(step.before), _for_diff(step.after))
        if of_kind:
            lines.append(counts_line(report, kind, [step.outcome for step in of_kind]).replace("Policys", "Policies"))
    report.details[:0] = lines


def report_catch_up(report: Report, imported: Report) -> None:
    """Add what an import did with the work that arrived before the routes were in force."""
    for key, entry in imported.objects.items():
        if entry["outcome"] != UNCHANGED and entry["code"] not in _UNREMARKABLE:
            report.objects[key] = entry
    report.changes += imported.changes
    report.run_errors += imported.run_errors
    report.failures_are_fatal = imported.failures_are_fatal
    if imported.changes:
        for warning in imported.warnings:
            report.warn(warning)


def report_left_alone(report: Report, works: Sequence[LeftWork]) -> None:
    """For a survey: the work that will go on running outside the queues although its namespace is routed."""
    report.sections["not_routed"] = [
        {"kind": each.kind, "namespace": each.namespace, "name": each.name, **fields_of(each.reason)} for each in works
    ]
    names = defaultdict(list)
    for each in works:
        names[each.reason].append(f"{each.kind} {each.namespace}/{each.name}")
    report.details += table(("NOT ROUTED", "BECAUSE"), [(some_of(names[reason], 2), reason) for reason in names])


def _rows(routes: Routes) -> Iterator[tuple[str, str]]:
    """Yield each route as the work that it is for, and its queue. That is empty for work that is left alone."""
    for rule in routes.rules:
        conditions = _conditions(rule)
        yield conditions or "all other", rule["toLocalQueue"] if rule["toLocalQueue"] in routes.queues else ""
        if not conditions:
            return
    for value, queue in routes.queue_by_value.items():
        yield f"{routes.label}={value}", queue if queue in routes.queues else ""
    yield "all other", ""


def _conditions(rule: RouteRule) -> str:
    parts = [f"{key}={value}" for key, value in rule["labels"].items()]
    parts += [f"namespace has {key}={value}" for key, value in rule["namespaceLabels"].items()]
    parts += [f"owner has {key}={value}" for key, value in rule["ownerLabels"].items()]
    parts += [f"requests {name}" for name in rule["resources"]]
    if rule["ownerKinds"]:
        parts.append(f"of a {' or '.join(rule['ownerKinds'])}")
    if rule["priorityClassName"]:
        parts.append(f"priority {rule['priorityClassName']}")
    if rule["namePrefix"]:
        parts.append(f"named {rule['namePrefix']}*")
    return ", ".join(parts)


def _for_diff(obj: Json | None) -> Json | None:
    """What a diff shows of a policy or a binding: the routes, and not the pages of CEL that are made from them."""
    if obj is None:
        return None
    if routes := Routes.read(annotations_of(obj)):
        return dict(json.loads(routes.encode()))
    return {"spec": dig(obj, "spec")}
