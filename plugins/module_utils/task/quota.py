"""Which rows of a report's `quota` a reader sees first."""

from __future__ import annotations

from collections.abc import Iterable

from ..kube.objects import Json
from ..kube.quantity import parse_quantity

FIELDS = ("cluster_queue", "flavor", "resource", "before", "after", "nominal")


def is_over(row: Json) -> bool:
    return parse_quantity(row["after"]) > parse_quantity(row["nominal"])


def split_quota(rows: Iterable[Json]) -> tuple[list[Json], list[Json]]:
    """Overruns and the accelerators in use, and then the rows to fold. With neither, all in use are shown."""
    ranked = sorted(rows, key=lambda row: (not is_over(row), not _is_accelerator(row), row["before"] == row["after"]))
    notable = any(map(_is_notable, ranked))
    shows = _is_notable if notable else _in_use
    return [row for row in ranked if shows(row)], [row for row in ranked if not shows(row)]


def _is_notable(row: Json) -> bool:
    return is_over(row) or (_is_accelerator(row) and _in_use(row))


def _is_accelerator(row: Json) -> bool:
    """Kubernetes' own resources have no domain, and devices have their maker's."""
    return "/" in row["resource"]


def _in_use(row: Json) -> bool:
    return bool(parse_quantity(row["before"]) or parse_quantity(row["after"]))
