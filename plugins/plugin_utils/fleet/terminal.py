"""The fleet in a few lines for the terminal."""

from __future__ import annotations

from ...module_utils.task.text import printable, table
from .overview import Overview


def render_terminal(overview: Overview) -> list[str]:
    rows = [(c.host, c.label, c.changes, c.wave or "") for c in overview.by_urgency]
    columns = 4 if any(cluster.wave for cluster in overview.clusters) else 3
    header = ("CLUSTER", "STATUS", "CHANGES", "WAVE")
    return [printable(line) for line in (overview.headline, *table(header[:columns], [r[:columns] for r in rows]))]
