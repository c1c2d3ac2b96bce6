"""summary.md: the fleet in a pull-request comment."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ...module_utils.kube.objects import Json
from ...module_utils.task.quota import FIELDS, is_over, remark_on
from ...module_utils.task.report import NO_CHANGE
from ...module_utils.task.text import printable, some_of
from .coverage import change
from .effects import git_lines, quota_edits, title_of, verdict_rows
from .overview import ClusterView, Overview, Problem, counts_of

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
    statuses = Counter(cluster.label for cluster in overview.by_urgency)
    counts = ", ".join(f"{count} {label}" for label, count in statuses.items())
    gist = overview.gist(_code) | {"Clusters": f"{counts}, as of {overview.time:%Y-%m-%d %H:%M:%S} UTC"}
    reports, (notable, other) = overview.reports, overview.quota
    # The budgets, in bytes, add up to less than GitHub's 65,536 characters, with room for a pipeline's own lines.
    blocks = [
        f"## {overview.headline}",
        "\n".join(f"- **{label}:** {text}" for label, text in gist.items()),
        _section("Errors", map(_problem, overview.errors), 7_000),
        _section("Coverage", map(_coverage_row, overview.coverage.shown), 3_000, _COVERAGE_HEADER),
        _section("Stops or restarts", map(_problem, overview.stops), 1_500),
        _section("Stays outside the queues", map(_problem, overview.outside), 3_000),
        _section("Its like will not be routed", map(_problem, overview.not_routed), 1_500),
        _section("Quota changes", map(_edit_row, quota_edits(reports)), 2_500, _EDIT_HEADER),
        _section("Quota in use", map(_quota_row, notable), 4_500, _QUOTA_HEADER),
        _section("Other quota", map(_quota_row, other), 4_500, _QUOTA_HEADER, most_open=0),
        _section("Lines to change in Git", map(_git_row, git_lines(reports)), 2_000, _GIT_HEADER),
        _section("Warnings", map(_problem, overview.warnings), 5_000),
        _section("Where it would start", map(_verdict_row, verdict_rows(reports)), 2_000, _WHERE_HEADER),
        _section("Waiting", map(_problem, overview.waiting), 2_000),
        _section("Skipped", map(_problem, overview.skipped), 3_500),
        _section("Clusters", map(_cluster_row, overview.by_urgency), 11_000, _CLUSTER_HEADER),
        _section("Changes to objects", _changes(overview), 4_000, most_open=0),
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
    title: str, rows: Iterable[str], budget: int, header: Sequence[str] = (), most_open: int = _MOST_OPEN
) -> str:
    """A Markdown list, or with a header a table. Lines past `most_open` are folded, and past `budget` bytes cut."""
    lines = list(rows)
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
