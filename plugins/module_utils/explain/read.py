"""Reading a cluster for an explanation. What may not be read is noted, and the verdicts allow for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..kinds.abilities import Queueable, Referring
from ..kinds.owners import Ref
from ..kinds.read.jobs import read_referred, read_served
from ..kinds.read.owners import list_metadata, read_owners
from ..kinds.registry import QUEUEABLE
from ..kube.client import Client, Selection
from ..kube.nodes import read_node
from ..kube.objects import Json, condition, dig, labels_of, name_of, namespace_of, uid_of
from ..kube.resources import JOBS, LIMIT_RANGES, NAMESPACES, NODES, PODS, PRIORITY_CLASSES, RUNTIME_CLASSES, Resource
from ..kube.scope import Scope, list_namespaces, scan_namespaces
from ..kueue.api import marks
from ..kueue.api.cluster_queues import checks_of, cohort_of
from ..kueue.api.local_queues import LocalQueue
from ..kueue.input.options import Options
from ..kueue.model.snapshot import Catalog
from ..kueue.read.discovery import Kueue, if_allowed
from ..kueue.read.placement import read_devices, read_topologies
from ..kueue.read.settings import read_webhook_configurations
from ..kueue.read.snapshot import kueue_settings
from ..routing.read import read_routes
from .model.applicant import Ask, read_applicant
from .model.cluster import Cluster, PendingPod
from .model.explanation import Subject
from .model.submission import Submission, made_by

T = TypeVar("T")


def read_cluster(client: Client, kueue: Kueue, scope: Scope, options: Options) -> Cluster:
    """The queues, and the Workloads of all namespaces, since quota and preemption reach across them."""
    listed = if_allowed(lambda: client.list_all(Selection(NAMESPACES, metadata_only=True))) or []
    namespaces = {name_of(obj): labels_of(obj) for obj in listed} | scope.labels
    now = client.now().timestamp()
    if not kueue.resources:
        return Cluster(now, namespaces, {}, (), has_kueue=False)
    applicants, sees_workloads = _everywhere(
        client, kueue.resources["Workload"], scope, lambda o: read_applicant(o, now)
    )
    local_queues, sees_local_queues = _everywhere(client, kueue.resources["LocalQueue"], scope, LocalQueue)
    settings = kueue_settings(client, kueue, read_webhook_configurations(client), options)
    queues = if_allowed(lambda: _read_queues(client, kueue))
    cluster = Cluster(
        now,
        namespaces,
        {queue.key: queue for queue in local_queues},
        applicants,
        queues or Catalog(),
        settings,
        sees_queues=queues is not None,
        sees_all=sees_workloads and sees_local_queues,
    )
    waiting = {each.subject.namespace for each in applicants if each.asks}
    cluster = _with_defaults(client, cluster, {*waiting, *scope.labels})
    uncharged = {(each.subject.namespace, ask.demand) for each in applicants for ask in each.asks if not ask.charged}
    return _with_charges(client, cluster, uncharged)


def _everywhere(
    client: Client, resource: Resource, scope: Scope, digest: Callable[[Json], T | None]
) -> tuple[list[T], bool]:
    """The objects of all namespaces and True or, if that is forbidden, those in scope and False."""
    everywhere = if_allowed(lambda: client.scan(Selection(resource), digest).items)
    if everywhere is None:
        return scan_namespaces(client, Selection(resource), scope.names, digest), False
    return everywhere, True


def _read_queues(client: Client, kueue: Kueue) -> Catalog:
    queues, flavors = kueue.by_name(client, "ClusterQueue"), kueue.by_name(client, "ResourceFlavor")
    cohorts = kueue.by_name(client, "Cohort", any(map(cohort_of, queues.values())))
    checks = kueue.by_name(client, "AdmissionCheck", any(map(checks_of, queues.values())))
    return Catalog(queues, flavors, cohorts, checks, topologies=read_topologies(client, kueue, flavors.values()))


def _with_defaults(client: Client, cluster: Cluster, namespaces: Collection[str]) -> Cluster:
    """Add the LimitRanges of these namespaces."""
    found = if_allowed(lambda: list_namespaces(client, Selection(LIMIT_RANGES), namespaces))
    if found is None:
        return replace(cluster, unread=cluster.unread | {LIMIT_RANGES.kind})
    limit_ranges = defaultdict(list)
    for limit_range in found:
        limit_ranges[namespace_of(limit_range)].append(limit_range)
    return replace(cluster, catalog=replace(cluster.catalog, limit_ranges=dict(limit_ranges)))


def _with_charges(client: Client, cluster: Cluster, demands: Collection[tuple[str, str]]) -> Cluster:
    """Add the devices and overheads of pods, each given as its namespace and its demand."""
    catalog, unread = replace(cluster.catalog, devices=read_devices(client, demands, cluster.settings)), cluster.unread
    if any("runtimeClassName" in demand for _namespace, demand in demands):
        runtimes = if_allowed(lambda: client.list_all(Selection(RUNTIME_CLASSES)))
        overheads = {name_of(each): dig(each, "overhead", "podFixed") or {} for each in runtimes or ()}
        catalog = replace(catalog, overheads=overheads)
        if runtimes is None:
            unread |= {RUNTIME_CLASSES.kind}
    return replace(cluster, catalog=catalog, unread=unread)


def with_pending_pods(client: Client, cluster: Cluster, namespaces: Collection[str]) -> Cluster:
    """Add the pods in these namespaces that have no node and, if the scheduler has turned any down, the nodes."""

    def digest(pod: Json) -> PendingPod:
        scheduled = condition(pod, "PodScheduled") or {}
        message = (scheduled.get("message") or "no node fits") if scheduled.get("reason") == "Unschedulable" else ""
        lineage = filter(None, (Ref(PODS.api_version, PODS.kind, name_of(pod), uid_of(pod)), Ref.above(pod)))
        return PendingPod(namespace_of(pod), tuple(lineage), Ask.of({"template": pod}), message)

    unbound = Selection(PODS, fields="spec.nodeName=,status.phase=Pending")
    pods = if_allowed(lambda: scan_namespaces(client, unbound, namespaces, digest))
    if pods is None:
        return replace(cluster, unread=cluster.unread | {PODS.kind})
    controllers = {(pod.namespace, ref) for pod in pods for ref in pod.lineage[1:]}
    if owners := if_allowed(lambda: read_owners(client, controllers, {}, list_metadata)):
        pods = [
            pod._replace(lineage=(pod.lineage[0], *owners.chain(pod.lineage[1]))) if pod.lineage[1:] else pod
            for pod in pods
        ]
    cluster = replace(cluster, pending_pods=pods)
    return with_nodes(client, cluster) if any(pod.unschedulable for pod in pods) else cluster


def with_parents(client: Client, cluster: Cluster, namespaces: Collection[str]) -> Cluster:
    """Add the names of the controllers of Jobs, since a Job that waits has no pod that would lead to its CronJob."""

    def digest(job: Json) -> tuple[str, str] | None:
        controller = Ref.above(job)
        return (uid_of(job), controller.name) if controller else None

    found = if_allowed(lambda: scan_namespaces(client, Selection(JOBS, metadata_only=True), namespaces, digest))
    return replace(cluster, parents=dict(found or ()))


def with_nodes(client: Client, cluster: Cluster) -> Cluster:
    """Add the nodes, unless they have been read or may not be."""
    return replace(cluster, nodes=cluster.nodes or if_allowed(lambda: client.scan(Selection(NODES), read_node).items))


def read_without_workloads(
    client: Client, kueue: Kueue, cluster: Cluster, scope: Scope, names: Collection[str] | None
) -> list[Submission]:
    """The jobs and pods with these names that have no Workload.

    With no names, those that have none because their WorkloadPriorityClass is missing.
    """
    selections = [{"fields": f"metadata.name={name}"} for name in sorted(names or ())]
    if names is None:
        classes = if_allowed(lambda: kueue.by_name(client, "WorkloadPriorityClass"))
        if classes is None:
            return []
        others = f",{marks.PRIORITY_CLASS} notin ({','.join(classes)})" if classes else ""
        selections = [{"labels": f"{marks.QUEUE},{marks.PRIORITY_CLASS}{others}"}]
    owners = {uid for applicant in cluster.applicants for uid in applicant.owners}

    def digest(kind: Queueable, obj: Json) -> Submission | None:
        is_a_part = names is None and Ref.above(obj) and not kind.is_pod
        if uid_of(obj) in owners or kind.is_finished(obj) or is_a_part:
            return None
        return Submission(Subject(kind.name, namespace_of(obj), name_of(obj)), kind, (obj,))

    def read(kind: Queueable) -> list[Submission]:
        found = []
        for selection in selections:
            wanted = Selection(kind.resource, labels=selection.get("labels"), fields=selection.get("fields"))
            found += if_allowed(partial(scan_namespaces, client, wanted, scope.names, partial(digest, kind))) or []
        return found

    settings = cluster.settings
    kinds = [kind for kind in QUEUEABLE if names or settings.unknown or kind.framework in settings.frameworks]
    return [each for kind in read_served(client, kinds)[0] for each in read(kind)]


def with_submissions(client: Client, kueue: Kueue, cluster: Cluster, submissions: Sequence[Submission]) -> Cluster:
    """Add what these manifests refer to: kinds, routes, runtimes, priority classes, devices and nodes."""
    kinds = list(dict.fromkeys(each.kind for each in submissions))
    served, _other_versions = read_served(client, kinds)
    cluster = replace(cluster, unserved=frozenset({kind.name for kind in kinds} - {kind.name for kind in served}))
    if not cluster.has_kueue:
        return cluster
    made = [made_by(each) for each in submissions if each.kind.name not in cluster.unserved]
    references = {
        ref for each in made if isinstance(each.kind, Referring) for ref in each.kind.references(each.objects[0])
    }
    cluster = replace(cluster, referred=read_referred(client, references))
    if any(marks.QUEUE not in labels_of(each.objects[0]) for each in made):
        routes = if_allowed(lambda: read_routes(client, strict=True))
        cluster = replace(cluster, routes=routes or {}, sees_routes=routes is not None)
    pod_classes = if_allowed(lambda: {name_of(obj): obj for obj in client.list_all(Selection(PRIORITY_CLASSES))})
    classes = if_allowed(lambda: kueue.by_name(client, "WorkloadPriorityClass"))
    catalog = replace(cluster.catalog, priority_classes=pod_classes or {}, workload_priority_classes=classes or {})
    cluster = replace(cluster, catalog=catalog)
    if pod_classes is None or classes is None:
        cluster = replace(cluster, unread=cluster.unread | {PRIORITY_CLASSES.kind})
    demands = {
        (each.subject.namespace, ask.demand) for each in cluster.applicants for ask in each.asks if not ask.charged
    }
    for each in made:
        for obj in each.objects:
            if not each.kind.refusal(obj, cluster.referred):
                demands |= {(namespace_of(obj), Ask.of(p).demand) for p in each.kind.pod_sets(obj, cluster.referred)}
    return with_nodes(client, _with_charges(client, cluster, demands))
