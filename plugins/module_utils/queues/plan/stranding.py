"""The work that could start before an edit of the queues, and would wait for ever after it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...kinds.abilities import MULTIKUEUE
from ...kube.objects import dig, is_terminating
from ...kueue.admission.eligibility import selects_namespace
from ...kueue.admission.quota import NOMINAL, quotas_of
from ...kueue.api.cluster_queues import PROVISIONING_CONTROLLER, checks_of, covered_resources, is_active
from ...kueue.api.flavors import topology_of
from ...kueue.api.topology import levels_of
from ...task.text import some_of
from ..kinds import (
    CHECK,
    CLUSTER_QUEUE,
    FLAVOR,
    LOCAL_QUEUE,
    PROVISIONING_CONFIG,
    TOPOLOGY,
    Key,
    Objects,
    ancestry,
    cluster_queue_of,
    references,
)
from ..reasons import QueueRisk
from .edits import Edit, Risk, titles
from .quota import Balance
from .snapshot import Controller, Snapshot, Work

_DEFAULT_QUEUE_EFFECT = (
    "takes all new work in its namespace that names no queue. Kueue then refuses edits of the Deployments and "
    "StatefulSets there that name none, and lets no queue label be removed, which blocks the undo of an import"
)


class Obstacle(NamedTuple):
    """What keeps a ClusterQueue from admitting any work at all, however little runs in it."""

    # A clause about the ClusterQueue, such as "it has no resourceGroups".
    cause: str
    remedy: str


class Obstacles:
    """Finds the obstacles in one state of the queues. A hold does not count, since it is deliberate."""

    def __init__(self, objects: Objects, namespaces: Mapping[str, Mapping[str, str]], edited: Collection[Key]) -> None:
        """`edited` names the objects whose status is from before their edit."""
        self._objects = objects
        self._namespaces = namespaces
        self._edited = edited
        self.resources_within_reach = Balance(objects, {}).resources_within_reach

    def of(self, queue: Key) -> Obstacle | None:
        """The first obstacle that keeps the ClusterQueue from admitting work of any namespace; None if it has none."""
        obj = self._objects.get(queue)
        if obj is None or is_terminating(obj):
            return Obstacle("it does not exist, or is being deleted", "Declare it")
        if dig(obj, "spec", "namespaceSelector") is None:
            return Obstacle(
                "it has no namespaceSelector", "To admit work from all namespaces, write namespaceSelector: {}"
            )
        if not quotas_of(obj):
            return Obstacle("it has no resourceGroups", "Give it quota")
        for key in references(obj):
            if key.kind == CHECK and (obstacle := self._of_check(key)):
                return obstacle
        return self._of_check_combination(queue)

    def selects(self, queue: Key, namespace: str) -> bool:
        return selects_namespace(self._objects.get(queue), self._namespaces.get(namespace, {}))

    def _of_check(self, key: Key) -> Obstacle | None:
        check = self._objects.get(key)
        if check is None or is_terminating(check):
            return Obstacle(f"it names {key}, which the cluster would not have", "Declare that too")
        if dig(check, "spec", "controllerName") == PROVISIONING_CONTROLLER:
            configs = [each for each in references(check) if each.kind == PROVISIONING_CONFIG]
            if not configs or configs[0] not in self._objects:
                return Obstacle(f"its {key} names no {PROVISIONING_CONFIG} that the cluster would have", "Declare one")
            if key in self._edited or configs[0] in self._edited:
                return None  # Kueue itself makes such a check active as soon as it sees both.
        if is_active(check):
            return None
        return Obstacle(f"its {key} is not active", "Apply the check alone, and name it once its status says Active")

    def _of_check_combination(self, queue: Key) -> Obstacle | None:
        checks = checks_of(self._objects[queue])
        controllers = {name: dig(self._objects[Key(CHECK, name)], "spec", "controllerName") for name in checks}
        multi_kueue = [name for name in checks if controllers[name] == MULTIKUEUE]
        if not multi_kueue:
            return None
        flavors = {flavor for flavor, _resource in quotas_of(self._objects[queue])}
        own_flavors = checks[multi_kueue[0]] or flavors
        if len(multi_kueue) > 1 or not own_flavors >= flavors or PROVISIONING_CONTROLLER in controllers.values():
            return Obstacle(
                "Kueue takes only one MultiKueue check, for all flavors and with no provisioning check beside it",
                "Correct its admission checks",
            )
        return None


class Stranding:
    """Compares what each ClusterQueue could admit if it were idle, before and after the edits."""

    def __init__(self, snapshot: Snapshot, after: Objects, edits: Sequence[Edit]) -> None:
        self._snapshot = snapshot
        self._before, self._after = snapshot.objects, after
        self._edits = {edit.key: edit for edit in edits if edit.before is None or edit.fields}
        self._obstacles_before = Obstacles(self._before, snapshot.namespaces, ())
        self._obstacles_after = Obstacles(after, snapshot.namespaces, self._edits)
        # The LocalQueues that lead to each ClusterQueue.
        self._local_queues: dict[Key, list[Key]] = defaultdict(list)
        for key in sorted(key for key in after if key.kind == LOCAL_QUEUE):
            self._local_queues[cluster_queue_of(after[key])].append(key)
        # The work and the controllers that name each LocalQueue.
        self._users: dict[Key, list[Work | Controller]] = defaultdict(list)
        for work in snapshot.work:
            self._users[work.local_queue].append(work)
        for controller in snapshot.controllers:
            for key in controller.names:
                self._users[key].append(controller)
        # The edits of the ClusterQueues and Cohorts in each cohort tree, before or after, by its root.
        self._edits_in_tree: dict[Key, set[Key]] = defaultdict(set)
        for key in self._edits:
            for side in (self._before, after):
                self._edits_in_tree[ancestry(side, key)[-1]].add(key)

    def risks(self) -> Iterator[Risk]:
        for queue in sorted(key for key in self._after if key.kind == CLUSTER_QUEUE):
            if causes := self._causes(queue):
                yield from self._of_cluster_queue(queue, causes)
        for key, edit in self._edits.items():
            if key.kind == LOCAL_QUEUE and key.name == "default" and edit.before is None:
                yield self._of_default_queue(key)
            elif key.kind == TOPOLOGY:
                yield from self._of_removed_levels(edit)

    def _causes(self, queue: Key) -> frozenset[Key]:
        """The edits that bear on what a queue can admit: of its cohort tree, and of its checks."""
        causes: set[Key] = set()
        for side in (self._before, self._after):
            causes |= self._edits_in_tree[ancestry(side, queue)[-1]]
        for key in references(self._after[queue]):
            if key.kind != FLAVOR:
                causes |= self._edits.keys() & {key, *references(self._after.get(key))}
        return frozenset(causes)

    def _of_cluster_queue(self, queue: Key, causes: frozenset[Key]) -> Iterator[Risk]:
        own_edit = frozenset([queue]) & causes
        if obstacle := self._obstacles_after.of(queue):
            yield from self._admits_nothing(queue, obstacle, own_edit or causes)
        elif not self._obstacles_after.resources_within_reach(queue):
            yield from self._has_no_quota(queue, causes)
        elif self._served_before(queue):
            yield from self._of_lost_namespaces(queue, own_edit)
            yield from self._of_lost_resources(queue, causes)

    def _served_before(self, queue: Key) -> list[Key]:
        """The LocalQueues whose work the ClusterQueue could admit before the edit, or once a hold is lifted."""
        obstacles = self._obstacles_before
        if obstacles.of(queue) or not obstacles.resources_within_reach(queue):
            return []
        return [
            key for key in self._local_queues[queue] if key in self._before and obstacles.selects(queue, key.namespace)
        ]

    def _users_of(self, local_queues: Sequence[Key]) -> list[Work | Controller]:
        return [user for key in local_queues for user in self._users.get(key, ())]

    def _admits_nothing(self, queue: Key, obstacle: Obstacle, causes: frozenset[Key]) -> Iterator[Risk]:
        effect = f"{queue} would admit nothing, since {obstacle.cause}"
        if served := self._served_before(queue):
            yield self._stranded(served, effect, obstacle.remedy, causes)
        elif queue in causes:
            yield Risk(None, causes, (), f"{effect}. {obstacle.remedy}")

    def _has_no_quota(self, queue: Key, causes: frozenset[Key]) -> Iterator[Risk]:
        if queue not in causes and not self._obstacles_before.resources_within_reach(queue):
            return
        obstacle = Obstacle("it has no quota and can borrow none", "Give it quota, or a cohort that lends it some")
        if _resources_with_quota(self._before, queue):
            # Its own manifest now says 0, which is as deliberate as a hold.
            yield Risk(None, causes, (), f"{queue} would admit nothing, since {obstacle.cause}")
        else:
            yield from self._admits_nothing(queue, obstacle, causes)

    def _of_lost_namespaces(self, queue: Key, causes: frozenset[Key]) -> Iterator[Risk]:
        served = self._served_before(queue)
        lost = [key for key in served if not self._obstacles_after.selects(queue, key.namespace)]
        if not lost:
            return
        namespaces = some_of(sorted({key.namespace for key in lost}))
        effect = f"{queue} would admit nothing from {namespaces}, which its namespaceSelector no longer selects"
        if lost == served or self._users_of(lost):
            yield self._stranded(lost, effect, "Select those namespaces too, or remove their LocalQueues first", causes)
        else:
            yield Risk(None, causes, (), f"{effect}. No work there names it now")

    def _of_lost_resources(self, queue: Key, causes: frozenset[Key]) -> Iterator[Risk]:
        """The risk to work that requests a resource which the queue now leaves out, or can no longer borrow."""
        lost = self._obstacles_before.resources_within_reach(queue)
        lost -= self._obstacles_after.resources_within_reach(queue)
        # Where its own manifest lowers a quota to 0, that is as deliberate as a hold.
        lost -= _resources_with_quota(self._before, queue) & covered_resources(self._after[queue])
        if not lost:
            return
        needy = [user for user in self._users_of(self._served_before(queue)) if user.requests & lost]
        effect = f"{queue} would admit nothing that requests {some_of(sorted(lost))}"
        if names := titles(needy):
            effect += f", so work like {some_of(names)} would wait for ever"
            yield Risk(QueueRisk.STRANDING, causes, names, effect, "Keep quota for it")
        else:
            yield Risk(None, causes, (), f"{effect}. None of its work does now")

    def _stranded(self, local_queues: Sequence[Key], effect: str, remedy: str, causes: frozenset[Key]) -> Risk:
        names = titles(self._users_of(local_queues))
        effect += f". New work in {some_of([str(key) for key in local_queues])} would wait for ever"
        if names:
            effect += f" (in use by {some_of(names)})"
        return Risk(QueueRisk.STRANDING, causes, names, effect, remedy)

    def _of_removed_levels(self, edit: Edit) -> Iterator[Risk]:
        removed = set(levels_of(edit.before or {})) - set(levels_of(edit.after or {}))
        stranded = []
        for work in self._snapshot.work:
            if not work.levels & removed:
                continue
            flavors = [key for key in references(self._after.get(work.routed_to(self._after))) if key.kind == FLAVOR]
            if any(topology_of(self._after.get(key)) == edit.key.name for key in flavors):
                stranded.append(work)
        if names := titles(stranded):
            effect = f"Without the level {some_of(sorted(removed))}, work like {some_of(names)} would wait for ever"
            yield Risk(
                QueueRisk.STRANDING, frozenset([edit.key]), names, effect, "Keep the level while work asks for it"
            )

    def _of_default_queue(self, key: Key) -> Risk:
        causes, effect = frozenset([key]), f"{key} {_DEFAULT_QUEUE_EFFECT}"
        remedy = "Give the LocalQueue another name"
        if self._snapshot.unlisted:
            effect += f". This account may not list {some_of(self._snapshot.unlisted)} to see whether there are any"
            return Risk(QueueRisk.DEFAULT_QUEUE, causes, (), effect, remedy)
        here = [each for each in self._snapshot.controllers if each.namespace == key.namespace]
        if names := titles(each for each in here if each.is_blocked_by_default_queue):
            return Risk(QueueRisk.DEFAULT_QUEUE, causes, names, f"{effect}. That concerns {some_of(names)}", remedy)
        queue, obstacles = cluster_queue_of(self._after[key]), self._obstacles_after
        if obstacles.of(queue) or not (
            obstacles.selects(queue, key.namespace) and obstacles.resources_within_reach(queue)
        ):
            effect += f". Its {queue} would admit none of that work"
            return Risk(
                QueueRisk.DEFAULT_QUEUE, causes, (), effect, "First make sure that the ClusterQueue admits from there"
            )
        return Risk(None, causes, (), effect)


def _resources_with_quota(objects: Objects, queue: Key) -> set[str]:
    """The resources of which the queue has some quota of its own."""
    return {resource for (_flavor, resource), quota in quotas_of(objects.get(queue)).items() if quota[NOMINAL]}
