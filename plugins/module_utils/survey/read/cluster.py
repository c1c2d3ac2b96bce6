"""Reading a cluster for the survey, with the import's own reads."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from ...kube.client import Client, Selection
from ...kube.errors import ForbiddenError
from ...kube.nodes import read_node
from ...kube.objects import Json, dig, labels_of, name_of, namespace_of, pod_is_finished
from ...kube.pod_resources import pod_requests
from ...kube.quantity import Amounts, add, larger
from ...kube.resources import NAMESPACES, NODES, PODS, VOLCANO_POD_GROUPS, Resource
from ...kube.scope import Scope, list_namespaces, missing_namespace, resolve_scope, scan_namespaces
from ...kueue.input.options import Options
from ...kueue.model.snapshot import Catalog, Snapshot
from ...kueue.read.catalog import with_queues
from ...kueue.read.discovery import Kueue, if_allowed, load_everywhere
from ...kueue.read.snapshot import take_snapshot, with_owners
from ...task.module import Run
from ..input.options import is_system
from ..model.cluster import Cluster
from ..model.devices import Claims
from ..model.running import running_pods
from ..model.shapes import Shape, shapes_of
from ..model.teams import Share, stated_shares

_DEVICES = "resource.k8s.io"
_RESOURCE_QUOTAS = Resource("", "v1", "resourcequotas", "ResourceQuota")


def survey_scope(run: Run) -> tuple[Scope, list[str]]:
    """The namespaces to survey, and the names of all others. Unless some are named, only system ones are left out."""
    client, params = run.client, run.params
    everywhere: dict[str, dict[str, str] | None] = {}
    named = params["namespaces"] or (params["namespace_selector"] or "").strip()
    try:
        everywhere |= {
            name_of(obj): labels_of(obj) for obj in client.list_all(Selection(NAMESPACES, metadata_only=True))
        }
    except ForbiddenError:
        if not named:
            raise
    if named:
        scope = resolve_scope(client, params["namespaces"], params["namespace_selector"])
    else:
        scope = Scope(
            {name: labels for name, labels in everywhere.items() if not is_system(name, params["kueue_namespace"])}
        )
    for name in scope.missing:
        run.report.error(missing_namespace(name), name)
    return scope, sorted(everywhere.keys() - scope.labels.keys())


def read_cluster(run: Run, kueue: Kueue, scope: Scope, elsewhere: Collection[str], options: Options) -> Cluster:
    client = run.client
    if kueue.resources:
        load_everywhere(client, kueue.queues, kueue.resources["LocalQueue"], scope)
    snapshot = with_owners(client, kueue, take_snapshot(run, kueue, scope, options), options)
    snapshot = replace(snapshot, catalog=read_queues(client, kueue))
    claims, devices = _read_devices(client, snapshot)
    nodes = []
    for node in sorted(client.scan(Selection(NODES), read_node).items, key=lambda node: node.name):
        nodes.append(replace(node, allocatable=larger(node.allocatable, devices.get(node.name, {}))))
    pods = running_pods(snapshot, options, claims)
    shapes = shapes_of(snapshot, pods, claims, options.mapping.label)
    return Cluster(snapshot, nodes, pods, shapes, claims, _held(run, elsewhere), _read_shares(run, shapes))


def read_queues(client: Client, kueue: Kueue) -> Catalog:
    """The flavors, ClusterQueues and Cohorts, with the changes that `kueue` holds as planned."""
    return with_queues(Catalog(flavors=kueue.by_name(client, "ResourceFlavor")), client, kueue)


def _read_devices(client: Client, snapshot: Snapshot) -> tuple[Claims, dict[str, Amounts]]:
    """What claims ask for, and by node the devices that there are for them."""
    served = client.discover(_DEVICES, "v1") or client.discover(_DEVICES, "v1beta2")
    mappings = snapshot.settings.device_mappings
    if not served:
        return Claims(mappings=mappings), {}
    works = (*snapshot.works, *(source.work for source in snapshot.sources.values()))
    claiming = {work.namespace for work in works if any("resourceClaims" in each.demand for each in work.pod_sets)}
    templates = {}
    for obj in if_allowed(lambda: list_namespaces(client, Selection(served["ResourceClaimTemplate"]), claiming)) or ():
        templates[namespace_of(obj), name_of(obj)] = dig(obj, "spec", "spec", "devices", "requests") or []
    asked = {dig(request, "exactly", "deviceClassName") for requests in templates.values() for request in requests}
    classes = {}
    for obj in if_allowed(lambda: client.list_all(Selection(served["DeviceClass"]))) or ():
        if name_of(obj) in (*asked, *mappings) or dig(obj, "spec", "extendedResourceName"):
            classes[name_of(obj)] = obj
    claims = Claims(templates, classes, mappings)
    slices = if_allowed(lambda: client.list_all(Selection(served["ResourceSlice"]))) if classes else None
    return claims, claims.on_nodes(slices or [])


def _read_shares(run: Run, shapes: Sequence[Shape]) -> dict[str, Share]:
    """What ResourceQuotas and Volcano's Queues give each team."""
    client, places = run.client, {shape.place for shape in shapes}
    namespaces = {place.namespace for place in places}
    quotas = if_allowed(lambda: list_namespaces(client, Selection(_RESOURCE_QUOTAS), namespaces))
    if quotas is None:
        run.report.warn("ResourceQuotas may not be listed, so the proposal does not take teams' shares from them.")
    volcano, queues = client.discover(VOLCANO_POD_GROUPS.group, VOLCANO_POD_GROUPS.version), None
    if "Queue" in volcano:
        queues = if_allowed(lambda: client.list_all(Selection(volcano["Queue"])))
    users = defaultdict(set)
    if any(dig(queue, "spec", "capability") for queue in queues or ()):
        for group in if_allowed(lambda: list_namespaces(client, Selection(VOLCANO_POD_GROUPS), namespaces)) or ():
            users[dig(group, "spec", "queue")].add(namespace_of(group))
    return stated_shares(places, quotas or (), queues or (), users)


def _held(run: Run, namespaces: Collection[str]) -> dict[str, Amounts]:
    """By node, what the unfinished pods of these namespaces request."""

    def digest(pod: Json) -> tuple[str, Amounts] | None:
        node = dig(pod, "spec", "nodeName")
        return (node, pod_requests(pod["spec"])) if node and not pod_is_finished(pod) else None

    pods = if_allowed(lambda: scan_namespaces(run.client, Selection(PODS), namespaces, digest))
    if pods is None:
        run.report.warn("The pods of other namespaces may not be listed, so the proposal gives out what they hold too.")
    held: dict[str, Amounts] = {}
    for node, requests in pods or ():
        held[node] = add(held.get(node, {}), requests)
    return held
