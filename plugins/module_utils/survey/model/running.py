"""Each pod that holds a part of a node: whose it is, and whether it counts against a quota."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from ...kinds.owners import Ref
from ...kube.objects import group_of
from ...kube.pod_resources import pod_requests
from ...kube.quantity import Amounts, add, times
from ...kube.reasons import Reason
from ...kueue.input.options import Options
from ...kueue.model.members import Member
from ...kueue.model.snapshot import Snapshot
from ...kueue.model.work import Work
from ...kueue.plan.charging.undercharge import Undercharge, running_pods_of, undercharges
from ...kueue.plan.selection.triage import why_not_importable
from ..reasons import OutsideQueues
from .devices import Claims
from .teams import Place, operator_label, place_of

_VOLCANO = "batch.volcano.sh"


@dataclass(frozen=True, slots=True)
class RunningPod:
    pod: Member
    # With the devices that it claims.
    requests: Amounts
    place: Place
    # Of its topmost owner.
    kind: str
    name: str
    # The UIDs of the pod and of its owners, upwards.
    lineage: tuple[str, ...]
    queued: bool
    # Why no option would bring it under Kueue, if so.
    beyond_reach: Reason | None
    # For a queued pod, the part of its requests that its job's Workload is not charged for.
    uncharged: Amounts = field(default_factory=dict)

    @property
    def team(self) -> str:
        return self.place.team


def running_pods(snapshot: Snapshot, options: Options, claims: Claims) -> list[RunningPod]:
    team_label, uncharged = options.mapping.label, _uncharged(undercharges(snapshot, (), options))

    @cache
    def requests(namespace: str, demand: str) -> Amounts:
        return claims.with_devices(_requests(demand), namespace, json.loads(demand))

    places: dict[tuple[object, ...], Place] = {}
    found = []
    for work in (work for work in snapshot.works if work.kind.is_pod):
        own = snapshot.workloads_of(work)
        for pod in (pod for pod in work.live if pod.node):
            chain = snapshot.owners.chain(pod.controller)
            # The Workload of a pod that has started others is for itself alone.
            above = (ref.uid for ref in chain if ref.kind != pod.kind.name)
            workloads = (*own, *(each for uid in above for each in snapshot.by_owner.get(uid, ())))
            top = chain[-1] if chain else pod.ref
            key = pod.namespace, pod.controller, pod.match.label_value
            if key not in places:
                places[key] = place_of(pod, snapshot, team_label)
            beyond_reach = why_beyond_reach(work, chain)
            if not beyond_reach and operator_label(pod, places[key]):
                beyond_reach = OutsideQueues.OPERATOR()
            is_volcano = beyond_reach and beyond_reach.code is OutsideQueues.VOLCANO
            found.append(
                RunningPod(
                    pod=pod,
                    requests=requests(pod.namespace, pod.pod_sets[0].demand),
                    place=places[key],
                    kind=f"Volcano {top.kind}" if is_volcano else top.kind,
                    name=top.name,
                    lineage=(pod.uid, *(ref.uid for ref in chain)),
                    queued=any(each.admitted and not each.finished for each in workloads),
                    beyond_reach=beyond_reach,
                    uncharged=uncharged.get(pod.uid, {}),
                )
            )
    return found


def why_beyond_reach(work: Work, chain: Sequence[Ref]) -> Reason | None:
    """Why no option would bring work with these controllers under Kueue. None if one would."""
    if any(group_of(ref.api_version) == _VOLCANO for ref in chain):
        return OutsideQueues.VOLCANO()
    return why_not_importable(work)


def total(pods: Iterable[RunningPod]) -> Amounts:
    # Pods of one size share their requests, so each size is multiplied once.
    sizes, counts = {}, Counter[int]()
    for each in pods:
        sizes[id(each.requests)] = each.requests
        counts[id(each.requests)] += 1
    return add(*(times(sizes[size], count) for size, count in counts.items()))


def _uncharged(jobs: Iterable[Undercharge]) -> dict[str, Amounts]:
    """By the UID of each pod, its part of what its job is short by. The last pods of a job bear that."""
    parts: dict[str, Amounts] = {}
    for job in jobs:
        short = {name: amount - job.charge[name] for name, amount in job.running.items()}
        for pod in reversed(running_pods_of(job.work)):
            requests = _requests(pod.demand)
            part = {name: min(amount, requests[name]) for name, amount in short.items() if amount and name in requests}
            short = {name: amount - part.get(name, 0) for name, amount in short.items()}
            parts[pod.uid] = part
    return parts


@cache
def _requests(demand: str) -> Amounts:
    return {name: amount for name, amount in pod_requests(json.loads(demand)).items() if amount}
