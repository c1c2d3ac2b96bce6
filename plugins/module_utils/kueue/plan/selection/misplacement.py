"""How the pods of imported work have come to be elsewhere than their Workload says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ....task.text import some_of
from ...api.cluster_queues import resource_groups
from ...api.flavors import has_node, most_specific_flavor
from ...api.topology import Domains
from ...input.options import Options
from ...model.members import State
from ...model.snapshot import Catalog
from ...model.work import Work
from ...model.workloads import Placement, Workload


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
