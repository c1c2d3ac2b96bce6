"""The import's options that put each team's work into the queues of a proposal."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import cache

from ...kinds.registry import ALL
from ...kube.objects import Json
from ...kueue.api import marks
from ...kueue.input.mapping import Mapping, Match, Subject
from ...kueue.model.members import Member
from ...kueue.model.snapshot import Snapshot
from ..model.cluster import Cluster
from ..model.teams import LABEL_SOURCES, SERVICE_KINDS, operator_label
from .proposal import Proposal


def import_params(proposal: Proposal, cluster: Cluster, team_label: str) -> Json:
    """The options of kueue_import. `namespaces` is empty if there is nothing to import and no new LocalQueue."""
    destinations = proposal.destinations
    is_done = all(each.queued or each.beyond_reach for each in cluster.pods)
    if is_done and all(each.exists for each in destinations.values()):
        return {"namespaces": []}
    namespaces = sorted({place.namespace for place in destinations})
    # Routing must leave a new controller's work alone if a rule asks for its labels. So rules do only where needed.
    with_owners = {place.namespace for place in destinations if place.source == "ownerLabels"}
    places = defaultdict(list)
    teams = {}
    for place, each in destinations.items():
        if place.is_service and each == destinations[place._replace(is_service=False)]:
            continue
        if place.source and not place.is_service:
            teams[place.team] = each.local_queue
        else:
            team = place.team if place.source else ""
            has_owners = place.namespace in with_owners
            places[not place.is_service, place.source, team, each.local_queue, has_owners].append(place.namespace)
    rules = _operator_rules(cluster, namespaces)
    for (is_batch, source, team, local_queue, has_owners), names in sorted(places.items()):
        sources = [each for each in LABEL_SOURCES if has_owners or each != "ownerLabels"] if team_label else []
        match: Json = {"namespaces": names}
        if not is_batch:
            match["ownerKinds"] = list(SERVICE_KINDS)
        # The nearest label counts, so the nearer places must have none.
        for nearer in sources[: sources.index(source)] if source else sources:
            match[nearer] = {team_label: ""}
        if source:
            match[source] = {team_label: team}
        # Work that names a queue goes there.
        match["labels"] = {marks.QUEUE: ""} | match.get("labels", {})
        rules.append({"match": match, "toLocalQueue": local_queue})
    params: Json = {"namespaces": namespaces, "kinds": [ALL]}
    if rules:
        params["rules"] = rules
    if teams:
        params |= {"queue_label": team_label, "queue_mapping": dict(sorted(teams.items()))}
    return params


def _operator_rules(cluster: Cluster, namespaces: list[str]) -> list[Json]:
    """Rules that skip the controllers of operators which share a namespace with a team's work."""
    found = defaultdict(set)
    for each in cluster.pods:
        if each.beyond_reach and (label := operator_label(each.pod, each.place)):
            found[label].add(each.pod.namespace)
    rules = []
    for (key, value), homes in sorted(found.items()):
        if shared := sorted(homes.intersection(namespaces)):
            match = {"namespaces": shared, "ownerKinds": list(SERVICE_KINDS), "labels": {key: value}}
            rules.append({"match": match, "skip": True})
    return rules


def rematched(snapshot: Snapshot, mapping: Mapping, team_label: str) -> Snapshot:
    """The snapshot with its work matched against a proposal's mapping, which asks only for labels that were kept."""
    keys = sorted({key for rule in mapping.rules for key in rule.labels} - {marks.QUEUE, team_label})

    @cache
    def match(team: str | None, queue: str, *values: str) -> Match:
        labels = dict(zip(keys, values, strict=True)) | {marks.QUEUE: queue}
        if team is not None:
            labels[team_label] = team
        return mapping.match(Subject({"metadata": {"labels": labels}}, labels, "", set))

    def matched(member: Member) -> Member:
        values = (member.labels.get(key, "") for key in keys)
        return replace(member, match=match(member.match.label_value, member.match.own_queue, *values))

    return replace(
        snapshot, works=[replace(work, members=tuple(map(matched, work.members))) for work in snapshot.works]
    )
