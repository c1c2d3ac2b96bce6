"""summary.md: the fleet in a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

from ...module_utils.kube.objects import Json
from ...module_utils.task.quota import FIELDS, is_over
from ...module_utils.task.report import NO_CHANGE
from ...module_utils.task.text import printable, some_of
from .coverage import AMOUNTS
from .overview import ClusterView, Overview, Problem, counts_of, title_of

# The sections' budgets add up to less than GitHub's 65,536 characters, with room for a pipeline's own lines.
_CLUSTER_BYTES, _ERROR_BYTES, _SKIPPED_BYTES, _WARNING_BYTES, _CHANGE_BYTES = 12_000, 9_000, 5_000, 6_000, 6_000
_QUOTA_BYTES, _COVERAGE_BYTES, _WAITING_BYTES = 4_500, 3_000, 2_000
_LONGEST_NAME, _LONGEST_MESSAGE = 130, 600
# The rest of a list is folded, so that the comment can be taken in at a glance.
_MOST_OPEN = 10
_CLUSTER_HEADER = ("Cluster", "Status", "Wave", "Changes", "Objects")
_COVERAGE_HEADER = ("Cluster", "Resource", "Allocatable", "Queued", "Outside", "Coverage")
_WHERE_HEADER = ("Work", "Verdict", "Clusters")
_QUOTA_HEADER = ("Cluster", "ClusterQueue", "Flavor", "Resource", "Before", "After", "Nominal", "")


def render_summary(overview: Overview) -> str:
    counts = ", ".join(f"{count} {label}" for label, count in overview.status_counts.items())
    gist = {
        "Clusters": f"{counts}, as of {overview.time:%Y-%m-%d %H:%M:%S} UTC",
        "Under quota": overview.coverage.gist(_code),
        "Waiting": overview.verdicts.gist,
        "Objects": overview.changes,
        "At risk": overview.risks or "nothing",
        "To do": overview.advice,
    }
    notable, other = overview.quota
    blocks = [
        f"## {overview.headline}",
        "\n".join(f"- **{label}:** {text}" for label, text in gist.items() if text),
        _section("Errors", list(map(_problem, overview.errors)), _ERROR_BYTES),
        _section("Warnings", list(map(_problem, overview.warnings)), _WARNING_BYTES),
        _section("Coverage", list(map(_coverage_row, overview.coverage.shown)), _COVERAGE_BYTES, _COVERAGE_HEADER),
        _section("Outside the queues", list(map(_problem, overview.outside)), _COVERAGE_BYTES),
        _section(
            "Where it would start", list(map(_verdict_row, overview.verdicts.rows)), _WAITING_BYTES, _WHERE_HEADER
        ),
        _section("Waiting", list(map(_problem, overview.waiting)), _WAITING_BYTES),
        _section("Quota", list(map(_quota_row, notable)), _QUOTA_BYTES, _QUOTA_HEADER),
        _section("Other quota", list(map(_quota_row, other)), _QUOTA_BYTES, _QUOTA_HEADER, most_open=0),
        _section("Skipped", list(map(_problem, overview.skipped)), _SKIPPED_BYTES),
        _section("Clusters", list(map(_cluster_row, overview.by_urgency)), _CLUSTER_BYTES, _CLUSTER_HEADER),
        _section("Changes to objects", _changes(overview), _CHANGE_BYTES, most_open=0),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cluster_row(cluster: ClusterView) -> str:
    objects = "<br>".join(f"{role}: {counts_of(report)}" for role, report in cluster.reports.items())
    return _row([_cell(cluster.host), cluster.label, str(cluster.wave or ""), f"{cluster.changes:,}", objects])


def _coverage_row(row: Json) -> str:
    return _row([*(_cell(row[name]) for name in ("host", "resource", *AMOUNTS)), f"{row['percent']:g}%"])


def _verdict_row(row: tuple[str, str, list[str]]) -> str:
    title, verdict, hosts = row
    return _row([_cell(title), verdict, some_of(list(map(_cell, hosts)), most=10)])


def _quota_row(row: Json) -> str:
    return _row([*(_cell(row[name]) for name in ("host", *FIELDS)), "**over**" if is_over(row) else ""])


def _changes(overview: Overview) -> list[str]:
    return [
        f"- {_code(host)}: {_code(title_of(entry), 400)} {'would be ' if report['dry_run'] else ''}{entry['outcome']}"
        for host, report in overview.reports
        for entry in report["objects"]
        if entry["outcome"] not in NO_CHANGE
    ]


def _problem(problem: Problem) -> str:
    where = f"on {some_of(list(map(_code, problem.hosts)))}"
    if problem.objects:
        more = problem.occurrences - len(problem.objects)
        where = ", ".join(map(_code, problem.objects)) + (f" and {more:,} more, " if more else ", ") + where
    return f"- {_code(problem.message, _LONGEST_MESSAGE)}<br>{where}"


def _code(text: str, longest: int = _LONGEST_NAME) -> str:
    """The text, shortened, in a Markdown code span, where it makes no markup, link or mention."""
    text = printable(text)
    text = f"{text[:longest]}..." if len(text) > longest else text
    if "`" not in text:
        return f"`{text or ' '}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def _cell(text: str) -> str:
    # A bar ends a cell even inside a code span, and renderers disagree on how to escape one after a backslash.
    return _code(text.replace("|", r"\x7c"))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _section(
    title: str, lines: Sequence[str], budget: int, header: Sequence[str] = (), most_open: int = _MOST_OPEN
) -> str:
    """A Markdown list, or with a header a table. Lines past `most_open` are folded, and past `budget` bytes cut."""
    fitting = sum(size <= budget for size in accumulate(len(line.encode()) + 1 for line in lines))
    head = [_row(header), _row(["---"] * len(header))] if header else []
    shown, folded = lines[: min(fitting, most_open)], lines[most_open:fitting]
    parts = [f"### {title}", "\n".join([*head, *shown])] if shown else []
    rest = len(lines) - len(shown)
    if rest:
        summary = f"{rest:,} more" if shown else f"{title} ({rest:,})"
        parts.append(f"<details><summary>{summary}</summary>")
        if folded:
            parts.append("\n".join([*head, *folded]))
        if fitting < len(lines):
            parts.append(f"And {len(lines) - fitting:,} more; `index.html` has them all.")
        parts.append("</details>")
    return "\n\n".join(parts)
