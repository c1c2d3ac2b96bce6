"""Kubeflow's training jobs, which differ mostly in their replica types."""

from __future__ import annotations

from ..kube.objects import Json, annotations_of, dig, name_of
from ..kube.reasons import Reason
from ..kube.resources import Resource
from .abilities import VOLCANO_QUEUE, Copyable, Gang, Progress, Queueable
from .base import NOTHING, Referred, ReplicaType
from .reasons import Resizing

_TRAINING = "training.kubeflow.org/"


class TrainingJob(Gang):
    role_label = f"{_TRAINING}replica-type"
    run_policy = ("spec", "runPolicy")
    final_conditions = ("Succeeded", "Failed")
    established = True
    # The replica types that have no pod, and not one, where they give no count.
    none_by_default: tuple[str, ...] = ()

    def __init__(self, kind: str, replicas_field: str, version: str = "v1", operator: str = "") -> None:
        self.resource = Resource("kubeflow.org", version, f"{kind.lower()}s", kind)
        self.replicas_field, self._operator = replicas_field, operator or f"{kind.lower()}-controller"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        types = []
        for name, entry in sorted((dig(obj, "spec", self.replicas_field) or {}).items()):
            count = _count(entry, 0 if name in self.none_by_default else 1)
            types.append(
                ReplicaType(name, f"spec.{self.replicas_field}.{name}.template", count, dig(entry, "template") or {})
            )
        return types

    def pod_selector(self, obj: Json) -> Json:
        return {"matchLabels": {f"{_TRAINING}job-name": name_of(obj), f"{_TRAINING}operator-name": self._operator}}

    def progress(self, obj: Json, referred: Referred = NOTHING) -> Progress:
        statuses = (dig(obj, "status", "replicaStatuses") or {}).values()
        return Progress(sum(dig(status, "succeeded") or 0 for status in statuses))


class QueueableTrainingJob(TrainingJob, Queueable):
    rank_label = f"{_TRAINING}replica-index"
    ready_condition = "Running"

    def __init__(self, kind: str, replicas_field: str, kueue_order: tuple[str, ...], **names: str) -> None:
        super().__init__(kind, replicas_field, **names)
        self.framework, self.kueue_order = f"kubeflow.org/{kind.lower()}", kueue_order
        self.imported_by_default = kind in ("PyTorchJob", "TFJob")

    def pod_sets(self, obj: Json, referred: Referred = NOTHING) -> list[Json]:
        # Unlike the operator, Kueue sees only the replica types that it knows, spelled as it spells them. It counts
        # one pod wherever there is no count.
        entries = ((name, dig(obj, "spec", self.replicas_field, name)) for name in self.kueue_order)
        return [
            self.pod_set(ReplicaType(name, "", _count(entry, 1), entry.get("template") or {}))
            for name, entry in entries
            if entry
        ]

    def resizing(self, obj: Json) -> Reason | None:
        policy = dig(obj, "spec", "elasticPolicy") or {}
        # The operator takes a bound that is not given from the other one.
        bounds = {policy[key] for key in ("minReplicas", "maxReplicas") if policy.get(key) is not None}
        if len(bounds) > 1 or policy.get("metrics") or dig(obj, "spec", "enableDynamicWorker"):
            return Resizing.ELASTIC()
        return None


def _count(entry: Json | None, default: int) -> int:
    count = dig(entry, "replicas")
    return default if count is None else int(count)


class MpiJobV1(TrainingJob):
    """The training operator's MPIJob, in v1."""

    none_by_default = ("Worker",)


class MpiJob(MpiJobV1, QueueableTrainingJob, Copyable):
    """The MPI operator's MPIJob, in v2beta1."""

    has_child_jobs = True
    role_label = f"{_TRAINING}job-role"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        waits = dig(obj, "spec", "launcherCreationPolicy") == "WaitForWorkersReady"
        return [each._replace(starts_late=waits and each.name == "Launcher") for each in super().replica_types(obj)]

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        policy = super().scheduling_policy(obj)
        queue = policy.get("queue") or annotations_of(obj).get(VOLCANO_QUEUE)
        named = (dig(each.template, "spec", "priorityClassName") for each in self.replica_types(obj))
        return policy | {"queue": queue, "priorityClass": policy.get("priorityClass") or next(filter(None, named), "")}


PYTORCH_JOB = QueueableTrainingJob("PyTorchJob", "pytorchReplicaSpecs", ("Master", "Worker"))
TF_JOB = QueueableTrainingJob("TFJob", "tfReplicaSpecs", ("Chief", "Master", "PS", "Worker", "Evaluator"))
XGBOOST_JOB = QueueableTrainingJob("XGBoostJob", "xgbReplicaSpecs", ("Master", "Worker"))
PADDLE_JOB = QueueableTrainingJob("PaddleJob", "paddleReplicaSpecs", ("Master", "Worker"))
JAX_JOB = QueueableTrainingJob("JAXJob", "jaxReplicaSpecs", ("Worker",))
MPI_JOB = MpiJob("MPIJob", "mpiReplicaSpecs", ("Launcher", "Worker"), version="v2beta1", operator="mpi-operator")
MPI_JOB_V1 = MpiJobV1("MPIJob", "mpiReplicaSpecs")
