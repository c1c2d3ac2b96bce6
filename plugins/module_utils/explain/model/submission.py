"""Work in a manifest, and the pods or jobs that Kueue would see of it."""

from __future__ import annotations

from dataclasses import dataclass

from ...kinds.abilities import Queueable, Replicated
from ...kinds.controllers.cronjob import CRON_JOB
from ...kinds.controllers.deployment import DEPLOYMENT
from ...kinds.controllers.statefulset import STATEFUL_SET
from ...kinds.job import JOB
from ...kinds.pod import POD
from ...kube.objects import Json, annotations_of, labels_of
from ...kube.resources import REPLICA_SETS, Resource
from ...kueue.api import marks
from .explanation import Subject


@dataclass(frozen=True, slots=True)
class Submission:
    subject: Subject
    kind: Queueable | Replicated
    # One object, or the pods of a group.
    objects: tuple[Json, ...]
    # Where it was written. Empty for an object of the cluster that has no Workload.
    place: str = ""


@dataclass(frozen=True, slots=True)
class Made:
    """What gets one Workload."""

    kind: Queueable
    objects: tuple[Json, ...]
    # The integration of Kueue that must be on for it.
    framework: str
    # How many of these there would be.
    replicas: int = 1
    # For a group of pods that a controller makes, how many there are of each of `objects`.
    counts: tuple[int, ...] = ()


def made_by(submission: Submission) -> Made:
    """The job, the pod or the group of pods that a manifest leads to."""
    kind, obj = submission.kind, submission.objects[0]
    is_labelled = marks.QUEUE in labels_of(obj)
    if kind is CRON_JOB:
        return Made(JOB, (_child(obj, kind.resource, JOB, obj["spec"]["jobTemplate"], inherits=False),), JOB.framework)
    if isinstance(kind, Replicated):
        roles = kind.replica_types(obj)
        pods = [_child(obj, STATEFUL_SET.resource, POD, role.template) for role in roles]
        for pod in pods:
            pod["metadata"]["labels"][kind.name_label] = submission.subject.name
        framework = f"{kind.resource.group}/{kind.name.lower()}"
        return Made(POD, tuple(pods), framework, kind.groups(obj), tuple(role.replicas for role in roles))
    if kind not in (DEPLOYMENT, STATEFUL_SET):
        return Made(kind, submission.objects, kind.framework)
    pod = _child(obj, REPLICA_SETS if kind is DEPLOYMENT else kind.resource, POD, obj["spec"]["template"])
    replicas = obj["spec"].get("replicas", 1)
    if kind is STATEFUL_SET and is_labelled:
        return Made(POD, (pod,), kind.framework, 1, (max(replicas, 1),))
    return Made(POD, (pod,), kind.framework if is_labelled else POD.framework, replicas)


def _child(obj: Json, controller: Resource, kind: Queueable, template: Json, *, inherits: bool = True) -> Json:
    """What a controller makes from a template. With `inherits`, Kueue gives that the controller's labels."""
    labels, name = dict(labels_of(template)), obj["metadata"].get("name") or obj["metadata"]["generateName"]
    if inherits:
        labels |= {key: value for key, value in labels_of(obj).items() if key in (marks.QUEUE, marks.PRIORITY_CLASS)}
    if controller is REPLICA_SETS:
        labels["pod-template-hash"] = "hash"
        name += "-hash"
    owner = {"apiVersion": controller.api_version, "kind": controller.kind, "name": name, "uid": "", "controller": True}
    metadata = {
        "namespace": obj["metadata"]["namespace"],
        "generateName": f"{name}-",
        "labels": labels,
        "annotations": annotations_of(template),
        "ownerReferences": [owner],
    }
    return {"apiVersion": kind.resource.api_version, "kind": kind.name, "metadata": metadata, "spec": template["spec"]}
