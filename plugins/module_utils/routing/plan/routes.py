"""The routes of each namespace, from the import's options and the cluster's queues."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ...kinds.jobset import replicated_jobs
from ...kinds.leaderworkerset import LEADER_WORKER_SET
from ...kinds.registry import CONTROLLERS, kind_for
from ...kinds.trainjob import is_trainer
from ...kube.errors import Failure
from ...kube.managers import gitops_owner
from ...kube.names import is_system_namespace
from ...kube.objects import Json, controller_of, dig, labels_of, name_of, namespace_of
from ...kube.reasons import Reason
from ...kueue.admission.cohorts import QUEUE, CohortTrees
from ...kueue.api.local_queues import NONE, LocalQueue
from ...kueue.api.settings import Settings
from ...kueue.api.versions import DROPS_REPEATED_ENV, MOST_POD_SETS
from ...kueue.input.options import Options
from ...task.text import some_of
from ..known import NEVER_RESUMED
from ..model import ROUTE, Queue, Routes
from ..reasons import RouteProblem
from .queues import describe_queue
from .rules import rules_in
from .snapshot import Snapshot

# What a policy reads of a runtime's pod spec, besides the resources of its containers.
_POD_FIELDS = ("affinity", "nodeName", "nodeSelector", "priorityClassName", "resourceClaims", "tolerations")


@dataclass(frozen=True, slots=True)
class Plan:
    # By namespace: its routes, or why it gets none.
    routes: dict[str, Routes] = field(default_factory=dict)
    skipped: dict[str, Reason] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def plan_routes(snapshot: Snapshot, options: Options, mode: str) -> Plan:
    """Make the routes of every namespace in scope. Fails on a rule that a policy cannot evaluate."""
    settings = snapshot.settings
    kinds = [kind.name for kind in snapshot.kinds if settings.unknown or kind.framework in settings.frameworks]
    routes, skipped = {}, {}
    unusable: dict[Reason, list[str]] = defaultdict(list)
    for namespace, labels in sorted(snapshot.namespaces.items()):
        if is_system_namespace(namespace) or namespace in (settings.namespace, options.kueue_namespace):
            skipped[namespace] = RouteProblem.SYSTEM_NAMESPACE()
        elif not settings.manages_namespace(labels):
            skipped[namespace] = RouteProblem.NOT_MANAGED()
        elif (found := _routes_in(namespace, kinds, mode, snapshot, options, unusable)).queues:
            routes[namespace] = found
        else:
            skipped[namespace] = RouteProblem.NO_TARGET()
    warnings = [
        f"Work for LocalQueue {some_of(names)} is left alone, since {reason}. Correct the queue or the mapping."
        for reason, names in unusable.items()
    ]
    warnings += _about_kinds(kinds, snapshot, options)
    warnings += _about_routes(routes, snapshot)
    return Plan(routes, skipped, tuple(warnings))


def _routes_in(
    namespace: str, kinds: list[str], mode: str, snapshot: Snapshot, options: Options, unusable: dict[Reason, list[str]]
) -> Routes:
    """The routes of one namespace. Adds the queues that could admit nothing to `unusable`, under the reason."""
    mapping, settings = options.mapping, snapshot.settings
    rules = rules_in(namespace, options, mode, kinds)
    # One map serves many namespaces, each of which has only some of its queues.
    by_value = {value: name for value, name in mapping.queues.items() if (namespace, name) in snapshot.queues}
    queues: dict[str, Queue] = {}
    for name in sorted({*by_value.values(), *(rule["toLocalQueue"] for rule in rules)} - {""}):
        try:
            queues[name] = describe_queue(namespace, name, snapshot)
        except Failure as failure:
            unusable[failure.reason].append(f"{namespace}/{name}")
    # With one queue to choose from, an owner's label could not send the work to another.
    has_owner_rule = any(mapping.label in rule["ownerLabels"] for rule in rules)
    namespace_decides = len(set(by_value.values())) <= 1 and not has_owner_rule
    return Routes(
        mode=mode,
        kueue_api=settings.api_version,
        kinds=kinds,
        selector=[
            {"key": each.key, "operator": each.operator, "values": list(each.values)}
            for each in options.selector.requirements
        ],
        rules=rules,
        label=mapping.label,
        queue_by_value=by_value,
        owners=_owners(namespace, mapping.label, snapshot, all_of_them=not namespace_decides) if mode == ROUTE else {},
        namespace_decides=namespace_decides,
        queues=queues,
        priority_classes=sorted(snapshot.catalog.workload_priority_classes),
        runtimes={
            f"{each['kind']}/{name_of(each)}": _runtime_templates(each)
            for each in snapshot.runtimes
            if namespace_of(each) in ("", namespace)
        },
        accepted=sorted(options.accepted & {"deadline", "foreign_owner", "resize"}),
        single_pod_owners=sorted(map(".".join, options.single_pod_owners)),
        most_pod_sets=MOST_POD_SETS[settings.api_version],
        unique_env=_unique_env(settings),
    )


def _owners(namespace: str, label: str, snapshot: Snapshot, *, all_of_them: bool) -> dict[str, dict[str, str]]:
    """The queue_label of each topmost controller whose work lacks it. With `all_of_them`, also of those with none."""
    owners = {}
    for obj in snapshot.controllers:
        kind = kind_for(obj["apiVersion"], obj["kind"], CONTROLLERS)
        if kind is None or namespace_of(obj) != namespace or controller_of(obj):
            continue
        labels_of_its_work = kind.labels(obj | {"metadata": {}})
        own = {key: value for key, value in labels_of(obj).items() if key == label}
        if label not in labels_of_its_work and (own or all_of_them):
            owners[f"{kind.name}/{name_of(obj)}"] = own
    return owners


def _runtime_templates(runtime: Json) -> list[Json]:
    """What a policy needs of the pod templates of a TrainJob's runtime."""
    templates = []
    for job in replicated_jobs(dig(runtime, "spec", "template") or {}):
        template = dig(job, "template", "spec", "template") or {}
        given = template.get("spec") or {}
        containers = [*given.get("containers", []), *given.get("initContainers", [])]
        spec = {name: given[name] for name in _POD_FIELDS if name in given}
        spec["containers"] = [{"resources": container.get("resources", {})} for container in containers]
        templates.append({"metadata": template.get("metadata") or {}, "spec": spec, "trains": is_trainer(job)})
    return templates


