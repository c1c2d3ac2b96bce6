"""Gives each pod set its flavors, as far as possible within quota, and on a topology-aware flavor its domains.

If several flavors fit, these preferences decide in turn, and then the ClusterQueue's order.

- Prefer one that has some quota for all that the work needs, of its own or to borrow when nothing runs, so that a
  catch-all is not charged for GPUs.
- Prefer one that has all the pod set's nodes, or with the risk `spread` most of them, so that the least quota wrongly
  looks free.
- Prefer one that Kueue would give the work: it tolerates the flavor's `nodeTaints`, and the flavor has the topology
  levels that it asks for, so that the work can return after an eviction. If it could return to none, that is the risk
  `no_return`.
- Prefer one that has room, with what it may borrow, so that the import goes over quota only when nothing fits.
- Prefer one that has room in its own quota, so that no sibling can reclaim it. Kueue itself does this only under
  `whenCanBorrow: TryNextFlavor`.
- Prefer one that is the nodes' own, where that has more labels and names a taint in `nodeTaints` or `tolerations` that
  the others do not, so that spot pods are not charged as on-demand where only spot nodes have a label, as on AKS. Kueue
  itself goes by the order, so list such a flavor first.

Work with fewer flavors to choose from is placed first, then older work, then by name. The same cluster gives the same
result.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from ....kube.errors import Failure
from ....kube.objects import Json, dig
from ....kube.quantity import Amounts, format_amounts, times
from ...admission.cohorts import QUEUE
from ...admission.quota import QuotaTrees
from ...api.cluster_queues import PROVISIONING_CONTROLLER, checks_on, is_active
from ...input.options import Options
from ...model.snapshot import Catalog, Snapshot
from ...model.workloads import Workload
from ..plan import Plan
from ..steps import Assignment, Import, Move
from .demand import Demand
from .domains import domains_of
from .flavors import Choice, Offer
from .forecast import held_by


def place(plan: Plan[Import], snapshot: Snapshot, options: Options, leaving: Iterable[Workload]) -> Plan[Import]:
    """Give each step its assignments, and fail those that can have none. The run deletes the `leaving` Workloads."""
    placer, steps, refusals = _Placer(snapshot, options, plan.steps, leaving), list(plan.steps), []
    # Work that has a choice goes last, so that it leaves room for work that has none. Then the oldest goes first.
    for index, step in sorted(
        enumerate(plan.steps), key=lambda each: (_most_offers(each[1]), each[1].work.lead.created)
    ):
        try:
            steps[index] = placer.place(step) if step.needs_admission else step
        except Failure as failure:
            refusals.append((step, failure.reason))
    return replace(plan, steps=tuple(steps)).without(refusals)


def _most_offers(step: Import) -> int:
    """The most flavors that any pod set of the step can choose from."""
    return max((len(choice.offers) for demand in step.demands for choice in demand.choices), default=0)


class _Placer:
    def __init__(
        self, snapshot: Snapshot, options: Options, steps: Sequence[Import], leaving: Iterable[Workload]
    ) -> None:
        self._snapshot = snapshot
        self._leaving = {each.uid for each in leaving} | {step.current.uid for step in steps if isinstance(step, Move)}
        self._may_spread = "spread" in options.accepted
        # Quota is followed only in the runs where it can decide something.
        self._weighs_quota = any(_most_offers(step) > 1 for step in steps)

    @cached_property
    def _trees(self) -> QuotaTrees:
        trees = QuotaTrees(self._snapshot.catalog.cluster_queues, self._snapshot.catalog.cohorts)
        staying = (each for each in self._snapshot.workloads.values() if each.uid not in self._leaving)
        for (queue, flavor, resource), amount in held_by(staying).items():
            trees.charge(queue, (flavor, resource), amount)
        return trees

    def place(self, step: Import) -> Import:
        step = replace(step, assignments=tuple(self._assign(step, demand) for demand in step.demands))
        return replace(step, passed_checks=checks_to_pass(step, self._snapshot.catalog))

    def _assign(self, step: Import, demand: Demand) -> Assignment:
        queue, running = step.cluster_queue, demand.count - demand.reclaimable
        flavors: dict[str, str] = {}
        taken = []
        for choice in demand.choices:
            offer = self._take(queue, choice, demand.one_pod, running) if self._weighs_quota else choice.offers[0]
            flavors |= dict.fromkeys(choice.resources, offer.flavor)
            taken.append(replace(choice, offers=(offer,)))
        domains = domains_of(step.work, demand, set(flavors.values()), self._snapshot)
        usage = format_amounts(times(demand.one_pod, demand.count))
        return Assignment(demand.name, demand.count, flavors, usage, demand.reclaimable, tuple(taken), domains)

    def _take(self, queue: str, choice: Choice, one_pod: Amounts, pods: int) -> Offer:
        """Choose the best offer for this many pods, and charge them to it."""
        amounts = {resource: one_pod[resource] * pods for resource in choice.resources if one_pod[resource]}
        offer = min(choice.offers, key=lambda offer: self._rank(queue, offer, amounts))
        for resource, amount in amounts.items():
            self._trees.charge(queue, (offer.flavor, resource), amount)
        return offer

    def _rank(self, queue: str, offer: Offer, amounts: dict[str, Fraction]) -> tuple[int, ...]:
        """The sort key of an offer. The least wins, and of equals the first in the ClusterQueue."""
        trees, holder = self._trees, (QUEUE, queue)
        wanted = [((offer.flavor, resource), amount) for resource, amount in amounts.items()]
        # Kueue itself may borrow while a later flavor has room. Borrowed quota can be taken back, so we do not.
        beyond_own = [(pool, amount) for pool, amount in wanted if trees.spare(holder, pool) < amount]
        lacking = [pool for pool, amount in beyond_own if trees.available(queue, pool) < amount]
        # A quota of 0 says that the flavor is not meant for such work, however full the others are.
        is_barred = any(trees.is_barred(queue, pool) for pool in lacking)
        is_refused = offer.strays > 0 and not self._may_spread
        # An overrun goes to a flavor with a quota of its own, if there is one.
        room = bool(lacking), any(not trees.quota(holder, pool) for pool in lacking), bool(beyond_own)
        return is_barred, is_refused, offer.strays, bool(offer.objection), *room, offer.is_too_wide


def checks_to_pass(step: Import, catalog: Catalog) -> tuple[str, ...]:
    """The provisioning checks to write as ready. Work on its nodes needs no capacity, and Kueue then asks for none."""
    checks = checks_on(catalog.cluster_queues[step.cluster_queue], step.flavors)
    if not checks or not step.work.ready or not all(pod.node for demand in step.demands for pod in demand.pods):
        return ()
    return tuple(name for name in checks if _stays_ready(catalog.admission_checks.get(name, {})))


def _stays_ready(check: Json) -> bool:
    # Kueue puts a check that is not active back to pending, and asks for the capacity once it is.
    return dig(check, "spec", "controllerName") == PROVISIONING_CONTROLLER and is_active(check)
