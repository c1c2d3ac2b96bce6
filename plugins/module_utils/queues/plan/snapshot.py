"""All that a plan knows of a cluster."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ...kube.objects import Json, dig, is_terminating, is_true, labels_of, name_of, namespace_of
from ...kube.quantity import parse_quantity
from ...kube.resources import Resource
from ...kueue.admission.policies import wants_quota
from ...kueue.admission.quota import Pool
from ...kueue.api import marks
from ...kueue.api.topology import levels_asked
from ...kueue.model.workloads import read_workload
from ...routing.model import Routes
from ..kinds import LOCAL_QUEUE, PRIORITY_CLASS, Key, Objects, cluster_queue_of

# Where the kinds of controllers keep their pod templates, below their spec.
_POD_TEMPLATES = (
    ("template",),
    ("jobTemplate", "spec", "template"),
    ("leaderWorkerTemplate", "leaderTemplate"),
    ("leaderWorkerTemplate", "workerTemplate"),
)
# Kueue's webhook gives these kinds the default queue when they are edited, and others only when they are created.
_DEFAULTED_ON_UPDATE = ("Deployment", "StatefulSet", "LeaderWorkerSet")


@dataclass(frozen=True, slots=True)
class Work:
    """A Workload that is not finished."""

    # Its job or pod, as users know it.
    title: str
    local_queue: Key
    # Where it has quota reserved, if anywhere.
    cluster_queue: str = ""
    # Flavor, resource and quantity.
    usage: tuple[tuple[str, str, str], ...] = ()
    running: bool = False
    waiting: bool = False
    priority: int = 0
    priority_class: str = ""
    # If it was admitted with fewer pods than it asked for: the node selectors of its pod sets.
    partial: tuple[tuple[str, str], ...] = ()
    # The admission checks that Kueue has started on it.
    checks: frozenset[str] = frozenset()
    # The names of the resources that its pods ask for, or that it is charged for.
    requests: frozenset[str] = frozenset()
    # The topology levels that it asks for.
    levels: frozenset[str] = frozenset()

    @property
    def flavors(self) -> set[str]:
        return {charge[0] for charge in self.usage}

    def uses(self, pool: Pool) -> bool:
        return any(charge[:2] == pool for charge in self.usage)

    def routed_to(self, objects: Objects) -> Key:
        """The ClusterQueue that its LocalQueue names, which need not be the one that it is charged to."""
        return cluster_queue_of(objects.get(self.local_queue))

    def stop_policies(self, objects: Objects) -> dict[Key, str]:
        queues = (self.local_queue, self.routed_to(objects))
        return {key: dig(objects[key], "spec", "stopPolicy") or "None" for key in queues if key in objects}


@dataclass(frozen=True, slots=True)
class Controller:
    """An object that will make more work from a template, such as a CronJob or a Deployment."""

    title: str
    namespace: str
    # The LocalQueues and WorkloadPriorityClasses that it or its templates name.
    names: frozenset[Key] = frozenset()
    # The names of the resources that its pods ask for.
    requests: frozenset[str] = frozenset()
    # Whether Kueue would refuse its edits once its namespace has a LocalQueue named "default".
    is_blocked_by_default_queue: bool = False


@dataclass(frozen=True, slots=True)
class Snapshot:
    # By kind, for those that are served.
    resources: Mapping[str, Resource]
    schemas: Mapping[str, Json]
    objects: Objects
    # The labels of each namespace that is not being deleted.
    namespaces: Mapping[str, Mapping[str, str]]
    work: tuple[Work, ...] = ()
    controllers: tuple[Controller, ...] = ()
    # The kinds of controllers that the account may not list.
    unlisted: tuple[str, ...] = ()
    # The API versions that manifests are written in, and the cluster does not serve.
    unserved: frozenset[str] = frozenset()


def read_work(obj: Json) -> Work | None:
    """What a plan needs of a Workload; None if it has finished."""
    workload, spec = read_workload(obj), obj.get("spec") or {}
    if workload.finished:
        return None
    owner = workload.owners[0] if len(workload.owners) == 1 else None
    admitted = {each.get("name"): each for each in dig(obj, "status", "admission", "podSetAssignments") or []}
    pod_sets = spec.get("podSets") or []
    is_partial = any((dig(admitted, each.get("name"), "count") or each["count"]) < each["count"] for each in pod_sets)
    node_selectors: list[tuple[str, str]] = []
    levels: set[str] = set()
    for pod_set in pod_sets:
        if is_partial:
            node_selectors += (dig(pod_set, "template", "spec", "nodeSelector") or {}).items()
        levels |= levels_asked(pod_set.get("topologyRequest") or {})
    charged = {resource for _flavor, resource, amount in workload.usage if parse_quantity(amount)}
    return Work(
        title=f"{owner.kind if owner else 'Workload'} {workload.namespace}/{(owner or workload).name}",
        local_queue=Key(LOCAL_QUEUE, workload.queue, workload.namespace),
        cluster_queue=workload.cluster_queue,
        usage=workload.usage,
        running=workload.admitted and not workload.evicted,
        waiting=wants_quota(workload),
        priority=workload.priority,
        priority_class=workload.priority_class,
        partial=tuple(node_selectors),
        checks=frozenset(each["name"] for each in dig(obj, "status", "admissionChecks") or []),
        requests=_requested(each.get("template") for each in pod_sets) | charged,
        levels=frozenset(levels),
    )


def read_controller(obj: Json) -> Controller | None:
    """What a plan needs of a controller. None if it will make no more work, or if no queue can matter to it."""
    if is_terminating(obj) or is_true(obj, "Complete") or is_true(obj, "Failed"):
        return None
    namespace = namespace_of(obj)
    templates = [template for path in _POD_TEMPLATES if (template := dig(obj, "spec", *path))]
    names = set()
    for labelled in (obj, dig(obj, "spec", "jobTemplate") or {}, *templates):
        labels = labels_of(labelled)
        if labels.get(marks.QUEUE):
            names.add(Key(LOCAL_QUEUE, labels[marks.QUEUE], namespace))
        if labels.get(marks.PRIORITY_CLASS):
            names.add(Key(PRIORITY_CLASS, labels[marks.PRIORITY_CLASS]))
    is_blocked = obj["kind"] in _DEFAULTED_ON_UPDATE and not labels_of(obj).get(marks.QUEUE)
    if not (names or is_blocked):
        return None
    title = f"{obj['kind']} {namespace}/{name_of(obj)}"
    return Controller(title, namespace, frozenset(names), _requested(templates), is_blocked)


def of_routes(namespace: str, routes: Routes) -> Controller:
    """A namespace's routes as a user of the priority classes that they name. A route goes with its LocalQueue."""
    names = {Key(PRIORITY_CLASS, rule["toPriorityClass"]) for rule in routes.rules if rule["toPriorityClass"]}
    return Controller(f"the routes of namespace {namespace}", namespace, frozenset(names))


def _requested(templates: Iterable[Json | None]) -> frozenset[str]:
    """The resources of which pods ask for more than 0. A limit stands in for a missing request."""
    names = set()
    for template in templates:
        pod = dig(template, "spec") or {}
        for part in (pod, *(pod.get("containers") or ()), *(pod.get("initContainers") or ())):
            amounts = (dig(part, "resources", "limits") or {}) | (dig(part, "resources", "requests") or {})
            names |= {name for name, amount in amounts.items() if parse_quantity(amount)}
    return frozenset(names)
