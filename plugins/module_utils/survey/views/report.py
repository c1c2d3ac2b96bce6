"""The survey's report."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from ...kube.objects import Json
from ...kube.quantity import format_amounts, format_quantity
from ...task.quota import is_accelerator, listed
from ...task.report import OUTSIDE, QUEUED, Report, fields_of
from ...task.text import some_of, table
from ..model.cluster import Cluster
from ..model.running import total
from ..plan.capacity import Capacity
from ..plan.coverage import Coverage, Way, coverage, grouped
from ..plan.declaration import Change
from .files import as_yaml

OUTCOMES = (QUEUED, OUTSIDE)


def report_coverage(report: Report, cluster: Cluster, rows: Sequence[Coverage]) -> None:
    report.sections["coverage"] = [
        {"resource": row.resource, **_amounts(row, "allocatable", "queued", "outside")} for row in rows
    ]
    lines = [
        (*entry.values(), f"{row.percent:g}%") for entry, row in zip(report.sections["coverage"], rows, strict=True)
    ]
    report.details += table(("RESOURCE", "ALLOCATABLE", "QUEUED", "OUTSIDE", "COVERAGE"), lines)
    # The terminal has room for one resource: the scarcest that is in use.
    foremost = next((row.resource for row in rows if row.queued or row.outside), "")
    for name in ("team", "kind"):
        groups = grouped(cluster.pods, attrgetter(name))
        split = [(group, row) for group in sorted(groups) for row in coverage(groups[group])]
        report.sections[f"by_{name}"] = [
            {name: group, "resource": row.resource, **_amounts(row, "queued", "outside")} for group, row in split
        ]
        shown = sorted(
            ((group, row) for group, row in split if row.resource == foremost), key=lambda each: -each[1].outside
        )
        lines = [(group, foremost, *_amounts(row, "queued", "outside").values()) for group, row in shown]
        report.details += table((name.upper(), "RESOURCE", "QUEUED", "OUTSIDE"), lines)


def report_outside(report: Report, cluster: Cluster, ways: dict[str, Way]) -> None:
    by_owner = grouped(cluster.pods, lambda each: (each.kind, each.pod.namespace, each.name))
    for (kind, namespace, name), pods in by_owner.items():
        way = next((ways[each.pod.uid] for each in pods if not each.queued), None)
        if way:
            report.record(kind, namespace, name, OUTSIDE, way.reason, team=pods[0].team, remedy=way.remedy, how=way.how)
        else:
            report.record(kind, namespace, name, QUEUED, team=pods[0].team)
    groups = grouped((each for each in cluster.pods if not each.queued), lambda each: ways[each.pod.uid])
    totals = {way: total(pods) for way, pods in groups.items()}
    scarce = {way: {name: n for name, n in amounts.items() if is_accelerator(name)} for way, amounts in totals.items()}
    ranked = sorted(groups, key=lambda way: (-sum(scarce[way].values()), -len(groups[way]), str(way.reason)))
    report.sections["outside"] = [
        {
            **fields_of(way.reason),
            "remedy": way.remedy,
            "how": way.how,
            "pods": len(groups[way]),
            "resources": format_amounts(totals[way]),
        }
        for way in ranked
    ]
    lines = [(len(groups[way]), listed(scarce[way]), f"{way.reason} {way.how}") for way in ranked]
    report.details += table(("PODS OUTSIDE", "WITH", "WHY, AND WHAT WOULD BRING THEM IN"), lines)


def report_capacity(report: Report, rows: Sequence[Capacity]) -> None:
    entries = [
        {"flavor": row.flavor, "resource": row.resource, **_amounts(row, "nominal", "allocatable"), "nodes": row.nodes}
        for row in rows
    ]
    report.sections["capacity"] = entries
    scarce = [
        list(entry.values()) for entry in entries if is_accelerator(entry["resource"]) and entry["nominal"] != "0"
    ]
    report.details += table(("FLAVOR", "RESOURCE", "QUOTA", "ALLOCATABLE", "NODES"), scarce)


def report_changes(report: Report, changes: Sequence[Change]) -> None:
    report.sections["quota_changes"] = [change.as_json() for change in changes]
    lines = [list(entry.values()) for entry in report.sections["quota_changes"]]
    report.details += table(("CLUSTERQUEUE", "FLAVOR", "RESOURCE", "QUOTA", "PROPOSED"), lines)


def report_device_mappings(report: Report, entries: list[Json]) -> None:
    report.sections["device_class_mappings"] = entries
    if entries:
        classes = some_of([name for entry in entries for name in entry["deviceClassNames"]])
        report.warn(f"Kueue admits no work that claims DeviceClass {classes}. Map it in resources.deviceClassMappings.")
        lines = as_yaml({"resources": {"deviceClassMappings": entries}}).splitlines()
        report.details += ["", "  Add to Kueue's configuration, and restart it:", *(f"    {line}" for line in lines)]


def _amounts(row: Coverage | Capacity, *names: str) -> dict[str, Any]:
    return {name: format_quantity(getattr(row, name), row.resource) for name in names}
