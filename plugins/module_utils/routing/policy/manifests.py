"""The policy and the binding that put a namespace's routes into force."""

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
from ..model import DENY, ROUTE, Routes
from ..reasons import RouteProblem
from . import expressions

GROUP = "admissionregistration.k8s.io"
# The kinds of a policy and of its binding.
MUTATING = ("MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding")
VALIDATING = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
POD_TEMPLATES = Resource("", "v1", "podtemplates", "PodTemplate")

# A fault in a policy lets the work through.
FAILURE_POLICY = "Ignore"

_NAME_PREFIX = "batchops-routing-"
# A CEL expression may have 100,000 characters, and a literal is up to twice as long as its JSON.
_MOST_CHARACTERS = 50_000
REVISION = re.compile(r"batchops-routes-[0-9a-f]{16}")


def name_for(namespace: str) -> str:
    return _NAME_PREFIX + namespace


def namespace_for(name: str) -> str:
    return name.removeprefix(_NAME_PREFIX)


def kinds_for(mode: str) -> tuple[str, str]:
    return MUTATING if mode == ROUTE else VALIDATING


def revision_of(routes: Routes) -> str:
    """A name for these routes and this program, which a policy gives in answer to a probe."""
    content = json.dumps([routes.encode(), expressions.variables(routes)])
    return f"batchops-routes-{hashlib.sha256(content.encode()).hexdigest()[:16]}"


def desired_objects(routes: Routes) -> dict[str, Desired]:
    """The policy and its binding, by kind. They state the server's defaults, so that a second run finds no drift."""
    record, revision = routes.encode(), revision_of(routes)
    if len(record) > _MOST_CHARACTERS:
        raise Failure(
            RouteProblem.ROUTES_TOO_LARGE(namespace=routes.namespace, size=len(record), most=_MOST_CHARACTERS)
        )
    resources = [*(kind.resource for kind in QUEUEABLE if kind.name in routes.kinds), POD_TEMPLATES]
    policy: Json = {
        ANNOTATION + marks.ROUTES: record,
        "spec.failurePolicy": FAILURE_POLICY,
        "spec.matchConstraints": {
            "matchPolicy": "Equivalent",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": routes.namespace}},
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
    binding: Json = {
        "spec.policyName": name_for(routes.namespace),
        "spec.paramRef": {"selector": {}, "parameterNotFoundAction": "Allow"},
        "spec.matchResources": None,
    }
    if routes.mode == ROUTE:
        # With an ApplyConfiguration, the server would refuse a pod that repeats an env name.
        mutation = {"patchType": "JSONPatch", "jsonPatch": {"expression": expressions.mutation(revision)}}
        policy |= {"spec.mutations": [mutation], "spec.reinvocationPolicy": "Never"}
    else:
        policy["spec.validations"] = [expressions.validation(revision)]
        binding["spec.validationActions"] = ["Deny" if routes.mode == DENY else "Warn"]
    policy_kind, binding_kind = kinds_for(routes.mode)
    return {policy_kind: Desired([], policy), binding_kind: Desired([], binding)}


def probe(namespace: str) -> Json:
    """An object to create as a dry run. Each of our policies that is in force answers with its revision."""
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
