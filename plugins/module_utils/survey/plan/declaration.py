"""A proposal as Kueue's manifests, and as the import's variables."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cache

from ...kinds.registry import ALL
from ...kube.objects import Json
from ...kube.quantity import add, format_quantity
from ...kueue.api import marks
from ...kueue.input.mapping import Mapping, Match, Subject
from ...kueue.model.members import Member
from ...kueue.model.snapshot import Snapshot
from ...kueue.model.work import Work
from ...task.quota import is_accelerator, listed
from ...task.text import some_of
from .flavors import Flavor
from .proposal import COHORT, Proposal, TeamQueue

_NAMESPACE_NAME = "kubernetes.io/metadata.name"


def manifests_of(proposal: Proposal, version: str) -> list[tuple[str, Json]]:
    """The manifests of the flavors and queues to create, each after a comment on the choice that was made."""

    def manifest(kind: str, metadata: Json, spec: Json) -> Json:
        obj: Json = {"apiVersion": f"{marks.GROUP}/{version}", "kind": kind, "metadata": metadata}
        if spec:
            obj["spec"] = spec
        return obj

    found = [
        (_about_flavor(flavor, proposal), manifest("ResourceFlavor", {"name": flavor.name}, _flavor_spec(flavor)))
        for flavor in proposal.flavors
        if not flavor.exists
    ]
    for queue in proposal.queues:
        selector = {"matchExpressions": [{"key": _NAMESPACE_NAME, "operator": "In", "values": list(queue.namespaces)}]}
        flavors = []
        for name, quota in queue.quota.items():
            resources = [{"name": r, "nominalQuota": format_quantity(quota[r], r)} for r in proposal.resources]
            flavors.append({"name": name, "resources": resources})
        spec = {
            "cohort" if version == "v1beta1" else "cohortName": COHORT,
            "namespaceSelector": selector,
            "resourceGroups": [{"coveredResources": list(proposal.resources), "flavors": flavors}],
        }
        found.append((_about_queue(queue), manifest("ClusterQueue", {"name": queue.name}, spec)))
    local = {
        (each.namespace, each.local_queue): each.cluster_queue for each in proposal.destinations if not each.exists
    }
    for (namespace, name), cluster_queue in sorted(local.items()):
        found.append(
            ("", manifest("LocalQueue", {"name": name, "namespace": namespace}, {"clusterQueue": cluster_queue}))
        )
    return found


def import_params(proposal: Proposal, team_label: str) -> Json:
    """The options of kueue_import that put each team's work into its queue."""
    unlabelled = defaultdict(list)
    for each in (each for each in proposal.destinations if not each.labelled):
        unlabelled[each.local_queue].append(each.namespace)
    # Work that names a queue goes there.
    match: Json = {"labels": {marks.QUEUE: ""}}
    if team_label:
        match = {
            "labels": match["labels"] | {team_label: ""},
            "ownerLabels": {team_label: ""},
            "namespaceLabels": {team_label: ""},
        }
    rules = [
        {"match": {"namespaces": names, **match}, "toLocalQueue": queue} for queue, names in sorted(unlabelled.items())
    ]
    teams = {
        each.team: each.local_queue for each in sorted(proposal.destinations, key=lambda d: d.team) if each.labelled
    }
    params: Json = {"namespaces": sorted({each.namespace for each in proposal.destinations}), "kinds": [ALL]}
    if rules:
        params["rules"] = rules
    if teams:
        params |= {"queue_label": team_label, "queue_mapping": teams}
    return params


def _flavor_spec(flavor: Flavor) -> Json:
    taints = [
        {"key": key, **({"value": value} if value else {}), "effect": effect} for key, value, effect in flavor.taints
    ]
    spec: Json = {}
    if flavor.pool.labels:
        spec["nodeLabels"] = flavor.pool.labels
    if taints:
        spec["nodeTaints"] = taints
    return spec


def _about_flavor(flavor: Flavor, proposal: Proposal) -> str:
    pool = flavor.pool
    accelerators = {name: amount for name, amount in pool.allocatable.items() if is_accelerator(name)}
    noun = "nodes" if len(pool.nodes) > 1 else "node"
    if pool.spot:
        noun = f"spot {noun}"
    lines = [f"{len(pool.nodes)} {noun} with {listed(accelerators) or 'no accelerator'}."]
    if not pool.labels:
        lines.append("It has no labels, so Kueue adds no node selector to the work that it admits here.")
    if pool.follows_spot and any(
        each.pool.spot and each.pool.accelerator == pool.accelerator for each in proposal.flavors
    ):
        lines.append("Keep it after the spot flavor: no label that it can have would keep spot work off it.")
    if left_out := [taint[0] for taint in pool.taints if pool.labels and taint not in flavor.taints]:
        lines.append(f"The taint {some_of(left_out)} is left out, since jobs' templates may not tolerate it.")
    return "\n".join(lines)


def _about_queue(queue: TeamQueue) -> str:
    used = add(*queue.used.values())
    shown = {name: amount for name, amount in used.items() if is_accelerator(name) or name == "cpu"}
    return f"Team {queue.team} uses {listed(shown) or 'nothing'} now."


def rematched(snapshot: Snapshot, mapping: Mapping) -> Snapshot:
    """The snapshot with its work matched against a proposal's mapping, which needs only the team and queue labels."""

    @cache
    def match(team: str | None, queue: str) -> Match:
        labels = {marks.QUEUE: queue}
        if team is not None:
            labels |= dict.fromkeys(mapping.owner_keys, team)
        return mapping.match(Subject({"metadata": {"labels": labels}}, labels, "", set))

    def members(work: Work) -> tuple[Member, ...]:
        return tuple(replace(each, match=match(each.match.label_value, each.match.own_queue)) for each in work.members)

    return replace(snapshot, works=[replace(work, members=members(work)) for work in snapshot.works])
