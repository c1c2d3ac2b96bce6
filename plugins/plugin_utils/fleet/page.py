"""index.html: one page with its style, script and data inside."""

from __future__ import annotations

import base64
import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from string import Template

from ...module_utils.kube.objects import Json
from ...module_utils.kube.quantity import parse_quantity
from ...module_utils.task.quota import is_over
from .coverage import change
from .effects import git_lines, quota_edits, verdict_rows
from .overview import ClusterView, Overview, counts_of


def render_page(overview: Overview) -> str:
    """The text of index.html. A cluster's text is only in its JSON, of which the script makes only text nodes."""
    html, style, script = (
        Path(__file__).with_name(f"page.{suffix}").read_text(encoding="utf-8") for suffix in ("html", "css", "js")
    )
    policy = f"default-src 'none'; img-src data:; style-src '{_digest(style)}'; script-src '{_digest(script)}'"
    # With no "<" in it, nothing in the data can end its element.
    data = json.dumps(_data(overview), separators=(",", ":")).replace("<", r"\u003c")
    return Template(html).substitute(policy=policy, style=style, script=script, data=data)


def _digest(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


def _data(overview: Overview) -> Json:
    return {
        "headline": overview.headline,
        "failed": overview.failed,
        "time": f"{overview.time:%Y-%m-%d %H:%M:%S} UTC",
        "clusters": [_cluster(cluster) for cluster in overview.by_urgency],
        "gist": overview.gist(),
        **{name: list(map(asdict, getattr(overview, name))) for name in ("errors", "warnings", "skipped", "outside")},
        **{name: list(map(asdict, getattr(overview, name))) for name in ("stops", "not_routed", "waiting")},
        "edits": quota_edits(overview.reports),
        "git": git_lines(overview.reports),
        "verdicts": verdict_rows(overview.reports),
        "coverage": list(map(_coverage, overview.coverage.shown)),
        "quota": [_quota(row, folded) for folded, rows in enumerate(overview.quota) for row in rows],
    }


def _cluster(cluster: ClusterView) -> Json:
    fields = ("kind", "namespace", "name", "outcome", "reason")
    return {
        **{name: getattr(cluster, name) for name in ("host", "status", "label", "context", "server", "wave")},
        "roles": [
            {
                "name": role,
                "counts": counts_of(report),
                "dry_run": report["dry_run"],
                "objects": [[entry[name] for name in fields] for entry in report["objects"]],
            }
            for role, report in cluster.reports.items()
        ],
    }


def _coverage(row: Json) -> Json:
    return row | {name: change(row, name) for name in ("percent", "queued", "outside")}


def _quota(row: Json, folded: int) -> Json:
    """A quota row for the page, with each amount as a percentage of the bar, which the largest fills."""
    amounts = {name: parse_quantity(row[name]) for name in ("before", "after", "nominal")}
    full = max(amounts.values()) or 1
    shares = {name: round(float(100 * amount / full), 2) for name, amount in amounts.items()}
    return {**row, "over": is_over(row), "folded": folded, "percent": shares}
