"""Kubeflow's training jobs, which differ only in their replica types."""

from __future__ import annotations

from ...kube.objects import Json, annotations_of, dig, is_true, labels_of
from ...kube.resources import Resource
from .base import Kind


class TrainingJob(Kind):
    def __init__(self, kind: str, replicas_field: str, replica_types: tuple[str, ...]) -> None:
        self.resource = Resource("kubeflow.org", "v1", f"{kind.lower()}s", kind)
        self.framework = f"kubeflow.org/{kind.lower()}"
        self._field = replicas_field
        self._types = replica_types

    def pod_sets(self, obj: Json) -> list[Json]:
        specs = dig(obj, "spec", self._field) or {}
        return [_pod_set(name, specs[name]) for name in self._types if specs.get(name)]

    def is_ready(self, obj: Json) -> bool:
        return is_true(obj, "Running")

    def is_finished(self, obj: Json) -> bool:
        return is_true(obj, "Succeeded") or is_true(obj, "Failed")

    def is_suspended(self, obj: Json) -> bool:
        return bool(dig(obj, "spec", "runPolicy", "suspend"))

    def priority_class(self, obj: Json) -> str:
        return dig(obj, "spec", "runPolicy", "schedulingPolicy", "priorityClass") or super().priority_class(obj)

    def pod_set_of(self, pod: Json) -> str:
        return labels_of(pod).get("training.kubeflow.org/replica-type", "").lower()


def _pod_set(replica_type: str, replicas: Json) -> Json:
    template = replicas.get("template") or {}
    metadata = {"labels": labels_of(template), "annotations": annotations_of(template)}
    return {
        "name": replica_type.lower(),
        "count": 1 if replicas.get("replicas") is None else replicas["replicas"],
        "template": {"metadata": metadata, "spec": template.get("spec") or {}},
    }


PYTORCH_JOB = TrainingJob("PyTorchJob", "pytorchReplicaSpecs", ("Master", "Worker"))
TF_JOB = TrainingJob("TFJob", "tfReplicaSpecs", ("Chief", "Master", "PS", "Worker", "Evaluator"))
