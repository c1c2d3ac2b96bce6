"""Deployments."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...kube.objects import PREFIX, Json, annotations_of, dig, labels_of
from ...kube.resources import DEPLOYMENTS, REPLICA_SETS
from .base import Rolling

_REVISION = "deployment.kubernetes.io/revision"
_SUPERSEDED = f"{PREFIX}superseded"


class Deployment(Rolling):
    resource = DEPLOYMENTS
    framework = "deployment"
    freeze = ("paused", True)
    dependents = history = REPLICA_SETS
    history_template = ("spec", "template")
    consequence = "a new pod waits for quota, so a rollout stalls while the queue is full"

    def is_frozen(self, obj: Json) -> bool:
        return bool(obj["spec"].get("paused"))

    def alignment_patch(
        self, obj: Json, freeze_notes: Json, dependent: Json, marks_patch: Callable[[Json], Json]
    ) -> Json:
        patch = marks_patch(dependent)
        # Kubernetes may have taken an old, empty ReplicaSet for the current one, and would roll out to it.
        if not patch and not dependent["spec"].get("replicas"):
            patch = _superseded_patch(obj, dependent)
        return {"spec": {"template": patch}} if patch else {}

    def pods_up_to_date(self, obj: Json, dependents: Sequence[Json]) -> int:
        current = [each for each in dependents if _comparable(each) == _comparable(obj)]
        return min(filter(None, (dig(each, "status", "replicas") for each in current)), default=0)


def _comparable(holder: Json) -> object:
    """The pod template of a Deployment or a ReplicaSet, as Kubernetes compares the two."""
    template = holder["spec"]["template"]
    labels = {key: value for key, value in labels_of(template).items() if key != "pod-template-hash"}
    return labels, annotations_of(template), template["spec"]


def _superseded_patch(obj: Json, empty: Json) -> Json:
    """The template patch that stops an empty ReplicaSet from counting as the current one; empty if none is needed.

    Of the ReplicaSets with a Deployment's template Kubernetes takes the oldest, and would roll out to an empty one.
    """
    revision = annotations_of(empty).get(_REVISION)
    is_taken = revision and revision == annotations_of(obj).get(_REVISION) and obj["spec"].get("replicas", 1)
    # A rollback copies the annotation to the Deployment, so its value must be a new one each time.
    if not is_taken or annotations_of(empty["spec"]["template"]).get(_SUPERSEDED) == revision:
        return {}
    return {"metadata": {"annotations": {_SUPERSEDED: revision}}}


DEPLOYMENT = Deployment()
