"""Deployments."""

from __future__ import annotations

from collections.abc import Callable

from ...kube.objects import Json
from ...kube.resources import DEPLOYMENTS, REPLICA_SETS
from .base import Rolling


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
        lacking = template_patch(dependent["spec"]["template"]) if dependent["spec"].get("replicas") else {}
        return {"spec": {"template": lacking}} if lacking else {}


DEPLOYMENT = Deployment()
