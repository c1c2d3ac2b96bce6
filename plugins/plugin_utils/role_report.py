"""One report for a role, from the results of the modules that it ran."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.kube.objects import Json
from ..module_utils.kube.reasons import Reason
from ..module_utils.task.report import FAILED, Report
from ..module_utils.task.text import render
from .reasons import ControllerError


def combine(role: str, results: Sequence[Mapping[str, Any]], *, check_mode: bool) -> tuple[Json, list[str]]:
    """The role's report and its lines for the terminal. Numbers add up and lists join."""
    calls = []
    for result in results:
        # The result of a task with a loop holds one for each item.
        calls += [call for call in result.get("results", [result]) if not call.get("skipped")]
    parts = [(call["report"], call["text"]) if "report" in call else _crashed(call, check_mode) for call in calls]
    combined: Json = {"role": role, **Report(check_mode, ()).as_json()}
    summary: Counter[str] = Counter(combined["summary"])
    for report, _text in parts:
        summary.update(report["summary"])
        joined = {key: [*combined.get(key, []), *value] for key, value in report.items() if isinstance(value, list)}
        totals = {"changes": combined["changes"] + report["changes"], "failed": combined["failed"] or report["failed"]}
        combined |= {**report, **joined, **totals}
    combined["summary"] = dict(summary)
    return combined, [line for _report, text in parts for line in text] or ["Nothing to do."]


def add_error(report: Json, reason: Reason) -> None:
    """Fail a finished report with an error that came up on the controller."""
    report["errors"].append({"message": str(reason), "code": str(reason.code), "occurrences": 1, "first_seen": ""})
    report["failed"] = True


def failed_report(reason: Reason, *, check_mode: bool) -> Json:
    """The report of a module or role that could not give its own."""
    report = Report(check_mode, (FAILED,))
    report.error(reason)
    return report.as_json()


def _crashed(result: Mapping[str, Any], check_mode: bool) -> tuple[Json, list[str]]:
    """A report and its lines for a module that failed before it could report, as on invalid options."""
    message = f"{result.get('msg', 'The module gave no result.')} {result.get('module_stderr', '')[-500:]}"
    report = failed_report(ControllerError.TASK_FAILED(message=message), check_mode=check_mode)
    return report, render(report, [])
