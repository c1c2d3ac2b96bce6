"""metrics.prom: the last run, for the textfile collector of Prometheus's node exporter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping

from ...module_utils.kube.objects import Json
from ...module_utils.kube.quantity import parse_quantity
from ...module_utils.task.report import FAILED, SKIPPED, UNCHANGED, Verdict
from ..roles import ROLES
from .coverage import AMOUNTS
from .effects import waiting_counts
from .overview import Overview
from .state import Status

Sample = tuple[str, Mapping[str, str], float]

_HELP = {
    "last_run_timestamp_seconds": "When the run last wrote its reports.",
    "last_run_failed": "1 if the run failed or found drift that it was to fail on.",
    "cluster_status": "1 for the status that the cluster ended in, 0 for the others.",
    "changes": "Changes that a role made or, in a dry run, would make.",
    "resource_allocatable": "What the nodes have of a resource.",
    "resource_queued": "What runs under quota.",
    "resource_outside": "What runs outside the queues.",
    "coverage_ratio": "The share of a resource in use that is under quota.",
    "fleet_coverage_ratio": "The same over all clusters that were surveyed.",
    "leaked_pods": "Pods outside the queues that could come in, and that no rule skips.",
    "waiting_work": "Work that has not started, by verdict.",
    **{gauge.name: gauge.help for role in ROLES.values() for gauge in role.gauges},
}


def render_metrics(overview: Overview) -> str:
    """The text of metrics.prom. All metrics are gauges, since each run replaces the file."""
    families: dict[str, list[str]] = {}
    for name, labels, value in _samples(overview):
        pairs = ",".join(f'{label}="{_escaped(text)}"' for label, text in labels.items())
        head = [f"# HELP batchops_{name} {_HELP[name]}", f"# TYPE batchops_{name} gauge"]
        braced = "{" + pairs + "}" if pairs else ""
        families.setdefault(name, head).append(f"batchops_{name}{braced} {value}")
    return "".join(f"{line}\n" for lines in families.values() for line in lines)


def _samples(overview: Overview) -> Iterator[Sample]:
    yield "last_run_timestamp_seconds", {}, int(overview.time.timestamp())
    yield "last_run_failed", {}, int(overview.failed)
    for cluster in overview.clusters:
        for status in Status:
            yield "cluster_status", {"cluster": cluster.host, "status": status}, int(status == cluster.status)
        for role, report in cluster.reports.items():
            yield from _role_samples(cluster.host, role, report)
    for host, counts in waiting_counts(overview.reports).items():
        for verdict in Verdict:
            yield "waiting_work", {"cluster": host, "verdict": verdict}, counts[verdict]
    for row in overview.coverage.clusters:
        labels = {"cluster": row["host"], "resource": row["resource"]}
        yield from ((f"resource_{name}", labels, float(parse_quantity(row[name]))) for name in AMOUNTS)
        yield "coverage_ratio", labels, round(row["percent"] / 100, 3)
    for row in overview.coverage.fleet:
        yield "fleet_coverage_ratio", {"resource": row["resource"]}, round(row["percent"] / 100, 3)


def _role_samples(host: str, role: str, report: Json) -> Iterator[Sample]:
    labels = {"cluster": host, "role": role, "dry_run": str(report["dry_run"]).lower()}
    yield "changes", labels, report["changes"]
    if "leaks" in report:
        yield "leaked_pods", {"cluster": host}, sum(leak["pods"] for leak in report["leaks"])
    for gauge in ROLES[role].gauges:
        counts = Counter(entry["outcome"] for entry in report["objects"] if gauge.kind in (None, entry["kind"]))
        for outcome, count in {**dict.fromkeys((*gauge.outcomes, UNCHANGED, SKIPPED, FAILED), 0), **counts}.items():
            yield gauge.name, {**labels, "outcome": outcome}, count


def _escaped(text: str) -> str:
    return text.replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")
