"""From the options `files` and `objects` to work that has not been submitted."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from unicodedata import normalize

from ...kinds.abilities import Queueable, Replicated
from ...kinds.kubeflow import QueueableTrainingJob
from ...kinds.pod import POD
from ...kinds.registry import CONTROLLERS, KINDS, kind_for
from ...kube.errors import Failure
from ...kube.names import require_namespace_name
from ...kube.objects import Json, annotations_of, dig, group_of, labels_of
from ...kueue.api import marks
from ...kueue.model.work import POD_GROUP
from ...queues.input import shapes
from ...queues.input.manifests import type_of, unpacked
from ...task.yaml_text import Node
from ..model.explanation import Subject
from ..model.submission import Submission, made_by
from .shapes import MANIFEST

MOST_SUBMISSIONS = 2_000
_KNOWN = tuple(kind for kind in (*KINDS, *CONTROLLERS) if isinstance(kind, Queueable | Replicated))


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
    obj = shapes.read(document, MANIFEST)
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
