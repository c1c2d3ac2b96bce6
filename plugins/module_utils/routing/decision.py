"""The queue that routing gives a new object, or why it gives none, worked out without a cluster.

policy/expressions.py says the same in CEL, and a seeded test holds the two to each other on a real API server.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ..kinds.abilities import Queueable
from ..kinds.appwrapper import APP_WRAPPER
from ..kinds.owners import Ref
from ..kinds.registry import QUEUEABLE, kind_for
from ..kinds.trainjob import TRAIN_JOB
from ..kube.errors import Failure
from ..kube.managers import managers_of
from ..kube.nodes import NodeSelection, Taint
from ..kube.objects import Json, annotations_of, dig, group_of, labels_of
from ..kube.pod_resources import pod_limits, pod_requests, template_requests
from ..kube.reasons import Reason
from ..kube.resources import DEPLOYMENTS, PODS, REPLICA_SETS, STATEFUL_SETS
from ..kube.selectors import Selector
from ..kueue.api import marks
from ..kueue.reasons.risks import ImportDanger, ImportRisk
from . import known
from .model import ROUTE, Flavor, Queue, RouteRule, Routes
from .reasons import LeftAlone

_CONTAINER_LISTS = ("containers", "initContainers")


@dataclass(frozen=True, slots=True)
class Decision:
    """The labels that routing adds, or in the modes warn and deny asks for. Without a queue there is a reason."""

    queue: str = ""
    priority_class: str = ""
    reason: Reason | None = None


class LeftWork(NamedTuple):
    """A running pod or job whose like is not routed."""

    kind: str
    namespace: str
    name: str
    reason: Reason


@dataclass(frozen=True, slots=True)
class _NewWork:
    kind: Queueable
    obj: Json
    controller: Ref | None
    templates: list[Json]

    @property
    def specs(self) -> list[Json]:
        return [template.get("spec") or {} for template in self.templates]

    @property
    def labels(self) -> dict[str, str]:
        """What rules see: the object's labels over those of its templates, the first on top."""
        return {key: value for each in (*reversed(self.templates), self.obj) for key, value in labels_of(each).items()}

    @property
    def deployment(self) -> str:
        """The name of the Deployment above a pod, which its ReplicaSet's name shows. Empty if there is none."""
        suffix = f"-{labels_of(self.obj).get(known.TEMPLATE_HASH, '')}"
        if self.controller and self.controller.kind == REPLICA_SETS.kind and self.controller.name.endswith(suffix):
            return self.controller.name.removesuffix(suffix)
        return ""


def route_of(obj: Json, namespace_labels: Mapping[str, str], routes: Routes | None) -> Decision:
    """Decide on an object that is about to be created. `routes` are those of its namespace, if it has any.

    The policy also leaves the object alone if that LocalQueue, or its ClusterQueue, has since been deleted.
    """
    if marks.QUEUE in labels_of(obj):
        return Decision(reason=LeftAlone.HAS_QUEUE())
    if routes is None:
        return Decision(reason=LeftAlone.NO_ROUTES())
    kind = kind_for(obj["apiVersion"], obj["kind"], QUEUEABLE)
    if kind is None or kind.name not in routes.kinds:
        return Decision(reason=LeftAlone.KIND_NOT_ROUTED())
    try:
        work = _NewWork(kind, obj, Ref.above(obj), _templates(obj, routes))
        if not Selector.from_api({"matchExpressions": routes.selector}).matches(work.labels):
            raise Failure(LeftAlone.NOT_SELECTED())
        if reason := next(_reasons_to_leave_alone(work, routes), None):
            raise Failure(reason)
        queue, ruled_class = _mapped(work, namespace_labels, routes)
        own_class = labels_of(obj).get(marks.PRIORITY_CLASS)
        priority_class = ruled_class if own_class is None else own_class
        if priority_class and priority_class not in routes.priority_classes:
            raise Failure(LeftAlone.CLASS_UNKNOWN(name=priority_class))
        if queue not in routes.queues:
            raise Failure(LeftAlone.QUEUE_UNUSABLE(queue=queue))
        for spec in work.specs:
            _require_admissible(spec, queue, routes.queues[queue])
    except Failure as failure:
        return Decision(reason=failure.reason)
    return Decision(queue, ruled_class if own_class is None else "")


def why_left_alone(running: Json, namespace_labels: Mapping[str, str], routes: Routes) -> Reason | None:
    """Why routing would give no queue to the next one like this running pod or job.

    None if it would give one, and for what has a queue already or is part of something else.
    """
    if running["kind"] == PODS.kind and not managers_of(running, "nodeName"):
        # The scheduler has set it, and not the manifest.
        running = running | {"spec": running["spec"] | {"nodeName": ""}}
    reason = route_of(running, namespace_labels, routes).reason
    return None if reason and reason.code in (LeftAlone.HAS_QUEUE, LeftAlone.PART_OF_A_JOB) else reason


