"""The pod groups that release 1.1.0 made of StatefulSets and LeaderWorkerSets.

Kueue stops such a group when its set is scaled, or when a pod that is not marked replaces one that is. So every run
names the whole ones, and takes back those that a killed run has left half done.
"""

from __future__ import annotations

from collections.abc import Iterator

from ....kinds.controllers.statefulset import STATEFUL_SET
from ....task.text import some_of
from ...api import marks
from ...model.snapshot import Snapshot
from ...model.sources import Source
from ...model.work import Work

_REMEDY = "Undo the import there and import again, which restarts nothing and takes the pods one by one."


def is_left_over(work: Work, snapshot: Snapshot) -> bool:
    """Whether these pods have a part of a group's marks, or have them although their StatefulSet is not queued."""
    if not (work.live and (work.is_made_group or work.born_under_a_controller)):
        return False
    if source := _stateful_set_of(work, snapshot):
        return source.is_unqueued
    return work.is_made_group and not all(member.managed for member in work.live)


def is_fragile_group(work: Work, snapshot: Snapshot) -> bool:
    """Whether the work is a whole pod group that an import made, or that comes of a StatefulSet which one queued."""
    if not (work.is_group and work.live) or is_left_over(work, snapshot):
        return False
    source = _stateful_set_of(work, snapshot)
    return work.is_made_group or bool(source and marks.QUEUE in source.added_labels)


def about_made_groups(snapshot: Snapshot) -> Iterator[str]:
    sets = (each for each in snapshot.sources.values() if each.kind is STATEFUL_SET)
    if names := sorted(each.work.title for each in sets if marks.QUEUE in each.added_labels):
        yield (
            f"An earlier import has queued the StatefulSet {some_of(names, 10)}. {STATEFUL_SET.consequence}. {_REMEDY}"
        )
    groups = (work for work in snapshot.works if is_fragile_group(work, snapshot))
    if names := [work.title for work in groups if not _stateful_set_of(work, snapshot)]:
        yield (
            f"An earlier import made the pod group {some_of(names, 10)} of a LeaderWorkerSet's pods. Kueue evicts the "
            f"group once one of them is replaced alone. {_REMEDY}"
        )


def _stateful_set_of(work: Work, snapshot: Snapshot) -> Source | None:
    """The StatefulSet of these pods, unless it has a controller, such as a LeaderWorkerSet: Kueue then ignores it."""
    controller = work.lead.controller
    source = snapshot.sources.get(controller.uid) if controller else None
    if source and source.kind is STATEFUL_SET and not source.work.lead.controller:
        return source
    return None
