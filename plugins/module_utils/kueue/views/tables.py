"""The tables for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ...task.quota import FIELDS, is_over, split_quota
from ...task.report import Report
from ...task.text import table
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
        rows.append([*cells, "over" if is_over(row) else ""])
    report.details += table(("CLUSTERQUEUE", "FLAVOR", "RESOURCE", "BEFORE", "AFTER", "NOMINAL", ""), rows)
    if shown and folded:
        report.details.append(f"  ... and {len(folded)} more within quota; the report has them all")
