#!/usr/bin/python
"""The volcano_job_info module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: volcano_job_info
short_description: Explain Volcano Jobs, and what an eviction or a failure would do to them
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Reads jobs with their pods, PodGroups and Commands, and applies the rules of Volcano v1.15.1 to them.
  - Volcano's events are transitions, so the event shown for a pod is the one that its present state stands for.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
seealso:
  - module: batchops.scheduling.volcano_job
  - plugin: batchops.scheduling.volcano_action
    plugin_type: filter
options:
  namespaces:
    description: The namespaces to look in. One that does not exist is an error. The default is the whole cluster.
    aliases: [namespace]
  name:
    description: Only jobs of this name.
    type: str
  label_selector:
    description: Which jobs, as for kubectl. The default is all.
    type: str
  what_if:
    description:
      - Asks what happens if the pods that match all of O(what_if.node), O(what_if.task) and O(what_if.pod) are evicted.
      - A job, node, task or pod that does not exist is an error.
    type: dict
    suboptions:
      node:
        description: The pods on this node, finished ones included, as in a drain.
        type: str
      task:
        description: The pods of this task.
        type: str
      pod:
        description: The pod of this name.
        type: str
      exit_code:
        description: In place of the eviction, any one of the matching pods exits with this code. V(0) is success.
        type: int
notes:
  - Pods are listed by the label C(volcano.sh/job-name), which Volcano sets.
  - It lists Volcano Jobs, Commands, PodGroups, pods and PriorityClasses. It gets the node of a O(what_if.node) that has
    no pod.
"""

EXAMPLES = r"""
- name: Ask what a drain would do
  batchops.scheduling.volcano_job_info:
    what_if:
      node: gpu-17
  register: drain

- name: Go on only if every job survives
  ansible.builtin.assert:
    that: drain.what_if | rejectattr('survives') | length == 0
    fail_msg: "{{ drain.text }}"

- name: Ask what happens when a worker runs out of memory
  batchops.scheduling.volcano_job_info:
    namespace: ml
    name: trainer
    what_if:
      task: worker
      exit_code: 137
"""

RETURN = r"""
jobs:
  description: The jobs, by namespace and name. Each also has its C(namespace), C(name), C(uid), C(labels) and C(queue).
  returned: success
  type: list
  elements: dict
  contains:
    phase:
      description: The job's phase. None yet counts as Pending.
      type: str
    version:
      description: C(status.version). Events of pods from an earlier version match no policy.
      type: int
    retry_count:
      description: C(status.retryCount).
      type: int
    max_retry:
      description: C(spec.maxRetry).
      type: int
    retries_left:
      description: How many more restarts or resumes it survives. At V(0), the next one fails it.
      type: int
    priority:
      description: Its priority in the scheduler. Null if we may not list PriorityClasses.
      type: int
    priority_class:
      description: The class that gives the priority; the default class if the job's is unset or missing.
      type: str
    pod_group:
      description: The name of its PodGroup, or null.
      type: str
    pod_group_phase:
      description: The phase of its PodGroup, or null.
      type: str
    pod_group_event:
      description: The prediction for the event C(Unknown) if the PodGroup is in that phase, else null.
      type: dict
    pending_commands:
      description: The C(name), C(action) and C(created) time of each Command that Volcano has yet to take.
      type: list
      elements: dict
    pods:
      description: For each pod, its C(pod_phase) and a prediction as from P(batchops.scheduling.volcano_action#filter).
      type: list
      elements: dict
what_if:
  description:
    - For each job with a pod that is hit, the prediction for the pod that harms it most, and these keys.
    - A job that has ended or is suspended is left out if only finished pods are hit.
  returned: with O(what_if)
  type: list
  elements: dict
  contains:
    retries_spent:
      description: The most retries that it can cost. If that is too many, C(settles_in) is Failed.
      type: int
    on_shutdown:
      description:
        - An evicted pod fails or succeeds before it is gone. If exit code 143, 137 or 0 would match a policy that does
          more harm than the eviction, this is that prediction with its C(retries_spent). Otherwise it is null.
      type: dict
    survives:
      description: Whether the job settles in Running or Pending, by RV(what_if[].on_shutdown) too.
      type: bool
    certain:
      description: False if the outcome depends on the order or timing of the events, or on how a pod shuts down.
      type: bool
    pods:
      description: The prediction for each pod that is hit.
      type: list
      elements: dict
text:
  description: The jobs, or the answer to O(what_if), as a few lines for a person.
  returned: success
  type: list
  elements: str
"""

from ..module_utils.kube.scope import SCOPE_ARGS
from ..module_utils.task.module import ClusterModule
from ..module_utils.volcano.volcano_job_info import describe_jobs


def main() -> None:
    scenario = {"node": {"type": "str"}, "task": {"type": "str"}, "pod": {"type": "str"}, "exit_code": {"type": "int"}}
    ClusterModule(
        {
            **SCOPE_ARGS,
            "namespaces": {**SCOPE_ARGS["namespaces"], "aliases": ["namespace"]},
            "name": {"type": "str"},
            "label_selector": {"type": "str"},
            "what_if": {"type": "dict", "options": scenario},
        }
    ).read(describe_jobs)


if __name__ == "__main__":
    main()
