"""The tables for the terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ...task.report import Report
from ...task.text import table
from ..model.work import Work
from ..plan.forecast import Quota


def show_queues(report: Report, verb: str, placed: Iterable[tuple[Work, str]]) -> None:
    counts = Counter((f"{work.namespace}/{queue}", work.subject[0]) for work, queue in placed)
    report.details += table(("LOCALQUEUE", "KIND", verb), [(*key, count) for key, count in sorted(counts.items())])


def show_quota(report: Report, quotas: Sequence[Quota]) -> None:
    report.sections["quota"] = [quota.as_json() for quota in quotas]
    # The table is cut to a few rows, so what matters most goes first.
    used = sorted((q for q in quotas if q.before or q.after), key=lambda q: (not q.over, q.before == q.after))
    fields = ("cluster_queue", "flavor", "resource", "before", "after", "nominal")
    rows = [[*(quota.as_json()[field] for field in fields), "over" * quota.over] for quota in used]
    report.details += table(("CLUSTERQUEUE", "FLAVOR", "RESOURCE", "BEFORE", "AFTER", "NOMINAL", ""), rows)
