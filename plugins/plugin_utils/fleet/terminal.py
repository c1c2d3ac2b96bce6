"""The fleet in a few lines for the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from ...module_utils.task.text import MOST_ROWS, printable, table
from .effects import verdict_rows
from .overview import ClusterView, Overview, counts_of
from .state import Status


def render_terminal(overview: Overview, *, with_table: bool) -> list[str]:
    lines = [overview.headline]
    if with_table:
        gist = overview.gist()
        # The table has the total.
        said = (label for label in gist if label not in ("Total", "To do") and (label != "At risk" or overview.risks))
        lines += [f"{label}: {gist[label]}." for label in said]
        if overview.advice:
            lines.append(overview.advice)
        rows = []
        for status, group in groupby(overview.by_urgency, lambda cluster: cluster.status):
            clusters = list(group)
            quiet = status in (Status.UNCHANGED, Status.IDLE, Status.NOT_RUN) and len(overview.clusters) > MOST_ROWS
            rows += [_row(clusters)] if quiet else [_row([cluster]) for cluster in clusters]
        has_waves = any(cluster.wave for cluster in overview.clusters)
        header = ("CLUSTER", "STATUS", "CHANGES", "WAVE" if has_waves else "", "OBJECTS")
        lines += table(header, rows, most=len(rows))
        where = [(title, verdict, ", ".join(hosts)) for title, verdict, hosts in verdict_rows(overview.reports)]
        lines += table(("WORK", "VERDICT", "CLUSTERS"), where, most=3 * MOST_ROWS)
    return [printable(line) for line in lines]


def _row(clusters: Sequence[ClusterView]) -> tuple[object, ...]:
    first, reports = clusters[0], [report for cluster in clusters for report in cluster.reports.values()]
    name = f"{len(clusters)} clusters" if len(clusters) > 1 else first.host
    return name, first.label, first.changes, first.wave or "", counts_of(*reports) if reports else ""
