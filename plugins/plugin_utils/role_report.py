"""One report for a role, from the results of the modules that it ran."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..module_utils.kube.objects import Json
from ..module_utils.task.report import FAILED, Report
from ..module_utils.task.text import render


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


def _crashed(result: Mapping[str, Any], check_mode: bool) -> tuple[Json, list[str]]:
    """A report and its lines for a module that failed before it could report, as on invalid options."""
    report = Report(check_mode, (FAILED,))
    report.error(f"{result.get('msg', 'The module gave no result.')} {result.get('module_stderr', '')[-500:]}".strip())
    document = report.as_json()
    return document, render(document, [])
