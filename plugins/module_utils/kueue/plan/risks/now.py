"""The dangers that lie in a queue rather than in the work."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import product

from ....kinds.abilities import MULTIKUEUE
from ....kube.managers import gitops_owner
from ....kube.objects import dig
from ....kube.reasons import Reason
from ...admission.cohorts import CohortTrees
from ...admission.policies import RECLAIM, WITHIN, Policy, policy_of, reclaimers, wants_quota
from ...admission.quota import QuotaKey
from ...api.cluster_queues import checks_on
from ...api.local_queues import NONE
from ...input.options import Options
from ...model.snapshot import Snapshot
from ...model.workloads import Workload
from ...reasons.charging import ChargeProblem
from ...reasons.risks import ImportDanger, ImportRisk
from ..charging.forecast import Quota
from ..steps import Import, Mend, Readmission
from .placement import spread_risk, topology_risk


class Risks:
    def __init__(self, snapshot: Snapshot, options: Options, quotas: Sequence[Quota], in_hand: Collection[str]) -> None:
        """`in_hand` has the UIDs of the Workloads that this run will admit or delete."""
        self._snapshot, self._catalog, self._options = snapshot, snapshot.catalog, options
        self._trees = CohortTrees(self._catalog.cluster_queues, self._catalog.cohorts)
        self._over = {(q.cluster_queue, q.flavor, q.resource): q for q in quotas if q.over}
        self._reclaimers = {name: reclaimers(snapshot.catalog, name) for name, _, _ in self._over}
        reserved = (each for each in snapshot.workloads.values() if each.cluster_queue and not each.finished)
        self._reserving = {(each.namespace, each.queue) for each in reserved if not each.admitted}
        self._pending: Counter[str] = Counter()
        # The strongest of the Workloads that want quota in each ClusterQueue, and of those that Kueue has yet to try.
        self._strongest: dict[str, Workload] = {}
        self._strongest_untried: dict[str, Workload] = {}
        self._others = [each for each in snapshot.workloads.values() if each.uid not in in_hand]
        for workload in filter(wants_quota, self._others):
            queue = snapshot.queues.get((workload.namespace, workload.queue))
            if queue and not queue.stays_stopped:
                if workload.pending:
                    self._pending[queue.cluster_queue] += 1
                _keep_stronger(self._strongest, queue.cluster_queue, workload)
                if workload.uid not in snapshot.waiting:
                    _keep_stronger(self._strongest_untried, queue.cluster_queue, workload)

    @cached_property
    def _weakest(self) -> dict[QuotaKey, Workload]:
        """The Workload of the lowest priority that is charged to each ClusterQueue, flavor and resource."""
        weakest: dict[QuotaKey, Workload] = {}
        # Of equals avoid an evicted one: it may be the rival itself.
        for workload in sorted(self._others, key=lambda each: (each.priority, each.evicted, each.key)):
            if not workload.finished:
                for flavor, resource, _amount in workload.usage:
                    weakest.setdefault((workload.cluster_queue, flavor, resource), workload)
        return weakest

    def objection(self, step: Import) -> Reason | None:
        """The first risk that stands in the step's way and is not accepted."""
        mends = isinstance(step, Mend)
        is_handed_over = not step.needs_admission and all(member.managed for member in step.work.live)
        if is_handed_over and not mends:
            return None
        checks = checks_on(self._catalog.cluster_queues.get(step.cluster_queue), step.flavors)
        if any(
            dig(self._catalog.admission_checks.get(name), "spec", "controllerName") == MULTIKUEUE for name in checks
        ):
            return ChargeProblem.MULTIKUEUE(cluster_queue=step.cluster_queue)
        # Work that is mended is Kueue's already, so only the hold and the moment without an admission are new.
        preemption = None if mends else self._preemption(step)
        dangers = {
            ImportRisk.ADMISSION_CHECKS: self._admission_checks(step, checks),
            ImportRisk.GITOPS_HOLD: self._gitops_hold(step),
            ImportRisk.PREEMPTION: preemption or self._preemption_in_its_place(step),
            ImportRisk.SPREAD: spread_risk(step),
            ImportRisk.TOPOLOGY: None if mends else topology_risk(step),
        }
        for risk, danger in dangers.items():
            if danger and str(risk) not in self._options.accepted:
                return risk(danger=danger)
        if mends or not self._options.fail_over_quota:
            return None
        over = [self._over[key] for key in _charges(step) if key in self._over]
        return ChargeProblem.OVER_QUOTA(overrun=describe_overrun(over[0])) if over else None

    def _admission_checks(self, step: Import, checks: list[str]) -> Reason | None:
        queue = self._snapshot.queues[step.queue_key]
        passed = step.existing.passed_checks if step.existing and step.existing.admitted else step.passed_checks
        if checks := [name for name in checks if name not in passed]:
            return ImportDanger.CHECKS_WOULD_START(cluster_queue=step.cluster_queue, checks=", ".join(checks))
        reserving = queue.key in self._reserving or queue.count("reservingWorkloads") > queue.count("admittedWorkloads")
        if reserving and self._options.hold_queues and queue.policy == NONE:
            return ImportDanger.RESERVATIONS_CANCELLED(queue=str(queue))
        return None

    def _gitops_hold(self, step: Import) -> Reason | None:
        queue = self._snapshot.queues[step.queue_key]
        if self._options.hold_queues and queue.policy == NONE and (owner := gitops_owner(queue.obj, "stopPolicy")):
            return ImportDanger.HOLD_REVERTED(owner=owner, queue=str(queue))
        return None

    def _preemption(self, step: Import) -> Reason | None:
        """How a waiting Workload could preempt this work at once, or other work because of it. None if none can."""
        own = step.cluster_queue
        borrowed = [key for key in _charges(step) if key in self._over]
        # What the import takes may be just what a rival would have fitted in, and then the weakest work makes room.
        threats = [
            (own, WITHIN, self._strongest, []),
            (own, WITHIN, self._strongest_untried, _charges(step)),
            *((name, RECLAIM, self._strongest, borrowed) for name in (self._reclaimers[own] if borrowed else ())),
        ]
        for name, field, rivals, exposed in threats:
            queue = self._catalog.cluster_queues.get(name, {})
            policy, rival = policy_of(queue, field), rivals.get(name)
            if rival and policy.allows(rival.priority, step.priority.value):
                return ImportDanger.RIVAL(rival=_waits_in(rival, name), victim="it")
            for key in exposed:
                if rival and (victim := self._victim(rival, policy, key)):
                    return ImportDanger.RIVAL(rival=_waits_in(rival, name), victim=victim)
            unseen = (
                not self._snapshot.sees_all and (dig(queue, "status", "pendingWorkloads") or 0) > self._pending[name]
            )
            if unseen and policy:
                return ImportDanger.UNSEEN_RIVAL(name=name)
        return None

    def _preemption_in_its_place(self, step: Import) -> Reason | None:
        """How a rival could preempt weaker work with the quota that a move gives back. None if none could."""
        if not (isinstance(step, Readmission) and step.current.cluster_queue in self._catalog.cluster_queues):
            return None
        old = step.current.cluster_queue
        tree = [old, *self._trees.siblings(old)]
        for name in tree:
            if name not in self._strongest:
                continue
            rival = self._strongest[name]
            for exposed, (flavor, resource, _amount) in product(tree, step.current.usage):
                policy = policy_of(self._catalog.cluster_queues[name], WITHIN if exposed == name else RECLAIM)
                if victim := self._victim(rival, policy, (exposed, flavor, resource)):
                    return ImportDanger.RIVAL_FOR_FREED_QUOTA(rival=_waits_in(rival, name), old=old, victim=victim)
        return None

    def _victim(self, rival: Workload, policy: Policy, key: QuotaKey) -> str:
        """Names the weakest Workload that is charged to this quota, if the policy lets the rival preempt it."""
        weakest = self._weakest.get(key)
        if weakest and weakest is not rival and policy.allows(rival.priority, weakest.priority):
            return f"Workload {weakest.namespace}/{weakest.name}"
        return ""


