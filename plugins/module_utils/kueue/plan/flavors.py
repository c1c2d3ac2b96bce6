"""Which ResourceFlavor each resource is charged to: the first that fits where the pods really run."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ...kube.errors import Failure
from ...kube.objects import Json, dig, name_of
from ...task.text import some_of
from ..api.cluster_queues import covered_resources, resource_groups

# The labels of each place that a pod set occupies, by a description of the place.
Places = Mapping[str, Mapping[str, str]]


def choose_flavors(
    cluster_queue: Json,
    flavors: Mapping[str, Json],
    resources: Collection[str],
    places: Places,
    wanted: Mapping[str, str],
) -> dict[str, str]:
    """`wanted` names the flavor for some resources, in place of the choice by node."""
    queue = name_of(cluster_queue)
    if unknown := sorted(wanted.keys() - covered_resources(cluster_queue)):
        raise Failure(f"flavors names {unknown[0]}, which ClusterQueue {queue} does not cover. Correct it.")
    chosen: dict[str, str] = {}
    for group in resource_groups(cluster_queue):
        offered = [entry["name"] for entry in group["flavors"]]
        if missing := [name for name in offered if name not in flavors]:
            raise Failure(f"ResourceFlavor {missing[0]} of ClusterQueue {queue} does not exist. Create it.")
        if not (used := [resource for resource in group["coveredResources"] if resource in resources]):
            continue
        asked = sorted({wanted[resource] for resource in group["coveredResources"] if resource in wanted})
        if len(asked) > 1 or not set(asked) <= set(offered):
            raise Failure(
                f"ClusterQueue {queue} takes one of {', '.join(offered)} for {', '.join(used)} together, "
                f"not {' and '.join(asked)}. Correct flavors."
            )
        name = asked[0] if asked else _first_fit(queue, {name: flavors[name] for name in offered}, places)
        if dig(flavors[name], "spec", "topologyName"):
            raise Failure(
                f"ResourceFlavor {name} is topology-aware, and an admission without the exact placement would let "
                "Kueue give the same nodes away again. Skip it with a rule, or let it finish."
            )
        chosen |= dict.fromkeys(used, name)
    return chosen


def _first_fit(queue: str, offered: Mapping[str, Json], places: Places) -> str:
    fitting = {
        place: [
            name
            for name, flavor in offered.items()
            if (dig(flavor, "spec", "nodeLabels") or {}).items() <= labels.items()
        ]
        for place, labels in places.items()
    }
    for name in offered:
        if all(name in names for names in fitting.values()):
            return name
    if homeless := sorted(place for place, names in fitting.items() if not names):
        raise Failure(
            f"No flavor of ClusterQueue {queue} ({', '.join(offered)}) fits {some_of(homeless)}. "
            "Add a flavor with matching nodeLabels, or map it to another queue."
        )
    spread = {names[0]: place for place, names in sorted(fitting.items(), reverse=True)}
    raise Failure(
        f"Its pods are spread over the flavors {', '.join(f'{name} ({spread[name]})' for name in sorted(spread))}, "
        "and a pod set can have only one. Skip it with a rule, or add a flavor that fits all its nodes."
    )
