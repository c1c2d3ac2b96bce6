"""Reading a cluster for the survey, with the import's own reads."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ...kube.client import Client, Selection
from ...kube.errors import ApiError
from ...kube.objects import Json, dig, labels_of, name_of, pod_is_finished
from ...kube.pod_resources import pod_requests
from ...kube.quantity import Amounts, add
from ...kube.resources import NAMESPACES, NODES, PODS
from ...kube.scope import Scope, resolve_scope, scan_namespaces
from ...kueue.input.options import Options
from ...kueue.model.snapshot import Catalog
from ...kueue.read.catalog import with_queues
from ...kueue.read.discovery import Kueue, load_everywhere
from ...kueue.read.snapshot import take_snapshot, with_owners
from ...task.module import Run
from ..input.options import is_system
from ..model.cluster import Cluster
from ..model.nodes import read_node
from ..model.running import running_pods


def survey_scope(client: Client, params: Json) -> tuple[Scope, list[str]]:
    """The namespaces to survey, and the names of all others. Unless some are named, only system ones are left out."""
    everywhere: dict[str, dict[str, str] | None] = {}
    named = params["namespaces"] or (params["namespace_selector"] or "").strip()
    try:
        everywhere |= {
            name_of(obj): labels_of(obj) for obj in client.list_all(Selection(NAMESPACES, metadata_only=True))
        }
    except ApiError as error:
        if not (named and error.forbidden):
            raise
    if named:
        scope = resolve_scope(client, params["namespaces"], params["namespace_selector"])
    else:
        scope = Scope(
            {name: labels for name, labels in everywhere.items() if not is_system(name, params["kueue_namespace"])}
        )
    return scope, sorted(everywhere.keys() - scope.labels.keys())


def read_cluster(run: Run, kueue: Kueue, scope: Scope, elsewhere: Collection[str], options: Options) -> Cluster:
    client = run.client
    if kueue.resources:
        load_everywhere(client, kueue.queues, kueue.resources["LocalQueue"], scope)
    snapshot = with_owners(client, kueue, take_snapshot(run, kueue, scope, options), options)
    flavors = kueue.by_name(client, "ResourceFlavor")
    catalog = with_queues(Catalog(flavors=flavors), client, kueue)
    snapshot = replace(snapshot, catalog=catalog)
    nodes = sorted(client.scan(Selection(NODES), read_node).items, key=lambda node: node.name)
    return Cluster(snapshot, nodes, running_pods(snapshot, options), _held(run, elsewhere))


def _held(run: Run, namespaces: Collection[str]) -> dict[str, Amounts]:
    """By node, what the unfinished pods of these namespaces request."""

    def digest(pod: Json) -> tuple[str, Amounts] | None:
        node = dig(pod, "spec", "nodeName")
        return (node, pod_requests(pod["spec"])) if node and not pod_is_finished(pod) else None

    held: dict[str, Amounts] = {}
    try:
        for node, requests in scan_namespaces(run.client, Selection(PODS), namespaces, digest):
            held[node] = add(held.get(node, {}), requests)
    except ApiError as error:
        if not error.forbidden:
            raise
        run.report.warn("The pods of other namespaces may not be listed, so the proposal gives out what they hold too.")
    return held
