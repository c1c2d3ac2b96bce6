#!/usr/bin/python
"""The podgroup module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: podgroup
short_description: Keep a PodGroup for each training job
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Gives each selected job a PodGroup for Volcano or scheduler-plugins, with the job's name and annotations, owned by
    the job, and sized from its pod templates.
  - In a group that the job's operator keeps, it sets only the fields that options name. It leaves the MPI Operator's
    groups wholly alone.
  - A suspended job keeps its group, so that its pods need not wait when it is resumed.
  - It never writes to a job or a pod. It returns what links the pods to their group, and warns of pod templates that
    lack the link or the scheduler's name.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
  - batchops.scheduling.gang
  - batchops.scheduling.gang.jobs
options:
  scheduler:
    description: Whose PodGroups to make.
    type: str
    choices: [volcano, scheduler-plugins]
    default: volcano
  scheduler_name:
    description:
      - The C(schedulerName) that pod templates should have.
      - The default is V(volcano) or V(scheduler-plugins-scheduler).
    type: str
  min_member:
    description:
      - How many pods must fit at once. The default is the job's C(minAvailable), else all its replicas.
      - It is never more than the pods that the job is sure to have. Near a job's end it is lowered to the pods that
        the scheduler can still count.
    type: int
  min_resources:
    description:
      - What must be free before any pod is placed. An empty dictionary leaves the field out.
      - The default is the job's C(minResources), else the requests of that many pods, highest priority first.
        A resource that has only a limit counts with that.
    type: dict
  queue:
    description:
      - The Volcano Queue. Setting it also moves existing groups.
      - By default a group stays in its queue, with a warning if its job names another. A new one gets the job's
        C(queue), else V(default).
    type: str
  priority_class:
    description: The group's PriorityClass, for Volcano. The default is the job's C(priorityClass).
    type: str
  schedule_timeout_seconds:
    description: How long scheduler-plugins waits for the whole gang. The default is the job's.
    type: int
  relink:
    description:
      Whether RV(report.selections) also covers jobs whose pods or templates name another PodGroup, and jobs whose
      pods Volcano could preempt once they are linked.
    type: bool
    default: false
seealso:
  - module: batchops.scheduling.pdb
  - module: batchops.scheduling.pod_labels
"""

EXAMPLES = r"""
- name: Give each training job a Volcano PodGroup
  batchops.scheduling.podgroup:
    namespaces: [vision]
    queue: research
  register: groups_made

- name: Link the pods that exist already
  batchops.scheduling.pod_labels:
    selections: "{{ groups_made.report.selections }}"
  when: groups_made.report.selections | length > 0

- name: Use scheduler-plugins for some batch Jobs
  batchops.scheduling.podgroup:
    namespace_selector: batch=true
    kinds: [Job]
    label_selector: gang=true
    scheduler: scheduler-plugins
    schedule_timeout_seconds: 300
"""

RETURN = r"""
summary:
  description:
    How many groups were C(checked), and of those C(created), C(updated), C(deleted), C(unchanged), C(skipped) and
    C(failed).
  returned: unless the options are invalid
  type: dict
report:
  description: The whole report, with C(errors) and an entry in C(objects) for each job's group.
  returned: unless the options are invalid
  type: dict
  contains:
    links:
      description:
        - For each job that has its group, its C(kind), C(namespace), C(name) and C(uid), the C(labels),
          C(annotations) and C(scheduler_name) that its pods need, and the C(pod_selector) that finds them.
        - C(add_to_templates) maps the path of each pod template to what it lacks.
      returned: unless the run as a whole failed
      type: list
      elements: dict
    selections:
      description:
        The C(selections) for M(batchops.scheduling.pod_labels) that link the existing pods which lack the link. With
        O(state=absent), those that unlink them.
      returned: unless the run as a whole failed
      type: list
      elements: dict
    ungrouped:
      description:
        The jobs that are left with no Volcano group, as C(ungrouped_owners) for
        M(batchops.scheduling.volcano_podgroups).
      returned: with O(state=absent), if the cluster serves PodGroups
      type: list
      elements: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.gang.plan.schedulers import SCHEDULERS
from ..module_utils.gang.podgroup import sync_job_groups
from ..module_utils.gang.read.scope import JOB_ARGS
from ..module_utils.sync.plan import OUTCOMES
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ClusterModule(
        {
            **JOB_ARGS,
            "scheduler": {"type": "str", "choices": list(SCHEDULERS), "default": "volcano"},
            "scheduler_name": {"type": "str"},
            "min_member": {"type": "int"},
            "min_resources": {"type": "dict"},
            "queue": {"type": "str"},
            "priority_class": {"type": "str"},
            "schedule_timeout_seconds": {"type": "int"},
            "relink": {"type": "bool", "default": False},
        }
    ).execute(sync_job_groups, OUTCOMES)


if __name__ == "__main__":
    main()
