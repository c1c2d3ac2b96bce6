"""Asking a cluster what it has installed, and which rights the account lacks."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from ..kinds.trainjob import TRAIN_JOB
from ..kube.client import Client
from ..kube.objects import Json, dig, name_of
from ..kube.resources import Resource
from ..kube.transport import Request
from ..kueue.api.settings import WORKLOAD_HOOK, hooks_of
from ..kueue.read.settings import configuration_places, read_webhook_configurations
from .needs import Installation, Need, Right, Where, is_add_on
from .rules import allows, distinct

_GROUP = "authorization.k8s.io"
_ACCESS_REVIEWS = Resource(_GROUP, "v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview", namespaced=False)
_RULES_REVIEWS = Resource(_GROUP, "v1", "selfsubjectrulesreviews", "SelfSubjectRulesReview", namespaced=False)


def read_installation(client: Client, kueue_namespace: str, needs: Iterable[Need]) -> Installation:
    """Only the API groups of `needs` are looked into."""
    wanted = {need.right.group for need in needs if is_add_on(need.right.group)}
    groups = client.transport.call(Request("GET", "/apis", "discover the API groups"))["groups"]
    versions = [(each["name"], one["version"]) for each in groups if each["name"] in wanted for one in each["versions"]]
    found = client.each(lambda each: client.discover(*each), versions)
    served = frozenset((resource.group, resource.plural) for kinds in found for resource in kinds.values())
    configurations = read_webhook_configurations(client)

    def having(hook: str) -> tuple[str, ...]:
        return tuple(name_of(each) for each in configurations if any(one["name"] == hook for one in hooks_of([each])))

    namespace, config_map = configuration_places(kueue_namespace, configurations)[0]
    kueue_webhooks = having(WORKLOAD_HOOK) or Installation().kueue_webhooks
    return Installation(served, namespace, config_map, kueue_webhooks, having(TRAIN_JOB.operator_hook))


def read_missing(client: Client, needs: Iterable[Need], namespaces: Sequence[str], kueue_namespace: str) -> list[Need]:
    """The needs that the account is not allowed. With no `namespaces`, work may be anywhere."""

    @cache
    def rules_in(namespace: str) -> list[Json]:
        return list(_review(client, _RULES_REVIEWS, {"namespace": namespace}).get("resourceRules") or [])

    def is_missing(need: Need) -> bool:
        if need.where is not Where.WORK or not namespaces:
            return not _is_allowed(client, need.right, kueue_namespace if need.where is Where.KUEUE else "")
        # The rules spare a request for each namespace. They may lack what a cloud's own authorizer allows.
        doubtful = (namespace for namespace in namespaces if not allows(rules_in(namespace), need.right))
        return not all(_is_allowed(client, need.right, namespace) for namespace in doubtful)

    client.each(rules_in, namespaces)
    asked = distinct(needs)
    return [need for need, lacks in zip(asked, client.each(is_missing, asked), strict=True) if lacks]


def _is_allowed(client: Client, right: Right, namespace: str) -> bool:
    resource, _slash, subresource = right.resource.partition("/")
    attributes = right._asdict() | {"resource": resource, "subresource": subresource, "namespace": namespace}
    return bool(_review(client, _ACCESS_REVIEWS, {"resourceAttributes": attributes}).get("allowed"))


def _review(client: Client, resource: Resource, spec: Json) -> Json:
    review = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": {}, "spec": spec}
    return dict(dig(client.create(resource, review), "status") or {})
