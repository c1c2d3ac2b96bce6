"""Reading a snapshot: first what every run needs, and then what its work refers to."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from ...kinds.owners import Ref
from ...kinds.pod import POD
from ...kinds.read.owners import list_metadata, read_owners
from ...kinds.registry import IMPORTED_BY_DEFAULT
from ...kube.client import Client, Selection
from ...kube.errors import ForbiddenError
from ...kube.objects import Json, labels_of
from ...kube.scope import FEW_NAMESPACES, Scope
from ...task.module import Run
from ..api import marks
from ..api.cluster_queues import reserved_by_status
from ..api.settings import Settings
from ..input.options import Options
from ..model.ancestry import owners_among, traced
from ..model.members import kind_of
from ..model.snapshot import Snapshot, snapshot_of
from ..model.workloads import Placement
from ..plan.charging.priority import DEFAULT_CLASS, DEFAULTING
from ..plan.selection.drift import may_be_misplaced
from ..plan.selection.triage import works_to_admit
from .catalog import read_catalog
from .discovery import Kueue, load_everywhere
from .members import MemberReader
from .placement import read_devices
from .settings import new_job, read_settings, read_webhook_configurations, with_manager
from .sources import read_sources, with_history


def take_snapshot(run: Run, kueue: Kueue, scope: Scope, options: Options) -> Snapshot:
    """Read what every run needs: the pods and jobs in scope, the Workloads, and the sources of future work."""
    client = run.client

    webhooks = tuple(read_webhook_configurations(client))
    reader = MemberReader(run, scope, options, partial(kueue_settings, client, kueue, webhooks, options))
    kinds = [kind for kind in options.kinds if options.named or kind in IMPORTED_BY_DEFAULT]
    only_scope = bool(kueue.resources) and _is_a_small_part(scope, kueue)
    steps: list[Callable[[], Any]] = [
        lambda: reader.read([POD, *kinds]),
        lambda: not kueue.resources or _load_workloads(client, kueue, scope, only_scope=only_scope),
    ]
    _members, sees_all = client.each(lambda step: step(), steps)

    # Cleaning up concerns the owners of all our Workloads, whichever kinds this run imports.
    workloads = kueue.workloads.present()
    owners: set[Ref] = set()
    for workload in workloads:
        if workload.ours and workload.namespace in scope.labels:
            owners.update(workload.owners)
    reader.read(filter(None, map(kind_of, owners)))
    members = reader.members
    snapshot = snapshot_of(client.now(), scope.labels, members, workloads, kueue.queues.present())
    sources = read_sources(client, scope.names, members, options)
    if reader.settings:
        snapshot = replace(snapshot, settings=reader.settings, has_settings=True)
    snapshot = replace(snapshot, sees_all=sees_all, lacks_other_namespaces=only_scope)
    return replace(snapshot, unread=frozenset(reader.unread), webhooks=webhooks, sources=sources)


def _is_a_small_part(scope: Scope, kueue: Kueue) -> bool:
    """Whether a list for each namespace in scope is likely to cost less than one of the whole cluster."""
    others = {queue.key[0] for queue in kueue.queues.present()} - scope.labels.keys()
    return len(scope.labels) <= max(FEW_NAMESPACES, len(others))


def _load_workloads(client: Client, kueue: Kueue, scope: Scope, *, only_scope: bool) -> bool:
    """Load the mirror of Workloads. Returns False if those of other namespaces were wanted, and may not be listed."""
    resource = kueue.resources["Workload"]
    if not only_scope:
        return load_everywhere(client, kueue.workloads, resource, scope)
    client.each(lambda namespace: kueue.workloads.load(Selection(resource, namespace)), scope.names)
    return True


def with_other_namespaces(kueue: Kueue, snapshot: Snapshot) -> Snapshot:
    """Return the snapshot with the Workloads of all namespaces, since quota and preemption reach across them.

    A run that finds nothing to do never needs those. Any other must call this before it plans or watches.
    """
    if not snapshot.lacks_other_namespaces:
        return snapshot
    snapshot = replace(snapshot, lacks_other_namespaces=False)
    try:
        kueue.workloads.load(Selection(kueue.resources["Workload"]))
    except ForbiddenError:
        return replace(snapshot, sees_all=False)
    elsewhere = [each for each in kueue.workloads.present() if each.namespace not in snapshot.namespaces]
    others = snapshot_of(snapshot.now, {}, [], elsewhere, list(snapshot.queues.values()))
    return replace(snapshot, workloads=snapshot.workloads | others.workloads, waiting=snapshot.waiting | others.waiting)


def read_for_undo(client: Client, kueue: Kueue, snapshot: Snapshot, options: Options) -> Snapshot:
    snapshot = with_owners(client, kueue, with_other_namespaces(kueue, snapshot), options, of_selected=False)
    sources = with_history(client, snapshot.sources)
    return replace(snapshot, catalog=read_catalog(client, kueue, []), sources=sources)


def read_for_import(client: Client, kueue: Kueue, snapshot: Snapshot, options: Options) -> Snapshot:
    return with_catalog(client, kueue, with_owners(client, kueue, snapshot, options), options)


def with_owners(
    client: Client, kueue: Kueue, snapshot: Snapshot, options: Options, *, of_selected: bool = True
) -> Snapshot:
    """Return the snapshot with Kueue's settings, and with operators' jobs and sources linked to their pods.

    With `of_selected`, the controllers above all other selected work are read too.
    """
    if not snapshot.has_settings:
        snapshot = replace(
            snapshot, settings=kueue_settings(client, kueue, snapshot.webhooks, options), has_settings=True
        )
    # Any pod beside an operator's job or a source of future work may be one of its own.
    beside = {work.namespace for work in snapshot.works if work.selected and work.lead.operated}
    beside |= {source.work.namespace for source in snapshot.sources.values()}
    works = (work for work in snapshot.works if work.namespace in beside or (of_selected and work.selected))
    controllers = {(each.namespace, each.controller) for work in works for each in work.members if each.controller}
    owners = read_owners(client, controllers, owners_among(snapshot.works), list_metadata)
    return replace(snapshot, works=traced(snapshot.works, owners), owners=owners)


def with_catalog(client: Client, kueue: Kueue, snapshot: Snapshot, options: Options) -> Snapshot:
    """Return the snapshot with the queues, flavors, nodes, priority classes and devices that the import needs."""
    snapshot, settings = replace(snapshot, queues=kueue.as_planned(snapshot.queues)), snapshot.settings
    works = works_to_admit(snapshot, options)
    if options.future_work:
        works += [each.work for each in snapshot.sources.values() if options.move or marks.QUEUE not in each.labels]
    placed: list[Placement] = []
    for work in snapshot.works:
        for workload in snapshot.workloads_of(work):
            if may_be_misplaced(work, workload):
                placed += workload.placements
    catalog = read_catalog(client, kueue, works, placed)
    # The report takes what other namespaces hold from the ClusterQueues' status, where Kueue keeps one.
    shared = (catalog.cluster_queues.get(name) for name in snapshot.shared_cluster_queues)
    if works or any(queue and not reserved_by_status(queue) for queue in shared):
        snapshot = with_other_namespaces(kueue, snapshot)
    if works:
        demands = {(work.namespace, pod_set.demand) for work in works for pod_set in work.pod_sets}
        catalog = replace(catalog, devices=read_devices(client, demands, settings))
    if works and options.probe_writes and DEFAULT_CLASS in catalog.workload_priority_classes:
        job = new_job(client, works[0].namespace)
        if job and labels_of(job).get(marks.PRIORITY_CLASS) == DEFAULT_CLASS:
            settings = replace(settings, gates=settings.gates | {DEFAULTING: True})
    return replace(snapshot, catalog=catalog, settings=settings)


def kueue_settings(client: Client, kueue: Kueue, webhooks: Iterable[Json], options: Options) -> Settings:
    found = read_settings(client, options.kueue_namespace, webhooks)
    stated = replace(found, version=options.kueue_version, release=options.kueue_release, api_version=kueue.api_version)
    return with_manager(client, stated)
