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
notes:
  - MPIJobs are read in C(kubeflow.org/v2beta1), the MPI operator's, or else in C(v1), the training operator's. A kind
    that is served only in some other version gets a warning.
  - A job that belongs to another selected job gets no objects of its own. An MPIJob's launcher, a RayJob's submitter
    and a RayCluster's clean-up Job never get a PodGroup. A batch C(Job) whose manual selector is empty, or matches
    another controller's pods, is an error and gets no objects.
  - In a run that names no kinds, it is only a warning if MPIJobs of C(v2beta1) may not be listed.
  - For a batch Job, C(minMember) is its C(parallelism), at most C(completions). The queue is its template's
    C(scheduling.volcano.sh/queue-name), else C(default), and the priority class is its template's.
  - To compute C(minResources), the pods are sorted by the value of their PriorityClass and then by the name of their
    replica type, and the first C(minMember) are added up. Each pod counts with what Kubernetes will make it request. A
    resource that has only a limit, as GPUs usually do, counts with that. Sidecars, init containers and pod-level
    resources follow Kubernetes' rules.
  - An MPIJob's C(Worker) with no C(replicas) counts 0.
  - >-
    An MPIJob of C(v2beta1) follows the MPI operator. With no C(queue) in its scheduling policy, the job's annotation
    C(scheduling.volcano.sh/queue-name) names it. With no C(priorityClass), the launcher's template does, and then the
    workers'. With C(launcherCreationPolicy: WaitForWorkersReady), the default C(minMember) leaves out the launcher,
    which does not exist until the workers run. The budget counts it.
  - C(minMember) is at most the pods that the job starts with, and a higher one gets a warning. For a Job that Kueue may
    admit in part, it is at most C(kueue.x-k8s.io/job-min-parallelism). For a PyTorchJob with C(elasticPolicy.metrics),
    it is at most the master and C(minReplicas) workers.
  - With scheduler-plugins, C(minMember) is 1 if C(completions) is not a multiple of C(parallelism), unless
    O(min_member) is set. That scheduler counts no pod that has succeeded, and Volcano counts one until it is deleted.
  - A Queue that is missing or not open fails the jobs that would enter it. A missing C(default) is only a warning,
    since Volcano's scheduler creates it.
  - A job that starts out suspended gets its group if a template names it, and its budget at the first run after it is
    resumed.
  - Volcano sets a group's C(minResources) aside in its queue even when the group has no pods. So a run removes that
    field while the job is suspended, and the first run after it is resumed puts it back.
  - A group counts as the operator's if we did not make it, if the operator has since written its spec, or if the
    operator links pods whose templates have no link.
  - For a JobSet, C(minMember) is the pods of the Jobs that wait for no other, or under exclusive placement one for each
    Job. Its annotation C(scheduling.volcano.sh/queue-name) names the queue. A TrainJob is the same, by way of its
    runtime.
  - For a RayCluster, also that of a RayJob or RayService, C(minMember) is the head and all workers, or with autoscaling
    each group's C(minReplicas). Its label C(volcano.sh/queue-name) names the queue.
  - >-
    A LeaderWorkerSet has a PodGroup C(<name>-<index>) for each group, which is pruned when the set is scaled down, and
    none with C(groupIdentity: Hash). C(minMember) is the group's C(size), or 1 with C(LeaderReady) or exclusive
    placement. Its queue is named as a JobSet's is.
  - For those four kinds, C(priorityClassName) is that of the first template that names one. A RayCluster's label
    C(ray.io/priority-class-name) comes first.
  - A job that has a PodGroup from its operator or its user gets only a budget, and its links are left alone. The signs
    are a runtime's C(podGroupPolicy), KubeRay's labels C(ray.io/scheduler-name) and C(ray.io/gang-scheduling-enabled),
    and a group that the job owns or its pods name.
  - A plan lists the jobs, their pods and PodGroups, and TrainJobs' runtimes. A real run also gets jobs, and gets,
    creates, patches and deletes PodGroups. PriorityClasses are listed only if replica types differ in priority and
    C(minMember) is not all of them. Without the right to list Queues, those are not checked.
  - The C(priorityClassName) and C(scheduleTimeoutSeconds) of a Kubeflow job's group come from its
    C(spec.runPolicy.schedulingPolicy).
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
