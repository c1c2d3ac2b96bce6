"""What every run clears away: what killed runs have left, and our Workloads of work that has ended."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...kube.errors import Failure
from ..api import marks
from ..api.local_queues import LocalQueue, live_runs
from ..api.settings import hooks_of
from ..model.members import Member, State
from ..model.snapshot import Snapshot
from ..model.sources import Source
from ..model.work import Work
from ..model.workloads import Workload
from .selection.made_groups import is_left_over


@dataclass(frozen=True, slots=True)
class Recovery:
    # Our Workloads: of work that has ended, that were never handed over, and that an earlier run has finished.
    ended: tuple[Workload, ...] = ()
    abandoned: tuple[Workload, ...] = ()
    retired: tuple[Workload, ...] = ()
    # Workloads, whoever made them, that a run has begun to move.
    moving: tuple[Workload, ...] = ()
    # LocalQueues that a run has on hold.
    held: tuple[LocalQueue, ...] = ()
    # Deployments and StatefulSets that a run has frozen, and not thawed.
    frozen: tuple[Source, ...] = ()
    # The work that a run has half made into a group, or half taken back.
    left_over: tuple[Work, ...] = ()
    sentinels: tuple[Member | Workload, ...] = ()
    # The dead runs that are still exempted from Kueue's webhook.
    exemptions: frozenset[str] = frozenset()


def plan_recovery(snapshot: Snapshot, kept: Collection[str]) -> Recovery:
    """Find what there is to clear away. `kept` has the UIDs of the Workloads that this run goes on with."""
    live = {workload.uid: work.live for work in snapshot.works for workload in snapshot.workloads_of(work)}
    workloads = [each for each in snapshot.workloads.values() if each.namespace in snapshot.namespaces]
    left_over = tuple(work for work in snapshot.works if work.is_leaving or is_left_over(work, snapshot))
    kept = {*kept, *(each.uid for work in left_over for each in snapshot.workloads_of(work))}
    # Of an owner that may not be listed, nobody can say that it has ended.
    known = {
        each.uid for each in (*workloads, *snapshot.retired) if snapshot.unread.isdisjoint(o.kind for o in each.owners)
    }
    ours = [
        each
        for each in workloads
        if each.ours and not (each.deleting or each.moving) and each.uid in known and each.uid not in kept
    ]
    queues = [queue for queue in snapshot.queues.values() if queue.key[0] in snapshot.namespaces]
    alive = live_runs(snapshot.queues.values(), snapshot.now)
    entries = (entry["name"] for hook in hooks_of(snapshot.webhooks) for entry in hook.get("matchConditions") or [])
    exempted = {name.removeprefix(marks.EXEMPTION) for name in entries if name.startswith(marks.EXEMPTION)}
    marked: tuple[Member | Workload, ...] = (*workloads, *snapshot.sentinels)
    return Recovery(
        # One that Kueue has finished holds no quota, and goes when its owner does.
        ended=tuple(each for each in ours if not (live.get(each.uid) or each.finished or each.source)),
        abandoned=tuple(each for each in ours if live.get(each.uid) and may_discard(each, live[each.uid])),
        retired=tuple(each for each in snapshot.retired if each.uid in known),
        moving=tuple(each for each in workloads if each.moving),
        held=tuple(queue for queue in queues if queue.hold),
        frozen=tuple(source for source in snapshot.sources.values() if _is_frozen(source)),
        left_over=left_over,
        sentinels=tuple(each for each in marked if (run := each.labels.get(marks.SENTINEL)) and run not in alive),
        exemptions=frozenset(exempted - alive),
    )


def _is_frozen(source: Source) -> bool:
    try:
        return source.is_frozen
    except Failure:  # the plan of its future work says so
        return False


def may_discard(workload: Workload, live_owners: Sequence[Member]) -> bool:
    """Whether a Workload may be deleted. It never may if labelled work runs, or waits, under it."""
    managed = [owner for owner in live_owners if owner.managed]
    return not managed or (workload.never_admitted and all(owner.state is State.RUNNING for owner in managed))
