"""The order of the writes, such that each state on the way is as safe as the first and the last.

- New holds, and narrower preemption.
- Topologies, flavors, priority classes, checks, Cohorts with parents first, and ClusterQueues that lose nothing.
- Whatever lowers quota, and ClusterQueues that change their cohort.
- Wider preemption.
- LocalQueues.
- Deletions, in the reverse order of kinds.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..kinds import CLUSTER_QUEUE, COHORT, KINDS, LOCAL_QUEUE, Key, Objects, ancestry
from .edits import Edit
from .quota import lowers_quota

_HARMLESS, _MORE_QUOTA, _LESS_QUOTA, _MORE_PREEMPTION, _LOCAL_QUEUES, _DELETIONS = range(6)


def stages(edits: Iterable[Edit], before: Objects, after: Objects) -> tuple[tuple[Key, ...], ...]:
    """The edited objects in stages, in the order to write them. A stage is of one kind, and may go out in parallel."""
    by_rank = defaultdict(list)
    for edit in edits:
        by_rank[_rank(edit, before, after)].append(edit.key)
    return tuple(tuple(sorted(by_rank[rank])) for rank in sorted(by_rank))


def _rank(edit: Edit, before: Objects, after: Objects) -> tuple[int, int, int]:
    """An edit's place in the order: by what it does, then by its kind, then by its depth among cohorts."""
    key, kind = edit.key, KINDS.index(edit.key.kind)
    # With parents first, no cycle arises on the way either.
    depth = 0
    if key.kind == COHORT:
        depth = len(ancestry(after if edit.after else before, key))
    if edit.after is None:
        return _DELETIONS, -kind, -depth
    if edit.is_harmless:
        return _HARMLESS, kind, depth
    if key.kind == LOCAL_QUEUE:
        return _LOCAL_QUEUES, kind, depth
    if edit.before and edit.widens_preemption:
        return _MORE_PREEMPTION, kind, depth
    if edit.changes_cohort:
        return _LESS_QUOTA if key.kind == CLUSTER_QUEUE else _MORE_QUOTA, kind, depth
    return _LESS_QUOTA if lowers_quota(edit.before, edit.after) else _MORE_QUOTA, kind, depth