def _templates(obj: Json, routes: Routes) -> list[Json]:
    """The pod templates of an object, as far as a policy can see them."""
    kind = kind_for(obj["apiVersion"], obj["kind"], QUEUEABLE)
    if kind is not APP_WRAPPER:
        return _own_templates(obj, routes)
    templates = []
    for component in dig(obj, "spec", "components") or []:
        found = _own_templates(component["template"], routes)
        if component.get("podSets") and not found:
            raise Failure(LeftAlone.PODS_UNSEEN())
        templates += found
    return templates


def _own_templates(obj: Json, routes: Routes) -> list[Json]:
    """The pod templates of an object that wraps no others."""
    kind = kind_for(obj["apiVersion"], obj["kind"], QUEUEABLE)
    if Ref(obj["apiVersion"], obj["kind"], "", "").is_a(DEPLOYMENTS, STATEFUL_SETS):
        return [obj["spec"]["template"]]
    if kind is None or kind is APP_WRAPPER:
        return []
    if kind.is_pod:
        return [obj]
    if kind is not TRAIN_JOB:
        return [pod_set["template"] for pod_set in kind.pod_sets(obj)]
    reference = obj["spec"]["runtimeRef"]
    per_node = {"resources": dig(obj, "spec", "trainer", "resourcesPerNode") or {}}
    templates = []
    for template in routes.runtimes.get(f"{reference.get('kind', 'ClusterTrainingRuntime')}/{reference['name']}", []):
        containers = [*template["spec"].get("containers", []), *([per_node] if template["trains"] else [])]
        templates.append(template | {"spec": template["spec"] | {"containers": containers}})
    return templates


def _reasons_to_leave_alone(work: _NewWork, routes: Routes) -> Iterator[Reason]:
    """Yield what the object itself shows that Kueue would reject or harm, whichever queue it went to."""
    yield from _reasons_in_its_owner(work, routes)
    yield from _reasons_in_its_marks(work, routes)
    kind, obj = work.kind, work.obj
    if kind.name in known.NEVER_RESUMED:
        yield LeftAlone.NEVER_RESUMED()
    if kind.is_suspended(obj):
        yield LeftAlone.SUSPENDED_BY_OWNER()
    if kind is TRAIN_JOB:
        is_patched = any(obj["spec"].get(key) for key in ("runtimePatches", "podTemplateOverrides", "podSpecOverrides"))
        if is_patched or not work.templates:
            yield LeftAlone.PODS_UNSEEN()
    elif kind is APP_WRAPPER:
        if not re.fullmatch(known.WRAPPER_NAME, _name_so_far(obj)) or len(work.templates) > known.MOST_WRAPPED:
            yield LeftAlone.PODS_UNSEEN()
    elif refusal := kind.refusal(obj):
        yield refusal
    if (resizing := kind.resizing(obj)) and "resize" not in routes.accepted:
        yield ImportRisk.RESIZE(danger=resizing)
    if not 0 < len(work.templates) <= routes.most_pod_sets:
        yield LeftAlone.POD_SET_COUNT(count=len(work.templates), most=routes.most_pod_sets)
    for spec in work.specs:
        yield from _reasons_in_a_pod(spec, routes)


def _reasons_in_its_owner(work: _NewWork, routes: Routes) -> Iterator[Reason]:
    for label, kind in known.PART_LABELS.items():
        if label in labels_of(work.obj) and kind != work.kind.name:
            yield LeftAlone.PART_OF_A_JOB(kind=kind)
    if not (controller := work.controller):
        # Not every operator marks itself as the controller of what it makes.
        if routes.mode != ROUTE and work.obj["metadata"].get("ownerReferences"):
            yield LeftAlone.CONTROLLERS_WORK()
        return
    name = f"{controller.kind.lower()}.{group_of(controller.api_version)}"
    is_independent = name in (*known.INDEPENDENT_CONTROLLERS.get(work.kind.name, ()), *routes.single_pod_owners)
    if name in known.JOB_CONTROLLERS or controller.kind == "DaemonSet":
        yield LeftAlone.PART_OF_A_JOB(kind=controller.kind)
    elif not (is_independent or "foreign_owner" in routes.accepted):
        yield ImportRisk.FOREIGN_OWNER(owner=controller.kind)
    elif routes.mode != ROUTE:
        yield LeftAlone.CONTROLLERS_WORK()


def _reasons_in_its_marks(work: _NewWork, routes: Routes) -> Iterator[Reason]:
    for each in (work.obj, *work.templates):
        for key in (*labels_of(each), *annotations_of(each)):
            if key == marks.MAX_EXEC_TIME:
                if "deadline" not in routes.accepted:
                    yield ImportRisk.DEADLINE(danger=ImportDanger.TIME_LIMIT_OF_LATER_WORK())
            elif key.startswith(marks.KUEUE) and key != marks.PRIORITY_CLASS:
                yield LeftAlone.KUEUE_MARK(key=key)


