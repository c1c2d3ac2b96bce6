"""Showing a fleet on the terminal and writing its files.

Text from a cluster stays text: in code spans in the summary, in text nodes on the page, and escaped in the metrics. A
host name that is unsafe in a path gets a readable stand-in with a hash.
"""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path

from ansible import constants
from ansible.utils.display import Display

from ...module_utils.task.text import clipped, printable, some_of
from ..reasons import ControllerError
from ..report_files import METRICS, PAGE, SUMMARY, report_path, write_whole
from ..role_report import failed_report
from . import ledger
from .metrics import render_metrics
from .overview import overview_of
from .page import render_page
from .state import Fleet
from .summary import render_summary
from .terminal import render_terminal


def publish(fleet: Fleet) -> None:
    display = Display()
    overview = overview_of(fleet, {c.host: ledger.read_reports(c) for c in fleet.clusters}, datetime.now(UTC))
    if fleet.run.spans_a_fleet:
        # One cluster's warnings have been shown by its tasks.
        messages = [warning.message for warning in overview.warnings]
        new = ledger.not_shown_yet(messages) if len(fleet.clusters) > 1 else set()
        for line in clipped([f"{some_of(w.hosts)}: {w.message}" for w in overview.warnings if w.message in new]):
            # Display.warning would hold it back until the task has ended, and so put it after the table.
            color = constants.config.get_config_value("COLOR_WARN")
            display.display(f"[WARNING]: {printable(line.strip())}", color=color, stderr=True)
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
                reason = fleet.error_of(cluster) or ControllerError.NOT_RUN()
                report = {"role": role, **failed_report(reason, check_mode=True)}
                report["cluster"] = {"context": cluster.context, "server": cluster.server}
                write_whole(report_path(cluster.report_dir, cluster.host, role), json.dumps(report) + "\n")
