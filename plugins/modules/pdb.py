#!/usr/bin/python
"""The pdb module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: pdb
short_description: Keep a PodDisruptionBudget for each training job
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Gives each selected job a C(policy/v1) budget with the job's name, owned by the job, that selects only its pods.
  - B(A full-size budget, which is the default, blocks the drain of every node that the job runs on) until the job
    ends. That includes node upgrades and the autoscaler's scale-down.
  - The budget is always an integer C(minAvailable), since Kubernetes can work out the other forms only for owners that
    can be scaled.
  - A suspended job keeps the budget that it has.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
  - batchops.scheduling.gang
  - batchops.scheduling.gang.jobs
options:
  min_available:
    description:
      - How many of a job's pods must stay, as a number or as a percentage such as V(75%), which rounds up.
      - The default is the gang's size, which is the job's C(minAvailable), else all its replicas.
    type: raw
  max_unavailable:
    description: In place of O(min_available), how many may go. A percentage rounds up, as in Kubernetes.
    type: raw
  unhealthy_pod_eviction_policy:
    description:
      - The budget's C(unhealthyPodEvictionPolicy). With V(AlwaysAllow), a drain may evict a pod that runs but is not
        ready, such as one that keeps crashing.
      - By default the field is left to Kubernetes, which acts as for V(IfHealthyBudget).
    type: str
    choices: [IfHealthyBudget, AlwaysAllow]
    version_added: 1.2.0
seealso:
  - module: batchops.scheduling.podgroup
notes:
  - The budget counts the pods of the spec. Each run leaves out those that have succeeded and a Job's C(failedIndexes),
    so that it can still be met. Missing pods never lower the count.
  - If more pods exist and have not ended, it counts those, and the run gives both figures. An edit that lowers the spec
    and leaves the pods running therefore lets no eviction through.
  - The budget of a JobSet or TrainJob counts the pods that its unfinished Jobs run at once.
  - That of a RayCluster counts the head and the workers that it has now. After an autoscaler adds workers, as many pods
    can be evicted until the next run.
  - A LeaderWorkerSet has one budget for the pods of all its groups, so O(max_unavailable=1) disturbs one group at a
    time.
  - A plan lists the jobs, their pods and budgets, and TrainJobs' runtimes. A real run also gets jobs, and gets,
    creates, patches and deletes budgets.
"""

EXAMPLES = r"""
- name: Let no drain evict a training pod
  batchops.scheduling.pdb:
    namespaces: [vision]
    label_selector: "!elastic"

- name: Let elastic jobs lose one pod at a time
  batchops.scheduling.pdb:
    namespaces: [vision]
    label_selector: elastic
    max_unavailable: 1

- name: Let drains evict pods that keep crashing
  batchops.scheduling.pdb:
    namespaces: [vision]
    unhealthy_pod_eviction_policy: AlwaysAllow

- name: Remove one job's budget so that its node can be drained
  batchops.scheduling.pdb:
    namespaces: [vision]
    label_selector: run=resnet
    state: absent
"""

RETURN = r"""
summary:
  description:
    How many budgets were C(checked), and of those C(created), C(updated), C(deleted), C(unchanged), C(skipped) and
    C(failed).
  returned: unless the options are invalid
  type: dict
report:
  description: The whole report, with C(errors) and an entry in C(objects) for each job's budget.
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.gang.pdb import sync_budgets
from ..module_utils.gang.read.scope import JOB_ARGS
from ..module_utils.sync.plan import OUTCOMES
from ..module_utils.task.module import ClusterModule


def main() -> None:
    options = {
        "min_available": {"type": "raw"},
        "max_unavailable": {"type": "raw"},
        "unhealthy_pod_eviction_policy": {"type": "str", "choices": ["IfHealthyBudget", "AlwaysAllow"]},
    }
    ClusterModule({**JOB_ARGS, **options}).execute(sync_budgets, OUTCOMES)


if __name__ == "__main__":
    main()
