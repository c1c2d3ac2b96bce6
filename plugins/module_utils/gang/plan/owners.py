"""The kinds of owner that we understand, and when one has no more use for its group or budget."""

from __future__ import annotations

from ...kinds.abilities import Gang, Replicated
from ...kinds.registry import GANGS, kind_for
from ...kube.errors import ApiError, ForbiddenError, NotFoundError
from ...kube.objects import Json, controller_reference, dig
from ...kube.reasons import Reason
from ...kube.resources import DAEMON_SETS, PODS, REPLICA_SETS, STATEFUL_SETS, Resource
from ..reasons import Grouping

# Kubernetes' own controllers. All the pods of one of these come from one template.
ONE_TEMPLATE = (*(kind.resource for kind in GANGS if kind.built_in), REPLICA_SETS, STATEFUL_SETS, DAEMON_SETS)

_KNOWN = {(each.api_version, each.kind): each for each in (*(kind.resource for kind in GANGS), *ONE_TEMPLATE, PODS)}


def resource_of(reference: Json) -> Resource | None:
    return _KNOWN.get((reference.get("apiVersion", ""), reference.get("kind", "")))


def gang_kind_of(typed: Json) -> Gang | None:
    """The kind of an object or a reference to one, if that kind can get a PodGroup and a budget."""
    return kind_for(typed.get("apiVersion", ""), typed.get("kind", ""), GANGS)


def may_go_unread(resource: Resource, error: ApiError) -> bool:
    """Whether a run may go on after this error in listing a kind.

    RBAC roles written for release 1.0 may lack the kinds and versions that it did not read.
    """
    kind = kind_for(resource.api_version, resource.kind, GANGS)
    if kind and not kind.established:
        return isinstance(error, (ForbiddenError, NotFoundError))
    return isinstance(error, ForbiddenError) and resource.version != "v1"


def is_named_after(reference: Json, name: str) -> bool:
    """Whether the podgroup module would give this name to a group of that owner."""
    return name == reference.get("name") or _gang_number(reference, name) is not None


def has_lost_gang(owner: Json, name: str) -> bool:
    """Whether `name` is that of a numbered group which the owner no longer has."""
    kind = gang_kind_of(owner)
    number = _gang_number(controller_reference(owner), name)
    return isinstance(kind, Replicated) and number is not None and number >= kind.numbered_groups(owner)


def _gang_number(reference: Json, name: str) -> int | None:
    prefix, _dash, number = name.rpartition("-")
    if isinstance(gang_kind_of(reference), Replicated) and prefix == reference["name"] and number.isdecimal():
        return int(number)
    return None


def why_ended(owner: Json) -> Reason | None:
    """Why this owner has finished or has no replicas; None if it runs, or is only suspended."""
    kind = gang_kind_of(owner)
    if kind and kind.is_finished(owner):
        return Grouping.FINISHED()
    has_replicas_field = kind is None or isinstance(kind, Replicated)
    if has_replicas_field and dig(owner, "spec", "replicas") == 0:
        return Grouping.SCALED_TO_ZERO()
    return None


def why_idle(owner: Json) -> Reason | None:
    """Why this owner will start no more pods as it stands; None if it may."""
    if reason := why_ended(owner):
        return reason
    kind = gang_kind_of(owner)
    return Grouping.SUSPENDED() if kind and kind.is_suspended(owner) else None
