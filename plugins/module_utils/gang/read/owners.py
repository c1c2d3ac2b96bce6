"""Reading the owners of ordinary pods, and of groups and budgets that are about to be pruned."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...kinds.owners import Owners, Ref
from ...kinds.read.owners import read_owners
from ...kube.client import Client, Selection
from ...kube.errors import ApiError
from ...kube.objects import Json, is_terminating, namespace_of, uid_of
from ...kube.reasons import Reason
from ...kube.resources import PODS
from ...kube.scope import scan_namespaces
from ...sync.plan import Claim, Existing
from ..plan.owners import has_lost_gang, may_go_unread, resource_of
from ..plan.pods.pod import Pod, PodOwner
from ..reasons import Grouping


def read_pod_owners(client: Client, pods: Sequence[Pod], groups: Existing) -> Owners[PodOwner]:
    """Read the owners of the pods and groups, listing only the kinds and namespaces that they refer to."""
    references = {(namespace, ref) for (namespace, _name), group in groups.items() if (ref := Ref.above(group))}
    for pod in pods:
        if not pod.skip:
            owners = pod.sample.owners if pod.sample else [pod.controller]
            references.update((namespace_of(pod.stub), Ref.of(owner)) for owner in owners)
    # A LeaderWorkerSet's workers belong to it through their leader, a StatefulSet's pod.
    leaders = {uid_of(pod.stub): Ref.of(pod.controller) for pod in pods if pod.controller["kind"] == "StatefulSet"}
    known = {uid_of(pod.stub): PodOwner(leaders.get(uid_of(pod.stub)), {}) for pod in pods}
    return read_owners(client, references, known, _list)


def why_keep(why_prune: Callable[[Json], Reason | None], client: Client, claim: Claim) -> Reason | None:
    """Why not to prune an object after all. Its owner is read again, as it may have been restarted or scaled up."""
    if resource := resource_of(claim.owner):
        owner = client.get(resource, claim.namespace, claim.owner["name"])
        if owner is None or uid_of(owner) != claim.owner["uid"]:
            return None
        if (why_prune(owner) or has_lost_gang(owner, claim.name)) and not is_terminating(owner):
            return None
    return Grouping.OWNER_ACTIVE()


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
