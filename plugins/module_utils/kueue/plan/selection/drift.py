"""How imported work has come to differ from its Workload."""

from __future__ import annotations

import json
from collections.abc import Iterator
from fractions import Fraction

from ....kube.pod_resources import pod_limits, pod_requests
from ....kube.quantity import Amounts, format_quantity
from ...model.work import Work
from ...model.workloads import Workload


def drift_of(work: Work, workload: Workload) -> str:
    """How the Workload is unusable or differs from the work, as words that follow "its Workload". Empty if neither."""
    figures = "" if workload.matches(work) else "; ".join(_differences(work, workload))
    shown = f" ({figures})" if figures else ""
    if not workload.can_be_used:
        return f"is {workload.trouble}{shown}"
    return "" if workload.matches(work) else f"no longer matches it{shown}"


def _differences(work: Work, workload: Workload) -> Iterator[str]:
    stored = {
        name: (count, demand) for (name, count, _, _), demand in zip(workload.shape, workload.demands, strict=True)
    }
    for pod_set in work.pod_sets:
        where = f" in {pod_set.name}" if len(work.pod_sets) > 1 else ""
        count, demand = stored.get(pod_set.name, (0, pod_set.demand))
        if count != pod_set.count:
            yield f"pods{where}: {count} in the Workload, {pod_set.count} now"
        then, now = _requests(demand), _requests(pod_set.demand)
        for resource in sorted(then | now):
            old, new = (format_quantity(amounts.get(resource, Fraction(0)), resource) for amounts in (then, now))
            if old != new:
                yield f"{resource} for each pod{where}: {old} in the Workload, {new} now"
    if workload.max_seconds != work.lead.max_seconds:
        yield f"time limit: {workload.max_seconds or 'none'} in the Workload, {work.lead.max_seconds or 'none'} now"


def _requests(demand: str) -> Amounts:
    spec = json.loads(demand)
    return pod_limits(spec) | pod_requests(spec)
