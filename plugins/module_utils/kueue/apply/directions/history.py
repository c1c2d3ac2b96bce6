"""Taking the marks out of what a rollback would restore, after a Deployment or StatefulSet has been taken back."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from copy import deepcopy
from functools import partial

from ....kinds.controllers.base import Rolling
from ....kinds.controllers.statefulset import STATEFUL_SET
from ....kube.errors import ConflictError, ForbiddenError
from ....kube.objects import Json, annotations_of, dig, labels_of, name_of, uid_of
from ...api import marks
from ...model.sources import Source, is_marked, template_digest, template_patch
from ...reasons.writing import CleanupProblem
from ..session import Session
from .controllers import owned_objects


def clean_history(session: Session, source: Source, kind: Rolling) -> None:
    """Take the marks off a source's ReplicaSets or ControllerRevisions, so that no rollback restores them.

    The templates of ReplicaSets are already clean, since changing them needs their Deployment frozen.
    """
    namespace = source.work.namespace
    try:
        for entry in owned_objects(session, source, kind.history):
            if kind is STATEFUL_SET and is_marked(dig(entry, *kind.history_template)):
                _replace_revision(session, source, kind, entry)
            else:
                session.client.update(kind.history, entry, partial(_unmarks_patch, kind))
    except ForbiddenError:
        session.outcomes.errors.append(
            CleanupProblem.HISTORY_MARKED(
                kind=kind.name, namespace=namespace, name=source.work.lead.name, plural=kind.history.plural
            )
        )


def _unmarks_patch(kind: Rolling, entry: Json) -> Json | None:
    """The patch that takes the marks off a ReplicaSet's or revision's own metadata; None if it has none.

    Kubernetes copies a controller's annotations and its template's labels to its history, and some of them back.
    """
    labels = dict.fromkeys(labels_of(entry).keys() & {marks.QUEUE, marks.MANAGED, marks.PRIORITY_CLASS})
    # Those that its template still has are its owner's own.
    for key in labels_of(dig(entry, *kind.history_template) or {}):
        labels.pop(key, None)
    annotations = dict.fromkeys(annotations_of(entry).keys() & {marks.FUTURE_WORK})
    return {"metadata": {"labels": labels, "annotations": annotations}} if labels or annotations else None


def _replace_revision(session: Session, source: Source, kind: Rolling, revision: Json) -> None:
    """Replace a ControllerRevision, which cannot be edited, by a copy without the marks."""
    namespace, data = source.work.namespace, deepcopy(revision["data"])
    template = data["spec"]["template"]
    for section, changes in template_patch(source.marks_before, template)["metadata"].items():
        merged = template["metadata"].get(section, {}) | changes
        template["metadata"][section] = {key: value for key, value in merged.items() if value is not None}
    if not _is_current(template, source):
        # Kubernetes finds a revision by its labels and its owner. The hash among them would be of the old data.
        labels = {key: value for key, value in labels_of(revision).items() if key != "controller.kubernetes.io/hash"}
        metadata = {
            "namespace": namespace,
            "name": f"{source.work.lead.name}-{hashlib.sha256(uid_of(revision).encode()).hexdigest()[:8]}",
            "labels": labels,
            "annotations": {k: v for k, v in annotations_of(revision).items() if k != marks.FUTURE_WORK},
            "ownerReferences": revision["metadata"]["ownerReferences"],
        }
        with suppress(ConflictError):  # a killed run has made it
            session.client.create(kind.history, revision | {"metadata": metadata, "data": data})
    session.client.delete(kind.history, namespace, name_of(revision), uid=uid_of(revision))


def _is_current(template: Json, source: Source) -> bool:
    """Whether this is the source's present pod template.

    A revision may spell an empty field differently and so not match. The copy that this causes does no harm.
    """
    return template_digest(template) == template_digest(source.template)
