"""Ends a role: shows what its modules said, writes the report, and fails if they did."""

from __future__ import annotations

import json
from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils.kube.objects import Json
from ..module_utils.kueue.reasons.selection import NO_MAPPING
from ..module_utils.task.report import SKIPPED
from ..module_utils.task.text import printable, some_of
from ..plugin_utils.controller_action import ControllerAction, failure
from ..plugin_utils.fleet import ledger
from ..plugin_utils.fleet.state import STAGE_VARIABLE, Stage, Tally
from ..plugin_utils.reasons import ControllerError
from ..plugin_utils.report_files import report_path, write_whole
from ..plugin_utils.rights import add_missing_rights, was_refused
from ..plugin_utils.role_report import add_error, combine
from ..plugin_utils.roles import ROLES


class ActionModule(ControllerAction):
    ARGUMENTS: ClassVar[Json] = {
        "role": {"type": "str", "required": True},
        "registered": {"type": "list", "elements": "str", "required": True},
        "directory": {"type": "str"},
        "fail_on_drift": {"type": "bool", "default": False},
        "dry_run_hint": {"type": "str", "default": "Run without --check to make these changes."},
    }

    def act(self, args: Json) -> Json:
        role = args["role"]
        # Taken by name: templating a result would walk every object in it.
        results = [self.task_vars.get(name) or {"skipped": True} for name in args["registered"]]
        report, lines = combine(role, results, check_mode=bool(self._task.check_mode))
        if was_refused(report):
            lines += self._add_missing_rights(report)
        problems = [f"{role} failed; its errors are above."] if report["failed"] else []
        written = []
        if args["directory"]:
            path = report_path(args["directory"], self.host, role)
            try:
                write_whole(path, json.dumps(report) + "\n")
                written.append(f"Report: {path}")
            except OSError as error:
                reason = ControllerError.REPORT_NOT_WRITTEN(path=error.filename, error=error.strerror)
                problems.append(str(reason))
                add_error(report, reason)

        leak, stage = _leak_in(report), self.variables.get(STAGE_VARIABLE)
        if stage:
            drift, drift_error = self._enter_in_ledger(stage, report, leak, fail_on_drift=args["fail_on_drift"])
        else:
            drift = {role: report["changes"]} if report["dry_run"] and report["changes"] else {}
            drift_error = _describe(drift, leak) if args["fail_on_drift"] else ""
        in_fleet = ledger.is_in_a_fleet(self.task_vars)
        hint = ["", args["dry_run_hint"]] if role in drift and not (problems or in_fleet) else []
        # The fleet's table speaks for a cluster on which nothing happens.
        is_news = report["changes"] or report["errors"] or (args["fail_on_drift"] and leak)
        if not in_fleet or is_news or "missing_rights" in report or Display().verbosity:
            Display().display(f"[{self.host}] " + "\n".join([*lines, *hint, *written]))
        if problems:
            return failure(" ".join(problems))
        # A rollout fails for drift after the fleet's report, since here its rescue would have to fail once more.
        return failure(drift_error) if drift_error and stage != Stage.PLAN else {}

    def _add_missing_rights(self, report: Json) -> list[str]:
        """Ask for all of the host's roles, so that a second run does not stop at the next of them."""
        roles, is_plan = [report["role"]], report["dry_run"]
        if self.variables.get(STAGE_VARIABLE):
            roles, run = ledger.read_cluster(self.host).roles, ledger.read_run()
            # The plan of a real rollout is followed by its writes.
            is_plan = run.check if run.rollout else is_plan
        return add_missing_rights(report, [role for role in roles if role in ROLES], self.variables, is_plan=is_plan)

    def _enter_in_ledger(self, stage: str, report: Json, leak: str, *, fail_on_drift: bool) -> tuple[Json, str]:
        """Save the report for the fleet. Returns the host's drift so far, and the error for it."""
        cluster, run = ledger.read_cluster(self.host), ledger.read_run()
        tally = Tally(failed=report["failed"], dry_run=report["dry_run"], changes=report["changes"])
        cluster.tallies[stage][report["role"]] = tally
        drift = cluster.drift(stage, run)
        # A real rollout must stay able to bring the remedy.
        if run.check or not run.rollout:
            cluster.leak = leak or cluster.leak
        # Only the host's last role fails for drift, so that every role is planned.
        if fail_on_drift and cluster.passed(stage):
            cluster.drift_error = _describe(drift, cluster.leak)
        ledger.save_report(self.host, report)
        ledger.save_cluster(cluster)
        return drift, cluster.drift_error


def _describe(drift: dict[str, int], leak: str) -> str:
    changes = (f"Drift: a real run of {role} would make {count} change(s)." for role, count in drift.items())
    return " ".join([*changes, leak]).strip()


def _leak_in(report: Json) -> str:
    """The error for a survey's leaks, or for the work that an import has skipped for want of a mapping."""
    codes = set(map(str, NO_MAPPING))
    unmapped = [each for each in report["objects"] if each["outcome"] == SKIPPED and each.get("code") in codes]
    names = [f"{each['kind']} {each['namespace']}/{each['name']}" for each in report.get("leaks", unmapped)]
    return printable(str(ControllerError.LEAK(work=some_of(names)))) if names else ""
