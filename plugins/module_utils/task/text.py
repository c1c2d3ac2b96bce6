"""A report as a few lines for a person. Their number does not grow with the cluster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..kube.objects import Json
from .report import SKIPPED

MOST_ROWS = 12

_VERBS = {
    "imported": "import",
    "moved": "move",
    "mended": "mend",
    "removed": "remove",
    "created": "create",
    "updated": "update",
    "deleted": "delete",
    "changed": "change",
}


def printable(text: str) -> str:
    """Escape unprintable characters, so that text from a cluster cannot move the cursor or start a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def clipped(lines: Sequence[str], most: int = MOST_ROWS) -> list[str]:
    """The first `most` lines, and a line that counts the rest."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], f"  ... and {len(lines) - most} more; the report has them all"]


def table(header: Sequence[str], rows: Sequence[Sequence[object]], most: int = MOST_ROWS) -> list[str]:
    if not rows:
        return []
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells[: most + 1]) for column in range(len(header))]
    lines = [
        "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells
    ]
    return ["", lines[0], *clipped(lines[1:], most)]


def some_of(names: Sequence[str], most: int = 3) -> str:
    """The first `most` names and a count of the rest, as in "a, b, c and 2 more"."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def describe_error(error: Json) -> str:
    others = f" and {error['occurrences'] - 1} more" if error["occurrences"] > 1 else ""
    return f"{error['first_seen']}{others}: {error['message']}" if error["first_seen"] else str(error["message"])


def counted(outcome: str, count: int, *, dry_run: bool) -> str:
    """A count in words, as in "3 imported", or "would import 3" in a dry run."""
    return f"would {_VERBS[outcome]} {count:,}" if dry_run and outcome in _VERBS else f"{count:,} {outcome}"


def render(report: Json, details: Sequence[str]) -> list[str]:
    found = {outcome: count for outcome, count in report["summary"].items() if count or outcome == "checked"}
    counts = ", ".join(counted(*each, dry_run=report["dry_run"]) for each in found.items())
    skipped = Counter(entry["reason"] for entry in report["objects"] if entry["outcome"] == SKIPPED)
    lines = [
        f"{'Plan (nothing was written)' if report['dry_run'] else 'Result'}: {counts}",
        *details,
        *table(("SKIPPED", "BECAUSE"), [(count, reason) for reason, count in skipped.most_common()]),
    ]
    if report["errors"]:
        lines += ["", "  ERRORS", *clipped([f"  - {describe_error(error)}" for error in report["errors"]])]
    return [printable(line) for line in lines]
