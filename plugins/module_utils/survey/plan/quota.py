"""How what the nodes have is shared out. A quota that exists changes only if its nodes have, or a new team needs it."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from statistics import mode

from ...kube.quantity import Amounts, add, counts_bytes
from ...kueue.admission.quota import BORROWING, LENDING, NOMINAL, Pool, QuotaKey, quotas_of
from ...kueue.api.usage import charged
from ...kueue.plan.charging.forecast import held_by
from ...task.quota import is_accelerator
from ..model.cluster import Cluster
from ..model.hardware import accelerators_of
from ..model.running import total
from ..model.shapes import Pods, all_pods
from .flavors import HOSTS, NO_NODES, Flavors
from .queues import COHORT, Group, Queue

_ZERO = Fraction(0)


def no_limit(resource: str) -> Fraction:
    """A quota that no work reaches. Kueue has no word for that."""
    return Fraction(2**50 if counts_bytes(resource) else 10**6)


def stands_apart(pool: Pool, quota: Amounts, *, of_services: bool) -> bool:
    """Whether a quota that exists is no part of what the nodes have: it is no limit, or only a team's ceiling."""
    resource, nominal = pool[1], quota[NOMINAL]
    # Nodes may have millions of a device that is counted in megabytes.
    is_beyond_nodes = nominal > no_limit(resource) and (resource == "cpu" or counts_bytes(resource))
    is_ceiling = pool[0] == HOSTS and quota.get(LENDING) == 0 and not of_services
    return nominal == no_limit(resource) or is_beyond_nodes or is_ceiling


@dataclass(slots=True)
class Limits:
    """What the check has found that the queues must keep to."""

    # By ClusterQueue, the flavors that it must not list.
    left_out: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The most that a ClusterQueue may reach, with what it borrows.
    most: dict[QuotaKey, Fraction] = field(default_factory=dict)
    # What it gets beyond what the nodes have, since its largest work would never start otherwise.
    extra: dict[QuotaKey, Fraction] = field(default_factory=dict)
    # By ClusterQueue, a sentence on each of these.
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))


class Supply:
    """What the nodes of each flavor have for the queues."""

    def __init__(self, cluster: Cluster) -> None:
        fixed = defaultdict(list)
        for each in cluster.pods:
            if each.beyond_reach and not each.queued:
                fixed[each.pod.node].append(each)
        settings = cluster.snapshot.settings

        def as_charged(amounts: Amounts) -> Amounts:
            return charged(amounts, settings.excluded_prefixes, settings.transformations, settings.version)

        # By node, what pods hold there that no queue will ever have.
        self.held = {
            node.name: add(total(fixed[node.name]), cluster.others.get(node.name, {})) for node in cluster.nodes
        }
        # By node, that and what it has, as Kueue would charge them.
        self._held = {name: as_charged(amounts) for name, amounts in self.held.items()}
        self.allocatable = {node.name: as_charged(node.allocatable) for node in cluster.nodes}
        on_nodes = {name for amounts in self.allocatable.values() for name in amounts}
        # Devices that are claimed, but that no ResourceSlice shows.
        self.unknown = set(map(cluster.claims.resource_of, cluster.claimed_classes)) - on_nodes
        self._cohorts = [quotas_of(obj) for obj in cluster.snapshot.catalog.cohorts.values()]
        self.in_use = held_by(cluster.snapshot.workloads.values())

    def left(self, flavors: Flavors, pool: Pool) -> Fraction:
        """What the available nodes have, less what other pods hold and what Cohorts give out."""
        resource, left = pool[1], -self._of_cohorts(pool)
        for node in flavors.nodes_of(*pool):
            if node.available:
                left += max(self.allocatable[node.name].get(resource, 0) - self._held[node.name].get(resource, 0), 0)
        return max(left, _ZERO)

    def is_out_of_step(self, flavors: Flavors, pool: Pool, quota: Fraction) -> bool:
        """Whether the ClusterQueues' quota is more than the nodes have, or leaves a good part of a node unused."""
        sizes = list(filter(None, (self.allocatable[node.name].get(pool[1]) for node in flavors.nodes_of(*pool))))
        if not sizes:
            return False  # An autoscaler may bring them back.
        slack = Fraction(1) if is_accelerator(pool[1]) else min(sizes) / 2
        # Cordoned nodes count here, so that a drain does not lower quota.
        return quota + self._of_cohorts(pool) > sum(sizes) or self.left(flavors, pool) - quota >= slack

    def _of_cohorts(self, pool: Pool) -> Fraction:
        return sum((quotas[pool][NOMINAL] for quotas in self._cohorts if pool in quotas), _ZERO)


