"""From the options `files` and `objects` to work that has not been submitted.

Only the fields that a verdict relies on are checked. Which others exist is for the cluster's schema to say.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

from ..kinds.abilities import Queueable, Replicated
from ..kinds.kubeflow import QueueableTrainingJob
from ..kinds.pod import POD
from ..kinds.registry import CONTROLLERS, KINDS, kind_for
from ..kube.errors import Failure
from ..kube.names import require_namespace_name
from ..kube.objects import Json, annotations_of, dig, group_of, labels_of
from ..kube.quantity import parse_amounts, parse_quantity
from ..kueue.api import marks
from ..kueue.model.work import POD_GROUP
from ..queues.input import shapes
from ..queues.input.manifests import type_of, unpacked
from ..queues.input.shapes import Fields, Shape, text
from ..task.yaml_text import Node
from ..task.yaml_types import FLOAT, INTEGER
from .model.explanation import Subject
from .model.submission import Submission, made_by

MOST_SUBMISSIONS = 2_000
_KNOWN = tuple(kind for kind in (*KINDS, *CONTROLLERS) if isinstance(kind, Queueable | Replicated))
MOST_PODS = 100_000
_COUNTS = ("replicas", "parallelism", "completions", "numNodes", "numOfHosts", "instances")
# Under these keys the names are the user's own.
_FREE_FORM = ("env", "parameters", "rayStartParams", "sparkConf", "volumeAttributes", "volumes")


def read_submissions(documents: Iterable[Node], namespace: str) -> tuple[list[Submission], list[str]]:
    """The work in the documents, and the kind and place of each other document. `namespace` is the default."""
    submissions, ignored = [], []
    groups: dict[Subject, list[Submission]] = defaultdict(list)
    for document in unpacked(documents):
        kind_name, api_version = type_of(document)
        if (kind := _kind(document, kind_name, api_version)) is None:
            ignored.append(f"{kind_name[:80]} at {document.place}")
            continue
        submission = _submission(document, kind, namespace)
        if group := _group_of(submission):
            groups[Subject(POD_GROUP, submission.subject.namespace, group)].append(submission)
        else:
            submissions.append(submission)
        if len(submissions) + len(groups) > MOST_SUBMISSIONS:
            raise Failure(f"The manifests have more than {MOST_SUBMISSIONS} jobs and pods. Explain fewer at a time.")
    for subject, pods in groups.items():
        submissions.append(Submission(subject, POD, tuple(pod.objects[0] for pod in pods), pods[0].place))
    if not submissions:
        names = ", ".join(dict.fromkeys(kind.name for kind in _KNOWN))
        raise Failure(f"The manifests have no work. Give files or objects with at least one of {names}.")
    return submissions, ignored


def _kind(document: Node, name: str, api_version: str) -> Queueable | Replicated | None:
    """The kind of work, or None for any other object. A slip must not pass for another project's kind."""
    if kind := kind_for(api_version, name, _KNOWN):
        return kind
    group, letters = group_of(api_version).lower(), re.sub(r"\W", "", normalize("NFKC", name)).lower()
    for meant in _KNOWN:
        if meant.name.lower() == letters and (group == meant.resource.group or "." not in group):
            raise Failure(
                f"{document.place}: Kubernetes has no kind {name[:80]!r} in {api_version[:80]!r}. "
                f"Write kind: {meant.name} and apiVersion: {meant.resource.api_version}."
            )
    return None


def _submission(document: Node, kind: Queueable | Replicated, default_namespace: str) -> Submission:
    obj = shapes.read(document, _MANIFEST)
    obj.pop("status", None)
    metadata = obj["metadata"]
    if not (name := metadata.get("name") or metadata.get("generateName")):
        raise Failure(f"{document.place}: the {kind.name} has no name. Add name or generateName to its metadata.")
    metadata["namespace"] = namespace = metadata.get("namespace") or default_namespace
    if not namespace:
        raise Failure(
            f"{document.place}: {kind.name} {name} has no namespace. Add it to its metadata, "
            "or name exactly one in kueue_explain_namespaces."
        )
    require_namespace_name(namespace)
    submission = Submission(Subject(kind.name, namespace, name), kind, (obj,), document.place)
    _require_pods(submission)
    return submission


def _require_pods(submission: Submission) -> None:
    """Fail if a pod template is not where the kind has it. No schema has checked a manifest."""
    try:
        made = made_by(submission)
        templates = [each["template"] for obj in made.objects for each in made.kind.pod_sets(obj)]
        is_sound = all(dig(template, "spec", "containers") for template in templates)
    except Failure:
        return  # The kind's own refusal says what is wrong.
    except (AttributeError, KeyError, TypeError, ValueError):
        is_sound = False
    kind = submission.kind
    if is_sound and isinstance(kind, QueueableTrainingJob):
        roles = dig(submission.objects[0], "spec", kind.replicas_field) or {}
        if unknown := sorted(roles.keys() - set(kind.kueue_order)):
            raise Failure(
                f"{submission.place}: a {kind.name} has no role {unknown[0]}. Use {', '.join(kind.kueue_order)}."
            )
    if not is_sound:
        raise Failure(
            f"{submission.place}: {submission.subject} lacks a pod template with containers where its kind has one. "
            "Check its indentation, or try it with kubectl apply --dry-run=server."
        )


def _group_of(submission: Submission) -> str:
    pod: Json = submission.objects[0]
    return (labels_of(pod) | annotations_of(pod)).get(marks.GROUP_NAME, "") if submission.kind is POD else ""


