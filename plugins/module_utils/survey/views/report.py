"""The survey's report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from operator import attrgetter
from typing import Any

from ...kube.objects import Json
from ...kube.quantity import format_amounts, format_quantity
from ...task.quota import is_accelerator, listed
from ...task.report import OUTSIDE, QUEUED, Report
from ...task.text import some_of, table
from ..model.cluster import Cluster
from ..model.running import total
from ..plan.capacity import Capacity
from ..plan.coverage import Coverage, coverage, grouped
from ..plan.outlook import Outlook
from .files import as_yaml

OUTCOMES = (QUEUED, OUTSIDE)


def report_coverage(report: Report, cluster: Cluster, rows: Sequence[Coverage], outlook: Outlook) -> None:
    report.sections["coverage"] = [
        {"resource": row.resource, **_amounts(row, "allocatable", "queued", "outside")} for row in rows
    ]
    lines = [
        (*entry.values(), f"{row.percent:g}%") for entry, row in zip(report.sections["coverage"], rows, strict=True)
    ]
    header = ["RESOURCE", "ALLOCATABLE", "QUEUED", "OUTSIDE", "COVERAGE"]
    if outlook.is_forecast:
        after = coverage(outlook.pods, cluster.nodes)
        report.sections["forecast"] = [
            {"resource": row.resource, **_amounts(row, "queued", "outside")} for row in after
        ]
        header.append("AFTER")
        lines = [(*line, f"{row.percent:g}%") for line, row in zip(lines, after, strict=True)]
    report.details += table(header, lines)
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


def report_outside(report: Report, cluster: Cluster, outlook: Outlook) -> None:
    ways = outlook.ways
    staying = {each.pod.uid for each in outlook.pods if not each.queued}
    by_owner = grouped(cluster.pods, lambda each: (each.kind, each.pod.namespace, each.name))
    for (kind, namespace, name), pods in by_owner.items():
        outside = [each.pod.uid for each in pods if not each.queued]
        stays = [each.pod.uid for each in pods if each.pod.uid in staying]
        fields: Json = {"team": pods[0].team}
        if outlook.is_forecast:
            fields["after"] = OUTSIDE if stays else QUEUED
        if stays or outside:
            fields |= asdict(ways[(stays or outside)[0]])
        report.record(kind, namespace, name, OUTSIDE if outside else QUEUED)
        # The way's reason is in words already, so it does not go through `record`.
        report.objects[namespace, name, kind] |= fields
    groups = grouped((each for each in cluster.pods if not each.queued), lambda each: ways[each.pod.uid])
    totals = {way: total(pods) for way, pods in groups.items()}
    scarce = {way: {name: n for name, n in amounts.items() if is_accelerator(name)} for way, amounts in totals.items()}
    ranked = sorted(groups, key=lambda way: (-sum(scarce[way].values()), -len(groups[way]), way.reason))
    report.sections["outside"] = [
        {**asdict(way), "pods": len(groups[way]), "resources": format_amounts(totals[way])} for way in ranked
    ]
    lines = []
    for way in ranked:
        is_planned = outlook.is_forecast and way.remedy == "import"
        words = "This plan imports it." if is_planned else f"{way.reason} {way.how}"
        lines.append((len(groups[way]), listed(scarce[way]), words))
    report.details += table(("PODS OUTSIDE", "WITH", "WHY, AND WHAT WOULD BRING THEM IN"), lines)
    if outlook.leaks is not None:
        report.sections["leaks"] = [
            {"kind": kind, "namespace": namespace, "name": name, "pods": count}
            for (kind, namespace, name), pods in sorted(by_owner.items())
            if (count := sum(each.pod.uid in outlook.leaks for each in pods))
        ]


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


def report_changes(report: Report, changes: list[Json]) -> None:
    report.sections["quota_changes"] = changes
    lines = [list(entry.values()) for entry in changes]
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
