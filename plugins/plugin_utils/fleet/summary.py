"""summary.md: the fleet in a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

from ...module_utils.kube.objects import Json
from ...module_utils.task.quota import FIELDS, is_over, remark_on
from ...module_utils.task.report import NO_CHANGE
from ...module_utils.task.text import printable, some_of
from .coverage import change
from .effects import git_lines, quota_edits, title_of
from .overview import ClusterView, Overview, Problem, counts_of

# The sections' budgets add up to less than GitHub's 65,536 characters, with room for a pipeline's own lines.
_CLUSTER_BYTES, _ERROR_BYTES, _SKIPPED_BYTES, _WARNING_BYTES, _CHANGE_BYTES = 11_000, 7_000, 3_500, 5_000, 4_000
_QUOTA_BYTES, _COVERAGE_BYTES, _WAITING_BYTES = 4_500, 3_000, 2_000
_EDIT_BYTES, _GIT_BYTES, _STOP_BYTES = 2_500, 2_000, 1_500
_LONGEST_NAME, _LONGEST_MESSAGE = 130, 600
# The rest of a list is folded, so that the comment can be taken in at a glance.
_MOST_OPEN = 10
_CLUSTER_HEADER = ("Cluster", "Status", "Wave", "Changes", "Objects")
_COVERAGE_HEADER = ("Cluster", "Resource", "Allocatable", "Queued", "Outside", "Coverage")
_WHERE_HEADER = ("Work", "Verdict", "Clusters")
_QUOTA_HEADER = ("Cluster", "ClusterQueue", "Flavor", "Resource", "Before", "After", "Nominal", "")
_EDIT_HEADER = ("Cluster", "Of", "Flavor", "Resource", "Field", "Old", "New")
_GIT_HEADER = ("In the manifest of", "Under", "Line", "Clusters")


def render_summary(overview: Overview) -> str:
    counts = ", ".join(f"{count} {label}" for label, count in overview.status_counts.items())
    gist = overview.gist(_code) | {"Clusters": f"{counts}, as of {overview.time:%Y-%m-%d %H:%M:%S} UTC"}
    notable, other = overview.quota
    blocks = [
        f"## {overview.headline}",
        "\n".join(f"- **{label}:** {text}" for label, text in gist.items()),
        _section("Errors", list(map(_problem, overview.errors)), _ERROR_BYTES),
        _section("Coverage", list(map(_coverage_row, overview.coverage.shown)), _COVERAGE_BYTES, _COVERAGE_HEADER),
        _section("Stops or restarts", list(map(_problem, overview.stops)), _STOP_BYTES),
        _section("Stays outside the queues", list(map(_problem, overview.outside)), _COVERAGE_BYTES),
        _section("Its like will not be routed", list(map(_problem, overview.not_routed)), _STOP_BYTES),
        _section("Quota changes", list(map(_edit_row, quota_edits(overview.reports))), _EDIT_BYTES, _EDIT_HEADER),
        _section("Quota in use", list(map(_quota_row, notable)), _QUOTA_BYTES, _QUOTA_HEADER),
        _section("Other quota", list(map(_quota_row, other)), _QUOTA_BYTES, _QUOTA_HEADER, most_open=0),
        _section("Lines to change in Git", list(map(_git_row, git_lines(overview.reports))), _GIT_BYTES, _GIT_HEADER),
        _section("Warnings", list(map(_problem, overview.warnings)), _WARNING_BYTES),
        _section(
            "Where it would start", list(map(_verdict_row, overview.verdicts.rows)), _WAITING_BYTES, _WHERE_HEADER
        ),
        _section("Waiting", list(map(_problem, overview.waiting)), _WAITING_BYTES),
        _section("Skipped", list(map(_problem, overview.skipped)), _SKIPPED_BYTES),
        _section("Clusters", list(map(_cluster_row, overview.by_urgency)), _CLUSTER_BYTES, _CLUSTER_HEADER),
        _section("Changes to objects", _changes(overview), _CHANGE_BYTES, most_open=0),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cluster_row(cluster: ClusterView) -> str:
    objects = "<br>".join(f"{role}: {counts_of(report)}" for role, report in cluster.reports.items())
    return _row([_cell(cluster.host), cluster.label, str(cluster.wave or ""), f"{cluster.changes:,}", objects])


def _coverage_row(row: Json) -> str:
    names = [_cell(row[name]) for name in ("host", "resource", "allocatable")]
    return _row([*names, _cell(change(row, "queued")), _cell(change(row, "outside")), change(row, "percent")])


def _edit_row(row: Json) -> str:
    texts = (row["host"], f"{row['kind']} {row['name']}", row["flavor"], row["resource"])
    return _row([*map(_cell, texts), row["field"], _cell(row["before"]), _cell(row["after"])])


def _git_row(row: Json) -> str:
    return _row([*(_cell(row[name]) for name in ("object", "path", "line")), some_of(list(map(_cell, row["hosts"])))])


def _verdict_row(row: tuple[str, str, list[str]]) -> str:
    title, verdict, hosts = row
    return _row([_cell(title), verdict, some_of(list(map(_cell, hosts)), most=10)])


def _quota_row(row: Json) -> str:
    return _row([*(_cell(row[name]) for name in ("host", *FIELDS)), "**over**" if is_over(row) else remark_on(row)])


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
    if problem.holding:
        where += f", with {_code(problem.holding)}"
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
