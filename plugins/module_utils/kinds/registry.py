"""Every kind that we know. Ansible ships only the files that are imported, so each is named here.

A kind is a class in this folder and one line here. It is known by its group and kind. It inherits what it can do from
`abilities.py`: `Queueable` to be imported, `Gang` for PodGroups, `Sentinel` or `Copyable` to be moved, and so on.

Its pod sets must be exactly Kueue's, with the same order and `topologyRequest`, or Kueue suspends the job. Ours only
leave out the queue and Workload names of an earlier admission: Kueue restores the template at an eviction, and cannot
start one that names another. Grant the kind in `examples/rbac`, and add a case to `tests/support/operators.py`.
"""

from __future__ import annotations

from typing import TypeVar

from ..kube.objects import group_of
from . import (
    appwrapper,
    job,
    jobset,
    kubeflow,
    leaderworkerset,
    pod,
    ray,
    rayjob,
    rayservice,
    sparkapplication,
    trainjob,
)
from .abilities import Gang, Queueable, Replicated
from .base import Kind
from .controllers import cronjob, deployment, statefulset

K = TypeVar("K", bound=Kind)

# In an option that lists kinds: every one that the cluster serves.
ALL = "all"

# Of the versions of one kind, the first that a cluster serves is read.
KINDS: tuple[Kind, ...] = (
    pod.POD,
    job.JOB,
    kubeflow.PYTORCH_JOB,
    kubeflow.TF_JOB,
    kubeflow.MPI_JOB,
    kubeflow.MPI_JOB_V1,
    kubeflow.XGBOOST_JOB,
    kubeflow.PADDLE_JOB,
    kubeflow.JAX_JOB,
    jobset.JOB_SET,
    trainjob.TRAIN_JOB,
    ray.RAY_CLUSTER,
    rayjob.RAY_JOB,
    rayservice.RAY_SERVICE,
    appwrapper.APP_WRAPPER,
    sparkapplication.SPARK_APPLICATION,
    leaderworkerset.LEADER_WORKER_SET,
)
QUEUEABLE = tuple(kind for kind in KINDS if isinstance(kind, Queueable))
IMPORTED_BY_DEFAULT = tuple(kind for kind in QUEUEABLE if kind.imported_by_default)
# Kueue is not told of a replicated kind's objects. Their pods are imported, in groups.
IMPORTABLE: tuple[Kind, ...] = (*QUEUEABLE, *(kind for kind in KINDS if isinstance(kind, Replicated)))
GANGS = tuple(kind for kind in KINDS if isinstance(kind, Gang))
CONTROLLERS = (deployment.DEPLOYMENT, statefulset.STATEFUL_SET, cronjob.CRON_JOB)


def kind_for(api_version: str, name: str, among: tuple[K, ...]) -> K | None:
    """Find a kind by group and name, in this version if we know it. Volcano, too, has a kind named Job."""
    versions = [kind for kind in among if kind.name == name and kind.resource.group == group_of(api_version)]
    return min(versions, key=lambda kind: kind.resource.api_version != api_version, default=None)
