"""Showing a fleet on the terminal and writing its files."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path

from ansible import constants
from ansible.utils.display import Display

from ..report_files import METRICS, PAGE, SUMMARY, report_path, write_whole
from ..role_report import combine
from .ledger import Ledger
from .metrics import render_metrics
from .overview import overview_of
from .page import render_page
from .state import Fleet
from .summary import render_summary
from .terminal import render_terminal, warning_lines


def publish(ledger: Ledger, fleet: Fleet, display: Display) -> None:
    overview = overview_of(fleet, {c.host: ledger.reports(c) for c in fleet.clusters}, datetime.now(UTC))
    if fleet.run.spans_a_fleet:
        # One cluster's warnings have been shown by its tasks.
        new: set[str] = set()
        if len(fleet.clusters) > 1:
            new = ledger.untold([warning.message for warning in overview.warnings])
        for line in warning_lines([warning for warning in overview.warnings if warning.message in new]):
            # Display.warning would hold it back until the task has ended, and so put it after the table.
            display.display(f"[WARNING]: {line}", color=constants.config.get_config_value("COLOR_WARN"), stderr=True)
        display.display("\n".join(render_terminal(overview, with_table=not fleet.between_waves)))
    _write_missing_role_reports(fleet)
    if fleet.run.report_dir:
        folder = Path(fleet.run.report_dir).expanduser()
        for name, render in ((SUMMARY, render_summary), (PAGE, render_page), (METRICS, render_metrics)):
            write_whole(folder / name, render(overview))
        display.display(f"Fleet report: {folder / PAGE}")


def _write_missing_role_reports(fleet: Fleet) -> None:
    for cluster in fleet.clusters:
        for role in cluster.roles:
            if cluster.report_dir and role not in cluster.latest:
                report, _lines = combine(role, [{"msg": fleet.why_unreported(cluster)}], check_mode=True)
                report["cluster"] = {"context": cluster.context, "server": cluster.server}
                write_whole(report_path(cluster.report_dir, cluster.host, role), json.dumps(report) + "\n")
