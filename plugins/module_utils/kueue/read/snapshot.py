"""Reading a snapshot: first what every run needs, and then what its work refers to."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...kinds.abilities import Queueable
from ...kinds.base import Referred
from ...kinds.owners import Owner
from ...kinds.pod import POD
from ...kinds.read.jobs import scan_jobs
from ...kinds.read.owners import list_metadata, read_owners
from ...kube.client import Client
from ...kube.objects import Json, labels_of
from ...kube.scope import Scope
from ...task.module import Run
from ..api import marks
from ..api.settings import Settings
from ..input.options import Options
from ..model.members import Member, kind_of, read_member
from ..model.snapshot import Snapshot, snapshot_of
from ..plan.priority import DEFAULT_CLASS, DEFAULTING
from ..plan.triage import works_to_admit
from .catalog import read_catalog
from .discovery import Kueue, load_everywhere
from .settings import new_job, read_settings, read_webhook_configurations, with_manager


def take_snapshot(run: Run, kueue: Kueue, scope: Scope, options: Options) -> Snapshot:
    client = run.client

    def read(kind: Queueable) -> list[Member]:
        def digest(obj: Json, referred: Referred) -> Member:
            run.check_stop()
            run.progress.tick(f"reading {kind.resource.plural}")
            return read_member(kind, obj, options, referred)

        served = kind.built_in or kind.name in client.discover(kind.resource.group, kind.resource.version)
        return scan_jobs(client, kind, scope.names, digest) if served else []

    def read_work() -> list[Member]:
        # Pods first, so that the job of every pod is in the lists that follow.
        return [member for kind in kinds for member in read(kind)]

    webhooks = tuple(read_webhook_configurations(client))
    kinds = list(dict.fromkeys((POD, *options.kinds)))
    steps: list[Callable[[], Any]] = [
        read_work,
        lambda: load_everywhere(client, kueue.workloads, kueue.resources["Workload"], scope),
    ]
    members, sees_all = client.each(lambda step: step(), steps)

    # Cleaning up concerns the owners of all our Workloads, whichever kinds this run imports.
    workloads = kueue.workloads.present()
    owners = {o for w in workloads if w.ours and w.namespace in scope.labels for o in w.owners}
    for other in set(map(kind_of, owners)) - {None, *kinds}:
        members += read(other) if other else []
    snapshot = snapshot_of(client.now(), scope.labels, members, workloads, kueue.queues.present())
    return replace(snapshot, sees_all=sees_all, webhooks=webhooks)


def read_for_undo(client: Client, kueue: Kueue, snapshot: Snapshot, options: Options) -> Snapshot:
    settings = _settings(client, kueue, snapshot, options)
    return replace(snapshot, settings=settings, catalog=read_catalog(client, kueue.resources, []))


def read_for_import(client: Client, kueue: Kueue, snapshot: Snapshot, options: Options) -> Snapshot:
    settings = _settings(client, kueue, snapshot, options)
    members = [member for work in snapshot.works for member in work.members]
    controllers = {
        (each.namespace, each.controller)
        for work in snapshot.works
        if work.selected
        for each in work.members
        if each.controller
    }
    known = {member.uid: Owner(member.controller, member.labels) for member in members}
    snapshot = replace(snapshot, owners=read_owners(client, controllers, known, list_metadata))
    works = works_to_admit(snapshot, options)
    catalog = read_catalog(client, kueue.resources, works)
    if works:
        settings = with_manager(client, settings)
    if works and options.probe_writes and DEFAULT_CLASS in catalog.workload_priority_classes:
        job = new_job(client, works[0].namespace)
        if job and labels_of(job).get(marks.PRIORITY_CLASS) == DEFAULT_CLASS:
            settings = replace(settings, gates=settings.gates | {DEFAULTING: True})
    return replace(snapshot, catalog=catalog, settings=settings)


def _settings(client: Client, kueue: Kueue, snapshot: Snapshot, options: Options) -> Settings:
    found = read_settings(client, options.kueue_namespace, snapshot.webhooks)
    return replace(found, version=options.kueue_version, api_version=kueue.resources["Workload"].version)
