"""How much of what is in use runs under quota, for each cluster and for the fleet."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ...module_utils.kube.objects import Json
from ...module_utils.kube.quantity import format_quantity, parse_quantity
from ...module_utils.task.quota import is_accelerator, percent_queued

AMOUNTS = ("allocatable", "queued", "outside")


@dataclass(frozen=True)
class Coverage:
    """Each row has a `resource`, its AMOUNTS and a `percent`. A cluster's has its `host` too."""

    clusters: list[Json]
    fleet: list[Json]

    @property
    def foremost(self) -> list[Json]:
        """The fleet's rows for accelerators, or if it has none its row for CPUs."""
        accelerators = [row for row in self.fleet if is_accelerator(row["resource"])]
        return accelerators or [row for row in self.fleet if row["resource"] == "cpu"]

    @property
    def shown(self) -> list[Json]:
        """The clusters' rows for the resources in `foremost`, the lowest coverage first."""
        resources = {row["resource"] for row in self.foremost}
        return sorted((row for row in self.clusters if row["resource"] in resources), key=lambda row: row["percent"])

    def gist(self, quoted: Callable[[str], str] = str) -> str:
        """The fleet's coverage in one line. `quoted` escapes a resource's name, which is text from a cluster."""
        return "; ".join(
            f"{row['percent']:g}% of {quoted(row['resource'])} in use ({row['outside']} outside)"
            for row in self.foremost
        )


def coverage_of(reports: Iterable[tuple[str, Json]]) -> Coverage:
    rows = [{**row, "host": host} for host, report in reports for row in report.get("coverage", [])]
    by_resource = defaultdict(list)
    for row in rows:
        by_resource[row["resource"]].append(row)
    totals = [{"resource": resource, **_sums(found, resource)} for resource, found in by_resource.items()]
    return Coverage(list(map(_with_percent, rows)), list(map(_with_percent, totals)))


def _sums(rows: list[Json], resource: str) -> Json:
    amounts = {name: [parse_quantity(row[name]) for row in rows] for name in AMOUNTS}
    return {name: format_quantity(sum(rest, first), resource) for name, (first, *rest) in amounts.items()}


def _with_percent(row: Json) -> Json:
    return {**row, "percent": percent_queued(parse_quantity(row["queued"]), parse_quantity(row["outside"]))}
