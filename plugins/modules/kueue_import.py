#!/usr/bin/python
"""The kueue_import module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_import
short_description: Import running pods and jobs into Kueue without stopping them
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Gives each running pod, pod group and job an admitted Workload, and only then Kueue's labels,
    so that it counts against its queue's quota and keeps running.
  - By default it only plans. It can be killed at any moment; the next run finishes the job.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
  - batchops.scheduling.handover
options:
  label_selector:
    description: Which objects, as for kubectl. A job is seen with its own labels over its template's.
    type: str
  created_before:
    description:
      - The cut-over time, such as V(2026-03-01T09:00:00Z); UTC if it has no zone.
      - Newer work is skipped, so that a recurring run is no way round the quota.
    type: str
  kinds:
    description:
      - Which kinds to import. The default is V(Pod), V(Job), V(PyTorchJob) and V(TFJob), and for an undo every kind.
      - The others are V(JobSet), V(TrainJob), V(MPIJob), V(XGBoostJob), V(PaddleJob), V(JAXJob), V(RayJob),
        V(RayCluster), V(RayService), V(AppWrapper), V(SparkApplication) and V(LeaderWorkerSet).
      - V(all) is every kind that the cluster serves. One of the others that may not be listed is then a warning.
      - Without V(Job), the pods of a Job are imported one by one.
    type: list
    elements: str
  queue_label:
    description: The label whose values O(queue_mapping) and a flat O(mapping_file) are about.
    type: str
  queue_mapping:
    description: A map from values of O(queue_label) to LocalQueues.
    type: dict
  mapping_file:
    description:
      - A YAML or JSON file on the controller, with a flat map to lay over O(queue_mapping), or a list of rules.
      - A relative path is looked for in the current directory, beside the inventory, and beside the playbook.
    type: path
  rules:
    description:
      - Each rule has C(toLocalQueue) or a true C(skip), and perhaps a C(match) with C(labels), C(priorityClassName),
        C(resources), C(namespaces), C(namespaceLabels), C(ownerLabels) and C(where),
        a JMESPath expression over the object.
      - Beside C(toLocalQueue), C(toPriorityClass) names a WorkloadPriorityClass.
      - The first match decides. The order is these rules, the file's, the map, and the object's own queue label.
      - After those, O(queue_label) is looked for on the topmost owner, and then on the namespace.
    type: list
    elements: dict
  future_work:
    description:
      - Also queue what Deployments and CronJobs create later. Nothing restarts now.
      - Afterwards a rollout can wait for quota.
    type: bool
    default: false
    version_added: 1.1.0
  move:
    description: Move running work whose mapping now names another queue. Nothing restarts.
    type: bool
    default: false
    version_added: 1.1.0
  planned_queues:
    description:
      - What M(batchops.scheduling.kueue_queues) returns as C(planned) in check mode.
      - A plan is then made against the queues as they will be. A real run ignores it.
    type: list
    elements: dict
    version_added: 1.1.0
  routing_mode:
    description:
      - The mode in which M(batchops.scheduling.kueue_routing) runs, or V(none). It changes only the warnings.
      - With V(none) or V(warn), one says how much of the imported work will leak out as it is replaced.
    type: str
    choices: [none, route, warn, deny]
    version_added: 1.2.0
  on_error:
    description:
      - With V(stop), one object that fails the plan means that none is imported.
      - With V(skip), the rest is imported, and such objects do not fail the task.
    type: str
    choices: [stop, skip]
    default: stop
  on_unmapped:
    description: Whether work that the mapping says nothing of fails the plan, or is skipped with a warning.
    type: str
    choices: [fail, skip]
    default: fail
    version_added: 1.2.0
seealso:
  - module: batchops.scheduling.kueue_workload
notes:
  - A pod is ready when it is Running and Ready, and a pod group when every pod is. A Job is ready when C(status.ready)
    and C(succeeded) reach its count, and a JobSet or TrainJob when all its Jobs are ready or have succeeded. Kubeflow's
    jobs need the condition C(Running), a RayService C(Ready) and an AppWrapper C(PodsReady). A RayCluster, also a
    RayJob's, needs the state C(ready). A SparkApplication and all its executors must run.
  - The labels of O(add_labels) may not be Kueue's, nor replace a value from elsewhere.
  - Transformations are applied as Kueue has done since 0.18.5 and 0.19.1. An older one can charge its own new work
    differently. Where a pod also requests a transformation's output, it drops that output at random, while the import
    always charges the sum. With C(multiplyBy) and C(Retain), it multiplies the retained input too.
  - Kueue charges what a job's spec says, and its pods may ask for more, as after an edit that its operator has not
    applied. Every run names such a job with both figures, and the survey counts the difference as outside the queues.
  - A mapping may have 1 MiB, and keys of 1,024 characters. Once aliases are expanded, it may have 20 levels, 200,000
    values and 8 Mi characters of text.
  - A C(where) expression may have 4,096 characters. On one object it may take 100,000 steps, and 100 more for each key
    and value in the object. A step is one value, or 100 characters of text, that the expression reads or builds. A test
    of a few fields takes tens of steps. An expression that runs out of steps is an error, for that object and for each
    later one that reaches it.
  - The import lists C(topologies) if a flavor is topology-aware, C(resourceclaimtemplates) if work has claims, and
    C(deviceclasses) if Kueue's configuration maps, excludes or transforms resources. Without the first two, only the
    work that needs them is refused. Without the last, the plan warns if classes are mapped.
  - From Kueue 0.19.3, a container's limit stands in for a missing request before a LimitRange's C(defaultRequest) does.
    From 0.19.6, a transformation also reads the resources that are excluded.
  - A Workload takes 8 pod sets in C(v1beta1) and 18 in C(v1beta2). Work with more is an error.
"""

