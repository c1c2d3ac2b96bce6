"""The policy that holds some routes, and the binding that puts them into force in one namespace.

Namespaces with equal routes share a policy, since each policy costs the API server megabytes.
"""

from __future__ import annotations

import hashlib
import json
import re

from ...kinds.registry import QUEUEABLE
from ...kube.errors import Failure
from ...kube.objects import Json
from ...kube.resources import Resource
from ...kueue.api import marks
from ...sync.desired import ANNOTATION, Desired
from ..model import DENY, ROLLOUT, ROUTE, Routes
from ..reasons import RouteProblem
from . import expressions

GROUP = "admissionregistration.k8s.io"
# The kinds of a policy and of its binding.
MUTATING = ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding")
VALIDATING = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
BINDINGS = (MUTATING[1], VALIDATING[1])
POD_TEMPLATES = Resource("", "v1", "podtemplates", "PodTemplate")

# A fault in a policy lets the work through.
FAILURE_POLICY = "Ignore"

# A CEL expression may have 100,000 characters, and a literal is up to twice as long as its JSON.
_MOST_CHARACTERS = 50_000
POLICY_NAME = re.compile(r"batchops-routes-[0-9a-f]{16}")
# By the routes' record. A run asks for a name several times for each namespace, and it is made of pages of CEL.
_NAMES: dict[str, str] = {}


def kinds_for(mode: str) -> tuple[str, str]:
    return MUTATING if mode == ROUTE else VALIDATING


def policy_name(routes: Routes) -> str:
    """A name for just these routes and this program. A policy also gives it in answer to a probe."""
    record = routes.encode()
    if record not in _NAMES:
        content = json.dumps([record, expressions.variables(routes)])
        _NAMES[record] = f"batchops-routes-{hashlib.sha256(content.encode()).hexdigest()[:16]}"
    return _NAMES[record]


def desired_policy(routes: Routes, namespace: str) -> Desired:
    """The policy for the routes of a namespace. It states the server's defaults, so a second run finds no drift."""
    record, name = routes.encode(), policy_name(routes)
    if len(record) > _MOST_CHARACTERS:
        raise Failure(RouteProblem.ROUTES_TOO_LARGE(namespace=namespace, size=len(record), most=_MOST_CHARACTERS))
    resources = [*(kind.resource for kind in QUEUEABLE if kind.name in routes.kinds), POD_TEMPLATES]
    policy: Json = {
        ANNOTATION + marks.ROUTES: record,
        "spec.failurePolicy": FAILURE_POLICY,
        "spec.matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {},
            "objectSelector": {"matchExpressions": [{"key": marks.QUEUE, "operator": "DoesNotExist"}]},
            "resourceRules": [_creation_of(resource) for resource in resources],
        },
        "spec.paramKind": {"apiVersion": f"{marks.GROUP}/{routes.kueue_api}", "kind": "LocalQueue"},
        "spec.matchConditions": [
            {"name": "work-or-probe", "expression": expressions.IS_WORK_OR_PROBE},
            {"name": "target", "expression": expressions.is_a_target(routes)},
        ],
        "spec.variables": expressions.variables(routes),
    }
    if routes.mode == ROUTE:
        # With an ApplyConfiguration, the server would refuse a pod that repeats an env name.
        mutation = {"patchType": "JSONPatch", "jsonPatch": {"expression": expressions.mutation(name)}}
        policy |= {"spec.mutations": [mutation], "spec.reinvocationPolicy": "Never"}
    else:
        policy["spec.validations"] = [expressions.validation(name)]
    return Desired([], policy)


def desired_binding(routes: Routes, namespace: str, rollout: str) -> Desired:
    binding: Json = {
        ANNOTATION + ROLLOUT: rollout,
        "spec.policyName": policy_name(routes),
        "spec.paramRef": {"selector": {}, "parameterNotFoundAction": "Allow"},
        "spec.matchResources": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "objectSelector": {},
        },
    }
    if routes.mode != ROUTE:
        binding["spec.validationActions"] = ["Deny" if routes.mode == DENY else "Warn"]
    return Desired([], binding)


def probe(namespace: str) -> Json:
    """An object to create as a dry run. Each of our policies that is in force answers with its name."""
    metadata = {"namespace": namespace, "generateName": "batchops-probe-", "labels": {expressions.PROBE_LABEL: ""}}
    template = {"spec": {"containers": [{"name": "probe", "image": "probe"}]}}
    return {"apiVersion": "v1", "kind": POD_TEMPLATES.kind, "metadata": metadata, "template": template}


def _creation_of(resource: Resource) -> Json:
    return {
        "operations": ["CREATE"],
        "apiGroups": [resource.group],
        "apiVersions": [resource.version],
        "resources": [resource.plural],
        "scope": "Namespaced",
    }
