"""Reading a cluster's admission policies, and what routes are made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from ..kinds.abilities import Queueable
from ..kinds.base import Kind
from ..kinds.registry import CONTROLLERS, QUEUEABLE
from ..kinds.trainjob import CLUSTER_RUNTIME, RUNTIME, TRAIN_JOB
from ..kube.client import Client, Selection
from ..kube.objects import Json, name_of, namespace_of
from ..kube.resources import LIMIT_RANGES, Resource
from ..kube.scope import Scope, list_namespaces, scan_namespaces
from ..kueue.api import marks
from ..kueue.input.options import Options
from ..kueue.model.snapshot import Catalog
from ..kueue.read.catalog import with_queues
from ..kueue.read.discovery import Kueue, if_allowed, load_everywhere, planned_objects
from ..kueue.read.settings import read_webhook_configurations
from ..kueue.read.snapshot import kueue_settings
from ..sync.apply.engine import read_existing
from ..sync.desired import CREATED_BY
from .decision import LeftWork, why_left_alone
from .model import MAKER, MODES, Routes, routes_in
from .plan.snapshot import Snapshot
from .plan.steps import Policies
from .policy.manifests import GROUP, MUTATING, VALIDATING, kinds_for


def read_policies(client: Client) -> Policies:
    resources = _served_policy_kinds(client)
    existing = client.each(lambda resource: read_existing(client, resource), resources.values())
    return Policies(resources, dict(zip(resources, existing, strict=True)))


def read_routes(client: Client, *, strict: bool = False) -> dict[str, Routes]:
    """The routes on the cluster's policies, by namespace. Those that label work count before those that do not.

    A kind of policy or binding that may not be listed is passed over, or with `strict` is an error.
    """
    served, policies = _served_policy_kinds(client), []
    for kind in (*VALIDATING, *MUTATING):
        if kind in served:
            ours = Selection(served[kind], labels=f"{CREATED_BY}={MAKER}")
            policies += client.list_all(ours) if strict else if_allowed(partial(client.list_all, ours)) or []
    return routes_in(policies)


def read_left_alone(client: Client, scope: Scope, planned: dict[str, str] | None = None) -> list[LeftWork]:
    """The unqueued work in routed namespaces whose like will not be routed either. It reads what it is allowed to.

    `planned` has the routes as a plan of kueue_routing would leave them, which then count in place of the cluster's.
    """
    known = (
        {name: Routes.read({Routes.key: text}) for name, text in planned.items()} if planned else read_routes(client)
    )
    routes = {namespace: each for namespace, each in known.items() if each and namespace in scope.labels}

    def digest(kind: Queueable, obj: Json) -> LeftWork | None:
        namespace = namespace_of(obj)
        reason = why_left_alone(obj, scope.labels[namespace] or {}, routes[namespace])
        return LeftWork(kind.name, namespace, name_of(obj), reason) if reason and not kind.is_finished(obj) else None

    found: list[LeftWork] = []
    for kind in _served_kinds(client, QUEUEABLE) if routes else ():
        unqueued = Selection(kind.resource, labels=f"!{marks.QUEUE}")
        found += if_allowed(partial(scan_namespaces, client, unqueued, routes, partial(digest, kind))) or []
    return found


def read_modes(client: Client) -> list[str]:
    """The modes of routing that the cluster can do."""
    served = _served_policy_kinds(client).keys()
    return [mode for mode in MODES if served >= set(kinds_for(mode))]


def _served_policy_kinds(client: Client) -> dict[str, Resource]:
    """The kinds of policy and binding that the cluster serves, each in its newest version."""
    served = client.discover(GROUP, "v1")
    if MUTATING[0] not in served:
        served = client.discover(GROUP, "v1beta1") | served
    return {kind: served[kind] for kind in (*MUTATING, *VALIDATING) if kind in served}


def read_snapshot(client: Client, scope: Scope, options: Options, planned: list[Json]) -> Snapshot:
    """`planned` has the queues as a plan of kueue_queues would leave them."""
    with closing(replace(Kueue.discover(client), planned=planned_objects(planned))) as kueue:
        load_everywhere(client, kueue.queues, kueue.resources["LocalQueue"], scope)
        queues = kueue.as_planned({queue.key: queue for queue in kueue.queues.present()})
    limit_ranges = defaultdict(list)
    for limit_range in list_namespaces(client, Selection(LIMIT_RANGES), scope.names):
        limit_ranges[namespace_of(limit_range)].append(limit_range)
    catalog = Catalog(
        flavors=kueue.by_name(client, "ResourceFlavor"),
        workload_priority_classes=kueue.by_name(client, "WorkloadPriorityClass"),
        limit_ranges=limit_ranges,
    )
    settings = kueue_settings(client, kueue, read_webhook_configurations(client), options)
    kinds = _served_kinds(client, options.kinds)
    controllers, runtimes = [], []
    for kind in CONTROLLERS if options.mapping.label else ():
        controllers += list_namespaces(client, Selection(kind.resource), scope.names)
    if TRAIN_JOB in kinds:
        # A TrainJob whose runtime is not known is left alone.
        runtimes += if_allowed(lambda: client.list_all(Selection(CLUSTER_RUNTIME))) or []
        runtimes += if_allowed(lambda: list_namespaces(client, Selection(RUNTIME), scope.names)) or []
    return Snapshot(scope.labels, kinds, queues, with_queues(catalog, client, kueue), settings, controllers, runtimes)


def _served_kinds(client: Client, wanted: Iterable[Kind]) -> tuple[Queueable, ...]:
    kinds = [kind for kind in wanted if isinstance(kind, Queueable)]
    versions = sorted({(kind.resource.group, kind.resource.version) for kind in kinds if not kind.built_in})
    served = dict(zip(versions, client.each(lambda each: client.discover(*each), versions), strict=True))
    return tuple(
        kind for kind in kinds if kind.built_in or kind.name in served[kind.resource.group, kind.resource.version]
    )
