"""What a pod set costs, and which flavors could give it. Which one does depends on all the other work."""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from ....kinds.controllers.base import Rolling
from ....kube.errors import Failure
from ....kube.objects import Json, name_of
from ....kube.quantity import Amounts, add, times
from ....kube.reasons import Reason
from ...admission.eligibility import beyond_quota, selector_clash, selects_namespace, unrequested_topology
from ...admission.quota import QuotaTrees
from ...admission.reasons import NotAdmitted
from ...api.cluster_queues import covered_resources
from ...api.devices import claimed, renamed
from ...api.pod_sets import PodSet
from ...api.settings import Settings
from ...api.usage import charged, requests_of
from ...input.options import Options
from ...model.members import Member
from ...model.snapshot import Catalog, Snapshot
from ...model.work import Work
from ...reasons.charging import ChargeProblem
from .flavors import Choice, Offer, Offers


@dataclass(frozen=True, slots=True)
class Demand:
    name: str
    count: int
    reclaimable: int
    one_pod: Amounts
    choices: tuple[Choice, ...]
    pods: tuple[Member, ...]
    # Its topologyRequest, if it has a topology annotation.
    request: Json


class Demands:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self._charges, self._offers = Charges(snapshot, options), Offers(snapshot.catalog, options.flavors)
        self._catalog, self._namespaces = snapshot.catalog, snapshot.namespaces

    @cached_property
    def _trees(self) -> QuotaTrees:
        return QuotaTrees(self._catalog.cluster_queues, self._catalog.cohorts)

    def of(self, work: Work, cluster_queue: Json) -> tuple[Demand, ...]:
        """For each pod set, what one pod costs and which flavors fit its nodes. Fails if the queue cannot charge it."""
        self._offers.require_flavors(cluster_queue)
        demands = []
        for pod_set in work.pod_sets:
            pods = work.pods_of(pod_set.name)
            request = _request(pod_set)
            one_pod = self._charges.of_one_pod(work, pod_set, cluster_queue)
            reclaimable, nodes = work.reclaimable(pod_set), self._nodes(work, pod_set, pods)
            try:
                choices = self._offers.choices(cluster_queue, pod_set.demand, request, nodes, one_pod)
            except Failure:
                if pods or not (work.lead.operated and work.ready):
                    raise
                # Kueue charges even a pod set with no pods, such as a suspended Ray group, on any flavor.
                choices = self._offers.choices(cluster_queue, pod_set.demand, request, None, one_pod)
            demands.append(Demand(pod_set.name, pod_set.count, reclaimable, one_pod, choices, pods, request))
        return tuple(demands)

    def _nodes(self, work: Work, pod_set: PodSet, pods: tuple[Member, ...]) -> list[str] | None:
        """The nodes of the pod set's pods, which decide its flavors. None if any flavor will do."""
        nodes = [pod.node for pod in pods if pod.node]
        if nodes or not work.lead.operated:
            return nodes
        # It holds no quota: a Ray group at zero, or an initializer that has finished.
        if work.reclaimable(pod_set) == pod_set.count:
            return None
        # Kueue goes on charging an AppWrapper's component that has finished. Its nodes may have gone since.
        if pods:
            return []
        finished = work.pods_of(pod_set.name, finished=True)
        if not finished:
            return []
        return [pod.node for pod in finished if pod.node in self._catalog.node_labels] or None

    def obstacle_to_admission(self, work: Work, cluster_queue: Json) -> str:
        """Why Kueue would never admit work like this, however much room there was. Empty if it would."""
        self._offers.require_flavors(cluster_queue)
        if not selects_namespace(cluster_queue, self._namespaces[work.namespace]):
            return str(NotAdmitted.NAMESPACE_NOT_SELECTED(namespace=work.namespace))
        for pod_set in work.pod_sets:
            one_pod = self._charges.of_one_pod(work, pod_set, cluster_queue)
            pods = min(pod_set.min_count or pod_set.count, pod_set.count - work.reclaimable(pod_set))
            # A Deployment's pods are admitted one by one.
            needed = times(one_pod, 1 if isinstance(work.kind, Rolling) else pods)
            for choice in self._offers.choices(cluster_queue, pod_set.demand, _request(pod_set), None, one_pod):
                amounts = {resource: needed[resource] for resource in choice.resources}
                obstacles = [self._obstacle(cluster_queue, pod_set, offer, amounts) for offer in choice.offers]
                if all(obstacles):
                    return "; ".join(map(str, obstacles))
        return ""

    def _obstacle(self, cluster_queue: Json, pod_set: PodSet, offer: Offer, amounts: Amounts) -> Reason | None:
        """Why Kueue would never give this flavor to the pod set."""
        flavor = self._catalog.flavors[offer.flavor]
        reason = (
            offer.objection
            or selector_clash(flavor, json.loads(pod_set.demand))
            or unrequested_topology(flavor, _request(pod_set), cluster_queue, self._catalog)
        )
        for resource, amount in amounts.items():
            reason = reason or beyond_quota(self._trees, name_of(cluster_queue), (offer.flavor, resource), amount)
        return reason


def _request(pod_set: PodSet) -> Json:
    return pod_set.topology_request if pod_set.topology else {}


def pod_usage(requests: Amounts, spec: Json, namespace: str, catalog: Catalog, settings: Settings) -> Amounts:
    """What Kueue charges for a pod with these requests, and for the devices that its spec claims."""
    usage = charged(requests, settings.excluded_prefixes, settings.transformations, settings.version)
    # Neither exclusions nor transformations touch what is charged for devices.
    as_devices = renamed(requests, catalog.devices, settings)
    return add(
        {name: amount for name, amount in usage.items() if name not in as_devices},
        *({new: requests[old]} for old, new in as_devices.items()),
        claimed(spec, namespace, catalog.devices, settings),
    )


class Charges:
    def __init__(self, snapshot: Snapshot, options: Options) -> None:
        self._catalog, self._settings = snapshot.catalog, snapshot.settings
        own = options.excluded_prefixes
        self._excluded = snapshot.settings.excluded_prefixes if own is None else own
        # Thousands of pods have a handful of sizes.
        self._known: dict[tuple[object, ...], Amounts] = {}

    def of_one_pod(self, work: Work, pod_set: PodSet, cluster_queue: Json) -> Amounts:
        key = name_of(cluster_queue), work.namespace, work.kind.is_pod, pod_set.demand
        if key not in self._known:
            self._known[key] = self._covered(self._usage(work, json.loads(pod_set.demand)), cluster_queue)
        return self._known[key]

    def _usage(self, work: Work, spec: Json) -> Amounts:
        catalog, settings = self._catalog, self._settings
        # A pod has had its defaults; only a template still lacks them.
        limit_ranges = () if work.kind.is_pod else catalog.limit_ranges.get(work.namespace, ())
        requests = requests_of(spec, limit_ranges, catalog.overheads, settings.version)
        return pod_usage(requests, spec, work.namespace, catalog, replace(settings, excluded_prefixes=self._excluded))

    def _covered(self, usage: Amounts, cluster_queue: Json) -> Amounts:
        """The part of one pod's usage that the ClusterQueue covers. Fail on the rest, unless Kueue ignores it."""
        covered = covered_resources(cluster_queue)
        uncovered = sorted(name for name, amount in usage.items() if amount and name not in covered)
        if uncovered and not self._settings.ignores_uncovered:
            raise Failure(
                ChargeProblem.RESOURCE_NOT_COVERED(queue=name_of(cluster_queue), resources=", ".join(uncovered))
            )
        return {name: amount for name, amount in (usage | {"pods": Fraction(1)}).items() if name in covered}
