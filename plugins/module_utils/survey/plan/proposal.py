"""The least change to a cluster's queues under which work like today's starts, on nodes that can run it.

A draft's fault is mended in its own queue if that can be done. Otherwise flavors become one, which leaves the choice
among their nodes to Kubernetes' scheduler, as it was before there were queues. Flavors that exist are never changed.

- If work could get a flavor whose nodes cannot run it, its queue gets a `borrowingLimit` below the work's size, or
  lacks the flavor. If the queue's other work needs more there, the flavors become one.
- If work is too large for any one flavor, the flavors become one, or its queue gets more quota than the nodes have to
  spare.
- If work needs nodes that do not exist now, a flavor named `...-scaled-to-zero` has quota for one such job. Raise it to
  what your autoscaler adds.
- If CPU work that waits for a node could use up the CPUs of work with accelerators, that work's queue is limited by its
  accelerators alone. To limit its CPUs too, give the two kinds a queue each.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from ...kube.errors import Failure
from ...kube.quantity import Amounts, format_quantity, larger
from ...kueue.admission.quota import Pool
from ...kueue.api.cluster_queues import flavor_names
from ...kueue.api.flavors import node_labels_of
from ...task.quota import is_accelerator
from ...task.text import some_of
from ..model.cluster import Cluster
from ..model.hardware import LABELS, accelerators_of, title_of
from ..model.shapes import Pods, Shape, all_pods
from ..model.teams import Place
from .check import Check, Fault, Problem, Room
from .draft import Draft
from .flavors import HOSTS, NO_NODES, Flavor, Flavors, flavors_for
from .queues import Destination, Group, Queue, destinations_of, queues_of
from .quota import Limits, Supply, flavors_by_node

# Each round takes away a flavor, a label or some reach, so far fewer are needed.
_MOST_ROUNDS = 500


@dataclass(frozen=True, slots=True)
class Proposal:
    draft: Draft | None = None
    destinations: dict[Place, Destination] = field(default_factory=dict)
    # What could not be mended without changing what people wrote.
    warnings: tuple[str, ...] = ()


def propose(cluster: Cluster) -> Proposal:
    """Draft the queues, and check and mend the draft until it has no fault that it may mend."""
    supply, destinations = Supply(cluster), destinations_of(cluster)
    room = Room(cluster, supply)
    queues = queues_of(cluster, destinations, (shape for shape in cluster.shapes if _can_run_again(shape, room)))
    if not queues:
        return Proposal(destinations=destinations)
    flavors, limits = flavors_for(cluster), Limits()
    if not flavors.nodes and not all(queue.live for queue in queues):
        raise Failure("No queues are proposed, since the cluster has no nodes for work.")
    for _round in range(_MOST_ROUNDS):
        draft = Draft(cluster, supply, queues, flavors, limits)
        check = Check(cluster, room, draft)
        faults, mender = list(check.faults()), Mender(check)
        mender.mend(faults)
        if mender.new_flavors:
            flavors, limits = mender.new_flavors, Limits()
        elif not mender.has_limited:
            return Proposal(draft, destinations, tuple(dict.fromkeys(_warnings(faults))))
    raise Failure("No queues are proposed, since none were found that suit all the work. Survey fewer namespaces.")


def _can_run_again(shape: Shape, room: Room) -> bool:
    """Whether it counts as today's work. A finished job does only as a sign of a pool that is scaled to zero."""
    if shape.has_finished:
        return any(room.is_homeless(pods) and accelerators_of(pods.requests) for pods in shape.pod_sets)
    return any(pods.nodes for pods in shape.pod_sets) or all(
        room.on(pods, ()) for pods in shape.pod_sets if pods.request.count
    )


def _warnings(faults: Sequence[Fault]) -> Iterator[str]:
    """A warning for each fault that is left in what is proposed."""
    for fault in faults:
        queue, title = fault.queue, fault.shape.title
        added = set(fault.flavors).difference(flavor_names(queue.live or {}))
        if fault.problem is Problem.NO_NODE and added:
            yield (
                f"ClusterQueue {queue.name} may give work like {title} the flavor {some_of(fault.flavors)}. "
                f"{fault.cause} Cover accelerators in a resource group of their own, or have the work select by the "
                "flavors' labels."
            )
        elif fault.problem is Problem.KEY_MISSING and added:
            yield (
                f"{title} selects nodes by a label that the flavor {fault.flavors[1]} has and {fault.flavors[0]} "
                "lacks. Kueue before 0.17.6 and 0.18.2 then keeps work like it waiting. Upgrade Kueue, or give both "
                "flavors the label."
            )
        elif fault.problem is Problem.NEVER_ADMITTED and queue.namespaces:
            yield f"ClusterQueue {queue.name} would never admit work like {title}: {fault.cause}. Correct that by hand."


