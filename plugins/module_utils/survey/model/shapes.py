"""The kinds of work that a cluster has, each once: what runs, what waits, and what controllers will make."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ...kinds.controllers.base import Rolling
from ...kinds.controllers.deployment import DEPLOYMENT
from ...kube.nodes import NodeSelection
from ...kube.objects import Json, dig
from ...kube.pod_resources import template_requests
from ...kube.quantity import Amounts
from ...kube.resources import REPLICA_SETS
from ...kueue.admission.state import PodSetRequest
from ...kueue.api import marks
from ...kueue.api.flavors import node_labels_of
from ...kueue.api.pod_sets import PodSet
from ...kueue.api.usage import charged
from ...kueue.model.snapshot import Snapshot
from ...kueue.model.sources import Source
from ...kueue.model.work import Work
from .devices import Claims
from .running import RunningPod, why_beyond_reach
from .teams import Place, operator_label, place_of


@dataclass(frozen=True, slots=True, eq=False)
class Pods:
    """One pod set, as Kueue sees it and as the scheduler does."""

    request: PodSetRequest
    selection: NodeSelection
    # The spec of one of its pods, which may have more tolerations than the template, and what that pod requests.
    spec: Json
    requests: Amounts
    # The nodes that such pods are on now.
    nodes: set[str] = field(default_factory=set)
    # Of the work that is outside the queues: for the nodes of each pod set, how many pods an import would charge.
    outside: Counter[tuple[str, ...]] = field(default_factory=Counter)


@dataclass(slots=True, eq=False)
class Shape:
    """All the pods or jobs of one team that ask for the same."""

    # One of them, such as "Job vision/train".
    title: str
    place: Place
    # The LocalQueue that it names, if any.
    queue: str
    pod_sets: tuple[Pods, ...]
    # For a Deployment's pods, how many more there are in a rollout.
    surge: int = 0
    has_finished: bool = True
    # Whether such work has ended before, or a controller keeps a template of it.
    recurs: bool = False

    @property
    def resources(self) -> set[str]:
        return {name for pods in self.pod_sets for name in pods.request.one_pod}


def shapes_of(snapshot: Snapshot, pods: Iterable[RunningPod], claims: Claims, team_label: str) -> list[Shape]:
    running = {each.pod.uid: each for each in pods}
    shapes: dict[tuple[object, ...], Shape] = {}
    for work, source in _units(snapshot, running):
        lead, pod_sets = work.lead, work.pod_sets
        known = running.get(lead.uid)
        place = known.place if known else place_of(lead, snapshot, team_label)
        if known.beyond_reach if known else operator_label(lead, place):
            continue
        # A Deployment's pods are admitted one by one.
        counts = [1 if isinstance(work.kind, Rolling) else each.count for each in pod_sets]
        parts = [(each.demand, str(each.node_affinity), each.topology) for each in pod_sets]
        queue = lead.match.own_queue
        if source and work is source.work:
            queue = source.labels_of_its_work.get(marks.QUEUE, "")
        key = place, queue, *counts, *parts
        if key not in shapes:
            sets = tuple(
                _pods(work, each, count, snapshot, claims) for count, each in zip(counts, pod_sets, strict=True)
            )
            named = source.work if source else work
            shapes[key] = Shape(f"{named.subject[0]} {named.title}", place, queue, sets)
        shape = shapes[key]
        shape.has_finished = shape.has_finished and not work.live
        shape.recurs = shape.recurs or bool(source) or not work.live
        if source and source.kind is DEPLOYMENT:
            shape.surge = max(shape.surge, _surge(source.obj))
        elif lead.controller and lead.controller.is_a(REPLICA_SETS):
            shape.surge = max(shape.surge, 1)
        if known and not lead.group:
            # The usual case, kept short for clusters with very many pods.
            _note_pods(shape.pod_sets[0], [known], 1)
            continue
        for pod_set, like in zip(pod_sets, shape.pod_sets, strict=True):
            on_nodes = [running[pod.uid] for pod in work.pods_of(pod_set.name) if pod.uid in running]
            _note_pods(like, on_nodes, pod_set.count - work.reclaimable(pod_set))
    return list(shapes.values())


def _note_pods(like: Pods, on_nodes: Sequence[RunningPod], count: int) -> None:
    """Note where the pods of one pod set run, and that an import would charge `count` if they are not queued."""
    nodes = tuple(each.pod.node for each in on_nodes)
    like.nodes.update(nodes)
    if nodes and not on_nodes[0].queued:
        like.outside[nodes] += count


def _units(snapshot: Snapshot, running: Container[str]) -> Iterator[tuple[Work, Source | None]]:
    """Each pod or job that would get a Workload of its own, with its source, and each source's own template."""
    jobs = {work.lead.uid for work in snapshot.works if not work.kind.is_pod}
    with_pods = set()
    for work in snapshot.works:
        chain = snapshot.owners.chain(work.lead.controller)
        if any(ref.uid in jobs for ref in chain) or not work.pod_sets:
            continue
        # A job that has finished still shows what work there is.
        if work.lead.uid not in running and why_beyond_reach(work, chain) and (work.live or work.kind.is_pod):
            continue
        source = next((snapshot.sources[ref.uid] for ref in chain if ref.uid in snapshot.sources), None)
        if source and work.kind.is_pod:
            with_pods.add(source.work.lead.uid)
        yield work, source
    for source in sorted(snapshot.sources.values(), key=lambda source: source.work.subject):
        if source.work.lead.uid not in with_pods and source.work.selected:
            yield source.work, source


def _pods(work: Work, pod_set: PodSet, count: int, snapshot: Snapshot, claims: Claims) -> Pods:
    template, settings = _as_submitted(pod_set.pod_spec, work, snapshot), snapshot.settings
    # A pod has what admission plugins and LimitRanges add to its template.
    pod = next((json.loads(each.demand) for each in work.pods_of(pod_set.name)), template)
    requests = claims.with_devices(template_requests(pod), work.namespace, pod)
    one_pod = charged(requests, settings.excluded_prefixes, settings.transformations, settings.version)
    topology = pod_set.topology_request if pod_set.topology else {}
    request = PodSetRequest(count, one_pod, template, pod_set.min_count, topology)
    return Pods(request, NodeSelection.of(template), template | {"tolerations": pod.get("tolerations")}, requests)


def _as_submitted(spec: Json, work: Work, snapshot: Snapshot) -> Json:
    """A pod spec without the node labels that Kueue may have added to it when it admitted the work."""
    selector = dict(spec.get("nodeSelector") or {})
    for workload in snapshot.workloads_of(work):
        for flavor in () if workload.ours else workload.flavors:
            for key in node_labels_of(snapshot.catalog.flavors.get(flavor, {})):
                selector.pop(key, None)
    return spec | {"nodeSelector": selector}


def _surge(deployment: Json) -> int:
    spec = deployment["spec"]
    if dig(spec, "strategy", "type") == "Recreate":
        return 0
    surge = dig(spec, "strategy", "rollingUpdate", "maxSurge")
    if isinstance(surge, int):
        return min(surge, int(spec.get("replicas", 1)))
    percent = int((surge or "25%").removesuffix("%"))
    return math.ceil(int(spec.get("replicas", 1)) * percent / 100)


def all_pods(shapes: Sequence[Shape]) -> list[Pods]:
    return [pods for shape in shapes for pods in shape.pod_sets]
