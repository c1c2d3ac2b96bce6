"""The writes that bring the cluster's policies and bindings into line with the routes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kube.resources import Resource
from ...sync.plan import Claim, Existing, Rules, Step, Verdict, plan
from ..model import MAKER, ROUTE, Routes, routes_in
from ..policy.manifests import desired_objects, kinds_for, name_for, namespace_for
from ..reasons import RouteProblem


@dataclass(frozen=True, slots=True)
class Policies:
    """The kinds of policy and binding that the cluster serves, policies first, and the objects of each, by kind."""

    resources: dict[str, Resource]
    existing: dict[str, Existing]

    def rules(self, kind: str) -> Rules:
        return Rules(self.resources[kind], MAKER)

    @property
    def routes(self) -> dict[str, Routes]:
        return routes_in(obj for objects in self.existing.values() for obj in objects.values())

    @property
    def namespaces(self) -> set[str]:
        """Those that have a policy or a binding of ours."""
        ours = (self.rules(kind).ours(objects) for kind, objects in self.existing.items())
        return {namespace_for(name) for objects in ours for _cluster_wide, name in objects}

    def require_support(self, mode: str) -> None:
        if not self.resources.keys() >= set(kinds_for(mode)):
            raise Failure(RouteProblem.CANNOT_MUTATE() if mode == ROUTE else RouteProblem.CANNOT_VALIDATE())


def plan_steps(policies: Policies, routes: Mapping[str, Routes], namespaces: Collection[str]) -> dict[str, list[Step]]:
    """By kind, the steps that give each of the namespaces its routes, or none if it has none."""
    desired = {namespace: desired_objects(each) for namespace, each in routes.items()}
    steps = {}
    for kind, existing in policies.existing.items():
        claims = []
        for namespace in sorted(namespaces):
            name = name_for(namespace)
            if need := desired.get(namespace, {}).get(kind):
                claims.append(Claim("", name, {}, need))
            elif ("", name) in existing:
                claims.append(Claim("", name, {}, Verdict.OBSOLETE, RouteProblem.NO_LONGER_ROUTED()))
        steps[kind] = plan(claims, existing, policies.rules(kind))
    return steps
