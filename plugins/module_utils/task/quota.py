"""Which rows of a report's `quota` a reader sees first."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from fractions import Fraction
from functools import cache

from ..kube.objects import Json
from ..kube.quantity import Amounts, format_amounts, parse_quantity

FIELDS = ("cluster_queue", "flavor", "resource", "before", "after", "nominal")
_ACCELERATOR = re.compile(
    r"gpu|[/.-](tpu|npu|xpu|ipu|mlu|fpga|mig-|neuron|gaudi|ascend)|^(nvidia|amd)\.com/", re.IGNORECASE
)
# NVIDIA also makes network cards, whose resources the administrator names.
_NETWORK = re.compile(
    r"mlnx|hostdev|host_?device|rdma|roce|sriov|infiniband|[/_.-](ib|nic|vf)s?([\d_.-]|$)", re.IGNORECASE
)


def is_over(row: Json) -> bool:
    """Whether the queue ends up with more than it has and may borrow."""
    return not row.get("borrows") and parse_quantity(row["after"]) > parse_quantity(row["nominal"])


def remark_on(row: Json) -> str:
    if row.get("borrows"):
        return "borrows"
    return "over" if is_over(row) else ""


def split_quota(rows: Iterable[Json]) -> tuple[list[Json], list[Json]]:
    """Split the rows into those to show and those to fold away.

    Overruns and the accelerators in use are shown. If there are none, all rows in use are.
    """
    ranked = sorted(
        rows, key=lambda row: (not is_over(row), not is_accelerator(row["resource"]), row["before"] == row["after"])
    )
    shows = _is_notable if any(map(_is_notable, ranked)) else _in_use
    return [row for row in ranked if shows(row)], [row for row in ranked if not shows(row)]


def _is_notable(row: Json) -> bool:
    return is_over(row) or (is_accelerator(row["resource"]) and _in_use(row))


@cache
def is_accelerator(resource: str) -> bool:
    """Whether the resource is a GPU or the like. Having a domain is not enough: network interfaces have one too."""
    return bool(_ACCELERATOR.search(resource)) and not _NETWORK.search(resource)


def listed(amounts: Amounts) -> str:
    return ", ".join(f"{amount} {name}" for name, amount in sorted(format_amounts(amounts).items()))


def percent_queued(queued: Fraction, outside: Fraction) -> float:
    """The queued share of the total in percent, rounded down to one decimal so that 100 means all."""
    return math.floor(1000 * queued / (queued + outside)) / 10 if outside else 100


def _in_use(row: Json) -> bool:
    return bool(parse_quantity(row["before"]) or parse_quantity(row["after"]))
