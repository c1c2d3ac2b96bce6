"""Showing a fleet on the terminal and writing its files."""

from __future__ import annotations

import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ..report_files import METRICS, PAGE, SUMMARY, report_path, write_whole
from ..role_report import combine
from .ledger import Ledger
from .metrics import render_metrics
from .overview import survey
from .page import render_page
from .state import Fleet
from .summary import render_summary
from .terminal import render_terminal


def publish(ledger: Ledger, fleet: Fleet, show: Callable[[str], None]) -> None:
    overview = survey(fleet, {c.host: ledger.reports(c) for c in fleet.clusters}, datetime.now(UTC))
    if fleet.run.spans_a_fleet:
        show("\n".join(render_terminal(overview)))
    _write_missing_role_reports(fleet)
    if fleet.run.report_dir:
        folder = Path(fleet.run.report_dir).expanduser()
        for name, render in ((SUMMARY, render_summary), (PAGE, render_page), (METRICS, render_metrics)):
            write_whole(folder / name, render(overview))
        show(f"Fleet report: {folder / PAGE}")


def _write_missing_role_reports(fleet: Fleet) -> None:
    for cluster in fleet.clusters:
        for role in cluster.roles:
            if cluster.report_dir and role not in cluster.latest:
                report, _lines = combine(role, [{"msg": fleet.why_unreported(cluster)}], check_mode=True)
                report["cluster"] = {"context": cluster.context, "server": cluster.server}
                write_whole(report_path(cluster.report_dir, cluster.host, role), json.dumps(report) + "\n")
