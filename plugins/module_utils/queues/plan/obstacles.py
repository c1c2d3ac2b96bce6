"""What keeps a ClusterQueue from admitting any work at all, however little runs in it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from ...kube.objects import dig, is_terminating, is_true
from ...kueue.admission.eligibility import selects_namespace
from ...kueue.admission.quota import quotas_of
from ...kueue.api.cluster_queues import checks_of
from ..kinds import CHECK, PROVISIONING_CONFIG, Key, Objects, references
from .quota import Balance

_PROVISIONING = "kueue.x-k8s.io/provisioning-request"
_MULTI_KUEUE = "kueue.x-k8s.io/multikueue"


class Obstacle(NamedTuple):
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
        if dig(check, "spec", "controllerName") == _PROVISIONING:
            configs = [each for each in references(check) if each.kind == PROVISIONING_CONFIG]
            if not configs or configs[0] not in self._objects:
                return Obstacle(f"its {key} names no {PROVISIONING_CONFIG} that the cluster would have", "Declare one")
            if key in self._edited or configs[0] in self._edited:
                return None  # Kueue itself makes such a check active as soon as it sees both.
        if is_true(check, "Active"):
            return None
        return Obstacle(f"its {key} is not active", "Apply the check alone, and name it once its status says Active")

    def _of_check_combination(self, queue: Key) -> Obstacle | None:
        checks = checks_of(self._objects[queue])
        controllers = {name: dig(self._objects[Key(CHECK, name)], "spec", "controllerName") for name in checks}
        multi_kueue = [name for name in checks if controllers[name] == _MULTI_KUEUE]
        if not multi_kueue:
            return None
        flavors = {flavor for flavor, _resource in quotas_of(self._objects[queue])}
        own_flavors = checks[multi_kueue[0]] or flavors
        if len(multi_kueue) > 1 or not own_flavors >= flavors or _PROVISIONING in controllers.values():
            return Obstacle(
                "Kueue takes only one MultiKueue check, for all flavors and with no provisioning check beside it",
                "Correct its admission checks",
            )
        return None
