"""summary.md: the fleet in a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...module_utils.task.report import FAILED, SKIPPED, UNCHANGED
from ...module_utils.task.text import printable
from .overview import ClusterView, Overview, Problem, counts_of, is_over

# The sections' budgets add up to less than GitHub's 65,536 characters, with room for a pipeline's own lines.
_CLUSTER_BYTES, _ERROR_BYTES, _QUOTA_BYTES, _WARNING_BYTES, _CHANGE_BYTES = 20_000, 14_000, 8_000, 6_000, 10_000
_LONGEST_NAME, _LONGEST_MESSAGE = 130, 600


def render_summary(overview: Overview) -> str:
    counts = ", ".join(f"{count} {label}" for label, count in overview.status_counts.items())
    blocks = [
        f"## {overview.headline}",
        f"Clusters: {counts}. As of {overview.time:%Y-%m-%d %H:%M:%S} UTC.",
        _table(
            ("Cluster", "Status", "Wave", "Changes", "Objects"),
            [_cluster_row(cluster) for cluster in overview.by_urgency],
            _CLUSTER_BYTES,
        ),
        _section("Errors", _within(_ERROR_BYTES, [_problem(error) for error in overview.errors])),
        _section("Quota", _quota(overview)),
        _folded("Warnings", [_problem(warning) for warning in overview.warnings], _WARNING_BYTES),
        _folded("Changes to objects", _changes(overview), _CHANGE_BYTES),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cluster_row(cluster: ClusterView) -> list[str]:
    objects = "<br>".join(f"{role}: {counts_of(report)}" for role, report in cluster.reports.items())
    return [_cell(cluster.host), cluster.label, str(cluster.wave or ""), f"{cluster.changes:,}", objects]


def _quota(overview: Overview) -> str:
    moved = [
        (c.host, row) for c in overview.clusters for row in c.quota if row["before"] != row["after"] or is_over(row)
    ]
    fields = ("cluster_queue", "flavor", "resource", "before", "after", "nominal")
    rows = [
        [_cell(host), *(_cell(row[name]) for name in fields), "**over**" if is_over(row) else ""]
        for host, row in sorted(moved, key=lambda entry: not is_over(entry[1]))
    ]
    header = ("Cluster", "ClusterQueue", "Flavor", "Resource", "Before", "After", "Nominal", "")
    return _table(header, rows, _QUOTA_BYTES)


def _changes(overview: Overview) -> list[str]:
    return [
        f"- {_code(cluster.host)}: {_code('{kind} {namespace}/{name}'.format_map(entry), 400)} "
        f"{'would be ' if report['dry_run'] else ''}{entry['outcome']}"
        for cluster in overview.clusters
        for report in cluster.reports.values()
        for entry in report["objects"]
        if entry["outcome"] not in (FAILED, SKIPPED, UNCHANGED)
    ]


def _problem(problem: Problem) -> str:
    hosts = ", ".join(map(_code, problem.hosts[:3]))
    others = f" and {len(problem.hosts) - 3} more" if len(problem.hosts) > 3 else ""
    times = f", {problem.occurrences:,} times" if problem.occurrences > len(problem.hosts) else ""
    first = f", first at {_code(problem.first_seen)}" if problem.first_seen else ""
    return f"- {_code(problem.message, _LONGEST_MESSAGE)}<br>on {hosts}{others}{times}{first}"


def _code(text: str, longest: int = _LONGEST_NAME) -> str:
    """In a code span, text makes no markup, link or mention."""
    text = printable(text)
    text = f"{text[:longest]}..." if len(text) > longest else text
    if "`" not in text:
        return f"`{text or ' '}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def _cell(text: str) -> str:
    # A bar ends a cell even inside a code span, and renderers disagree on how to escape one after a backslash.
    return _code(text.replace("|", r"\x7c"))


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], budget: int) -> str:
    head, rule, *lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    return f"{head}\n{rule}\n{_within(budget, lines)}" if rows else ""


def _section(title: str, body: str) -> str:
    return f"### {title}\n\n{body}" if body else ""


def _folded(title: str, lines: Sequence[str], budget: int) -> str:
    if not lines:
        return ""
    return f"<details><summary>{title} ({len(lines):,})</summary>\n\n{_within(budget, lines)}\n\n</details>"


def _within(budget: int, lines: Sequence[str]) -> str:
    for count, line in enumerate(lines):
        budget -= len(line.encode()) + 1
        if budget < 0:
            return "\n".join([*lines[:count], "", f"And {len(lines) - count:,} more; `index.html` has them all."])
    return "\n".join(lines)
