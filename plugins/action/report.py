"""Ends a role: shows what its modules said, writes the report, and fails if they did."""

from __future__ import annotations

import json
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils.report_files import report_path, write_whole
from ..plugin_utils.role_report import combine

ARGUMENTS = {
    "role": {"type": "str", "required": True},
    "registered": {"type": "list", "elements": "str", "required": True},
    "directory": {"type": "str"},
    "fail_on_drift": {"type": "bool", "default": False},
    "dry_run_hint": {"type": "str", "default": "Run without --check to make these changes."},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        result: dict[str, Any] = super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(ARGUMENTS)
        host = task_vars["inventory_hostname"]
        # Taken by name: templating a result would walk every object in it.
        results = [task_vars.get(name) or {"skipped": True} for name in args["registered"]]
        report, lines = combine(args["role"], results, check_mode=bool(self._task.check_mode))

        drifted = report["dry_run"] and report["changes"] > 0
        if drifted and not report["failed"]:
            lines += ["", args["dry_run_hint"]]
        problems = []
        if args["directory"]:
            path = report_path(args["directory"], host, args["role"])
            try:
                write_whole(path, json.dumps(report) + "\n")
                lines.append(f"Report: {path}")
            except OSError as error:
                problems.append(f"Could not write the report {path}: {error.strerror}. Check batchops_report_dir.")
        Display().display(f"[{host}] " + "\n".join(lines))

        if report["failed"]:
            problems.append(f"{args['role']} failed; its errors are above.")
        elif drifted and args["fail_on_drift"]:
            problems.append(f"Drift: a real run of {args['role']} would make {report['changes']} change(s).")
        return result | ({"failed": True, "msg": " ".join(problems)} if problems else {})
