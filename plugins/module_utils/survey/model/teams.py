"""Whose work is whose, and the share that a cluster already gives each team."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ...kube.objects import Json, dig, name_of, namespace_of
from ...kube.quantity import Amounts, add, parse_amounts
from ...kueue.model.members import Member
from ...kueue.model.snapshot import Snapshot
from ...kueue.plan.selection.routing import surroundings

# The direct controllers of pods that run until they are replaced.
SERVICE_KINDS = ("ReplicaSet", "StatefulSet")
# Where a team's label is looked for, nearest first, in the words of a rule's match.
LABEL_SOURCES = ("labels", "ownerLabels", "namespaceLabels")
# The labels by which an operator's own controller is known, with the endings of their values.
OPERATOR_LABELS = {
    "control-plane": ("",),
    "app.kubernetes.io/component": ("manager", "controller", "operator", "webhook"),
    "app.kubernetes.io/name": ("-operator", "-controller", "controller-manager"),
    "app": ("-operator", "-controller", "controller-manager"),
}


class Place(NamedTuple):
    """What decides the LocalQueue of a pod or job that names none."""

    namespace: str
    team: str
    # One of LABEL_SOURCES, or empty if the team is the namespace.
    source: str
    is_service: bool


class Share(NamedTuple):
    # Such as "ResourceQuota vision/compute".
    source: str
    amounts: Amounts


def place_of(member: Member, snapshot: Snapshot, team_label: str) -> Place:
    around = surroundings(member, snapshot)
    is_service = not around.owner_kinds.isdisjoint(SERVICE_KINDS)
    values = member.match.label_value, dig(around.owner_labels, team_label), dig(around.namespace_labels, team_label)
    for source, value in zip(LABEL_SOURCES, values, strict=True):
        if team_label and value:
            return Place(member.namespace, value, source, is_service)
    return Place(member.namespace, member.namespace, "", is_service)


def operator_label(member: Member, place: Place) -> tuple[str, str] | None:
    """The label that shows a service to be an operator's own controller. Behind a queue it could not start jobs."""
    for key, endings in OPERATOR_LABELS.items() if place.is_service else ():
        if (value := member.labels.get(key)) and value.endswith(endings):
            return key, value
    return None


def stated_shares(
    places: Iterable[Place], quotas: Iterable[Json], volcano_queues: Iterable[Json], users: Mapping[str, set[str]]
) -> dict[str, Share]:
    """By team, what its ResourceQuotas or its Volcano Queues allow it. What two teams share is neither's.

    `users` has the namespaces whose PodGroups name each Volcano Queue.
    """
    teams, namespaces = defaultdict(set), defaultdict(set)
    for place in places:
        teams[place.namespace].add(place.team)
        namespaces[place.team].add(place.namespace)
    by_namespace = _quotas_by_namespace(quotas)
    found = defaultdict(list)
    for team, own in namespaces.items():
        if all(teams[name] == {team} and name in by_namespace for name in own):
            parts = [by_namespace[name] for name in sorted(own)]
            # A resource that one of its namespaces leaves open has no limit.
            total = add(*(part.amounts for part in parts))
            limited = {name: total[name] for name in total if all(name in part.amounts for part in parts)}
            found[team].append(Share(", ".join(part.source for part in parts), limited))
    for queue in sorted(volcano_queues, key=name_of):
        name = name_of(queue)
        owners = {team for namespace in users.get(name, ()) for team in teams[namespace]} or {name}
        if len(owners) == 1 and (capability := parse_amounts(dig(queue, "spec", "capability"))):
            found[min(owners)].append(Share(f"Volcano Queue {name}", capability))
    return {team: _tightest(shares) for team, shares in found.items()}


def _quotas_by_namespace(quotas: Iterable[Json]) -> dict[str, Share]:
    found = defaultdict(list)
    for quota in sorted(quotas, key=name_of):
        # One with scopes limits only some of the pods.
        if dig(quota, "spec", "scopes") or dig(quota, "spec", "scopeSelector"):
            continue
        amounts = {}
        for name, amount in parse_amounts(dig(quota, "spec", "hard")).items():
            if name.startswith(("requests.", "hugepages-")) or name in ("cpu", "memory", "ephemeral-storage"):
                amounts[name.removeprefix("requests.")] = amount
        if amounts:
            found[namespace_of(quota)].append(Share(f"ResourceQuota {namespace_of(quota)}/{name_of(quota)}", amounts))
    return {namespace: _tightest(shares) for namespace, shares in found.items()}


def _tightest(shares: list[Share]) -> Share:
    amounts: Amounts = {}
    for share in shares:
        for name, amount in share.amounts.items():
            amounts[name] = min(amount, amounts.get(name, amount))
    return Share(", ".join(share.source for share in shares), amounts)
