"""The cluster's ClusterQueues as they would be with a set of flavors."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from ...kube.errors import Failure
from ...kube.objects import Json, dig
from ...kube.quantity import format_quantity
from ...kueue.admission.quota import BORROWING, LENDING, NOMINAL, Pool
from ...kueue.admission.state import Queues
from ...kueue.api.cluster_queues import covered_resources, resource_groups
from ...task.quota import is_accelerator
from ..model.cluster import Cluster
from .flavors import Flavors
from .queues import Group, Queue, groups_of
from .quota import Limits, Sharing, Supply

_ALWAYS_COVERED = ("cpu", "memory", "ephemeral-storage")
_NAMESPACE_NAME = "kubernetes.io/metadata.name"
# Of one resource group.
_MOST_FLAVORS, _MOST_RESOURCES, _MOST_PAIRS = 64, 64, 512


class Draft:
    def __init__(
        self, cluster: Cluster, supply: Supply, queues: Sequence[Queue], flavors: Flavors, limits: Limits
    ) -> None:
        self.flavors, self.limits = flavors, limits
        self._cohort_field = "cohort" if cluster.snapshot.settings.api_version == "v1beta1" else "cohortName"
        resources = _resources(cluster, supply, flavors, queues)
        covered = {name for queue in queues for name in covered_resources(queue.live or {})}
        is_ours = any(flavor.record and not flavor.accelerators for flavor in flavors.by_name.values())
        # What else the nodes have, people who wrote their own queues have chosen to leave out.
        arrived = {name for name in resources if name not in covered and (is_ours or is_accelerator(name))}
        # Work on a flavor with no nodes waits for an autoscaler, so only the queues that need one get it.
        empty = {name for name in flavors.by_name if not flavors.members(name)}
        self.layout = {}
        for queue in queues:
            wanted = set(resources)
            if queue.live:
                wanted = set() if cluster.snapshot.settings.ignores_uncovered else arrived | queue.resources
            left_out = limits.left_out[queue.name] | (set() if queue.shapes else empty)
            self.layout[queue] = groups_of(queue, flavors, resources, wanted, left_out)
            _require_room(queue, self.layout[queue])
        self.sharing = Sharing(cluster, supply, flavors, self.layout, limits)
        # By name.
        self.specs = {queue.name: self._spec(queue) for queue in queues}
        catalog = cluster.snapshot.catalog
        objects = {name: {"metadata": {"name": name}, "spec": spec} for name, spec in self.specs.items()}
        all_flavors = catalog.flavors | {name: flavor.obj for name, flavor in flavors.by_name.items()}
        # With no work in them.
        self.queues = Queues(replace(catalog, cluster_queues=objects, flavors=all_flavors), ())

    def _spec(self, queue: Queue) -> Json:
        """The queue's spec. Of one that exists, all is kept that need not change."""
        names = {"key": _NAMESPACE_NAME, "operator": "In", "values": []}
        spec: Json = {self._cohort_field: queue.cohort, "namespaceSelector": {"matchExpressions": [names]}}
        if queue.live:
            spec = deepcopy(queue.live.get("spec") or {})
        for each in dig(spec, "namespaceSelector", "matchExpressions") or ():
            if (each["key"], each["operator"]) == (_NAMESPACE_NAME, "In"):
                each["values"] += sorted(queue.namespaces.difference(each["values"]))
        entries: dict[Pool, Json] = {}
        for flavor in (flavor for group in resource_groups({"spec": spec}) for flavor in group["flavors"]):
            entries |= {(flavor["name"], entry["name"]): entry for entry in flavor["resources"]}
        groups = []
        for group in self.layout[queue]:
            flavors = []
            for name in group.flavors:
                pools = [(name, resource) for resource in group.resources]
                flavors.append(
                    {"name": name, "resources": [self._entry(queue, each, entries.get(each)) for each in pools]}
                )
            groups.append({"coveredResources": group.resources, "flavors": flavors})
        return spec | {"resourceGroups": groups} if groups else spec

    def _entry(self, queue: Queue, pool: Pool, entry: Json | None) -> Json:
        key, before = (queue.name, *pool), queue.live_quotas.get(pool, {})
        nominal = self.sharing.quota[key]
        amounts = before | {NOMINAL: nominal}
        if LENDING in before:
            amounts[LENDING] = min(before[LENDING], nominal)
        # Kueue refuses either limit in a queue that is in no cohort.
        if queue.cohort and nominal and ((queue.is_for_services and not before) or key in self.sharing.apart):
            amounts[LENDING] = 0
        if queue.cohort and key in self.limits.most:
            amounts[BORROWING] = max(self.limits.most[key] - nominal, 0)
        changed = {name: format_quantity(n, pool[1]) for name, n in amounts.items() if n != before.get(name)}
        return (entry or {"name": pool[1]}) | changed


def _resources(cluster: Cluster, supply: Supply, flavors: Flavors, queues: Sequence[Queue]) -> list[str]:
    """All the resources that a ClusterQueue should cover. Work that asks for any other would wait for ever."""
    on_nodes = {name for node in flavors.nodes for name in supply.allocatable[node.name]}
    names = {name for name in on_nodes if "/" in name or name.startswith("hugepages-") or is_accelerator(name)}
    names.update(*(queue.resources for queue in queues))
    usual = [name for name in _ALWAYS_COVERED if not name.startswith(cluster.snapshot.settings.excluded_prefixes)]
    return [*usual, *sorted(names - {*usual, "pods"})]


def _require_room(queue: Queue, groups: Sequence[Group]) -> None:
    for group in groups:
        flavors, resources = len(group.flavors), len(group.resources)
        if flavors > _MOST_FLAVORS or resources > _MOST_RESOURCES or flavors * resources > _MOST_PAIRS:
            raise Failure(
                f"No queues are proposed: ClusterQueue {queue.name} would need {flavors} flavors of {resources} "
                "resources, which Kueue does not take. Write flavors that each cover several types of node."
            )
