"""Reading the owners of ordinary pods, and of groups and budgets that are about to be pruned."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...kinds.owners import Owners, Ref
from ...kinds.read.owners import read_owners
from ...kube.client import Client, Selection
from ...kube.errors import ApiError
from ...kube.objects import Json, is_terminating, namespace_of, uid_of
from ...kube.resources import PODS
from ...kube.scope import scan_namespaces
from ...sync.plan import Claim, Existing
from ..plan.owners import has_lost_gang, may_go_unread, resource_of, why_ended, why_idle
from ..plan.pods.pod import Pod, PodOwner


def read_pod_owners(client: Client, pods: Sequence[Pod], groups: Existing) -> Owners[PodOwner]:
    """Read the owners of the pods and groups, listing only the kinds and namespaces that they refer to."""
    references = {(namespace, ref) for (namespace, _), group in groups.items() if (ref := Ref.above(group))}
    for pod in pods:
        if not pod.skip:
            owners = pod.sample.owners if pod.sample else [pod.controller]
            references.update((namespace_of(pod.stub), Ref.of(owner)) for owner in owners)
    # A LeaderWorkerSet's workers belong to it through their leader, a StatefulSet's pod.
    leaders = {uid_of(pod.stub): Ref.of(pod.controller) for pod in pods if pod.controller["kind"] == "StatefulSet"}
    known = {uid_of(pod.stub): PodOwner(leaders.get(uid_of(pod.stub)), {}) for pod in pods}
    return read_owners(client, references, known, _list)


def why_keep_for_job(client: Client, claim: Claim) -> str:
    """Why not to prune a job's group or budget after all. A suspended job keeps both."""
    return _why_keep(client, claim, why_ended)


def why_keep_for_pods(client: Client, claim: Claim) -> str:
    """Why not to prune the group of an owner's ordinary pods after all."""
    return _why_keep(client, claim, why_idle)


def _why_keep(client: Client, claim: Claim, why_prune: Callable[[Json], str]) -> str:
    """Ask the server afresh: the owner may have been restarted or scaled up since it was listed."""
    if resource := resource_of(claim.owner):
        owner = client.get(resource, claim.namespace, claim.owner["name"])
        if owner is None or uid_of(owner) != claim.owner["uid"]:
            return ""
        if (why_prune(owner) or has_lost_gang(owner, claim.name)) and not is_terminating(owner):
            return ""
    return "The owner became active again during the run."


def _list(client: Client, api_version: str, kind: str, namespaces: set[str]) -> dict[str, PodOwner] | None:
    """The owners of one kind, by UID. None if the kind could not be listed, and the run may go on without it."""
    resource = resource_of({"apiVersion": api_version, "kind": kind})
    if resource is None or resource == PODS:
        return {}
    try:
        return dict(scan_namespaces(client, Selection(resource), namespaces, lambda o: (uid_of(o), PodOwner.of(o))))
    except ApiError as error:
        if not may_go_unread(resource, error):
            raise
        return None
