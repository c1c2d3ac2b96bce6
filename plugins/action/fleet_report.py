"""Shows how the fleet stands, and writes its reports."""

from __future__ import annotations

import json
from datetime import UTC, datetime
from pathlib import Path

from ansible.utils.display import Display

from ..module_utils.kube.objects import Json
from ..plugin_utils.controller_action import ControllerAction, failure
from ..plugin_utils.fleet.ledger import Ledger
from ..plugin_utils.fleet.metrics import render_metrics
from ..plugin_utils.fleet.overview import Overview, survey
from ..plugin_utils.fleet.page import render_page
from ..plugin_utils.fleet.state import Fleet
from ..plugin_utils.fleet.summary import render_summary
from ..plugin_utils.fleet.terminal import render_terminal
from ..plugin_utils.report_files import METRICS, PAGE, SUMMARY, cannot_write, report_path, write_whole
from ..plugin_utils.role_report import combine


class ActionModule(ControllerAction):
    def act(self, args: Json) -> Json:
        ledger = Ledger()
        if not ledger.begun:
            return failure("The preflight task has not run. Run the playbook from its start.")
        fleet = ledger.fleet()
        overview = survey(fleet, {c.host: ledger.reports(c) for c in fleet.clusters}, datetime.now(UTC))
        if fleet.run.rollout or len(fleet.clusters) > 1:
            Display().display("\n".join(render_terminal(overview)))
        try:
            _write_missing_role_reports(fleet)
            if fleet.run.report_dir:
                _write_fleet_reports(Path(fleet.run.report_dir).expanduser(), overview)
        except OSError as error:
            return failure(cannot_write(error))
        return failure(f"{overview.headline}.") if fleet.all_left_out else {}


def _write_missing_role_reports(fleet: Fleet) -> None:
    for cluster in fleet.clusters:
        for role in cluster.roles:
            if cluster.report_dir and role not in cluster.latest:
                report, _ = combine(role, [{"msg": fleet.why_unreported(cluster)}], check_mode=True)
                report["cluster"] = {"context": cluster.context, "server": cluster.server}
                write_whole(report_path(cluster.report_dir, cluster.host, role), json.dumps(report) + "\n")


def _write_fleet_reports(folder: Path, overview: Overview) -> None:
    for name, render in ((SUMMARY, render_summary), (PAGE, render_page), (METRICS, render_metrics)):
        write_whole(folder / name, render(overview))
    Display().display(f"Fleet report: {folder / PAGE}")