def _reasons_in_a_pod(spec: Json, routes: Routes) -> Iterator[Reason]:
    if spec.get("nodeName"):
        yield LeftAlone.NODE_NAME()
    if spec.get("resourceClaims"):
        yield LeftAlone.DEVICE_CLAIMS()
    for field in _CONTAINER_LISTS:
        for container in spec.get(field) or []:
            ports = [(port["containerPort"], port.get("protocol", "TCP")) for port in container.get("ports") or []]
            if len(set(ports)) < len(ports):
                yield LeftAlone.REPEATED_ENTRY(field="ports")
            names = [variable["name"] for variable in container.get("env") or []]
            if field in routes.unique_env and len(set(names)) < len(names):
                yield LeftAlone.REPEATED_ENTRY(field="env")


def _name_so_far(obj: Json) -> str:
    """The object's name or, since the server generates names after admission, how it will begin."""
    metadata = obj["metadata"]
    return str(metadata.get("name") or metadata.get("generateName", "")[: known.LONGEST_GENERATE_NAME])


def _mapped(work: _NewWork, namespace_labels: Mapping[str, str], routes: Routes) -> tuple[str, str]:
    """The LocalQueue and the WorkloadPriorityClass that the mapping names. Fails if it names no queue."""
    name, is_generated = _name_so_far(work.obj), not work.obj["metadata"].get("name")
    own_labels = {} if work.kind.is_pod else labels_of(work.obj)
    for rule in routes.rules:
        if not (_matches(rule, work) and _has_labels(namespace_labels, rule["namespaceLabels"])):
            continue
        has_prefix = name.startswith(rule["namePrefix"])
        if not (has_prefix or (is_generated and rule["namePrefix"].startswith(name))):
            continue
        owner_labels = _owner_labels(work, routes) if rule["ownerLabels"] and work.controller else own_labels
        if not _has_labels(owner_labels, rule["ownerLabels"]):
            continue
        if not has_prefix:
            raise Failure(LeftAlone.NAME_NOT_YET_KNOWN())
        if not rule["toLocalQueue"]:
            raise Failure(LeftAlone.SKIPPED_BY_RULE())
        return rule["toLocalQueue"], rule["toPriorityClass"]
    above = {} if routes.label in work.labels else _owner_labels(work, routes)
    nearest = {**namespace_labels, **above, **work.labels}
    if routes.label not in nearest or nearest[routes.label] not in routes.queue_by_value:
        raise Failure(LeftAlone.NOT_MAPPED())
    return routes.queue_by_value[nearest[routes.label]], ""


def _matches(rule: RouteRule, work: _NewWork) -> bool:
    """Whether the rule's conditions on labels, priority, resources and the kinds of owners hold."""
    policy_class = dig(work.obj, "spec", "runPolicy", "schedulingPolicy", "priorityClass")
    classes = [policy_class, *(spec.get("priorityClassName") for spec in work.specs)]
    # Before admission, the server fills in a pod's missing requests from its limits. It does not do so in a template.
    requests = template_requests if work.kind.is_pod else pod_requests
    amounts = [pod_limits(spec) | requests(spec) for spec in work.specs]
    owner_kinds = {work.controller.kind} if work.controller else set()
    if work.deployment:
        owner_kinds.add(DEPLOYMENTS.kind)
    if not work.kind.is_pod:
        owner_kinds.add(work.kind.name)
    return (
        _has_labels(work.labels, rule["labels"])
        and rule["priorityClassName"] in ("", next(filter(None, classes), ""))
        and all(any(each.get(resource) for each in amounts) for resource in rule["resources"])
        and not (rule["ownerKinds"] and owner_kinds.isdisjoint(rule["ownerKinds"]))
    )


def _has_labels(labels: Mapping[str, str], wanted: dict[str, str]) -> bool:
    """Whether all wanted labels are there. An empty value also matches a missing label."""
    return all(labels.get(key, "") == value for key, value in wanted.items())


def _owner_labels(work: _NewWork, routes: Routes) -> dict[str, str]:
    """The queue_label of the work's topmost controller. Fails if that matters and is not known."""
    if not work.controller or not routes.label:
        return {}
    kind, name = work.controller.kind, work.controller.name
    if work.deployment:
        kind, name = DEPLOYMENTS.kind, work.deployment
    if f"{kind}/{name}" not in routes.owners and not routes.namespace_decides:
        raise Failure(LeftAlone.OWNER_UNSEEN(label=routes.label, kind=kind))
    return routes.owners.get(f"{kind}/{name}", {})


def _require_admissible(spec: Json, name: str, queue: Queue) -> None:
    """Fail if the queue would never admit such a pod, however much quota it had."""
    requested = {*pod_limits(spec), *pod_requests(spec)}
    for resource in sorted(requested):
        if resource not in queue["resources"] and not resource.startswith(tuple(queue["freePrefixes"])):
            raise Failure(LeftAlone.NOT_COVERED(queue=name, resource=resource))
    for group in queue["groups"]:
        if requested.intersection(group["resources"]) and not any(_suits(each, spec) for each in group["flavors"]):
            raise Failure(LeftAlone.NO_FLAVOR(queue=name))


def _suits(flavor: Flavor, spec: Json) -> bool:
    is_selected = NodeSelection.of(spec).takes_flavor(flavor["nodeLabels"], flavor["comparedKeys"])
    return is_selected and all(
        Taint.of(taint).is_tolerated(spec.get("tolerations") or ()) for taint in flavor["taints"]
    )
