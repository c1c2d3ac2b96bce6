"""Which queue each team's work goes to, and which flavors and resources each ClusterQueue lists."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...kube.objects import Json
from ...kueue.admission.quota import LENDING, NOMINAL, Pool, quotas_of
from ...kueue.api.cluster_queues import cohort_of, covered_resources, resource_groups
from ...kueue.api.local_queues import LocalQueue
from ...kueue.model.snapshot import Snapshot
from ...task.quota import is_accelerator
from ..model.cluster import Cluster
from ..model.hardware import accelerators_of, variant_labels
from ..model.shapes import Shape, all_pods
from ..model.teams import Place
from .flavors import HOSTS, Flavor, Flavors, names_for

COHORT, MAIN, SERVICES = "teams", "main", "services"
_SERVICES_NAME = re.compile(rf"-{SERVICES}(-\d+)?$")
# So much of a team's name leaves room for that ending.
_LONGEST_STEM = 47


@dataclass(frozen=True, slots=True)
class Destination:
    """The LocalQueue for one team's batch work, or for its services, in one namespace."""

    local_queue: str
    cluster_queue: str
    exists: bool


@dataclass(eq=False)
class Queue:
    """A ClusterQueue that exists or is to be made, with the work that goes to it."""

    name: str
    live: Json | None
    cohort: str
    team: str = ""
    is_for_services: bool = False
    # The namespaces that get a new LocalQueue to it.
    namespaces: set[str] = field(default_factory=set)
    shapes: list[Shape] = field(default_factory=list)
    # Whether work that waits for a node could use up any quota of CPUs that its work with accelerators has.
    # Kueue cannot tell the two kinds apart, so such a queue has no limit on the flavor of accelerators' hosts.
    mixes_work: bool = False

    @cached_property
    def resources(self) -> set[str]:
        """What its work asks for."""
        return {name for shape in self.shapes for name in shape.resources}

    @cached_property
    def live_quotas(self) -> dict[Pool, Json]:
        return quotas_of(self.live)


@dataclass(slots=True)
class Group:
    """One resource group of a ClusterQueue."""

    resources: list[str]
    flavors: list[str]


def destinations_of(cluster: Cluster) -> dict[Place, Destination]:
    """A LocalQueue for each team's work in each namespace: one that exists and will do, or else a new one."""
    snapshot = cluster.snapshot
    places = {each.place for each in cluster.pods if not (each.queued or each.beyond_reach)}
    places |= {shape.place for shape in cluster.shapes if not (shape.queue or shape.has_finished)}
    # A team that has only services today may submit a job tomorrow.
    places |= {place._replace(is_service=False) for place in places}
    names = _cluster_queue_names(sorted({place.team for place in places}), snapshot)
    existing = defaultdict(list)
    for key in sorted(snapshot.queues):
        existing[key[0]].append(snapshot.queues[key])
    found: dict[Place, Destination] = {}
    for place in sorted(places):
        # A label's value must map to one name everywhere.
        cluster_queue = names[place.team, place.is_service]
        name = cluster_queue if place.source else SERVICES if place.is_service else MAIN
        own = next((queue for queue in existing[place.namespace] if queue.key[1] == name), None)
        if not (own or place.source or place.is_service):
            own = _other_local_queue(existing[place.namespace], cluster_queue)
        if own:
            found[place] = Destination(own.key[1], own.cluster_queue, exists=True)
            continue
        found[place] = Destination(name, cluster_queue, exists=False)
        batch = found[place._replace(is_service=False)]
        # Queues that people have laid out themselves are taken as they are.
        if batch.exists and cohort_of(snapshot.catalog.cluster_queues.get(batch.cluster_queue, {})) != COHORT:
            found[place] = batch
    return found


def _cluster_queue_names(teams: Sequence[str], snapshot: Snapshot) -> dict[tuple[str, bool], str]:
    """By team and whether it is for services. Team `a-services` must not share a queue with the services of `a`."""
    live = snapshot.catalog.cluster_queues
    batch = names_for(teams, {"default", *(name for name in live if is_for_services(name, live[name]))})
    taken = {*batch.values(), *(queue.cluster_queue for key, queue in snapshot.queues.items() if key[1] == MAIN)}
    names = {(team, False): name for team, name in batch.items()}
    for team in teams:
        (names[team, True],) = names_for([f"{team[:_LONGEST_STEM]} {SERVICES}"], taken).values()
        taken.add(names[team, True])
    return names


def is_for_services(name: str, cluster_queue: Json) -> bool:
    """Whether a ClusterQueue is named as one for services, and keeps its quota to itself."""
    if not _SERVICES_NAME.search(name):
        return False
    # Batch work may keep its quota of the accelerators' hosts too.
    quotas = [quota for pool, quota in quotas_of(cluster_queue).items() if quota[NOMINAL] and pool[0] != HOSTS]
    return not quotas or any(quota.get(LENDING) == 0 for quota in quotas)


def _other_local_queue(queues: Iterable[LocalQueue], cluster_queue: str) -> LocalQueue | None:
    """The LocalQueue that will do for a namespace's batch work, though it is not named as ours would be."""
    usable = [queue for queue in queues if queue.key[1] != SERVICES]
    return min(usable, key=lambda queue: queue.cluster_queue != cluster_queue, default=None)


