"""MPIJobs: the training operator's in v1, and the MPI operator's in v2beta1."""

from __future__ import annotations

from ..kube.objects import Json, annotations_of, dig
from .abilities import VOLCANO_QUEUE, Copyable
from .base import NOTHING, Referred, ReplicaType
from .kubeflow import TRAINING, QueueableTrainingJob, TrainingJob


class MpiJobV1(TrainingJob):
    none_by_default = ("Worker",)


class MpiJob(MpiJobV1, QueueableTrainingJob, Copyable):
    has_child_jobs = True
    role_label = f"{TRAINING}job-role"

    def replica_types(self, obj: Json, referred: Referred = NOTHING) -> list[ReplicaType]:
        waits = dig(obj, "spec", "launcherCreationPolicy") == "WaitForWorkersReady"
        return [each._replace(starts_late=waits and each.name == "Launcher") for each in super().replica_types(obj)]

    def scheduling_policy(self, obj: Json, referred: Referred = NOTHING) -> Json:
        policy = super().scheduling_policy(obj)
        named = (dig(each.template, "spec", "priorityClassName") for each in self.replica_types(obj))
        return policy | {
            "queue": policy.get("queue") or annotations_of(obj).get(VOLCANO_QUEUE),
            "priorityClass": policy.get("priorityClass") or next(filter(None, named), ""),
        }


MPI_JOB = MpiJob("MPIJob", "mpiReplicaSpecs", ("Launcher", "Worker"), version="v2beta1", operator="mpi-operator")
MPI_JOB_V1 = MpiJobV1("MPIJob", "mpiReplicaSpecs")
