"""The volcano_action filter."""

from __future__ import annotations

DOCUMENTATION = r"""
name: volcano_action
short_description: Predict what Volcano's job controller does about an event
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Applies the rules of Volcano v1.15.1 to a job and an event. It needs no cluster.
  - Name the event, or give the old and the new version of an object to derive it from.
positional: event
options:
  _input:
    description: A Volcano Job, from a cluster or as a manifest.
    type: dict
    required: true
  event:
    description: The event, in place of O(old) and O(new). The job's pods are taken as they stand.
    type: str
    choices:
      [PodFailed, PodEvicted, TaskCompleted, TaskFailed, Unknown, CommandIssued, OutOfSync, PodPending, PodRunning]
  task:
    description: The task of the event's pod. The default is the job's task if it has only one.
    type: str
  pod:
    description: The name of the event's pod.
    type: str
  partition:
    description: The partition of the event's pod.
    type: str
  exit_code:
    description: The exit code of the pod's first container.
    type: int
  job_version:
    description: The job's version when the pod was created. The default is its present one, and V(0) for V(Unknown).
    type: int
  action:
    description: The action of the Command. Required for V(CommandIssued).
    type: str
  old:
    description: A Job, Pod, PodGroup or Command before a change. Leave it out for one that was created.
    type: dict
  new:
    description: The same object after the change. Leave it out for one that was deleted.
    type: dict
  pods:
    description:
      - The job's pods. Without them, the counts in the job's status are taken as those before the change, and only the
        changed pod's container restarts count towards V(TaskFailed).
    type: list
    elements: dict
notes:
  - RV(_value.decided_by) is the first that applies. C(foreign_pod) is a pod of an earlier job with this name, and
    C(stale_version) one from before the job's last kill. With no policy the action is C(SyncJob).
  - A job that ends loses its unfinished pods too, whatever RV(_value.deletes) says.
  - What a manifest leaves out gets the default of Volcano's webhook. So a task with no C(minAvailable) needs
    C(minPartitions) times C(partitionSize) pods if its C(partitionPolicy) sets C(minPartitions), and else all its
    replicas.
  - Timers live in the controller's memory, so a prediction knows nothing of one that is running already.
"""

EXAMPLES = r"""
- name: Check that a worker that runs out of memory does not end the job
  ansible.builtin.assert:
    that: (job | batchops.scheduling.volcano_action('PodFailed', task='worker', exit_code=137)).action == 'RestartJob'

- name: Explain a change to a pod
  ansible.builtin.debug:
    msg: "{{ job | batchops.scheduling.volcano_action(old=before, new=after, pods=pods) }}"
"""

RETURN = r"""
_value:
  description: The prediction. It also has the C(namespace) and C(job), and the C(task), C(pod) and C(node) or null.
  type: dict
  contains:
    event:
      description: Null if Volcano ignores the change. Empty for a PodGroup's change to any phase but Unknown.
      type: str
    exit_code:
      description: For V(PodFailed), else null.
      type: int
    job_version:
      description: The job version that the event carries.
      type: int
    action:
      description: The action that Volcano picks. Null if there is no event.
      type: str
    decided_by:
      description: One of C(command), C(internal_event), C(foreign_pod), C(stale_version), C(task_policy),
        C(job_policy), C(no_policy) and C(no_event).
      type: str
    policy:
      description: The C(path), C(action), C(events), C(exit_code) and C(timeout) of the policy that matched, or null.
      type: dict
    delay:
      description: Seconds until the action. Null if the policy's timeout is no duration.
      type: float
    cancelled_by:
      description: The later events, of a pod with that name, that call off a delayed action.
      type: list
      elements: str
    phase:
      description: The job's phase before the action.
      type: str
    next_phase:
      description: Its phase right after the action.
      type: str
    settles_in:
      description: Its phase once the deleted pods are gone, before any new pod is scheduled.
      type: str
    deletes:
      description: The pods that the action deletes; C(all), C(unfinished), C(task), C(partition), C(pod) or C(none).
      type: str
    spends_retry:
      description: Whether C(status.retryCount) goes up.
      type: bool
    retries_left:
      description: How many restarts or resumes the job survives, before this action.
      type: int
"""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils.kube.errors import Failure
from ..module_utils.kube.objects import Json
from ..module_utils.volcano.predict import action_filter


def volcano_action(job: Any, event: Any = None, **options: Any) -> Json:
    try:
        return action_filter.volcano_action(job, event, **options)
    except Failure as failure:
        raise AnsibleFilterError(f"volcano_action: {failure}") from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Json]]:
        return {"volcano_action": volcano_action}
