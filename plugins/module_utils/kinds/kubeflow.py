"""The jobs of Kubeflow's training operator, which differ only in their replica types."""

from __future__ import annotations

from ..kube.objects import Json, dig, is_true, name_of
from ..kube.resources import Resource
from .abilities import Gang, Queueable
from .base import NOTHING, Referred, ReplicaType

TRAINING = "training.kubeflow.org/"


class TrainingJob(Gang):
    role_label = f"{TRAINING}replica-type"
    run_policy = ("spec", "runPolicy")
    # The replica types that have no pod, and not one, where they give no count.
    none_by_default: tuple[str, ...] = ()

    def __init__(self, kind: str, replicas_field: str, version: str = "v1", operator: str = "") -> None:
        self.resource = Resource("kubeflow.org", version, f"{kind.lower()}s", kind)
        self._field, self._operator = replicas_field, operator or f"{kind.lower()}-controller"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        types = []
        for name, entry in sorted((dig(obj, "spec", self._field) or {}).items()):
            count = int(name not in self.none_by_default) if dig(entry, "replicas") is None else entry["replicas"]
            types.append(ReplicaType(name, f"spec.{self._field}.{name}.template", count, dig(entry, "template") or {}))
        return types

    def is_ready(self, obj: Json) -> bool:
        return is_true(obj, "Running")

    def is_finished(self, obj: Json) -> bool:
        return is_true(obj, "Succeeded") or is_true(obj, "Failed")

    def pod_selector(self, obj: Json) -> Json:
        return {"matchLabels": {f"{TRAINING}job-name": name_of(obj), f"{TRAINING}operator-name": self._operator}}

    def succeeded(self, obj: Json) -> int:
        return sum(dig(status, "succeeded") or 0 for status in (dig(obj, "status", "replicaStatuses") or {}).values())


class QueueableTrainingJob(TrainingJob, Queueable):
    def __init__(self, kind: str, replicas_field: str, kueue_order: tuple[str, ...]) -> None:
        super().__init__(kind, replicas_field)
        self.framework, self._order = f"kubeflow.org/{kind.lower()}", kueue_order

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        # Unlike the operator, Kueue sees only the replica types that it knows, spelled as it spells them.
        by_type = dict(zip((each.name for each in self.replica_types(obj)), super().pod_sets(obj), strict=True))
        return [by_type[name] for name in self._order if dig(obj, "spec", self._field, name)]


PYTORCH_JOB = QueueableTrainingJob("PyTorchJob", "pytorchReplicaSpecs", ("Master", "Worker"))
TF_JOB = QueueableTrainingJob("TFJob", "tfReplicaSpecs", ("Chief", "Master", "PS", "Worker", "Evaluator"))
XGBOOST_JOB = TrainingJob("XGBoostJob", "xgbReplicaSpecs")
PADDLE_JOB = TrainingJob("PaddleJob", "paddleReplicaSpecs")
JAX_JOB = TrainingJob("JAXJob", "jaxReplicaSpecs")
