"""How imported work has come to differ from its Workload, in its pod sets or in where its pods are."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from ....kube.pod_resources import pod_limits, pod_requests
from ....kube.quantity import Amounts, format_quantity
from ....task.text import some_of
from ...api.cluster_queues import resource_groups
from ...api.flavors import has_node, most_specific_flavor
from ...api.topology import Domains
from ...input.options import Options
from ...model.members import State
from ...model.snapshot import Catalog
from ...model.work import Work
from ...model.workloads import Placement, Workload


def drift_of(work: Work, workload: Workload) -> str:
    """How the Workload is unusable or differs from the work, as words that follow "its Workload". Empty if neither."""
    matches = workload.matches(work)
    figures = "" if matches else "; ".join(_differences(work, workload))
    shown = f" ({figures})" if figures else ""
    if not workload.can_be_used:
        return f"is {workload.trouble}{shown}"
    return "" if matches else f"no longer matches it{shown}"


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


def may_be_misplaced(work: Work, workload: Workload) -> bool:
    """Whether the work's pods could be elsewhere than the Workload says. A single pod stays on its node."""
    return any(each.domains or not work.is_single_pod for each in workload.placements)


def misplacement(work: Work, workload: Workload, catalog: Catalog, options: Options) -> str:
    """How the pods are not where the Workload says, as words that follow "its Workload". Empty if they are."""
    if not may_be_misplaced(work, workload):
        return ""
    found: list[str] = []
    for placement in workload.placements:
        pods = [pod for pod in work.pods_of(placement.name) if pod.state is State.RUNNING]
        nodes = [catalog.node_labels[pod.node] for pod in pods if pod.node in catalog.node_labels]
        found += _on_other_flavors(placement, nodes, workload, catalog, options)
        # After an eviction the assignment is Kueue's own, and so is keeping it true.
        if placement.domains and not workload.ever_evicted:
            found += _in_other_domains(placement.name, placement.domains, nodes)
    return ", and ".join(found)


def _on_other_flavors(
    placement: Placement, nodes: list[dict[str, str]], workload: Workload, catalog: Catalog, options: Options
) -> Iterator[str]:
    for group in resource_groups(catalog.cluster_queues.get(workload.cluster_queue, {})):
        offered = {f["name"]: catalog.flavors[f["name"]] for f in group["flavors"] if f["name"] in catalog.flavors}
        for name in placement.flavors:
            if name not in offered or name in options.flavors.values():
                continue
            strays = Counter(
                most_specific_flavor(offered, labels) for labels in nodes if not has_node(offered[name], labels)
            )
            # Spread that was accepted is drift only once another flavor holds more of it.
            if strays and ("spread" not in options.accepted or max(strays.values()) > len(nodes) - strays.total()):
                where = ", ".join(f"{count} on {flavor or 'no flavor'}" for flavor, count in sorted(strays.items()))
                yield f"charges {placement.name} to the flavor {name}, though of its pods {where} now"


def _in_other_domains(pod_set: str, assigned: Domains, nodes: list[dict[str, str]]) -> Iterator[str]:
    then, now = dict(assigned.counts), dict(Domains.of_nodes(assigned.levels, nodes).counts)
    differences = [
        f"{'/'.join(domain)} has {now.get(domain, 0)} and not {then.get(domain, 0)}"
        for domain in sorted(then | now)
        if then.get(domain) != now.get(domain)
    ]
    if differences:
        yield f"has a topology assignment for {pod_set} that is no longer true ({some_of(differences)})"
