"""What the report says of the steps at which Kueue will stop the imported work by design."""

from __future__ import annotations

from collections.abc import Sequence

from ...kinds.controllers.base import Controller
from ...task.report import Report
from ...task.text import some_of, table
from ..api.by_design import JOBS, POD_GROUPS, SINGLE_PODS, STOPS
from ..model.work import Work


def stop_codes(work: Work) -> list[str]:
    """The codes of the stops that concern this work or, for a Deployment or CronJob, the work that it makes."""
    kind = work.kind.creates if isinstance(work.kind, Controller) else work.kind
    sort = JOBS
    if kind.is_pod:
        sort = POD_GROUPS if work.is_group else SINGLE_PODS
    return [stop.code for stop in STOPS if sort in stop.concerns]


def show_stops(report: Report, heading: str, works: Sequence[Work]) -> None:
    rows = []
    for stop in STOPS:
        if names := [work.title for work in works if stop.code in stop_codes(work)]:
            rows.append((some_of(names, 1), stop.step))
    report.details += table((heading, "IS UndoObstacle.STOPPED_BY_KUEUE() BY KUEUE IF"), rows)
