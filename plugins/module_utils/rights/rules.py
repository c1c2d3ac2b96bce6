"""Needs as RBAC rules, and as the manifests that grant them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ..kube.objects import Json
from .needs import Level, Need, Right, Where

_RBAC, _HOME = "rbac.authorization.k8s.io", "batchops"
_PLANNER, _APPLIER = "batchops-plan", "batchops-apply"
_ABOUT = f"""\
# What a rollout of this folder needs, for two service accounts. Apply it with kubectl, as an admin.
#   {_PLANNER}   only reads. It plans and checks for drift, with -e kueue_import_probe_writes=false.
#   {_APPLIER}  also makes the changes. It can write to work only in the namespaces that are bound below.
"""


def distinct(needs: Iterable[Need]) -> list[Need]:
    """Each right once, with its strongest need."""
    found: dict[Right, Need] = {}
    for need in sorted(needs, key=lambda need: need.level):
        found.setdefault(need.right, need)
    return list(found.values())


def rules_by_purpose(needs: Iterable[Need]) -> dict[str, list[Json]]:
    """The fewest rules that give just these rights, under what they are for."""
    verbs: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for need in distinct(needs):
        purpose = f"Optional. {need.why}" if need.level is Level.OPTIONAL else need.why
        verbs[purpose, need.right.group, need.right.name, need.right.resource].append(need.right.verb)
    resources: dict[tuple[str, str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (purpose, group, name, resource), own in verbs.items():
        resources[purpose, group, name, tuple(sorted(own))].append(resource)
    rules = defaultdict(list)
    for (purpose, group, name, shared), plurals in resources.items():
        named = {"resourceNames": [name]} if name else {}
        rules[purpose].append({"apiGroups": [group], "resources": sorted(plurals), **named, "verbs": list(shared)})
    return rules


def rule_lines(needs: Iterable[Need]) -> list[str]:
    """The rules as lines of YAML that go under `rules:`."""
    lines = []
    for purpose, rules in rules_by_purpose(needs).items():
        lines += [f"  # {purpose}", *(f"  - {_flow(rule)}" for rule in rules)]
    return lines


def allows(rules: Iterable[Json], right: Right) -> bool:
    """Whether one of these RBAC rules gives the right."""
    asked = {"apiGroups": right.group, "resources": right.resource, "verbs": right.verb}
    for rule in rules:
        is_for_it = right.name in (rule.get("resourceNames") or [right.name])
        if is_for_it and all({value, "*"}.intersection(rule.get(key) or ()) for key, value in asked.items()):
            return True
    return False


def rbac_text(needs: Iterable[Need], namespaces: Sequence[str], kueue_namespace: str) -> str:
    """The accounts, roles and bindings that grant all but the spare needs. `namespaces` are those of the work."""
    granted = [need for need in needs if need.level is not Level.SPARE]
    by_role: dict[str, list[Need]] = defaultdict(list)
    for need in granted:
        by_role[_role_for(need)].append(need)
    # By role: who has it, and in which namespaces. The empty one stands for the whole cluster.
    bindings = {
        "plan": ((_PLANNER, _APPLIER), [""]),
        "configuration": ((_PLANNER, _APPLIER), [kueue_namespace]),
        "apply": ((_APPLIER,), [""]),
        "work": ((_APPLIER,), namespaces),
    }
    documents = [_head("v1", "Namespace", _HOME)]
    documents += [_head("v1", "ServiceAccount", account, _HOME) for account in (_PLANNER, _APPLIER)]
    for role, (accounts, places) in bindings.items():
        if role in by_role:
            name = f"batchops-rollout-{role}"
            documents.append([*_head(f"{_RBAC}/v1", "ClusterRole", name), "rules:", *rule_lines(by_role[role])])
            documents += [_binding(name, namespace, accounts) for namespace in places]
    return _ABOUT + "".join("\n".join(["---", *lines, ""]) for lines in documents)


def _role_for(need: Need) -> str:
    """Reads are granted on the whole cluster, since quota is shared across namespaces."""
    if need.where is Where.KUEUE:
        return "configuration"
    if need.to_plan:
        return "plan"
    return "work" if need.where is Where.WORK and need.right.verb != "watch" else "apply"


def _binding(role: str, namespace: str, accounts: Iterable[str]) -> list[str]:
    return [
        *_head(f"{_RBAC}/v1", "RoleBinding" if namespace else "ClusterRoleBinding", role, namespace),
        f"roleRef: {_flow({'apiGroup': _RBAC, 'kind': 'ClusterRole', 'name': role})}",
        "subjects:",
        *(f"  - {_flow({'kind': 'ServiceAccount', 'namespace': _HOME, 'name': account})}" for account in accounts),
    ]


def _head(api_version: str, kind: str, name: str, namespace: str = "") -> list[str]:
    metadata = {"namespace": namespace, "name": name} if namespace else {"name": name}
    return [f"apiVersion: {api_version}", f"kind: {kind}", f"metadata: {_flow(metadata)}"]


def _flow(fields: Json) -> str:
    """A map on one line of YAML. Its values are quoted, so that they stay text."""
    return "{" + ", ".join(f"{key}: {json.dumps(value)}" for key, value in fields.items()) + "}"
