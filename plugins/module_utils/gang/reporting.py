"""The steps of a sync as report entries, a diff and a few lines for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..kube.objects import Json
from ..task.module import Run
from ..task.report import Report
from ..task.text import some_of, table
from .blueprint import Blueprint
from .plan import CHANGES, OUTCOMES, Step

_SHOWN_METADATA = ("labels", "annotations", "ownerReferences")


def report_steps(run: Run, kind: str, steps: Sequence[Step]) -> None:
    report, rows = run.report, []
    for step in sorted(steps, key=lambda step: (step.claim.namespace, step.claim.name)):
        claim = step.claim
        owner = f"{claim.owner['kind']}/{claim.owner['name']}" if claim.owner else ""
        entry = {"kind": kind, "namespace": claim.namespace, "name": claim.name, "owner": owner}
        # Not Report.record: two owners that claim one name each need an entry.
        key = (claim.namespace, claim.name, f"{kind} of {owner} {claim.owner.get('uid')}")
        report.objects[key] = entry | {"outcome": step.outcome, "reason": step.reason}
        if step.outcome in CHANGES:
            report.changes += 1
            rows.append((step.outcome, claim.namespace, owner, step.reason or _size(step.after or {})))
            if run.wants_diff:
                report.diff(f"{kind} {claim.namespace}/{claim.name}", _shown(step.before), _shown(step.after))
    report.details += [tally(kind, [step.outcome for step in steps]), *table(("CHANGE", "IN", "FOR", "DETAIL"), rows)]


def warn_of_overruled(report: Report, steps: Sequence[Step], remedy: str) -> None:
    overruled = [
        f"{step.claim.namespace}/{step.claim.name} ({kept})"
        for step in steps
        if step.in_place
        and isinstance(step.claim.need, Blueprint)
        and (kept := step.claim.need.overruled(step.after or {}))
    ]
    warn_about(report, overruled, remedy)


def tally(kind: str, outcomes: Sequence[str]) -> str:
    counts = Counter(outcomes)
    return f"  {kind}s: " + (", ".join(f"{counts[name]} {name}" for name in OUTCOMES if counts[name]) or "none")


def warn_about(report: Report, subjects: Sequence[object], message: str) -> None:
    """One warning, however many it concerns."""
    if subjects:
        report.warn(f"{some_of(sorted(map(str, subjects)))}: {message}")


def _size(obj: Json) -> str:
    spec = obj.get("spec", {})
    return ", ".join(f"{key} {spec[key]}" for key in ("minMember", "minAvailable", "queue") if key in spec)


def _shown(obj: Json | None) -> Json | None:
    if obj is None:
        return None
    metadata = {key: value for key, value in obj["metadata"].items() if key in _SHOWN_METADATA}
    return {"metadata": metadata, "spec": obj["spec"]}
