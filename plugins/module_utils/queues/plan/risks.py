"""The running work that an edit of the queues would stop."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...kube.objects import dig
from ...kueue.admission.policies import RECLAIM, WITHIN, Policy, policy_of
from ...kueue.admission.quota import quotas_of
from ...kueue.api import local_queues
from ...kueue.api.cluster_queues import checks_on
from ...kueue.api.flavors import topology_of
from ...task.text import some_of
from ..kinds import CLUSTER_QUEUE, COHORT, FLAVOR, PRIORITY_CLASS, Key, Objects, references
from ..reasons import QueueRisk
from .edits import Edit, Risk, titles
from .quota import Balance, losses, usage_of
from .snapshot import Work

_TOLERATION_DEFAULTS = {"key": "", "operator": "Equal", "value": "", "effect": ""}


def find_risks(before: Objects, after: Objects, edits: Sequence[Edit], work: Sequence[Work]) -> list[Risk]:
    running = [each for each in work if each.running]
    return [
        *_drains(before, after, running),
        *_new_checks(before, after, running),
        *_relabelled(edits, running),
        *_lost_tolerations(edits, running),
        *_new_holds(edits),
        *_Preemption(before, after, edits, work).risks(),
    ]


def _cause(queue: Key, work: Work, before: Objects, after: Objects) -> Key:
    """The object to blame for a risk to work: `queue`, or the work's LocalQueue if that now leads elsewhere.

    A new LocalQueue can lead work that is already there to a ClusterQueue that no edit touches.
    """
    return queue if work.routed_to(before) == work.routed_to(after) else work.local_queue


def _drains(before: Objects, after: Objects, running: Sequence[Work]) -> Iterator[Risk]:
    drained = defaultdict(list)
    for each in running:
        if local_queues.DRAIN not in each.stop_policies(before).values():
            for key, policy in each.stop_policies(after).items():
                if policy == local_queues.DRAIN:
                    drained[_cause(key, each, before, after)].append(each)
    for key, victims in drained.items():
        names = titles(victims)
        yield Risk(
            QueueRisk.DRAIN,
            frozenset([key]),
            names,
            f"HoldAndDrain would stop {some_of(names)}",
            "Use Hold, which stops nothing",
        )


def _new_checks(before: Objects, after: Objects, running: Sequence[Work]) -> Iterator[Risk]:
    def checks(objects: Objects, each: Work) -> set[str]:
        return set(checks_on(objects.get(each.routed_to(objects)), each.flavors))

    checked = defaultdict(list)
    added: dict[Key, set[str]] = defaultdict(set)
    for each in running:
        if new := checks(after, each) - checks(before, each) - each.checks:
            cause = _cause(each.routed_to(after), each, before, after)
            checked[cause].append(each)
            added[cause] |= new
    for queue, victims in checked.items():
        names = titles(victims)
        effect = (
            f"The admission check {', '.join(sorted(added[queue]))} would start on running work, and can evict "
            f"{some_of(names)}"
        )
        remedy = "Hold the queue until that work has ended"
        yield Risk(QueueRisk.ADMISSION_CHECKS, frozenset([queue]), names, effect, remedy)


def _relabelled(edits: Sequence[Edit], running: Sequence[Work]) -> Iterator[Risk]:
    """The risks of new nodeLabels that contradict the node selector of a partially admitted Job.

    Kueue knows a Job with fewer pods than it asked for only by merging its flavor's labels into it again.
    """
    partial = [each for each in running if each.partial]
    for edit in edits:
        if edit.key.kind != FLAVOR or "spec.nodeLabels" not in edit.fields:
            continue
        labels = dig(edit.after, "spec", "nodeLabels") or {}
        on_flavor = [each for each in partial if edit.key.name in each.flavors]
        names = titles(
            each for each in on_flavor if any(labels.get(key, value) != value for key, value in each.partial)
        )
        if names:
            effect = f"Its nodeLabels contradict the nodeSelector of {some_of(names)}, which Kueue would then stop"
            yield Risk(QueueRisk.DRAIN, frozenset([edit.key]), names, effect, "Wait until that work has ended")


def _lost_tolerations(edits: Sequence[Edit], running: Sequence[Work]) -> Iterator[Risk]:
    """The risks of taking a toleration off a topology-aware flavor.

    Kueue takes a node there for failed if it has a taint that its work no longer tolerates.
    """
    for edit in edits:
        if edit.key.kind != FLAVOR or not topology_of(edit.before):
            continue
        old, new = (dig(side, "spec", "tolerations") or [] for side in (edit.before, edit.after))
        kept = [_TOLERATION_DEFAULTS | toleration for toleration in new]
        if all(_TOLERATION_DEFAULTS | toleration in kept for toleration in old):
            continue
        if names := titles(each for each in running if edit.key.name in each.flavors):
            effect = f"Without one of its tolerations, Kueue could evict {some_of(names)} from tainted nodes"
            yield Risk(
                QueueRisk.DRAIN, frozenset([edit.key]), names, effect, "Keep the toleration until that work has ended"
            )


def _new_holds(edits: Sequence[Edit]) -> Iterator[Risk]:
    """A warning that names the queues which the edits put on hold. It refuses nothing, as a hold is deliberate."""
    held = []
    for edit in edits:
        old, new = (dig(side, "spec", "stopPolicy") or local_queues.NONE for side in (edit.before, edit.after))
        if old == local_queues.NONE and new != old:
            held.append(edit.key)
    if held:
        effect = f"{some_of([str(key) for key in held])} would admit nothing until its stopPolicy is None again"
        yield Risk(None, frozenset(held), (), effect)


class _Preemption:
    """Finds the work that Kueue could preempt because of the edits.

    Kueue sees the writes one by one and in no sure order, so a policy counts if it holds before or after.
    """

    def __init__(self, before: Objects, after: Objects, edits: Sequence[Edit], work: Sequence[Work]) -> None:
        self._sides = before, after
        usage = usage_of(work)
        self._before, self._after = Balance(before, usage), Balance(after, usage)
        self._edits = {edit.key: edit for edit in edits if not edit.is_harmless}
        self._holding: dict[Key, list[Work]] = defaultdict(list)
        self._waiting: dict[Key, list[Work]] = defaultdict(list)
        for each in work:
            # An evicted Workload that still holds quota is in both lists.
            if each.running or (each.waiting and each.cluster_queue):
                self._holding[Key(CLUSTER_QUEUE, each.cluster_queue)].append(each)
            if each.waiting and self._reaches_scheduler(each):
                self._waiting[each.routed_to(after)].append(each)

    def risks(self) -> Iterator[Risk]:
        trees, former = defaultdict(list), defaultdict(list)
        for key in sorted(key for key in self._sides[1] if key.kind in (CLUSTER_QUEUE, COHORT)):
            trees[self._after.root(key)].append(key)
            former[self._before.root(key)].append(key)
        for tree in trees.values():
            # Those that leave the tree have a part in it too.
            roots = {self._before.root(key) for key in tree}
            members = {*tree, *(key for root in roots for key in former[root])}
            yield from self._at_once(tree, members)
            yield from self._at_next_arrival(tree, members)

    def _reaches_scheduler(self, work: Work) -> bool:
        """Whether Kueue's scheduler can see the work at some moment. An import's hold ends by itself."""
        return all(
            any(key in side and not local_queues.LocalQueue(side[key]).stays_stopped for side in self._sides)
            for key in (work.local_queue, work.routed_to(self._sides[1]))
        )

    def _policy(self, queue: Key, field: str) -> Policy:
        return max(policy_of(side.get(queue), field) for side in self._sides)

    def _priorities(self, work: Work) -> list[int]:
        """The work's priority now, and its new one if its WorkloadPriorityClass is edited."""
        key = Key(PRIORITY_CLASS, work.priority_class)
        if key in self._edits:
            return [work.priority, self._sides[1][key]["value"]]
        return [work.priority]

    def _at_once(self, tree: list[Key], members: set[Key]) -> Iterator[Risk]:
        """The risk that work which is waiting in a cohort tree preempts other work as soon as the edits are written."""
        queued = [key for key in tree if self._waiting.get(key)]
        borrowers = [key for key in tree if queued and (self._before.borrowed(key) or self._after.borrowed(key))]
        rivals: list[Work] = []
        victims: list[Work] = []
        for queue in queued:
            rival = max(self._waiting[queue], key=lambda each: (max(self._priorities(each)), each.title))
            priority = max(self._priorities(rival))
            targets = {key: self._policy(queue, RECLAIM) for key in borrowers} | {queue: self._policy(queue, WITHIN)}
            found = []
            for key, policy in targets.items():
                if not policy:
                    continue
                for each in self._holding.get(key, ()):
                    if each is not rival and policy.allows(priority, min(self._priorities(each))):
                        found.append(each)
            if found:
                rivals.append(rival)
            victims += found
        if victims and (causes := self._causes(members)):
            names = titles(victims)
            effect = f"{some_of(titles(rivals))} is waiting, and after this edit could preempt {some_of(names)}"
            yield Risk(
                QueueRisk.PREEMPTION, causes, names, effect, "Edit when nothing waits, or first turn preemption off"
            )

    def _causes(self, members: set[Key]) -> frozenset[Key]:
        """The edits that can let waiting work in: of the tree, of what it refers to, and of what its work does."""
        near = set(members)
        for _level in ("flavors and checks", "their topologies and parameters"):
            near |= {other for key in near for other in references(self._sides[1].get(key))}
        for key in members:
            near |= {each.local_queue for each in self._waiting.get(key, ())}
            for each in (*self._waiting.get(key, ()), *self._holding.get(key, ())):
                near.add(Key(PRIORITY_CLASS, each.priority_class))
        return frozenset(near & self._edits.keys())

    def _at_next_arrival(self, tree: list[Key], members: set[Key]) -> Iterator[Risk]:
        """The risks to work that the edits leave beyond its queue's quota, where later work could preempt it."""
        after = self._sides[1]
        causes = frozenset(key for key in members & self._edits.keys() if self._edits[key].moves_quota)
        reclaimers = {key for key in tree if policy_of(after[key], RECLAIM)}
        for queue in (key for key in tree if causes and key in self._holding):
            others = reclaimers - {queue}
            pools = losses(self._before, self._after, queue)
            if others and self._before.root(queue) != self._after.root(queue):
                pools |= self._after.borrowed(queue).keys()
            using = (each for each in self._holding[queue] if any(map(each.uses, pools)))
            names = titles(using)
            if not names:
                continue
            what = some_of(sorted(f"{resource} on {flavor}" for flavor, resource in pools))
            effect = f"{queue} would use more {what} than its own quota"
            if others or (policy_of(after[queue], WITHIN) and pools & self._after.overdrawn(queue).keys()):
                effect += f", and the next work to arrive could preempt {some_of(names)}"
                yield Risk(QueueRisk.PREEMPTION, causes, names, effect, "Keep the quota until that work has ended")
            elif pools <= quotas_of(after[queue]).keys():
                yield Risk(None, causes, names, f"{effect}. Nothing is stopped, but new work must wait for room")
            else:
                effect = f"{queue} would drop {what}. {some_of(names)} runs on, but no longer shows in its usage"
                yield Risk(None, causes, names, effect)
