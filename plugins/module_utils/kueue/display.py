"""The import's part of the report: the tables for the terminal, and the diff."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from ..kube.objects import PREFIX, Json
from ..task.report import Report
from ..task.text import table
from .forecast import Quota
from .manifests import Task
from .work import Work
from .workloads import Workload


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


def diff_marks(report: Report, work: Work, patches: Iterable[Json | None]) -> None:
    for member, patch in zip(work.members, patches, strict=True):
        if patch:
            before, after = {}, {}
            for section, current in (("labels", member.labels), ("annotations", member.annotations)):
                changed = {
                    key: value for key, value in patch["metadata"][section].items() if not key.startswith(PREFIX)
                }
                if changed:
                    before[section] = {key: current[key] for key in changed if key in current}
                    after[section] = {key: value for key, value in changed.items() if value is not None}
            report.diff(f"{member.kind.name} {member.namespace}/{member.name}", before, after)


def diff_admission(report: Report, task: Task) -> None:
    if task.needs_admission:
        pod_sets = {
            each.name: {"count": each.count, "flavors": each.flavors, "usage": each.usage} for each in task.assignments
        }
        admitted = {"queue": task.queue, "clusterQueue": task.cluster_queue, "podSets": pod_sets}
        report.diff(
            f"Workload {'/'.join(task.workload_key)}", {"queue": task.queue} if task.existing else None, admitted
        )


def diff_deletion(report: Report, workload: Workload) -> None:
    report.diff(f"Workload {'/'.join(workload.key)}", {"queue": workload.queue}, None)
