"""The writes that bring the cluster's policies and bindings into line with the routes.

Several rollouts may each route some namespaces, so a run changes only the bindings of its own.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...kube.errors import Failure
from ...kube.objects import annotations_of
from ...kube.resources import Resource
from ...sync.desired import Desired
from ...sync.plan import CREATED, UPDATED, Claim, Existing, Rules, Step, Verdict, plan
from ..model import MAKER, ROLLOUT, ROUTE, Routes, binding_name, bound_namespace, routes_in
from ..policy.manifests import BINDINGS, MUTATING, VALIDATING, desired_binding, desired_policy, kinds_for, policy_name
from ..reasons import RouteProblem


@dataclass(frozen=True, slots=True)
class Policies:
    """The kinds of policy and binding that the cluster serves, policies first, and the objects of each, by kind."""

    resources: dict[str, Resource]
    existing: dict[str, Existing]

    def rules(self, kind: str) -> Rules:
        return Rules(self.resources[kind], MAKER)

    @property
    def rollouts(self) -> dict[str, str]:
        """The rollout of each namespace that has a binding."""
        ours = (self.rules(kind).ours(self.existing[kind]) for kind in BINDINGS if kind in self.existing)
        return {
            bound_namespace(name): annotations_of(binding).get(ROLLOUT, "")
            for bindings in ours
            for (_cluster_wide, name), binding in bindings.items()
        }

    def require_support(self, mode: str) -> None:
        """Fail if the cluster lacks the mode's kinds, or has routes of a later release that we would overwrite."""
        routes_in(obj for objects in self.existing.values() for obj in objects.values())
        if not self.resources.keys() >= set(kinds_for(mode)):
            raise Failure(RouteProblem.CANNOT_MUTATE() if mode == ROUTE else RouteProblem.CANNOT_VALIDATE())


@dataclass(frozen=True, slots=True)
class Rollout:
    """The runs that route the same namespaces, give or take those that were added or removed in between."""

    # What its bindings are marked with.
    name: str
    # The namespaces whose bindings it may change or delete, among them those that it no longer lists.
    bound: set[str]


def rollout_of(namespaces: Collection[str], rollouts: Mapping[str, str]) -> Rollout:
    """The rollout that a run on these namespaces continues or begins. `rollouts` has that of each bound namespace.

    A run that takes in the namespaces of several rollouts continues none of them, so their other routes stay.
    """
    listed = {namespace for namespace in namespaces if namespace in rollouts}
    met = {rollouts[namespace] for namespace in listed}
    if len(met) == 1 and (name := min(met)):
        return Rollout(name, {namespace for namespace, each in rollouts.items() if each == name})
    # The names in use go in, so that the new one is none of them.
    content = json.dumps([sorted(namespaces), sorted(rollouts.values())])
    return Rollout(hashlib.sha256(content.encode()).hexdigest()[:16], listed)


def plan_steps(
    policies: Policies, routes: Mapping[str, Routes], namespaces: Collection[str], rollout: str = ""
) -> dict[str, list[Step]]:
    """By kind, the steps that give each of the namespaces its routes, or none if it has none. Policies come first."""
    steps = {}
    for pair in (MUTATING, VALIDATING):
        policy_kind, binding_kind = pair
        if policy_kind not in policies.resources:
            continue
        wanted = {namespace: each for namespace, each in routes.items() if kinds_for(each.mode) == pair}
        bindings = policies.existing[binding_kind]
        # Namespaces with equal routes share a policy.
        users = {policy_name(each): namespace for namespace, each in wanted.items()}
        # Bindings of other namespaces stay, and so must their policies.
        staying = [obj for (_all, name), obj in bindings.items() if bound_namespace(name) not in namespaces]
        ours = {name for _all, name in policies.rules(policy_kind).ours(policies.existing[policy_kind])}
        steps[policy_kind] = _steps(
            policies,
            policy_kind,
            {name: desired_policy(wanted[namespace], namespace) for name, namespace in users.items()},
            ours - {obj["spec"]["policyName"] for obj in staying},
        )
        steps[binding_kind] = _steps(
            policies,
            binding_kind,
            {binding_name(namespace): desired_binding(each, namespace, rollout) for namespace, each in wanted.items()},
            {binding_name(namespace) for namespace in namespaces if ("", binding_name(namespace)) in bindings},
        )
    return steps


def _steps(policies: Policies, kind: str, desired: Mapping[str, Desired], removable: set[str]) -> list[Step]:
    """The steps for the desired objects of one kind, and those that delete the removable ones which are not desired."""
    claims = [Claim("", name, {}, need) for name, need in desired.items()]
    for name in sorted(removable - desired.keys()):
        claims.append(Claim("", name, {}, Verdict.OBSOLETE, RouteProblem.NO_LONGER_ROUTED()))
    return plan(claims, policies.existing[kind], policies.rules(kind))


def changed_namespaces(steps: Mapping[str, list[Step]], routes: Mapping[str, Routes]) -> list[str]:
    """The namespaces whose policy or binding is created or updated."""
    written = {step.claim.name for each in steps.values() for step in each if step.outcome in (CREATED, UPDATED)}
    return sorted(name for name, each in routes.items() if written & {binding_name(name), policy_name(each)})
