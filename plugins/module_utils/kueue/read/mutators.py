"""The mutating webhooks and policies that could change what we write to a pod or job."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from ...kube.client import Client, Selection
from ...kube.errors import ForbiddenError, NotFoundError
from ...kube.objects import Json, dig, name_of
from ...kube.resources import Resource
from ...kube.selectors import Selector

_GROUP = "admissionregistration.k8s.io"
_WEBHOOKS = Resource(_GROUP, "v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration", False)
_POLICIES = [
    Resource(_GROUP, version, "mutatingadmissionpolicies", "MutatingAdmissionPolicy", False)
    for version in ("v1", "v1beta1", "v1alpha1")
]


@dataclass(frozen=True, slots=True)
class Mutator:
    name: str
    rules: list[Json]
    namespaces: Selector

    def could_change(self, resource: Resource, namespace_labels: dict[str, str] | None, operation: str) -> bool:
        """Whether its namespaceSelector and rules match this write. Conditions on single objects are taken to hold."""
        if namespace_labels is not None and not self.namespaces.matches(namespace_labels):
            return False
        wanted = {"operations": operation, "apiGroups": resource.group, "resources": resource.plural}
        for rule in self.rules:
            if all({value, "*", "*/*", f"{value}/*"} & set(rule.get(key) or ()) for key, value in wanted.items()):
                return True
        return False


@dataclass(frozen=True, slots=True)
class Mutators:
    known: tuple[Mutator, ...] = ()
    # False if some may not be listed.
    complete: bool = True

    def suspects(
        self, resource: Resource, namespace_labels: dict[str, str] | None, operation: str = "UPDATE"
    ) -> list[str]:
        """The names of the known webhooks and policies that could change this write."""
        return [each.name for each in self.known if each.could_change(resource, namespace_labels, operation)]

    def could_change(self, resource: Resource, namespace_labels: dict[str, str] | None) -> bool:
        return not self.complete or bool(self.suspects(resource, namespace_labels))


def read_mutators(client: Client) -> Mutators:
    known: list[Mutator] = []
    try:
        for configuration in client.list_all(Selection(_WEBHOOKS)):
            known += [_mutator(hook["name"], hook, "rules") for hook in configuration.get("webhooks") or []]
        for policy in _policies(client):
            known.append(_mutator(name_of(policy), dig(policy, "spec", "matchConstraints") or {}, "resourceRules"))
    except ForbiddenError:
        return Mutators(tuple(known), complete=False)
    return Mutators(tuple(known))


def _policies(client: Client) -> list[Json]:
    for resource in _POLICIES:
        with suppress(NotFoundError):
            return client.list_all(Selection(resource))
    return []


def _mutator(name: str, match: Json, rules: str) -> Mutator:
    return Mutator(name, match.get(rules) or [], Selector.from_api(match.get("namespaceSelector") or {}))