def queues_of(cluster: Cluster, destinations: Mapping[Place, Destination], shapes: Iterable[Shape]) -> list[Queue]:
    """All ClusterQueues by name, with the new ones. Those join the cohort that has the most."""
    live = cluster.snapshot.catalog.cluster_queues
    cohorts = Counter(filter(None, (cohort_of(live[name]) for name in sorted(live))))
    cohort = cohorts.most_common(1)[0][0] if cohorts else COHORT
    queues = {
        name: Queue(name, obj, cohort_of(obj), is_for_services=is_for_services(name, obj)) for name, obj in live.items()
    }
    for place, each in destinations.items():
        if not each.exists:
            new = Queue(each.cluster_queue, None, cohort, is_for_services=place.is_service)
            queues.setdefault(each.cluster_queue, new).namespaces.add(place.namespace)
    for place, each in destinations.items():
        # A LocalQueue that names a missing ClusterQueue is the import's to complain of.
        if each.cluster_queue in queues:
            queues[each.cluster_queue].team = place.team
    for shape in shapes:
        target = cluster.snapshot.queues.get((shape.place.namespace, shape.queue)) or destinations.get(shape.place)
        if target and target.cluster_queue in queues:
            queues[target.cluster_queue].shapes.append(shape)
    has_pinned_cpu_work = cluster.has_pinned_cpu_work
    for queue in queues.values():
        has_cpu_work = not all(accelerators_of(shape.resources) for shape in queue.shapes)
        if accelerators_of(queue.resources) and not queue.is_for_services:
            queue.mixes_work = has_cpu_work or has_pinned_cpu_work
    return [queues[name] for name in sorted(queues)]


def groups_of(
    queue: Queue, flavors: Flavors, resources: Sequence[str], wanted: Collection[str], left_out: Collection[str]
) -> list[Group]:
    """The queue's resource groups, with each of `wanted` covered and with the new flavors but for those `left_out`.

    `resources` has all that may be covered, in order. What a ClusterQueue has keeps its place.
    """
    groups = []
    for live in resource_groups(queue.live or {}):
        groups.append(Group(list(live["coveredResources"]), [flavor["name"] for flavor in live["flavors"]]))
    covered = covered_resources(queue.live or {})
    ranked = [flavor for flavor in _ranked(queue, flavors) if flavor.name not in left_out]
    for resource in resources:
        if resource not in covered and resource not in wanted:
            continue
        offering = [flavor for flavor in ranked if flavor.offers(resource)]
        group = _group_for(resource, groups, offering)
        listed = {name for each in groups for name in each.flavors}
        if group.flavors and (resource in covered or not is_accelerator(resource)):
            # It has passed over the flavors that exist, and takes one for accelerators only with them.
            offering = [flavor for flavor in offering if flavor.is_new or flavor.name == HOSTS]
            offering = [each for each in offering if resource in (each.accelerators or ("cpu",))]
        added = [flavor.name for flavor in offering if flavor.name not in listed]
        group.flavors = added + group.flavors if HOSTS in added else group.flavors + added
        if resource not in covered:
            group.resources.append(resource)
        if group.flavors and group not in groups:
            groups.append(group)
    return groups


def _group_for(resource: str, groups: Sequence[Group], offering: Sequence[Flavor]) -> Group:
    """The group that covers a resource or is the place for it, or else a new one."""
    covering = [group for group in groups if resource in group.resources]
    # No flavor may be in two groups.
    sharing = [group for group in groups if any(flavor.name in group.flavors for flavor in offering)]
    if is_accelerator(resource) and not any(flavor.is_general for flavor in offering):
        alike = [group for group in groups if accelerators_of(group.resources)]
    else:
        alike = [group for group in groups if "cpu" in group.resources]
    return [*covering, *sharing, *alike, Group([], [])][0]


def _ranked(queue: Queue, flavors: Flavors) -> list[Flavor]:
    """The flavors that the queue may list. New work gets the first with room, so those that it uses come first."""
    selected: set[str] = set()
    used: set[str] = set()
    pinned: Counter[str] = Counter()
    for pods in all_pods(queue.shapes):
        homes = [flavors.homes(resource) for resource in accelerators_of(pods.requests) or ["cpu"]]
        own = {each[node] for each in homes for node in pods.nodes if node in each}
        used |= own
        selected |= {each.key for each in pods.selection.requirements}
        pinned.update(own if pods.selection.requirements else ())

    def rank(flavor: Flavor) -> tuple[object, ...]:
        return (
            # A service must not take the reserve of another that cannot have the tainted flavor in turn.
            not (queue.is_for_services and flavor.taints and flavor.name in used),
            flavor.name != HOSTS,
            flavor.name not in used,
            # Work that selects by a label is charged to any earlier flavor that lacks it.
            -len(selected & flavor.labels.keys()),
            -len(flavor.taints) if flavor.name in used else len(flavor.taints),
            # Work that can run anywhere leaves room to the work that cannot.
            pinned[flavor.name],
            bool(flavor.accelerators),
            len(variant_labels(flavor.labels)),
        )

    usable = list(flavors.by_name.values())
    if HOSTS not in used and not accelerators_of(queue.resources):
        usable = [flavor for flavor in usable if flavor.name != HOSTS]
    elif HOSTS in flavors.by_name and queue.mixes_work:
        usable = [flavor for flavor in usable if flavor.name == HOSTS or flavor.accelerators]
    return sorted(usable, key=rank)
