"""The least change to a cluster's queues under which work like today's starts, on nodes that can run it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...kube.errors import Failure
from ...kueue.api.cluster_queues import flavor_names
from ...task.text import some_of
from ..model.cluster import Cluster
from ..model.hardware import accelerators_of
from ..model.shapes import Shape
from ..model.teams import Place
from .check import Check, Fault, Problem, Room
from .draft import Draft
from .flavors import flavors_for
from .mending import Mender
from .queues import Destination, destinations_of, queues_of
from .quota import Limits, Supply

# Each round takes away a flavor, a label or some reach, so far fewer are needed.
_MOST_ROUNDS = 500


@dataclass(frozen=True, slots=True)
class Proposal:
    draft: Draft | None = None
    destinations: dict[Place, Destination] = field(default_factory=dict)
    # What could not be mended without changing what people wrote.
    warnings: tuple[str, ...] = ()


def propose(cluster: Cluster) -> Proposal:
    """Draft the queues, and check and mend the draft until it has no fault that it may mend."""
    supply, destinations = Supply(cluster), destinations_of(cluster)
    room = Room(cluster, supply)
    queues = queues_of(cluster, destinations, (shape for shape in cluster.shapes if _can_run_again(shape, room)))
    if not queues:
        return Proposal(destinations=destinations)
    flavors, limits = flavors_for(cluster), Limits()
    if not flavors.nodes and not all(queue.live for queue in queues):
        raise Failure("No queues are proposed, since the cluster has no nodes for work.")
    for _round in range(_MOST_ROUNDS):
        draft = Draft(cluster, supply, queues, flavors, limits)
        check = Check(cluster, room, draft)
        faults, mender = list(check.faults()), Mender(check)
        mender.mend(faults)
        if mender.new_flavors:
            flavors, limits = mender.new_flavors, Limits()
        elif not mender.has_limited:
            return Proposal(draft, destinations, tuple(dict.fromkeys(_warnings(faults))))
    raise Failure("No queues are proposed, since none were found that suit all the work. Survey fewer namespaces.")


def _can_run_again(shape: Shape, room: Room) -> bool:
    """Whether it counts as today's work. A finished job does only as a sign of a pool that is scaled to zero."""
    if shape.has_finished:
        return any(room.is_homeless(pods) and accelerators_of(pods.requests) for pods in shape.pod_sets)
    return any(pods.nodes for pods in shape.pod_sets) or all(
        room.on(pods, ()) for pods in shape.pod_sets if pods.request.count
    )


def _warnings(faults: Sequence[Fault]) -> Iterator[str]:
    """A warning for each fault that is left in what is proposed."""
    for fault in faults:
        queue, title = fault.queue, fault.shape.title
        added = set(fault.flavors).difference(flavor_names(queue.live or {}))
        if fault.problem is Problem.NO_NODE and added:
            yield (
                f"ClusterQueue {queue.name} may give work like {title} the flavor {some_of(fault.flavors)}. "
                f"{fault.cause} Cover accelerators in a resource group of their own, or have the work select by the "
                "flavors' labels."
            )
        elif fault.problem is Problem.KEY_MISSING and added:
            yield (
                f"{title} selects nodes by a label that the flavor {fault.flavors[1]} has and {fault.flavors[0]} "
                "lacks. Kueue before 0.17.6 and 0.18.2 then keeps work like it waiting. Upgrade Kueue, or give both "
                "flavors the label."
            )
        elif fault.problem is Problem.NEVER_ADMITTED and queue.namespaces:
            yield f"ClusterQueue {queue.name} would never admit work like {title}: {fault.cause}. Correct that by hand."
