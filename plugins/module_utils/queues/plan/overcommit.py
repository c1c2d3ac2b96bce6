"""Quota that an edit hands out anew while running work still occupies the nodes behind it.

Kueue charges work to the flavor and the ClusterQueue that admitted it, for as long as it runs. Quota under another name
starts empty.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from ...kube.quantity import format_quantity
from ...kueue.admission.quota import NOMINAL, Pool, quotas_of
from ...kueue.api.flavors import node_labels_of
from ...task.text import some_of
from ..kinds import CLUSTER_QUEUE, COHORT, FLAVOR, Key, Objects, ancestry
from ..reasons import QueueRisk
from .edits import Edit, Risk, titles
from .quota import Usage, usage_of
from .snapshot import Work

_ZERO = Fraction(0)


class _TreeTotals:
    """For one state of the queues, the quota and the usage of each cohort tree, by the tree's root."""

    def __init__(self, objects: Objects, usage: Usage, retired: Collection[Key] = ()) -> None:
        """Add up quota and usage. The quota of a `retired` queue is not counted, though its work is."""
        self._objects = objects
        self._quota: dict[Pool, dict[Key, Fraction]] = defaultdict(lambda: defaultdict(Fraction))
        self._usage: dict[Pool, dict[Key, Fraction]] = defaultdict(lambda: defaultdict(Fraction))
        for key, obj in objects.items():
            if key.kind in (CLUSTER_QUEUE, COHORT) and key not in retired:
                for pool, quota in quotas_of(obj).items():
                    self._quota[pool][self._root(key)] += quota[NOMINAL]
        for queue, used in usage.items():
            for pool, amount in used.items():
                self._usage[pool][self._root(queue)] += amount
        self.pools = {*self._quota, *self._usage}

    def quota(self, pool: Pool) -> Fraction:
        return sum(self._quota[pool].values(), _ZERO)

    def quota_around(self, queues: Collection[Key], pool: Pool) -> Fraction:
        """The quota in the trees of these ClusterQueues."""
        return sum((self._quota[pool].get(root, _ZERO) for root in set(map(self._root, queues))), _ZERO)

    def excess(self, pool: Pool) -> Fraction:
        """The usage that no quota covers, in all trees."""
        return sum((self._excess_in(root, pool) for root in self._usage[pool]), _ZERO)

    def exceeds(self, queue: Key, pool: Pool) -> bool:
        return self._excess_in(self._root(queue), pool) > 0

    def admissible(self, pools: Collection[Pool]) -> Fraction:
        """The most that can be admitted at once, with the work that runs now."""
        return sum((self.quota(pool) + self.excess(pool) for pool in pools), _ZERO)

    def _excess_in(self, root: Key, pool: Pool) -> Fraction:
        return max(_ZERO, self._usage[pool].get(root, _ZERO) - self._quota[pool].get(root, _ZERO))

    def _root(self, key: Key) -> Key:
        return ancestry(self._objects, key)[-1]


def overcommits(
    before: Objects, after: Objects, edits: Sequence[Edit], work: Sequence[Work], retired: Collection[Key]
) -> Iterator[Risk]:
    """The risks of handing out quota that is in use. `retired` would be pruned but for the work in them."""
    quota_edits = [edit for edit in edits if edit.key.kind in (CLUSTER_QUEUE, COHORT) and edit.moves_quota]
    if not quota_edits:
        return
    usage = usage_of(work)
    old, new = _TreeTotals(before, usage), _TreeTotals(after, usage, retired)
    for pool in sorted(pool for pool in new.pools if new.excess(pool)):
        flavor, resource = pool
        queues = {queue for queue in usage if usage[queue].get(pool) and new.exceeds(queue, pool)}
        alike = _pools_on_the_same_nodes(pool, old.pools | new.pools, before, after)
        if new.admissible(alike) <= old.admissible(alike):
            continue
        successors = [
            other[0]
            for other in alike
            if other != pool and new.quota_around(queues, other) > old.quota_around(queues, other)
        ]
        loses_quota = new.excess(pool) > old.excess(pool)
        # One run may drop the flavor, and the next add its successor.
        is_dropped = any(pool not in quotas_of(after.get(queue)) for queue in queues)
        if not (loses_quota or (is_dropped and successors)):
            continue

        names = titles(each for each in work if Key(CLUSTER_QUEUE, each.cluster_queue) in queues and each.uses(pool))
        admissible = format_quantity(new.admissible(alike), resource)
        quota = format_quantity(sum(map(new.quota, alike), _ZERO), resource)
        anew = f"anew under flavor {some_of(successors)}" if successors else "anew"
        effect = (
            f"{some_of(names)} would run on, charged to flavor {flavor} in {some_of(sorted(map(str, queues)))}, while "
            f"that quota is handed out {anew}. Kueue could admit {admissible} {resource} where the quota adds up to "
            f"{quota}"
        )
        causes = frozenset(edit.key for edit in quota_edits if _concerns(edit, alike))
        if successors or not queues.isdisjoint(retired):
            remedy = "Keep the old name, or move only the quota that is free and the rest as that work ends"
            yield Risk(QueueRisk.OVERCOMMIT, causes, names, effect, remedy)
        else:
            yield Risk(None, causes, names, f"{effect}, until that work ends")


def _pools_on_the_same_nodes(pool: Pool, pools: Collection[Pool], before: Objects, after: Objects) -> list[Pool]:
    """The pool itself, and its resource on each flavor that may have some of the same nodes."""
    flavor, resource = pool
    same_resource = sorted(other for other in pools if other[1] == resource)
    return [other for other in same_resource if _may_share_nodes(flavor, other[0], before, after)]


def _may_share_nodes(first: str, second: str, before: Objects, after: Objects) -> bool:
    """Whether one node could belong to two flavors: no label has one value in the first and another in the second."""
    first_labels = node_labels_of(before.get(Key(FLAVOR, first)) or {})
    second_labels = node_labels_of(after.get(Key(FLAVOR, second)) or {})
    return first == second or all(second_labels.get(key, value) == value for key, value in first_labels.items())


def _concerns(edit: Edit, pools: Collection[Pool]) -> bool:
    """Whether the edit changes the quota of one of the pools, or moves quota of any kind between cohorts."""
    old, new = quotas_of(edit.before), quotas_of(edit.after)
    return edit.changes_cohort or any(old.get(pool) != new.get(pool) for pool in pools)
