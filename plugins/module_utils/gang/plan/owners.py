"""The kinds of owner that we understand, and when one has no more use for its group or budget."""

from __future__ import annotations

from ...kinds.registry import GANGS, kind_for
from ...kube.errors import ApiError
from ...kube.objects import Json, dig
from ...kube.resources import DAEMON_SETS, PODS, REPLICA_SETS, STATEFUL_SETS, Resource

# Kubernetes' own controllers. All the pods of one of these come from one template.
ONE_TEMPLATE = (*(kind.resource for kind in GANGS if kind.built_in), REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS)

_KNOWN = {(each.api_version, each.kind): each for each in (*(kind.resource for kind in GANGS), *ONE_TEMPLATE, PODS)}


def resource_of(reference: Json) -> Resource | None:
    return _KNOWN.get((reference.get("apiVersion", ""), reference.get("kind", "")))


def may_go_unread(resource: Resource, error: ApiError) -> bool:
    """Roles written for release 1.0, which read only v1, may lack a kind that is served in another version."""
    return error.forbidden and resource.version != "v1"


def why_idle(owner: Json) -> str:
    """Why this owner will start no more pods as it stands; empty if it may."""
    if kind := kind_for(owner["apiVersion"], owner["kind"], GANGS):
        if kind.is_finished(owner):
            return "The job has finished."
        return "The job is suspended." if kind.is_suspended(owner) else ""
    return "The owner is scaled to zero." if dig(owner, "spec", "replicas") == 0 else ""
