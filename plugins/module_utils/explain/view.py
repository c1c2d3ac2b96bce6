"""Findings as a report, and as a few lines for a person. Like cases are counted together, worst first."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from ..kube.objects import Json
from ..kube.quantity import format_quantity
from ..task.report import Report, Verdict, fields_of
from .model.explanation import Explanation, Finding, Holding
from .reasons import Explained

OUTCOMES = tuple(verdict.value for verdict in Verdict)
_MOST_CASES_SHOWN = 8
_MOST_NAMED = 3


def report_findings(report: Report, findings: Sequence[Finding], *, is_submitted: bool) -> None:
    """`is_submitted` tells work that is in the cluster from work in manifests."""
    shared: dict[Explanation, Json] = {}
    cases: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        explanation = finding.explanation
        if explanation not in shared:
            shared[explanation] = _fields(explanation)
        # Each back-off ends at a time of its own.
        words = shared[explanation]["code" if explanation.reason.code is Explained.BACKED_OFF else "reason"]
        cases.setdefault((explanation.verdict, words), []).append(finding)
    ranked = sorted(cases.items(), key=lambda case: (OUTCOMES.index(case[0][0]), -len(case[1]), case[0][1]))
    report.sections |= {"submitted": is_submitted, "cases": []}
    for _key, alike in ranked:
        alike.sort(key=lambda finding: (finding.ahead, finding.subject))
        first = alike[0]
        case = (
            shared[first.explanation] | _figures(first.explanation) | {"count": len(alike), "first": str(first.subject)}
        )
        case |= {"message": first.message, "remedy": first.explanation.reason.remedy}
        for finding in alike:
            entry: Json = finding.subject._asdict() | shared[finding.explanation] | {"outcome": case["verdict"]}
            entry["case"] = len(report.sections["cases"])
            if finding.behind:
                entry |= {"ahead": finding.ahead, "behind": str(finding.behind)}
            if finding.message and finding.explanation.verdict is Verdict.UNKNOWN:
                entry["reason"] += f" Kueue says: {finding.message}"
            # The key sets the order, and two manifests may have one generateName.
            report.objects[f"{len(report.objects):09}", "", ""] = entry
        report.sections["cases"].append(case)
    for _key, alike in ranked[:_MOST_CASES_SHOWN]:
        report.details += _lines(alike)
    if len(ranked) > _MOST_CASES_SHOWN:
        report.details += ["", f"  ... and {len(ranked) - _MOST_CASES_SHOWN} more cases; the report has them all"]
    if not findings:
        report.details.append("  No work waits.")


def _fields(explanation: Explanation) -> Json:
    """The fields that all work with this explanation shares."""
    fields: Json = {"verdict": explanation.verdict.value, **fields_of(explanation.reason)}
    if explanation.holders:
        fields["holders"] = [_holder(each) for each in explanation.holders]
    if explanation.flavors:
        fields["flavors"] = list(explanation.flavors)
    if explanation.victims:
        fields["victims"] = [each._asdict() for each in explanation.victims]
    return fields


def _holder(holding: Holding) -> Json:
    fields = {"cluster_queue": holding.cluster_queue, "amount": format_quantity(holding.amount, holding.pool[1])}
    return holding.subject._asdict() | fields | {"borrowed": holding.borrowed}


def _figures(explanation: Explanation) -> Json:
    rows = []
    for (flavor, resource), needed, available in explanation.shortages:
        amounts = {"needed": needed, "free": max(available, Fraction(0)), "lacking": needed - available}
        rows.append(
            {"flavor": flavor, "resource": resource} | {k: format_quantity(v, resource) for k, v in amounts.items()}
        )
    return {"figures": rows}


def _lines(alike: Sequence[Finding]) -> list[str]:
    first, explanation = alike[0], alike[0].explanation
    others = f" and {len(alike) - 1:,} more" if len(alike) > 1 else ""
    lines = ["", f"  {explanation.verdict.upper()}  {first.subject}{others}", f"    {explanation.reason.cause}"]
    if explanation.holders:
        holders = []
        for each in explanation.holders[:_MOST_NAMED]:
            borrowed = f", borrowed by {each.cluster_queue}" if each.borrowed else ""
            holders.append(f"{each.subject} ({format_quantity(each.amount, each.pool[1])}{borrowed})")
        more = " and others" if len(explanation.holders) > _MOST_NAMED else ""
        lines.append(f"    Held by: {', '.join(holders)}{more}")
    if first.behind:
        lines.append(f"    Ahead of it: {first.behind}" + (f" and {first.ahead - 1:,} more" if first.ahead > 1 else ""))
    if first.message and explanation.verdict in (Verdict.UNKNOWN, Verdict.NEVER) and not explanation.shortages:
        lines.append(f"    Kueue says: {first.message}")
    if explanation.reason.remedy:
        lines.append(f"    To do: {explanation.reason.remedy}")
    return lines
