"""The steps of a sync as report entries, a diff and a few lines for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ..kube.objects import Json
from ..task.report import Report, fields_of
from ..task.text import counted, some_of, table
from .plan import CHANGES, OUTCOMES, Rules, Step

_SHOWN_METADATA = ("labels", "annotations", "ownerReferences")


def report_steps(report: Report, rules: Rules, steps: Sequence[Step], *, diff: bool) -> None:
    kind, rows = rules.resource.kind, []
    for step in sorted(steps, key=lambda step: step.claim.key):
        claim = step.claim
        owner = f"{claim.owner['kind']}/{claim.owner['name']}" if claim.owner else ""
        entry = {"kind": kind, "namespace": claim.namespace, "name": claim.name, "owner": owner}
        # Not Report.record: two owners that claim one name each need an entry.
        key = (*claim.key, f"{kind} of {owner} {claim.owner.get('uid')}")
        report.objects[key] = entry | {"outcome": step.outcome} | fields_of(step.reason)
        if step.outcome in CHANGES:
            report.changes += 1
            spec = (step.after or {}).get("spec", {})
            outline = ", ".join(f"{name} {spec[name]}" for name in rules.shown if name in spec)
            rows.append((step.outcome, claim.namespace, owner, step.reason or outline))
            if diff:
                report.diff(rules.resource.describe(*claim.key), shown(step.before), shown(step.after))
    report.details.append(counts_line(report, kind, [step.outcome for step in steps]))
    report.details += table(("CHANGE", "IN", "FOR", "DETAIL"), rows)


def overruled(steps: Iterable[Step]) -> list[str]:
    """Name each object that keeps a value against its owner's request, with that value."""
    return [f"{step.claim.namespace}/{step.claim.name} ({step.overruled})" for step in steps if step.overruled]


def counts_line(report: Report, kind: str, outcomes: Sequence[str]) -> str:
    counts = Counter(outcomes)
    parts = (counted(name, counts[name], dry_run=report.dry_run) for name in OUTCOMES if counts[name])
    return f"  {kind}s: {', '.join(parts) or 'none'}"


def warn_about(report: Report, subjects: Sequence[object], message: str) -> None:
    """Add one warning that names a few of the subjects, or none if there are no subjects."""
    if subjects:
        report.warn(f"{some_of(sorted(map(str, subjects)))}: {message}")


def shown(obj: Json | None) -> Json | None:
    """What a diff shows of an object."""
    if obj is None:
        return None
    metadata = {key: value for key, value in obj["metadata"].items() if key in _SHOWN_METADATA}
    content = {key: value for key, value in obj.items() if key not in ("apiVersion", "kind", "status")}
    return content | {"metadata": metadata}
