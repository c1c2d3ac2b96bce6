"""The flavors that a pod set could be charged to, given where its pods really run.

Each pod set's flavor comes from its own pods. One that holds no quota, such as a Ray group at zero, takes the first. A
suspended Ray group is charged, as Kueue charges it, to a flavor that has quota for it. One whose pods have finished but
are still charged, as in an AppWrapper, goes by the nodes that they ran on.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from ....kube.errors import Failure
from ....kube.objects import Json, name_of
from ....kube.quantity import Amounts
from ....kube.reasons import Reason
from ....task.text import some_of
from ...admission.eligibility import missing_topology, untolerated_taint
from ...api.cluster_queues import covered_resources, flavor_names, resource_groups
from ...api.flavors import has_extra_taints, has_node, most_specific_flavor
from ...model.snapshot import Catalog
from ...reasons.charging import ChargeProblem

# For each pod, a description of where it is, and the labels there.
Places = Sequence[tuple[str, Mapping[str, str]]]


@dataclass(frozen=True, slots=True)
class Offer:
    """A flavor that a pod set could be charged to, and what speaks against it."""

    flavor: str
    # The pods on other flavors' nodes, by flavor.
    elsewhere: tuple[tuple[str, int], ...] = ()
    # Why Kueue itself would not give this flavor to the pod set.
    objection: Reason | None = None
    # Its labels match the nodes only for want of a label that says "not spot", or the like.
    is_too_wide: bool = False

    @property
    def strays(self) -> int:
        """How many of the pods are on other flavors' nodes."""
        return sum(count for _flavor, count in self.elsewhere)


@dataclass(frozen=True, slots=True)
class Choice:
    """The resources of one resource group, which share a flavor, and the offers in the ClusterQueue's order."""

    resources: tuple[str, ...]
    offers: tuple[Offer, ...]


class Offers:
    def __init__(self, catalog: Catalog, wanted: Mapping[str, str]) -> None:
        """`wanted` names the flavor for some resources, in place of the choice by node."""
        self._catalog, self._wanted = catalog, wanted
        self._fits: dict[str, frozenset[str]] = {}
        self._known: dict[tuple[object, ...], tuple[Choice, ...]] = {}

    def choices(
        self, cluster_queue: Json, demand: str, request: Json, nodes: Sequence[str] | None, usage: Amounts
    ) -> tuple[Choice, ...]:
        """The flavors on offer to a pod set, for each resource group that it uses.

        `nodes` has the node of each pod that has one. With None, the pod set has no pods and fits any flavor.
        """
        # Thousands of nodes are of a handful of sorts.
        sorts = None if nodes is None else frozenset(Counter(map(self._flavors_of, nodes)).items())
        key = name_of(cluster_queue), demand, str(request), tuple(usage), sorts
        if key not in self._known:
            spec = json.loads(demand)
            places = [] if nodes is None else self._places(nodes, spec)
            objection = partial(self._objection, spec, request)
            choices = []
            for group in resource_groups(cluster_queue):
                if used := tuple(resource for resource in group["coveredResources"] if resource in usage):
                    asked = self._asked(cluster_queue, group, used)
                    choices.append(Choice(used, asked or self._fitting(cluster_queue, group, places, objection)))
            self._known[key] = tuple(choices)
        return self._known[key]

    def require_flavors(self, cluster_queue: Json) -> None:
        queue, groups = name_of(cluster_queue), resource_groups(cluster_queue)
        if not groups:
            raise Failure(ChargeProblem.NO_RESOURCE_GROUPS(queue=queue))
        if missing := [name for name in flavor_names(cluster_queue) if name not in self._catalog.flavors]:
            verb, pronoun = ("do", "them") if len(missing) > 1 else ("does", "it")
            raise Failure(
                ChargeProblem.FLAVOR_MISSING(flavors=", ".join(missing), queue=queue, verb=verb, pronoun=pronoun)
            )
        if self._wanted and (unknown := sorted(self._wanted.keys() - covered_resources(cluster_queue))):
            raise Failure(ChargeProblem.FLAVORS_NOT_COVERED(resource=unknown[0], queue=queue))

    def _flavors_of(self, node: str) -> frozenset[str]:
        if node not in self._fits:
            labels, flavors = self._catalog.node_labels.get(node, {}), self._catalog.flavors
            self._fits[node] = frozenset(name for name, flavor in flavors.items() if has_node(flavor, labels))
        return self._fits[node]

    def _places(self, nodes: Sequence[str], spec: Json) -> Places:
        known = self._catalog.node_labels
        places = [(f"node {node}{'' if node in known else ', which is gone'}", known.get(node, {})) for node in nodes]
        return places or [("its node selector (it is on no node yet)", spec.get("nodeSelector") or {})]

    def _asked(self, cluster_queue: Json, group: Json, used: tuple[str, ...]) -> tuple[Offer, ...]:
        """The one offer that the option `flavors` names for this resource group. Empty if it names none."""
        offered = [entry["name"] for entry in group["flavors"]]
        asked = sorted({self._wanted[each] for each in group["coveredResources"] if each in self._wanted})
        if len(asked) > 1 or not set(asked) <= set(offered):
            raise Failure(
                ChargeProblem.FLAVORS_NOT_OFFERED(
                    queue=name_of(cluster_queue),
                    offered=", ".join(offered),
                    resources=", ".join(used),
                    asked=" and ".join(asked),
                )
            )
        return tuple(map(Offer, asked))

    def _fitting(
        self, cluster_queue: Json, group: Json, places: Places, objection: Callable[[str], Reason | None]
    ) -> tuple[Offer, ...]:
        """The group's flavors that match some pod's place, or all if there is no pod. Fails if a pod has none."""
        offered = {entry["name"]: self._catalog.flavors[entry["name"]] for entry in group["flavors"]}
        homes = [(most_specific_flavor(offered, labels), place, labels) for place, labels in places]
        if unmatched := sorted({place for home, place, _labels in homes if not home}):
            raise Failure(
                ChargeProblem.NO_FLAVOR_FITS(
                    queue=name_of(cluster_queue), offered=", ".join(offered), places=some_of(unmatched)
                )
            )
        offers = []
        for name, flavor in offered.items():
            elsewhere = Counter(home for home, _place, labels in homes if not has_node(flavor, labels))
            if not homes or elsewhere.total() < len(homes):
                is_too_wide = any(has_extra_taints(offered[home], flavor) for home in {each[0] for each in homes})
                offers.append(Offer(name, tuple(sorted(elsewhere.items())), objection(name), is_too_wide))
        return tuple(offers)

    def _objection(self, pod_spec: Json, request: Json, name: str) -> Reason | None:
        flavor = self._catalog.flavors[name]
        return untolerated_taint(flavor, pod_spec) or missing_topology(flavor, request, self._catalog)
