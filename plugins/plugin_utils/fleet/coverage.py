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
    """Each row has a `resource`, its AMOUNTS and a `percent`. A cluster's has its `host` too.

    `queued_after`, `outside_after` and `percent_after` are those of the forecast, or without one the same as now.
    """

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
        return sorted(
            (row for row in self.clusters if row["resource"] in resources), key=lambda row: row["percent_after"]
        )

    def gist(self, quoted: Callable[[str], str] = str) -> str:
        """The fleet's coverage in one line. `quoted` escapes a resource's name, which is text from a cluster."""
        return "; ".join(
            f"{change(row, 'percent')} of {quoted(row['resource'])} in use ({change(row, 'outside')} outside)"
            for row in self.foremost
        )


def change(row: Json, name: str) -> str:
    """One figure of a row, from now to after the run if that differs."""
    now, after = (f"{row[key]:g}%" if name == "percent" else str(row[key]) for key in (name, f"{name}_after"))
    return now if now == after else f"{now} \N{RIGHTWARDS ARROW} {after}"


def coverage_of(reports: Iterable[tuple[str, Json]]) -> Coverage:
    rows = []
    for host, report in reports:
        forecast = {row["resource"]: row for row in report.get("forecast", [])}
        for row in report.get("coverage", []):
            after = forecast.get(row["resource"], row)
            rows.append({**row, "host": host, "queued_after": after["queued"], "outside_after": after["outside"]})
    by_resource = defaultdict(list)
    for row in rows:
        by_resource[row["resource"]].append(row)
    totals = [{"resource": resource, **_sums(found, resource)} for resource, found in by_resource.items()]
    return Coverage(list(map(_with_percent, rows)), list(map(_with_percent, totals)))


def _sums(rows: list[Json], resource: str) -> Json:
    amounts = {
        name: [parse_quantity(row[name]) for row in rows] for name in (*AMOUNTS, "queued_after", "outside_after")
    }
    return {name: format_quantity(sum(rest, first), resource) for name, (first, *rest) in amounts.items()}


def _with_percent(row: Json) -> Json:
    percents = {
        f"percent{when}": percent_queued(parse_quantity(row[f"queued{when}"]), parse_quantity(row[f"outside{when}"]))
        for when in ("", "_after")
    }
    return row | percents
