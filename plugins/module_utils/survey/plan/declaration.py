"""A proposal as Kueue's manifests: those that are missing, and those that change."""

from __future__ import annotations

from collections.abc import Iterator

from ...kube.objects import Json, annotations_of, labels_of
from ...kube.quantity import Amounts, add, format_quantity
from ...kueue.admission.quota import NOMINAL
from ...kueue.api import marks
from ...queues.input.manifests import declarable
from ...task.quota import is_accelerator, listed
from ..model.cluster import Cluster
from .draft import Draft
from .flavors import HOSTS, Flavor
from .proposal import Proposal
from .queues import Queue
from .quota import no_limit


def quota_changes(draft: Draft | None) -> list[Json]:
    """A row of the report for each quota that changes in a ClusterQueue that exists."""
    if draft is None:
        return []
    live = {queue.name: queue.live_quotas for queue in draft.layout if queue.live}
    changes = []
    for (name, flavor, resource), after in draft.sharing.quota.items():
        if name in live and (before := live[name].get((flavor, resource), {}).get(NOMINAL)) != after:
            was = "none" if before is None else format_quantity(before, resource)
            names = {"cluster_queue": name, "flavor": flavor, "resource": resource}
            changes.append(names | {"before": was, "after": format_quantity(after, resource)})
    return changes


def manifests_of(proposal: Proposal, cluster: Cluster) -> list[tuple[str, Json]]:
    """The manifests to apply, each whole, and each after a comment on the choice that was made."""
    draft, api_version = proposal.draft, f"{marks.GROUP}/{cluster.snapshot.settings.api_version}"
    found = []

    def declare(comment: str, kind: str, metadata: Json, spec: Json | None) -> None:
        obj = {"apiVersion": api_version, "kind": kind, "metadata": metadata}
        found.append((comment, obj | {"spec": spec} if spec else obj))

    if draft:
        changes = quota_changes(draft)
        queues = [each for each in draft.layout if not each.live or each.live.get("spec", {}) != draft.specs[each.name]]
        in_queues = {name for queue in queues for group in draft.layout[queue] for name in group.flavors}
        for name, flavor in draft.flavors.by_name.items():
            is_missing = not flavor.live and (name in in_queues or (name == HOSTS and bool(queues)))
            record = draft.flavors.record_of(name)
            is_resized = flavor.record not in ("", record) and any(each["flavor"] == name for each in changes)
            if is_missing or is_resized:
                metadata = _metadata(name, flavor.live)
                metadata["annotations"] = metadata.get("annotations", {}) | {marks.SURVEYED: record}
                declare(_about_flavor(flavor, draft), "ResourceFlavor", metadata, flavor.obj.get("spec"))
        for queue in queues:
            spec = dict(draft.specs[queue.name])
            # kueue_queues leaves a stopPolicy alone that no manifest declares.
            if spec.get("stopPolicy") == "None" or marks.HOLD in annotations_of(queue.live or {}):
                spec.pop("stopPolicy", None)
            about = _about_changes(queue, changes) if queue.live else _about_queue(queue, draft, cluster)
            comment = "\n".join([*about, *_about_limits(queue, draft)])
            declare(comment, "ClusterQueue", _metadata(queue.name, queue.live), spec)
    local = {(place.namespace, each.local_queue): each for place, each in proposal.destinations.items()}
    for (namespace, name), each in sorted(local.items()):
        if not each.exists:
            declare("", "LocalQueue", {"name": name, "namespace": namespace}, {"clusterQueue": each.cluster_queue})
    return found


def _metadata(name: str, live: Json | None) -> Json:
    """The name, and the labels and annotations that people have given the object."""
    metadata: Json = {"name": name}
    for section, entries in (("labels", labels_of(live or {})), ("annotations", annotations_of(live or {}))):
        if own := declarable(entries):
            metadata[section] = own
    return metadata


def _about_flavor(flavor: Flavor, draft: Draft) -> str:
    count = len(draft.flavors.members(flavor.name))
    nodes = f"{count} node" if count == 1 else f"{count} nodes"
    if flavor.live:
        return f"Changed: it has {nodes} now, and had {flavor.record}."
    about = f"{nodes}."
    if flavor.name == HOSTS:
        about = f"CPUs and memory for work with accelerators. Taints keep other work off {nodes}."
    elif flavor.is_general and flavor.accelerators and flavor.taints:
        about += " Its taints keep CPU work off, so a job's template must tolerate them."
    elif not (flavor.accelerators or flavor.labels):
        about = f"The CPUs and memory of {nodes}. It has no labels, so Kueue adds no node selector for it."
    return f"{about}\n{flavor.note}"


def _about_queue(queue: Queue, draft: Draft, cluster: Cluster) -> Iterator[str]:
    pools = [
        (name, resource) for group in draft.layout[queue] for name in group.flavors for resource in group.resources
    ]
    used = _main(add(*({pool[1]: draft.sharing.used[queue.name, *pool]} for pool in pools))) or "nothing"
    if queue.is_for_services:
        yield f"The services of team {queue.team} use {used} now. This has room to roll them, and is not lent."
        return
    yield f"Team {queue.team} uses {used} now."
    if share := cluster.shares.get(queue.team):
        yield f"Its share, with its services and as far as the nodes go, is that of {share.source}."


def _about_changes(queue: Queue, changes: list[Json]) -> Iterator[str]:
    yield "Changed. Put this in the place of its manifest."
    for change in changes:
        if change["cluster_queue"] == queue.name:
            yield "  {resource} of {flavor}: {before} -> {after}".format_map(change)


def _about_limits(queue: Queue, draft: Draft) -> Iterator[str]:
    unlimited = [
        key for key in draft.sharing.apart if key[0] == queue.name and draft.sharing.quota[key] >= no_limit(key[2])
    ]
    if any(key[1] == HOSTS for key in unlimited) and queue.mixes_work:
        yield "Only its accelerators are limited, or waiting CPU work would use up the CPUs that they need."
    elif unlimited:
        yield f"It has no limit of {min(key[2] for key in unlimited)}, since no ResourceSlice says how many there are."
    yield from draft.limits.notes[queue.name]


def _main(amounts: Amounts) -> str:
    return listed(
        {name: amount for name, amount in amounts.items() if amount and (is_accelerator(name) or name == "cpu")}
    )
