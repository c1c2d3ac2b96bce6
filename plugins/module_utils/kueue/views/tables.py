"""The tables for the terminal: queues, quota, and the steps at which Kueue stops work by design."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ...kinds.controllers.base import Controller
from ...task.quota import FIELDS, remark_on, split_quota
from ...task.report import Report
from ...task.text import some_of, table
from ..api.by_design import JOBS, POD_GROUPS, SINGLE_PODS, STOPS
from ..model.work import Work
from ..plan.charging.forecast import Quota


def show_queues(report: Report, verb: str, placed: Iterable[tuple[Work, str]]) -> None:
    counts = Counter((f"{work.namespace}/{queue}", work.subject[0]) for work, queue in placed)
    report.details += table(("LOCALQUEUE", "KIND", verb), [(*key, count) for key, count in sorted(counts.items())])


def show_quota(report: Report, quotas: Sequence[Quota]) -> None:
    report.sections["quota"] = [quota.as_json() for quota in quotas]
    shown, folded = split_quota(report.sections["quota"])
    rows = []
    for row in shown:
        cells = [row[field] for field in FIELDS]
        rows.append([*cells, remark_on(row)])
    report.details += table(("CLUSTERQUEUE", "FLAVOR", "RESOURCE", "BEFORE", "AFTER", "NOMINAL", ""), rows)
    if shown and folded:
        report.details.append(f"  ... and {len(folded)} more within their limits; the report has them all")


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
    report.details += table((heading, "IS STOPPED BY KUEUE IF"), rows)
