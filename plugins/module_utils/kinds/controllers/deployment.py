"""Deployments."""

from __future__ import annotations

from collections.abc import Callable

from ...kube.objects import PREFIX, Json, annotations_of
from ...kube.resources import DEPLOYMENTS, REPLICA_SETS
from .base import Rolling

_REVISION = "deployment.kubernetes.io/revision"
_SUPERSEDED = f"{PREFIX}superseded"


class Deployment(Rolling):
    resource = DEPLOYMENTS
    framework = "deployment"
    freeze = ("paused", True)
    dependents = REPLICA_SETS
    consequence = "a new pod waits for quota, so a rollout stalls while the queue is full"

    def is_frozen(self, obj: Json) -> bool:
        return bool(obj["spec"].get("paused"))

    def obstacle(self, obj: Json) -> str:
        return "It is paused" if self.is_frozen(obj) else super().obstacle(obj)

    def alignment(self, obj: Json, dependent: Json, template_patch: Callable[[Json], Json]) -> Json:
        template = dependent["spec"]["template"]
        patch = template_patch(template) if dependent["spec"].get("replicas") else _told_apart(obj, dependent)
        return {"spec": {"template": patch}} if patch else {}


def _told_apart(obj: Json, empty: Json) -> Json:
    """Of the ReplicaSets that have its template Kubernetes takes the oldest, and would roll out to an empty one."""
    revision = annotations_of(empty).get(_REVISION)
    is_taken = revision and revision == annotations_of(obj).get(_REVISION) and obj["spec"].get("replicas", 1)
    # A rollback copies the annotation to the Deployment, so its value must be a new one each time.
    if not is_taken or annotations_of(empty["spec"]["template"]).get(_SUPERSEDED) == revision:
        return {}
    return {"metadata": {"annotations": {_SUPERSEDED: revision}}}


DEPLOYMENT = Deployment()
