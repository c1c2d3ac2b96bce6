"""Whether work like today's would start under a draft's queues, and on nodes that can run it."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from ...kube.nodes import NAME_FIELD, Node, why_no_node
from ...kube.objects import Json
from ...kube.quantity import Amounts, times
from ...kueue.admission.eligibility import beyond_quota, selector_clash, untolerated_taint
from ...kueue.admission.state import Request
from ...kueue.admission.verdict import Outcome, judge
from ...kueue.api.flavors import node_labels_of
from ...kueue.api.versions import COMPARES_OWN_KEYS
from ..model.cluster import Cluster
from ..model.hardware import LABELS, accelerators_of
from ..model.shapes import Pods, Shape, all_pods
from .draft import Draft
from .queues import Group, Queue
from .quota import Supply, flavors_by_node


class Problem(Enum):
    # Kueue may give it flavors whose nodes cannot run it.
    NO_NODE = auto()
    # Kueue would not admit it even in an idle cohort.
    NEVER_ADMITTED = auto()
    # A Kueue that compares selectors on the keys of all flavors would refuse it the one that it runs on.
    KEY_MISSING = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    problem: Problem
    queue: Queue
    shape: Shape
    pods: Pods
    # The flavors that it is about, and the cause in words.
    flavors: tuple[str, ...] = ()
    cause: str = ""


class Room:
    """How many pods of a pod set the nodes could run if no queued work were on them."""

    def __init__(self, cluster: Cluster, supply: Supply) -> None:
        self._ignored = supply.unknown
        keys = {each.key for pods in all_pods(cluster.shapes) for each in pods.selection.requirements}
        keys.update(LABELS, *map(node_labels_of, cluster.snapshot.catalog.flavors.values()))
        # Thousands of nodes are of a handful of sorts.
        sorts = defaultdict(list)
        for node in cluster.nodes:
            labels = frozenset(each for each in node.labels.items() if each[0] in keys)
            name = node.name if NAME_FIELD in keys else ""
            sorts[name, labels, node.taints, node.available, frozenset(node.allocatable.items())].append(node)
        self._sorts = []
        for nodes in sorts.values():
            # What is held on every one of them, as by a DaemonSet, no pod can ever have.
            held = [supply.held[node.name] for node in nodes]
            free = {name: n - min(each.get(name, 0) for each in held) for name, n in nodes[0].allocatable.items()}
            self._sorts.append((replace(nodes[0], allocatable=free), len(nodes)))
        # By label, the places in that list of the sorts that have it.
        self._labelled = defaultdict(list)
        for index, (node, _count) in enumerate(self._sorts):
            for label in (*node.labels.items(), (NAME_FIELD, node.name)):
                if label[0] in keys:
                    self._labelled[label].append(index)
        # A pod that only waits may ask for more than any node will ever have.
        self._recurring = set(all_pods([shape for shape in cluster.shapes if shape.recurs]))
        self._known: dict[object, int] = {}
        self._homeless: dict[Pods, bool] = {}

    def is_homeless(self, pods: Pods) -> bool:
        """Whether no node has the labels and the resources that it asks for, as when its pool is scaled to zero."""
        if pods not in self._homeless:
            requests = self._requests(pods)
            homes = [node for node, _count in self._candidates(pods) if requests.keys() <= node.allocatable.keys()]
            for name in accelerators_of(requests) if pods in self._recurring and not pods.nodes else ():
                homes = [node for node in homes if node.allocatable[name] >= requests[name]]
            self._homeless[pods] = not any(map(pods.selection.selects, homes))
        return self._homeless[pods]

    def on(self, pods: Pods, flavors: Sequence[Json]) -> int:
        """How many of the pod set's pods fit once it has these flavors."""
        specs = [
            flavor["spec"] for flavor in flavors if node_labels_of(flavor) or "tolerations" in flavor.get("spec", ())
        ]
        key = pods, str(specs)
        if key not in self._known:
            self._known[key] = self._count(pods, flavors)
        return self._known[key]

    def suffices(self, pods: Pods, flavors: Sequence[Json]) -> bool:
        """Whether the flavors cost the pod set none of the room that it needs and has without them."""
        return self.on(pods, flavors) >= self.on(pods, ())

    def why_not(self, pods: Pods, flavors: Sequence[Json]) -> str:
        reason = why_no_node(
            (node for node, _count in self._candidates(pods)), pods.spec, self._requests(pods), flavors
        )
        return str(reason or f"Their nodes have room for {self.on(pods, flavors)} of its {pods.request.count} pods.")

    def _candidates(self, pods: Pods) -> list[tuple[Node, int]]:
        """The sorts that the pod set may select. Work that names its node is so spared a look at every other."""
        indexes: set[int] = set()
        for term in pods.selection.terms:
            having = [
                [index for value in each.values for index in self._labelled.get((each.key, value), ())]
                for each in term.requirements
                if each.operator == "In"
            ]
            if not having:
                return self._sorts
            fewest = min(having, key=len)
            indexes.update(fewest)
        return [self._sorts[index] for index in sorted(indexes)]

    def _requests(self, pods: Pods) -> Amounts:
        return {name: amount for name, amount in pods.requests.items() if name not in self._ignored}

    def _count(self, pods: Pods, flavors: Sequence[Json]) -> int:
        labels = {key: value for flavor in flavors for key, value in node_labels_of(flavor).items()}
        wanted, requests = pods.request.count, self._requests(pods)
        if self.is_homeless(pods):
            # All that is known of the nodes to come is that they have the labels that it selects.
            return wanted if labels.keys() <= {each.key for each in pods.selection.requirements} else 0
        fitting = 0
        for node, count in self._candidates(pods):
            if node.has(labels) and not why_no_node([node], pods.spec, requests, flavors):
                fitting += count * min((node.allocatable[name] // n for name, n in requests.items()), default=wanted)
            if fitting >= wanted:
                return wanted
        return fitting


class Check:
    """Asks the model of admission and the nodes about one draft."""

    def __init__(self, cluster: Cluster, room: Room, draft: Draft) -> None:
        self.room, self.draft, self._namespaces = room, draft, cluster.snapshot.namespaces
        self._objects = draft.queues.catalog.flavors
        version = cluster.snapshot.settings.version
        self._compares_all_keys = not (version and version.has(*COMPARES_OWN_KEYS))

    def faults(self) -> Iterator[Fault]:
        for queue, groups in self.draft.layout.items():
            # A queue that lacks a flavor admits nothing, and the survey says so elsewhere.
            if all(name in self._objects for group in groups for name in group.flavors):
                for shape in queue.shapes:
                    yield from self._faults(queue, shape)

    def objects(self, names: Iterable[str]) -> list[Json]:
        return [self._objects[name] for name in names]

    def needs(self, queue: Queue, pods: Pods) -> Iterator[tuple[Group, Amounts]]:
        """Each group that the pod set needs a flavor of, with what it needs there."""
        amounts = times(pods.request.one_pod, pods.request.count)
        for group in self.draft.layout[queue]:
            if needed := {name: amounts[name] for name in group.resources if amounts.get(name)}:
                yield group, needed

    def homes(self, queue: Queue, pods: Pods, group: Group) -> list[str]:
        """The group's flavors on which some of the pods could run, whatever the quota. The best comes first."""
        running = Counter(flavors_by_node(pods, group, self.draft.flavors).values())
        resources = pods.request.one_pod.keys() & group.resources
        room = {}
        for name in self._eligible(pods, group):
            flavor = self.draft.flavors.by_name.get(name)
            if flavor and all(map(flavor.offers, resources)):
                room[name] = self.room.on(pods, self.objects([name]))
        return sorted(filter(room.get, room), key=lambda name: (-room[name], -running[name]))

    def _eligible(self, pods: Pods, group: Group) -> list[str]:
        spec, objects = pods.request.pod_spec, self._objects
        return [
            name
            for name in group.flavors
            if not (untolerated_taint(objects[name], spec) or selector_clash(objects[name], spec))
        ]

    def _faults(self, queue: Queue, shape: Shape) -> Iterator[Fault]:
        namespace, trees = shape.place.namespace, self.draft.queues.trees
        pod_sets = tuple(pods.request for pods in shape.pod_sets)
        verdict = judge(self.draft.queues, Request(queue.name, namespace, self._namespaces[namespace], 0, 0, pod_sets))
        if verdict.outcome is Outcome.NEVER:
            cause = "; ".join(map(str, verdict.reasons))
            yield Fault(Problem.NEVER_ADMITTED, queue, shape, shape.pod_sets[0], cause=cause)
        for pods in shape.pod_sets:
            # As the earlier flavors fill up, Kueue goes on to each that has the quota.
            choices = []
            for group, needed in self.needs(queue, pods):
                within_reach = []
                for name in self._eligible(pods, group):
                    if not any(beyond_quota(trees, queue.name, (name, each), n) for each, n in needed.items()):
                        within_reach.append(name)
                choices.append(within_reach)
                if self._compares_all_keys and (names := self._refused_for_a_key(queue, pods, group)):
                    yield Fault(Problem.KEY_MISSING, queue, shape, pods, names)
            for names in itertools.product(*choices):
                if not self.room.suffices(pods, self.objects(names)):
                    yield Fault(
                        Problem.NO_NODE, queue, shape, pods, names, self.room.why_not(pods, self.objects(names))
                    )

    def _refused_for_a_key(self, queue: Queue, pods: Pods, group: Group) -> tuple[str, ...]:
        """The pod set's best flavor, and another with a label key that it selects by and the first lacks."""
        labels = {name: node_labels_of(self._objects[name]) for name in group.flavors}
        for home in self.homes(queue, pods, group)[:1] if pods.selection.requirements else ():
            for other in group.flavors:
                if not pods.selection.takes_flavor(labels[home], {*labels[home], *labels[other]}):
                    return home, other
        return ()
