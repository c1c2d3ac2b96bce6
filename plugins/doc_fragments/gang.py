"""Documentation that the gang scheduling modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  state:
    description: V(absent) deletes the objects that this module made, and no others.
    type: str
    choices: [present, absent]
    default: present
  prune:
    description:
      - Whether to delete the objects that this module made for owners that have finished or are gone.
      - Nothing is pruned if a list fails.
    type: bool
    default: true
notes:
  - An object of the same name that belongs to another owner is an error for that one owner. The others go ahead.
  - An object that something else made for the same owner is never deleted.
  - Quantities are compared by value, and fields that this module did not set are left alone.
"""

    JOBS = r"""
options:
  label_selector:
    description: Which jobs, as for kubectl. The default is all. The objects of other jobs are left alone.
    type: str
  kinds:
    description:
      - Which kinds of job. One that the cluster does not serve is an error. V(Job) is Kubernetes' own.
      - V(all) is every kind that it serves. One of those that may not be listed is a warning, unless it is named too.
      - The default is those that it serves of the first six.
      - V(RayCluster) covers the clusters of RayJobs and RayServices.
    type: list
    elements: str
    choices: [PyTorchJob, TFJob, MPIJob, XGBoostJob, PaddleJob, JAXJob,
              JobSet, TrainJob, RayCluster, LeaderWorkerSet, Job, all]
"""