def flavors_by_node(pods: Pods, group: Group, flavors: Flavors) -> dict[str, str]:
    """The flavor in a group of each node that the pods are on. The first stands in for one that it does not list."""
    requested = accelerators_of(name for name in group.resources if name in pods.request.one_pod)
    homes = flavors.homes(requested[0] if requested else "cpu")
    return {node: homes[node] if homes.get(node) in group.flavors else group.flavors[0] for node in pods.nodes}


class Sharing:
    """The nominal quota of each ClusterQueue, flavor and resource."""

    def __init__(
        self, cluster: Cluster, supply: Supply, flavors: Flavors, layout: Mapping[Queue, list[Group]], limits: Limits
    ) -> None:
        self._shares, self._supply, self._flavors, self._limits = cluster.shares, supply, flavors, limits
        self.used: dict[QuotaKey, Fraction] = defaultdict(Fraction, supply.in_use)
        self.surge: dict[QuotaKey, Fraction] = defaultdict(Fraction)
        self.quota: dict[QuotaKey, Fraction] = {}
        # Quota that stands outside the sums, and so is not lent.
        self.apart: set[QuotaKey] = set()
        # The pools that are new, resized or listed by a further queue. Only their quota may change.
        self.open: set[Pool] = set()
        self._live = {(queue.name, *pool) for queue in layout for pool in queue.live_quotas}
        self._members: dict[Pool, list[Queue]] = defaultdict(list)
        for queue, groups in layout.items():
            for group in groups:
                self._add(queue, group)
        self._accelerator_users = {queue.team or queue.name for queue in layout if _has_accelerators(queue)}
        changed = {name for name in flavors.by_name if self._has_changed(name)}
        resized = {pool for pool in self._members if pool[0] in changed and self._follows_nodes(pool)}
        resized |= {pool for pool in self._members if self._is_superseded(pool)}
        # What a queue had before it stood apart goes to the others, which could borrow it until now.
        resized |= {key[1:] for key in self.apart if key in self._live}
        pools = defaultdict(list)
        for pool in self._members:
            pools[pool[1]].append(pool)
        for resource in pools:
            self._share_out(pools[resource], resized)
        queues = {queue.name: queue for queue in layout}
        for key, amount in limits.extra.items():
            self.quota[key] += amount
            if key not in self._live:
                self._take_from_other_cohorts(queues[key[0]], key[1:], amount)

    def _take_from_other_cohorts(self, taker: Queue, pool: Pool, amount: Fraction) -> None:
        """Make up for extra quota out of idle quota that the queue cannot borrow."""
        others = (queue for queue in self._members[pool] if queue.cohort != taker.cohort and not queue.is_for_services)
        keys = [(queue.name, *pool) for queue in others]
        idle = {key: self.quota[key] - self.used[key] - self._limits.extra.get(key, 0) for key in keys}
        unit = _unit(pool[1], amount)
        for key, part in _divide(math.ceil(amount / unit) * unit, idle, unit).items():
            self.quota[key] -= part

    def _add(self, queue: Queue, group: Group) -> None:
        """Note what the queue has and uses in one of its groups."""
        for pool in ((flavor, resource) for flavor in group.flavors for resource in group.resources):
            key, live = (queue.name, *pool), queue.live_quotas.get(pool)
            self.quota[key] = live[NOMINAL] if live else _ZERO
            if live and stands_apart(pool, live, of_services=queue.is_for_services):
                continue
            # A queue that was proposed for work with accelerators alone lends this quota, and has other flavors too.
            was_shared = bool(live and LENDING not in live and queue.cohort and len(group.flavors) > 1)
            is_mixed = pool[0] == HOSTS and queue.mixes_work and (not live or was_shared)
            if is_mixed or (not live and pool[1] in self._supply.unknown):
                self.quota[key] = max(self.quota[key], self._stated(queue).get(pool[1], no_limit(pool[1])))
                self.apart.add(key)
            else:
                self._members[pool].append(queue)
        for pods in all_pods(queue.shapes):
            counts: Counter[str] = Counter()
            homes = flavors_by_node(pods, group, self._flavors)
            # An import charges a whole pod set to one flavor.
            for nodes, count in pods.outside.items():
                counts[homes[nodes[0]] if len(nodes) == 1 else mode(homes[node] for node in nodes)] += count
            for flavor, count in counts.items():
                for resource in pods.request.one_pod.keys() & group.resources:
                    self.used[queue.name, flavor, resource] += pods.request.one_pod[resource] * count
        # Room for the largest rollout is enough, since the others can follow it.
        for shape in queue.shapes if queue.is_for_services else ():
            pods = shape.pod_sets[0]
            for flavor in set(flavors_by_node(pods, group, self._flavors).values()):
                for resource in pods.request.one_pod.keys() & group.resources:
                    key = queue.name, flavor, resource
                    self.surge[key] = max(self.surge[key], pods.request.one_pod[resource] * shape.surge)

    def _stated(self, queue: Queue) -> Amounts:
        share = self._shares.get(queue.team)
        return share.amounts if share and not queue.is_for_services else {}

    def _sum(self, pool: Pool) -> Fraction:
        return sum((self.quota[queue.name, *pool] for queue in self._members.get(pool, ())), _ZERO)

    def _has_changed(self, name: str) -> bool:
        """Whether a flavor's nodes are no longer those that its quota was made for."""
        flavors = self._flavors
        flavor = flavors.by_name[name]
        if flavor.is_new or flavor.record:
            is_drained = bool(flavor.record) and flavor.recorded == flavors.installed(name)
            return flavor.record != flavors.record_of(name) and not is_drained
        # People may lay two flavors over the same nodes.
        for resource in flavor.accelerators or ("cpu",):
            nodes = flavors.nodes_of(name, resource)
            for other in flavors.offering(resource):
                if not flavors.nodes_of(other.name, resource) and any(node.has(other.labels) for node in nodes):
                    return False
        if flavor.accelerators:
            return any(self._is_out_of_step((name, resource)) for resource in flavor.accelerators)
        # They may also give out fewer or more CPUs than there are. But release 1.1.0, which left no record, proposed
        # all that the nodes had. Its queues are known by their cohort, and by covering ephemeral-storage.
        was_proposed = {queue.cohort for queue in self._members.get((name, "ephemeral-storage"), ())} == {COHORT}
        return was_proposed and all(self._is_out_of_step((name, resource)) for resource in ("cpu", "memory"))

    def _is_out_of_step(self, pool: Pool) -> bool:
        return pool in self._members and self._supply.is_out_of_step(self._flavors, pool, self._sum(pool))

    def _follows_nodes(self, pool: Pool) -> bool:
        """Whether a quota of a flavor whose nodes have changed is to change too. None is lowered for more nodes."""
        supply, flavors = self._supply, self._flavors
        flavor = flavors.by_name[pool[0]]
        accelerators = [(pool[0], resource) for resource in flavor.accelerators]
        has_grown = any(self._sum(each) < supply.left(flavors, each) for each in accelerators)
        if recorded := flavor.recorded:
            installed = flavors.installed(flavor.name)
            has_grown = has_grown or all(installed.get(name, 0) >= amount for name, amount in recorded.items())
        # An autoscaler adds nodes only for work that has been admitted.
        if (has_grown or NO_NODES in flavor.name) and self._sum(pool) > supply.left(flavors, pool):
            return False
        return self._is_out_of_step(pool)

    def _is_superseded(self, pool: Pool) -> bool:
        """Whether it stood in for nodes of an unknown model, and new flavors now give out as much."""
        flavors = self._flavors
        flavor = flavors.by_name.get(pool[0])
        if not (flavor and flavor.live and NO_NODES in flavor.name and pool[1] in flavor.accelerators) or flavor.labels:
            return False
        arrived = (flavors.allocatable(each.name, pool[1]) for each in flavors.offering(pool[1]) if each.is_new)
        return 0 < self._sum(pool) <= sum(arrived)

    def _share_out(self, pools: Sequence[Pool], resized: set[Pool]) -> None:
        """Set the quota of one resource on all its flavors."""
        free: dict[Pool, Fraction] = {}
        takers: dict[Pool, list[Queue]] = {}
        units: dict[Pool, Fraction] = {}
        for pool in pools:
            members, before = self._members[pool], self._sum(pool)
            new = [queue for queue in members if pool not in queue.live_quotas]
            is_resized = pool in resized
            if not (new or is_resized):
                continue
            self.open.add(pool)
            left = self._supply.left(self._flavors, pool)
            free[pool], units[pool] = self._cover_use(pool, new, left if is_resized else max(left, before))
            takers[pool] = [queue for queue in (members if is_resized else new) if self._takes_spare(queue, pool)]
        if not free:
            return

        def give(pool: Pool, wishes: Mapping[Queue, Fraction]) -> None:
            room = {}
            for queue, wish in wishes.items():
                key = queue.name, *pool
                room[key] = min(wish, self._limits.most[key] - self.quota[key]) if key in self._limits.most else wish
            for key, amount in _divide(free[pool], room, units[pool]).items():
                self.quota[key] += amount
                free[pool] -= amount

        def still_due(queue: Queue, resource: str) -> Fraction:
            own = ((other.name, *pool) for pool in pools for other in self._members[pool] if other.team == queue.team)
            return self._stated(queue)[resource] - sum(self.quota[key] for key in own)

        # A stated share is filled first, from the flavors that its team uses and then from the others.
        for anywhere in (False, True):
            for pool in free:
                stated = [queue for queue in takers[pool] if pool[1] in self._stated(queue)]
                stated = [queue for queue in stated if anywhere or self.used[queue.name, *pool]]
                give(pool, {queue: still_due(queue, pool[1]) for queue in stated})
        for pool in free:
            others = [queue for queue in takers[pool] if pool[1] not in self._stated(queue)]
            if is_accelerator(pool[1]):
                users = [queue for queue in others if (queue.team or queue.name) in self._accelerator_users]
                give(pool, dict.fromkeys(users, free[pool]))
            give(pool, dict.fromkeys(others, free[pool]))

    def _takes_spare(self, queue: Queue, pool: Pool) -> bool:
        flavor = self._flavors.by_name.get(pool[0])
        # On a proposed flavor, a borrowingLimit keeps the queue's large pods off small nodes.
        is_capped = bool(flavor and flavor.record) and BORROWING in queue.live_quotas.get(pool, {})
        return not (queue.is_for_services or is_capped)

    def _cover_use(self, pool: Pool, new: Sequence[Queue], capacity: Fraction) -> tuple[Fraction, Fraction]:
        """Give the new queues what they use, within the capacity. Returns what is free, and the unit to give it in."""
        members, quota = self._members[pool], self.quota
        keys = {queue: (queue.name, *pool) for queue in members}
        room = capacity - sum(self.used[keys[queue]] for queue in members if queue.is_for_services)
        surges = _ZERO
        for key in map(keys.__getitem__, new):
            surge = max(min(self.surge[key], room - surges), _ZERO)
            quota[key] = self.used[key] + surge
            surges += surge
        for key in self._limits.most.keys() & keys.values():
            quota[key] = min(quota[key], self._limits.most[key])
        unit = _unit(pool[1], abs(capacity - self._sum(pool)) / len(members))
        if self._sum(pool) < capacity:
            for key in map(keys.__getitem__, new):
                quota[key] = math.ceil(quota[key] / unit) * unit

        def take(amount: Fraction, room: Mapping[QuotaKey, Fraction]) -> None:
            for key, part in _divide(math.ceil(amount / unit) * unit, room, unit).items():
                quota[key] -= part

        # What is too much comes from idle quota, that of services last.
        for of_services in (False, True):
            old = [
                keys[queue] for queue in members if pool in queue.live_quotas and queue.is_for_services == of_services
            ]
            take(self._sum(pool) - capacity, {key: quota[key] - self.used[key] - self.surge[key] for key in old})
        # On full nodes, services get their room to roll as batch work ends.
        batch = [keys[queue] for queue in new if not queue.is_for_services]
        take(min(self._sum(pool) - capacity, surges), {key: quota[key] for key in batch})
        return max(capacity - self._sum(pool), _ZERO), unit


def _has_accelerators(queue: Queue) -> bool:
    """Whether its work asks for accelerators, or it has quota of some."""
    own = (pool[1] for pool, quota in queue.live_quotas.items() if quota[NOMINAL])
    return bool(accelerators_of((*queue.resources, *own)))


def _unit(resource: str, each: Fraction) -> Fraction:
    """The roundest unit that loses little where each queue gets or gives about this much."""
    units = [Fraction(1)]
    if resource == "cpu":
        units = [Fraction(1), Fraction(1, 10), Fraction(1, 1000)]
    elif counts_bytes(resource):
        units = [Fraction(2**30), Fraction(2**20), Fraction(1)]
    return next((unit for unit in units if 4 * unit <= each), units[-1])


def _divide(amount: Fraction, room: Mapping[QuotaKey, Fraction], unit: Fraction) -> dict[QuotaKey, Fraction]:
    """Equal parts of an amount, in whole units. What one has no room for goes to the others."""
    left, parts = max(amount // unit, 0), {}
    for index, key in enumerate(sorted(room, key=room.__getitem__)):
        part = max(min(room[key] // unit, math.ceil(Fraction(left, len(room) - index))), 0)
        parts[key], left = part * unit, left - part
    return parts
