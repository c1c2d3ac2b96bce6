"""Each pod that holds a part of a node: whose it is, and whether it counts against a quota."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from ...kube.objects import dig, group_of
from ...kube.pod_resources import pod_requests
from ...kube.quantity import Amounts, add, times
from ...kube.reasons import Reason
from ...kueue.input.options import Options
from ...kueue.model.members import Member
from ...kueue.model.snapshot import Snapshot
from ...kueue.plan.charging.undercharge import Undercharge, running_pods_of, undercharges
from ...kueue.plan.selection.routing import surroundings
from ...kueue.plan.selection.triage import why_not_importable
from ..reasons import OutsideQueues

_VOLCANO = "batch.volcano.sh"


@dataclass(frozen=True, slots=True)
class RunningPod:
    pod: Member
    requests: Amounts
    team: str
    # Whether a label names the team. If not, it is the namespace.
    labelled: bool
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


def running_pods(snapshot: Snapshot, options: Options) -> list[RunningPod]:
    team_label, uncharged = options.mapping.label, _uncharged(undercharges(snapshot, (), options))
    found = []
    for work in (work for work in snapshot.works if work.kind.is_pod):
        own = snapshot.workloads_of(work)
        for pod in (pod for pod in work.live if pod.node):
            chain = snapshot.owners.chain(pod.controller)
            # The Workload of a pod that has started others is for itself alone.
            above = (ref.uid for ref in chain if ref.kind != pod.kind.name)
            workloads = (*own, *(each for uid in above for each in snapshot.by_owner.get(uid, ())))
            top = chain[-1] if chain else pod.ref
            team = _team(pod, snapshot, team_label)
            volcano = any(group_of(ref.api_version) == _VOLCANO for ref in chain)
            why_beyond_reach = OutsideQueues.VOLCANO() if volcano else why_not_importable(work)
            found.append(
                RunningPod(
                    pod=pod,
                    requests=_requests(pod.pod_sets[0].demand),
                    team=team or pod.namespace,
                    labelled=bool(team),
                    kind=f"Volcano {top.kind}" if volcano else top.kind,
                    name=top.name,
                    lineage=(pod.uid, *(ref.uid for ref in chain)),
                    queued=any(each.admitted and not each.finished for each in workloads),
                    beyond_reach=why_beyond_reach,
                    uncharged=uncharged.get(pod.uid, {}),
                )
            )
    return found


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


def _team(pod: Member, snapshot: Snapshot, label: str) -> str:
    """The team label's value on the pod, else its owners, else its namespace, as in the import; empty if none."""
    around = surroundings(pod, snapshot)
    values = (pod.match.label_value, *(dig(each, label) for each in (around.owner_labels, around.namespace_labels)))
    return next((value for value in values if value is not None), "") if label else ""


@cache
def _requests(demand: str) -> Amounts:
    return {name: amount for name, amount in pod_requests(json.loads(demand)).items() if amount}
