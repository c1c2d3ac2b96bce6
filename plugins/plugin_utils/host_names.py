"""Inventory host names for kubeconfig contexts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from .report_files import fingerprint, readable_name

_EKS_ARN = re.compile(r"arn:[\w-]+:eks:(?P<region>[\w-]+):(?P<account>\d+):cluster/(?P<name>.+)")
# These mean something else in a host pattern.
_RESERVED = frozenset({"all", "ungrouped", "clusters", "localhost", "127.0.0.1"})


def host_names(names: Sequence[str]) -> list[str]:
    """Names that work in --limit and as folders. Different names stay different, whatever their order."""
    readable = {name: readable_name(_shortened(name)) for name in names}
    uses = Counter(readable.values())

    def distinct(name: str) -> str:
        short = readable[name]
        clashes = not short or short in _RESERVED or (uses[short] > 1 and short != name)
        return f"{short[:100] or 'cluster'}-{fingerprint(name)}" if clashes else short

    return [distinct(name) for name in names]


def _shortened(name: str) -> str:
    arn = _EKS_ARN.fullmatch(name)
    return arn.expand(r"\g<name>.\g<region>.\g<account>") if arn else name