EXAMPLES = r"""
- name: Show what an import would do
  batchops.scheduling.kueue_import:
    namespaces: [vision, speech]
    queue_label: team
    queue_mapping:
      research: training

- name: Import under a running Kueue, leaving notebooks alone
  batchops.scheduling.kueue_import:
    namespace_selector: batch=true
    created_before: "2026-03-01T09:00:00Z"
    rules:
      - match:
          where: starts_with(metadata.name, 'notebook-')
        skip: true
      - toLocalQueue: training
    webhook_exemption: true
    dry_run: false

- name: Undo it
  batchops.scheduling.kueue_import:
    namespace_selector: batch=true
    state: absent
    webhook_exemption: true
    dry_run: false
"""

RETURN = r"""
summary:
  description:
    - How many objects were C(checked), and of those C(imported), C(unchanged), C(skipped) and C(failed).
    - There may also be C(removed), C(moved) and C(mended). A job or a pod group counts once.
  returned: unless the options are invalid
  type: dict
report:
  description:
    - The whole report, with C(errors), C(warnings), the C(quota) forecast, and C(objects).
    - A plan gives the numbers that a real run would. So where an error would stop the run, the other objects are
      C(skipped) and C(quota) shows no change.
    - C(quota) has C(nominal), C(before) and C(after) for each C(cluster_queue), C(flavor) and C(resource).
    - Each of C(objects) has C(kind), C(namespace), C(name), C(outcome) and C(reason), and C(drift) if it has drifted.
      One that is imported, moved or mended has C(queue), C(workload), C(flavors), C(stopped_by) and C(priority). One
      that is moved has C(from_queue).
    - C(priority) has a C(value), a C(class) and a C(source), which is C(rule), C(label), C(default_class), C(pod),
      C(global_default), C(workload) (one that was already there) or C(none).
    - C(deleted_workloads) has those C(swept) because their work ended, those C(abandoned) by a killed run, and those
      C(retired) by an earlier undo. C(finished_workloads) were finished and not deleted.
    - C(preempted_workloads) are other people's that Kueue preempted for ours while someone had lifted the hold. It is
      there only if there are any.
    - C(state) is the run's O(state).
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.kube.scope import SCOPE_ARGS
from ..module_utils.kueue.input.options import IMPORT_ARGS
from ..module_utils.kueue.run import OUTCOMES, import_many
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ClusterModule({**SCOPE_ARGS, **IMPORT_ARGS}).execute(import_many, OUTCOMES)


if __name__ == "__main__":
    main()
