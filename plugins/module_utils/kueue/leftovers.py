"""Our Workloads that no longer serve: their owner has ended, or a killed run never handed it over. Pure."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .members import Member, State
from .survey import Survey
from .workloads import Workload


@dataclass(frozen=True, slots=True)
class Leftovers:
    ended: list[Workload]
    abandoned: list[Workload]
    retired: list[Workload]


def find_leftovers(survey: Survey, kept: Collection[str]) -> Leftovers:
    """`kept` has the UIDs of the Workloads that this run goes on with."""
    live = {workload.uid: work.live for work in survey.works for workload in survey.workloads_of(work)}
    found = Leftovers([], [], list(survey.retired))
    for workload in survey.workloads.values():
        if (
            not workload.ours
            or workload.deleting
            or workload.uid in kept
            or workload.namespace not in survey.scope.labels
        ):
            continue
        owners = live.get(workload.uid, [])
        # One that Kueue has finished holds no quota, and goes when its owner does.
        if not owners and not workload.finished:
            found.ended.append(workload)
        elif owners and may_discard(workload, owners):
            found.abandoned.append(workload)
    return found


def may_discard(workload: Workload, live_owners: Sequence[Member]) -> bool:
    """The rule that keeps work alive: never take away a Workload that labelled work runs, or waits, under."""
    managed = [owner for owner in live_owners if owner.managed]
    return not managed or (workload.never_admitted and all(owner.state is State.RUNNING for owner in managed))
