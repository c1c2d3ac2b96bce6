"""Which of the objects that are no longer declared are still in use."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from ...kube.reasons import Reason
from ...task.text import some_of
from .. import kinds
from ..kinds import Key, Objects, ancestry, references
from ..reasons import QueueReason
from .claims import is_held_by_import
from .quota import Balance, losses, usage_of
from .snapshot import Snapshot, Work

# The kinds that the template of a controller can name.
NAMED_BY_TEMPLATES = (kinds.LOCAL_QUEUE, kinds.PRIORITY_CLASS)


def in_use(obsolete: Collection[Key], objects: Objects, snapshot: Snapshot) -> dict[Key, Reason]:
    """The obsolete objects that must stay, each with the reason. `objects` still has all the obsolete ones."""
    if not obsolete:
        return {}
    users: dict[Key, set[str]] = defaultdict(set)
    for each in snapshot.work:
        named = [each.local_queue, Key(kinds.CLUSTER_QUEUE, each.cluster_queue)]
        named.append(Key(kinds.PRIORITY_CLASS, each.priority_class))
        for key in (*named, *(Key(kinds.FLAVOR, flavor) for flavor in each.flavors)):
            users[key].add(each.title)
    for controller in snapshot.controllers:
        for key in controller.names:
            users[key].add(controller.title)
    for key in obsolete:
        if snapshot.unlisted and key.kind in NAMED_BY_TEMPLATES:
            users[key].add(f"any of the {' and '.join(snapshot.unlisted)} that this account may not list")
        if is_held_by_import(objects[key]):
            users[key].add("an import")
    unused = set(obsolete) - _kept(obsolete, objects, users).keys()
    for key, borrowers in _lenders(unused, objects, snapshot.work).items():
        users[key] |= borrowers
    return _kept(obsolete, objects, users)


def _kept(obsolete: Collection[Key], objects: Objects, users: dict[Key, set[str]]) -> dict[Key, Reason]:
    """The obsolete objects that have users, with the reason. Adds what stays to the `users` of what it refers to."""
    kept = {}
    # Whatever refers to an object comes before it.
    for key in sorted(objects, key=lambda key: (-kinds.KINDS.index(key.kind), -len(ancestry(objects, key)), key)):
        if key in obsolete:
            if not users[key]:
                continue
            kept[key] = QueueReason.IN_USE(users=some_of(sorted(users[key])))
        for other in references(objects[key]):
            users[other].add(str(key))
    return kept


def _lenders(unused: Collection[Key], objects: Objects, work: Sequence[Work]) -> dict[Key, set[str]]:
    """For each unused ClusterQueue or Cohort, the queues of its tree that need the quota of the unused ones.

    They need it if they run on it, or have no other quota of a resource.
    """
    usage = usage_of(work)
    idle = {key for key in unused if key.kind in (kinds.CLUSTER_QUEUE, kinds.COHORT)}
    if not idle:
        return {}
    now, without = Balance(objects, usage), Balance({k: obj for k, obj in objects.items() if k not in idle}, usage)
    borrowers = defaultdict(set)
    for queue in usage:
        if losses(now, without, queue):
            borrowers[now.root(queue)].add(str(queue))
    for queue in objects:
        if queue.kind != kinds.CLUSTER_QUEUE or queue in idle:
            continue
        if now.resources_within_reach(queue) - without.resources_within_reach(queue):
            borrowers[now.root(queue)].add(str(queue))
    return {key: borrowers[now.root(key)] for key in idle}
