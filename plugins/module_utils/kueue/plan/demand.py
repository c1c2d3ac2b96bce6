"""What a pod set needs, and which flavors could give it. Which one does depends on all the other work."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property

from ...kube.errors import Failure
from ...kube.objects import Json, name_of
from ...kube.quantity import Amounts
from ..api.cohorts import QuotaTrees
from ..api.pod_sets import PodSet
from ..api.topology import annotations_in, request_of
from ..input.options import Options
from ..model.members import Member
from ..model.snapshot import Snapshot
from ..model.work import Work
from .charge import Charges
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
        self._catalog = snapshot.catalog

    @cached_property
    def _trees(self) -> QuotaTrees:
        return QuotaTrees(self._catalog.cluster_queues, self._catalog.cohorts)

    def of(self, work: Work, cluster_queue: Json) -> tuple[Demand, ...]:
        self._offers.require_flavors(cluster_queue)
        demands = []
        for pod_set in work.pod_sets:
            pods = work.pods_of(pod_set.name)
            request = _request(work, pod_set, pods)
            one_pod = self._charges.of_one_pod(work, pod_set, cluster_queue)
            reclaimable, nodes = work.reclaimable(pod_set), self._nodes(work, pod_set, pods)
            choices = self._offers.choices(cluster_queue, pod_set.demand, request, nodes, one_pod)
            demands.append(Demand(pod_set.name, pod_set.count, reclaimable, one_pod, choices, pods, request))
        return tuple(demands)

    def _nodes(self, work: Work, pod_set: PodSet, pods: tuple[Member, ...]) -> list[str] | None:
        """None if any flavor will do."""
        nodes = [pod.node for pod in pods if pod.node]
        if nodes or not work.lead.operated:
            return nodes
        # It holds no quota: a Ray group at zero, or an initializer that has finished.
        if work.reclaimable(pod_set) == pod_set.count:
            return None
        # Kueue goes on charging an AppWrapper's component that has finished. Its nodes may have gone since.
        finished = () if pods else work.pods_of(pod_set.name, finished=True)
        return [pod.node for pod in finished if pod.node in self._catalog.node_labels] or (None if finished else [])

    def require_admissible(self, sample: Work, cluster_queue: Json) -> None:
        """Kueue must be able to give new work like this some flavor, once there is room."""
        self._offers.require_flavors(cluster_queue)
        queue, pod_set = name_of(cluster_queue), sample.pod_sets[0]
        one_pod = self._charges.of_one_pod(sample, pod_set, cluster_queue)

        def obstacle(choice: Choice, offer: Offer) -> str:
            barred = (r for r in choice.resources if one_pod[r] and self._trees.is_barred(queue, (offer.flavor, r)))
            lack = next((f"the flavor {offer.flavor} has no quota for {resource}" for resource in barred), "")
            return offer.objection or self._offers.selector_clash(offer.flavor, pod_set.demand) or lack

        request = _request(sample, pod_set, sample.pods_of(pod_set.name))
        for choice in self._offers.choices(cluster_queue, pod_set.demand, request, None, one_pod):
            if all(obstacles := [obstacle(choice, offer) for offer in choice.offers]):
                raise Failure(
                    f"ClusterQueue {queue} would never admit its new work: {'; '.join(obstacles)}. "
                    "Correct that, map it to another queue, or skip it with a rule."
                )


def _request(work: Work, pod_set: PodSet, pods: tuple[Member, ...]) -> Json:
    # A pod is its own template.
    annotations = annotations_in(pods[0].annotations) if work.kind.is_pod and pods else pod_set.topology
    return request_of(dict(annotations)) | json.loads(pod_set.ranks) if annotations else {}