def _count(node: Node) -> int:
    if not 0 <= (count := shapes.integer(node)) <= MOST_PODS:
        raise Failure(f"{node.place}: {count} is no number of pods. Give one from 0 to {MOST_PODS}.")
    return count


def _quantity(node: Node) -> str:
    """Unlike a queue's quota, a pod's request may be a fraction with no quotes."""
    is_fraction = node.tag == FLOAT and re.fullmatch(r"[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", node.value)
    return shapes.quantity(Node(node.value, node.place) if is_fraction else node)


def _amounts(node: Node) -> dict[str, str]:
    amounts = {shapes.key_of(name, amount): _quantity(amount) for name, amount in shapes.entries(node).items()}
    for name, amount in amounts.items():
        if "/" not in name and not re.fullmatch("cpu|memory|storage|ephemeral-storage|hugepages-.+", name):
            raise Failure(
                f"{node.value[name].place}: Kubernetes has no resource {name[:80]!r}. "
                "Write cpu, memory, or a device's full name, such as nvidia.com/gpu."
            )
        if "/" in name and parse_quantity(amount).denominator != 1:
            raise Failure(f"{node.value[name].place}: {amount} is no whole number of {name}. Correct it.")
    return amounts


def _resources(node: Node) -> Any:
    fields = Fields(optional={"requests": _amounts, "limits": _amounts, "claims": _as_typed}, is_complete=True)
    resources = shapes.read(node, fields, ("resources",))
    limits = parse_amounts(resources.get("limits"))
    for name, amount in parse_amounts(resources.get("requests")).items():
        if "/" in name and limits.get(name) != amount:
            raise Failure(f"{node.place}: Kubernetes needs a limit of {name} that equals its request. Give it one.")
    return resources


def _misplaced(node: Node) -> None:
    raise Failure(f"{node.place}: Kubernetes does not know this field here. Put it under a container's `resources`.")


def _as_typed(node: Node) -> Any:
    """A value that no verdict relies on. A number stays as it was typed, so that `defaultMode: 0644` is no error."""
    if isinstance(node.value, list):
        return [_as_typed(item) for item in node.value]
    if isinstance(node.value, dict):
        return {key: _as_typed(item) for key, item in node.value.items() if not item.is_null}
    if node.tag in (INTEGER, FLOAT) and not re.fullmatch("0|-?[1-9][0-9]{0,17}", node.value):
        return node.value
    return shapes.any_type(node)


def _below_spec(node: Node) -> Any:
    """A part of any kind's spec. Pod specs, metadata and counts are checked wherever they stand in it."""
    if isinstance(node.value, list):
        return [_below_spec(item) for item in node.value]
    if not isinstance(node.value, dict):
        return _as_typed(node)
    for key, value in node.value.items():
        # A count that is misspelt would be taken for 1.
        if key not in _COUNTS and (meant := get_close_matches(str(key), _COUNTS, n=1, cutoff=0.9)):
            raise Failure(f"{value.place}: Kubernetes does not know the field {key!r}. Write {meant[0]}.")
    is_pod_spec = any(str(key).lower() == "containers" for key in node.value)
    return shapes.read(node, _POD_SPEC if is_pod_spec else _ANY_SPEC, ("spec",))


def _fields(required: dict[str, Shape], optional: dict[str, Shape]) -> Fields:
    return Fields(required, optional, others=_as_typed)


_MISPLACED: dict[str, Shape] = dict.fromkeys(("resource", "requests", "limits"), _misplaced)
_CONTAINER = _fields(
    {},
    {
        "name": text,
        "resources": _resources,
        "restartPolicy": text,
        "env": [_fields({"name": text}, {})],
        "ports": [_fields({"containerPort": shapes.integer}, {})],
        **_MISPLACED,
    },
)
_REQUIREMENT = Fields({"key": text, "operator": text}, {"values": [text]}, is_complete=True)
_TERM = Fields(optional={"matchExpressions": [_REQUIREMENT], "matchFields": [_REQUIREMENT]}, is_complete=True)
_REQUIRED_TERMS = {"requiredDuringSchedulingIgnoredDuringExecution": Fields({"nodeSelectorTerms": [_TERM]})}
_TOLERATION = _fields({}, dict.fromkeys(("key", "operator", "value", "effect"), text))
_POD_SPEC = _fields(
    {"containers": [_CONTAINER]},
    {
        "initContainers": [_CONTAINER],
        "resources": _resources,
        "overhead": _amounts,
        "nodeSelector": shapes.labels,
        "affinity": _fields({}, {"nodeAffinity": _fields({}, {**_REQUIRED_TERMS})}),
        "tolerations": [_TOLERATION],
        "resourceClaims": [_fields({"name": text}, {})],
        **dict.fromkeys(("nodeName", "priorityClassName", "runtimeClassName"), text),
        **_MISPLACED,
    },
)
_METADATA = _fields(
    {},
    {
        "labels": shapes.labels,
        "annotations": shapes.texts,
        **dict.fromkeys(("name", "generateName", "namespace"), text),
    },
)
_ANY_SPEC = Fields(
    optional={
        "metadata": _METADATA,
        "resourcesPerNode": _resources,
        **dict.fromkeys(_COUNTS, _count),
        **dict.fromkeys(_FREE_FORM, _as_typed),
    },
    others=_below_spec,
)
_MANIFEST = Fields(
    {"apiVersion": text, "kind": text, "metadata": _METADATA, "spec": _below_spec},
    {"status": lambda _node: None},
    is_complete=True,
)