def _unique_env(settings: Settings) -> list[str]:
    """The lists of containers in which this Kueue may not drop a repeated env name, and so could make no Workload."""
    version = None if settings.gates.get("SanitizePodSets") is False else settings.version
    return [name for name, firsts in DROPS_REPEATED_ENV.items() if not (version and version.has(*firsts))]


def _about_kinds(kinds: list[str], snapshot: Snapshot, options: Options) -> Iterator[str]:
    if unknown := snapshot.settings.unknown:
        yield f"{unknown}, so Kueue is taken to manage every kind and to exclude no resource. Set kueue_namespace."
    if off := [kind.name for kind in snapshot.kinds if kind.name not in kinds]:
        yield f"Kueue's integration for {some_of(off)} is off, so such work is left alone. Turn it on, and run again."
    if LEADER_WORKER_SET.name in options.named:
        yield "The pods of a LeaderWorkerSet must start together, so they are left alone. Only an import queues them."
    if named := [name for name in NEVER_RESUMED if name in options.named]:
        yield f"A new {some_of(named)} is left alone, since it might not start after a wait. Only an import queues it."


def _about_routes(routes: dict[str, Routes], snapshot: Snapshot) -> Iterator[str]:
    classes = {rule["toPriorityClass"] for each in routes.values() for rule in each.rules} - {""}
    if missing := sorted(classes - snapshot.catalog.workload_priority_classes.keys()):
        yield f"Work for the WorkloadPriorityClass {some_of(missing)} is left alone: it does not exist. Create it."
    if unsure := [name for name, each in routes.items() if each.mode == ROUTE and not each.namespace_decides]:
        yield (
            f"In {some_of(unsure)}, the work of a new Deployment, StatefulSet or CronJob "
            f"is left alone until the next run, unless a rule matches or its template has the queue_label."
        )


def queues_to_hold(plan: Plan, changed: Collection[str], snapshot: Snapshot) -> list[LocalQueue]:
    """The routes' queues that share quota with those of the `changed` namespaces, and that are admitting work."""
    trees = CohortTrees(snapshot.catalog.cluster_queues, snapshot.catalog.cohorts)
    targets = [snapshot.queues[namespace, name] for namespace, each in plan.routes.items() for name in each.queues]
    roots = {queue.key: trees.path((QUEUE, queue.cluster_queue))[-1] for queue in targets}
    affected = {root for (namespace, _name), root in roots.items() if namespace in changed}
    return [queue for queue in targets if roots[queue.key] in affected and queue.own_policy == NONE]


def is_harmed_by_a_hold(queue: LocalQueue, options: Options) -> bool:
    """Whether a hold would cancel reservations that await a check, or be reverted, without that risk being accepted."""
    is_reserving = queue.count("reservingWorkloads") > queue.count("admittedWorkloads")
    if is_reserving and "admission_checks" not in options.accepted:
        return True
    return bool(gitops_owner(queue.obj, "stopPolicy")) and "gitops_hold" not in options.accepted
