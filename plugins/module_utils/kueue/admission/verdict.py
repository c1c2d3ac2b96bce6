"""Would Kueue admit this Workload, and whom would it stop?

This folder follows Kueue's flavor assigner and preemptor. Put any new rule about Kueue's scheduler here.

The verdict is for a Workload whose turn it is. The model knows nothing of LocalQueues, of what waits ahead, of nodes,
of `waitForPodsReady` or of `quotaCheckStrategy`. The caller works out what one pod is charged. `explain/` adds the
first four.

The import and the queue edits refuse whenever a policy allows a preemption, whether or not Kueue would need it now.
Quota can change while they write, so they ask `policies.py` and not `judge`.

An evicted Workload holds its quota until its pods have stopped. Kueue picks it as a victim before any other, and then
queues it again. So it counts both as work that may be preempted and as work that may preempt.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction

from ...kube.objects import dig
from ...kube.reasons import Reason
from ..api.cluster_queues import checks_of, checks_on, flavor_names, is_active
from ..api.flavors import topology_of
from .assignment import Assignment, Starts
from .eligibility import selects_namespace
from .policies import may_preempt
from .preemption import Preemption
from .quota import Pool
from .reasons import NotAdmitted
from .state import Queues, Request, Reservation


class Outcome(Enum):
    STARTS = "starts"
    PREEMPTS = "preempts"
    # Until other work ends, or a hold is lifted.
    WAITS = "waits"
    # Not even in an idle cohort.
    NEVER = "never"
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True)
class Verdict:
    outcome: Outcome
    # Why it does not start, or why the model cannot tell.
    reasons: tuple[Reason, ...] = ()
    # If it starts or preempts: for each pod set, the flavor of each resource.
    flavors: tuple[dict[str, str], ...] = ()
    victims: tuple[Reservation, ...] = ()
    # If Kueue would reserve quota for it, how much.
    usage: Mapping[Pool, Fraction] = field(default_factory=dict)
    # If it waits, the most that Kueue may keep from its cohort for it, for as long as it is its turn.
    claim: Mapping[Pool, Fraction] = field(default_factory=dict)


def judge(queues: Queues, request: Request) -> Verdict:
    """What Kueue does with a Workload whose turn it is. Its ClusterQueue must be among the queues."""
    name, catalog = request.cluster_queue, queues.catalog
    queue = catalog.cluster_queues[name]
    if missing := [flavor for flavor in flavor_names(queue) if flavor not in catalog.flavors]:
        return Verdict(Outcome.NEVER, tuple(NotAdmitted.FLAVOR_MISSING(flavor=flavor) for flavor in missing))
    if not selects_namespace(queue, request.namespace_labels):
        return Verdict(Outcome.NEVER, (NotAdmitted.NAMESPACE_NOT_SELECTED(namespace=request.namespace),))

    verdict = _schedule(queues, request)
    if verdict.outcome is Outcome.WAITS:
        when_idle = _schedule(queues.idle, with_fewest_pods(request))
        if when_idle.outcome is Outcome.WAITS:
            return replace(when_idle, outcome=Outcome.NEVER, claim=verdict.claim)
    if dig(queue, "spec", "stopPolicy") not in (None, "None"):
        return Verdict(Outcome.WAITS, (NotAdmitted.HELD(queue=name),))
    if doubt := _doubt(queues, request, verdict):
        return replace(verdict, outcome=Outcome.UNKNOWN, reasons=(doubt,))
    return verdict


def _schedule(queues: Queues, request: Request) -> Verdict:
    """Give the Workload turns until one finds it room, or all the flavors have been tried."""
    tried: list[Starts] = []
    starts: Starts = {}
    reasons: list[Reason] = []
    claim: dict[Pool, Fraction] = {}
    while starts not in tried:
        tried.append(starts)
        turn = Assignment(queues, request, starts)
        reasons += turn.reasons
        starts = turn.next_starts
        if not turn.is_complete:
            continue
        if not queues.lacking(request.cluster_queue, turn.usage):
            return Verdict(Outcome.STARTS, flavors=tuple(turn.flavors), usage=turn.usage)
        if victims := _victims(queues, request, turn.usage):
            return Verdict(Outcome.PREEMPTS, tuple(turn.reasons), tuple(turn.flavors), tuple(victims), turn.usage)
        for pool, amount in turn.usage.items():
            claim[pool] = max(amount, claim.get(pool, amount))
    return Verdict(Outcome.WAITS, tuple(dict.fromkeys(reasons)), claim=claim)


def _victims(queues: Queues, request: Request, usage: Mapping[Pool, Fraction]) -> list[Reservation]:
    """Kueue searches with only what the containers request, and so must check the quota of `pods` afterwards."""
    requested = {pool: amount for pool, amount in usage.items() if amount and pool[1] != "pods"}
    victims = Preemption(queues, request, requested, queues.lacking(request.cluster_queue, usage)).victims()
    with queues.without(victims):
        return [] if queues.lacking(request.cluster_queue, usage) else victims


def with_fewest_pods(request: Request) -> Request:
    pod_sets = (replace(each, count=each.min_count or each.count) for each in request.pod_sets)
    return replace(request, pod_sets=tuple(pod_sets))


def _doubt(queues: Queues, request: Request, verdict: Verdict) -> Reason | None:
    """What the model does not know and could overturn this verdict, which is by quota alone."""
    name, catalog = request.cluster_queue, queues.catalog
    queue = catalog.cluster_queues[name]
    if queues.fair_sharing and may_preempt(queue):
        # Even where one flavor has room, Kueue may prefer to preempt on another.
        first_turn = Assignment(queues, request, {})
        if verdict.outcome is not Outcome.STARTS or any(
            each.code is NotAdmitted.QUOTA_IN_USE for each in first_turn.reasons
        ):
            return NotAdmitted.FAIR_SHARING_DECIDES(queue=name)
    if verdict.outcome is Outcome.WAITS:
        if with_fewest_pods(request) != request:
            return NotAdmitted.PARTIAL_ADMISSION_DECIDES(queue=name)
        return None
    for flavors in verdict.flavors:
        for flavor in flavors.values():
            if topology_of(catalog.flavors[flavor]):
                return NotAdmitted.TOPOLOGY_DECIDES(flavor=flavor)
    # A check on other flavors counts too: while it is not active, the ClusterQueue admits nothing.
    checks = [check for check in checks_of(queue) if not is_active(catalog.admission_checks.get(check))]
    checks += checks_on(queue, {flavor for flavor, _resource in verdict.usage})
    if checks:
        return NotAdmitted.CHECK_DECIDES(queue=name, check=min(checks))
    return None
