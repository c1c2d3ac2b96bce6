"""A fleet's state and its roles' reports as one document, from which each format is drawn."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from ...module_utils.kube.objects import Json
from ...module_utils.kube.quantity import parse_quantity
from .state import Cluster, Fleet, Stage, Status

_TROUBLE = (Status.FAILED, Status.UNREACHABLE)


@dataclass(frozen=True)
class ClusterView:
    host: str
    status: Status
    context: str = ""
    server: str = ""
    wave: int | None = None
    error: str = ""
    # By role.
    reports: Mapping[str, Json] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.status.replace("_", " ")

    @property
    def changes(self) -> int:
        return sum(report["changes"] for report in self.reports.values())

    @property
    def quota(self) -> list[Json]:
        return [row for report in self.reports.values() for row in report.get("quota", [])]


@dataclass
class Problem:
    """One message, wherever in the fleet it came up."""

    message: str
    first_seen: str
    occurrences: int = 0
    hosts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Overview:
    headline: str
    failed: bool
    time: datetime
    clusters: list[ClusterView]

    @property
    def by_urgency(self) -> list[ClusterView]:
        return sorted(self.clusters, key=lambda cluster: list(Status).index(cluster.status))

    @property
    def status_counts(self) -> Counter[str]:
        return Counter(cluster.label for cluster in self.by_urgency)

    @property
    def errors(self) -> list[Problem]:
        own = [(c.host, {"message": c.error}) for c in self.clusters if c.error]
        return _grouped([*own, *((c.host, e) for c in self.clusters for r in c.reports.values() for e in r["errors"])])

    @property
    def warnings(self) -> list[Problem]:
        return _grouped(
            [(c.host, {"message": w}) for c in self.clusters for r in c.reports.values() for w in r["warnings"]]
        )


def survey(fleet: Fleet, reports: Mapping[str, Mapping[str, Json]], time: datetime) -> Overview:
    """`reports` is by host and then by role."""
    failed = bool(fleet.hosts_with(*_TROUBLE)) or fleet.all_left_out or any(c.drift_error for c in fleet.clusters)
    return Overview(_headline(fleet), failed, time, [_view(fleet, c, reports[c.host]) for c in fleet.clusters])


def counts_of(report: Json) -> str:
    counts = [f"{count:,} {outcome}" for outcome, count in report["summary"].items() if count and outcome != "checked"]
    text = ", ".join(counts) or ("failed" if report["failed"] else "no objects")
    return f"{text} (plan)" if report["dry_run"] and report["changes"] else text


def is_over(quota: Json) -> bool:
    return parse_quantity(quota["after"]) > parse_quantity(quota["nominal"])


def _view(fleet: Fleet, cluster: Cluster, reports: Mapping[str, Json]) -> ClusterView:
    named: Json = next((report["cluster"] for report in reports.values() if "cluster" in report), {})
    return ClusterView(
        cluster.host,
        fleet.status(cluster),
        cluster.context or named.get("context", ""),
        cluster.server or named.get("server", ""),
        fleet.wave_of(cluster.host),
        fleet.error_of(cluster),
        reports,
    )


def _headline(fleet: Fleet) -> str:
    if fleet.inventory_errors:
        return "Nothing ran: the inventory has errors"
    if fleet.all_left_out:
        return "Nothing was changed: every cluster was left out"
    left_out = fleet.hosts_with(Status.LEFT_OUT)
    return _progress(fleet) + (f"; {len(left_out)} left out" if left_out else "")


def _progress(fleet: Fleet) -> str:
    def share(hosts: list[str]) -> str:
        return f"{len(hosts)} of {len(fleet.clusters)} cluster{'s' if len(fleet.clusters) > 1 else ''}"

    begun = sum(Stage.APPLY in fleet.cluster(wave[0]).tallies for wave in fleet.waves)
    if trouble := fleet.hosts_with(*_TROUBLE):
        if begun:
            return f"Stopped after wave {begun} of {len(fleet.waves)}: {share(trouble)} failed"
        return (
            f"Nothing was changed: the plan failed on {share(trouble)}"
            if fleet.run.rollout
            else f"{share(trouble)} failed"
        )
    if drifted := [cluster.host for cluster in fleet.clusters if cluster.drift_error]:
        return f"Drift on {share(drifted)}"
    if 0 < begun < len(fleet.waves):
        return f"Rolling out: wave {begun} of {len(fleet.waves)} is done"
    if changed := fleet.hosts_with(Status.CHANGED):
        return f"Done: {share(changed)} changed"
    if planned := fleet.hosts_with(Status.PLANNED):
        return f"Plan: {share(planned)} would change"
    return "Nothing to change"


def _grouped(found: list[tuple[str, Json]]) -> list[Problem]:
    groups: dict[str, Problem] = {}
    for host, entry in found:
        group = groups.setdefault(entry["message"], Problem(entry["message"], entry.get("first_seen", "")))
        group.occurrences += entry.get("occurrences", 1)
        if host not in group.hosts:
            group.hosts.append(host)
    return sorted(groups.values(), key=lambda group: (-len(group.hosts), -group.occurrences))