def _charges(step: Import) -> list[QuotaKey]:
    """The ClusterQueue, flavor and resource of each quota that the step's work is charged to."""
    if step.existing and step.existing.admitted:
        return [(step.cluster_queue, flavor, resource) for flavor, resource, _ in step.existing.usage]
    return [(step.cluster_queue, flavor, name) for each in step.assignments for name, flavor in each.flavors.items()]


def _keep_stronger(strongest: dict[str, Workload], cluster_queue: str, workload: Workload) -> None:
    """Note the Workload if it has the highest priority. Of equals keep a pending one: it could preempt an evicted."""
    known = strongest.get(cluster_queue, workload)
    strongest[cluster_queue] = max(known, workload, key=lambda each: (each.priority, each.pending))


def _waits_in(rival: Workload, cluster_queue: str) -> str:
    state = "is pending" if rival.pending else "is evicted, will be pending again"
    return f"Workload {'/'.join(rival.key)} (priority {rival.priority}) {state} in ClusterQueue {cluster_queue}"


def describe_overrun(quota: Quota) -> str:
    shown = quota.as_json()
    verb = "borrows beyond" if quota.borrows else "goes over"
    return (
        f"ClusterQueue {quota.cluster_queue} {verb} its quota of {quota.resource} on {quota.flavor}: "
        f"{shown['after']} of {shown['nominal']}."
    )