class Mender:
    """One round of mending. It either tightens the draft's limits, or finds other flavors to start again with."""

    def __init__(self, check: Check) -> None:
        self._check, self._draft = check, check.draft
        self._flavors, self._limits = check.draft.flavors, check.draft.limits
        self.new_flavors: Flavors | None = None
        self.has_limited = False
        self._raised: set[Pool] = set()
        self._known_needs: dict[tuple[Queue, str], Amounts] = {}

    def mend(self, faults: Sequence[Fault]) -> None:
        for queue in self._draft.layout:
            for shape in () if queue.live else queue.shapes:
                for pods in (pods for pods in shape.pod_sets if pods.request.count > 1):
                    self._join_spanned(queue, pods, shape.title)
        for fault in faults:
            if self.new_flavors:
                return
            if fault.problem is Problem.NO_NODE:
                self._keep_off(fault)
            elif fault.problem is Problem.NEVER_ADMITTED:
                self._make_room(fault)
            else:
                self._join(fault.flavors, f"{fault.shape.title} selects by a label that only some of them have")

    def _join_spanned(self, queue: Queue, pods: Pods, title: str) -> None:
        """Join flavors that one job runs on, if they are the same hardware or the first has too little for it."""
        for group, needed in self._check.needs(queue, pods):
            homes = flavors_by_node(pods, group, self._flavors)
            for nodes in pods.outside:
                names = [name for name, _count in Counter(map(homes.__getitem__, nodes)).most_common(2)]
                labels = [node_labels_of(obj) for obj in self._check.objects(names)]
                if len(names) < 2 or not (any(labels) or accelerators_of(needed)):
                    continue
                is_alike = labels[0] != labels[1] and all(labels[0].get(key) == labels[1].get(key) for key in LABELS)
                if is_alike or any(self._is_overdrawn((names[0], resource)) for resource in needed):
                    self._join(names, f"{title} runs on several of them")

    def _is_overdrawn(self, pool: Pool) -> bool:
        used = (self._draft.sharing.used[queue.name, *pool] for queue in self._draft.layout)
        return sum(used) > self._flavors.allocatable(*pool)

    def _keep_off(self, fault: Fault) -> None:
        """Keep the work from being given a flavor whose nodes cannot run it."""
        queue, pods, room = fault.queue, fault.pods, self._check.room
        alone = [name for name in fault.flavors if not room.suffices(pods, self._check.objects([name]))]
        # If only their labels together match no node, those of the flavor for CPUs are the ones to lose.
        name = (alone or fault.flavors)[0]
        group = next(group for group in self._draft.layout[queue] if name in group.flavors)
        flavor = self._flavors.by_name.get(name)
        if not flavor or self._limit(fault, flavor, group) or flavor.live:
            return
        why = f"{fault.shape.title} could be sent to nodes that cannot run it"
        others = [each for each in self._check.homes(queue, pods, group) if each != name]
        if alone and others and self._flavors.members(name) and self._join([name, others[0]], why):
            return
        if flavor.labels and not (flavor.accelerators and flavor.is_general):
            self._replace([flavor], {}, why)

    def _limit(self, fault: Fault, flavor: Flavor, group: Group) -> bool:
        """Put the flavor out of the work's reach, if the queue's other work can do with that."""
        queue, pods, sharing = fault.queue, fault.pods, self._draft.sharing
        fitting = self._check.room.on(pods, self._check.objects([flavor.name]))
        if (queue, flavor.name) not in self._known_needs:
            self._known_needs[queue, flavor.name] = self._needed(queue, flavor.name, group)
        needed = self._known_needs[queue, flavor.name]
        why = f"{fault.shape.title} could not run there"
        for resource in accelerators_of(pods.request.one_pod.keys() & group.resources):
            key, most = (queue.name, flavor.name, resource), (fitting + 1) * pods.request.one_pod[resource] - 1
            is_enough = most >= max(needed.get(resource, 0), sharing.used[key] + sharing.surge[key], 1)
            if is_enough and key[1:] in sharing.open and fitting < pods.request.count:
                if most < self._limits.most.get(key, most + 1):
                    self._limits.most[key], self.has_limited = most, True
                    self._limits.notes[queue.name].append(
                        f"It can have at most {most} {resource} of {flavor.name}: {why}."
                    )
                    return True
                return self.has_limited
        in_use = any(sharing.used[queue.name, flavor.name, resource] for resource in group.resources)
        if needed or in_use or flavor.name in flavor_names(queue.live or {}):
            return False
        if flavor.name not in self._limits.left_out[queue.name]:
            self._limits.left_out[queue.name].add(flavor.name)
            self._limits.notes[queue.name].append(f"It lacks the flavor {flavor.name}: {why}.")
        self.has_limited = True
        return True

    def _needed(self, queue: Queue, name: str, group: Group) -> Amounts:
        """The most that any work of the queue needs of a flavor that is the best for it."""
        most: Amounts = {}
        for pods in all_pods(queue.shapes):
            for each, needed in self._check.needs(queue, pods):
                if each is group and self._check.homes(queue, pods, group)[:1] == [name]:
                    most = larger(most, needed)
        return most

    def _make_room(self, fault: Fault) -> None:
        """Give work that would never be admitted a flavor, and enough quota of it."""
        queue, title, trees = fault.queue, fault.shape.title, self._draft.queues.trees
        wanted: dict[Pool, Fraction] = defaultdict(Fraction)
        for pods in fault.shape.pod_sets:
            lacking = set(pods.request.one_pod)
            for group, needed in self._check.needs(queue, pods):
                if not (homes := self._check.homes(queue, pods, group)):
                    continue
                lacking -= needed.keys()
                fits = [
                    name for name in homes if all(n <= trees.most(queue.name, (name, r)) for r, n in needed.items())
                ]
                if not fits and pods.request.count > 1 and self._join(homes[:2], f"{title} is too large for either"):
                    return
                for resource, amount in needed.items():
                    wanted[(fits or homes)[0], resource] += amount
            if lacking and self._check.room.is_homeless(pods):
                self._add_flavor_without_nodes(pods, lacking, title)
        for pool, amount in wanted.items():
            key, short = (queue.name, *pool), amount - trees.most(queue.name, pool)
            # What one queue gets the others can borrow, so they wait for the next round.
            if (
                short > 0
                and pool in self._draft.sharing.open
                and pool not in self._raised
                and key not in self._limits.most
            ):
                self._raised.add(pool)
                self._limits.extra[key], self.has_limited = self._limits.extra.get(key, 0) + short, True
                self._limits.notes[queue.name].append(
                    f"It has {format_quantity(short, pool[1])} {pool[1]} of {pool[0]} that no node has to spare, "
                    f"or {title} would never start."
                )

    def _add_flavor_without_nodes(self, pods: Pods, lacking: set[str], title: str) -> None:
        accelerators = frozenset(filter(is_accelerator, lacking))
        # Beside accelerators, a flavor for CPUs has no labels.
        labels = dict(sorted(pods.spec["nodeSelector"].items())[:8])
        if accelerators_of(pods.requests) and not accelerators:
            labels = {}
        for other in self._flavors.by_name.values():
            if other.labels == labels and all(map(other.offers, accelerators or lacking)) and not other.taints:
                return
        note = f"{title} needs nodes that do not exist now. Raise the quota to what an autoscaler may add."
        flavor = Flavor("", labels, (), accelerators, not accelerators, note=note)
        noun = title_of(labels, accelerators)
        self.new_flavors = self._flavors.adding(f"{noun[:40]} {NO_NODES}", flavor, self._draft.queues.catalog.flavors)

    def _join(self, names: Sequence[str], why: str) -> bool:
        """Make one flavor of several, if all are new."""
        flavors = [self._flavors.by_name.get(name) for name in names]
        joinable = [each for each in flavors if each and not each.live and each.name != HOSTS]
        if self.new_flavors or len(joinable) < 2 or len({each.is_general for each in joinable}) > 1:
            return False
        shared = {key: value for key, value in joinable[0].labels.items() if joinable[1].labels.get(key) == value}
        self._replace(joinable, shared, why)
        return True

    def _replace(self, old: Sequence[Flavor], labels: dict[str, str], why: str) -> None:
        """Put one flavor with fewer labels in the place of these, and of any new one that it cannot be told from."""
        taints = tuple(taint for taint in old[0].taints if all(taint in each.taints for each in old))
        accelerators = frozenset[str]().union(*(each.accelerators for each in old))
        names = {each.name for each in old}
        is_empty = all(NO_NODES in name for name in names)
        for other in () if is_empty else self._flavors.by_name.values():
            is_rival = other.accelerators & accelerators if accelerators else not other.accelerators
            if is_rival and (other.labels, other.taints, other.live) == (labels, taints, None) and other.name != HOSTS:
                names.add(other.name)
                accelerators |= other.accelerators
        noun = title_of(labels, accelerators)
        note = old[0].note if is_empty else f"These nodes are not told apart any further, since {why}."
        flavor = replace(old[0], labels=labels, taints=taints, accelerators=accelerators, note=note)
        taken = self._draft.queues.catalog.flavors.keys() - names
        self.new_flavors = self._flavors.without(*names).adding(old[0].name if is_empty else noun, flavor, taken)
