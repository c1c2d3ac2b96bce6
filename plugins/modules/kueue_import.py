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
  description: The whole report, with C(errors), C(warnings), the C(quota) forecast, and C(objects).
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
