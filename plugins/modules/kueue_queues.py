#!/usr/bin/python
"""The kueue_queues module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_queues
short_description: Apply Kueue's manifests without stopping running work
version_added: 1.1.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Applies ClusterQueues, LocalQueues, Cohorts, ResourceFlavors, Topologies, WorkloadPriorityClasses, AdmissionChecks
    and ProvisioningRequestConfigs in a safe order. They may be in C(v1beta1) or C(v1beta2), whichever is served.
  - It refuses an edit that would stop running work or leave work waiting for ever, and names that work. It also refuses
    an unknown field, a cycle of cohorts, a missing flavor and a change to an immutable field. After any refusal nothing
    is written.
  - A manifest is its object's whole spec. Only a C(stopPolicy) that it does not mention is left as it is.
  - Check mode needs only the right to read, so it can be the gate of a repository that Argo CD or Flux applies.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.writer
options:
  files:
    description:
      - Files of manifests on the controller, in YAML or JSON, or folders of them. They are not templates.
      - A relative path is looked for in the current folder, beside the inventory, and beside the playbook.
      - A folder with a kustomization or a Helm chart is refused. Give the output of its build.
      - This or O(objects) is required.
    type: list
    elements: path
  objects:
    description:
      - Manifests inline, in addition to those in O(files).
      - An empty list with no O(files) declares that there are none, so that O(prune) can delete the last.
    type: list
    elements: dict
  namespace:
    description: The namespace of the LocalQueues that name none. Those that name one keep it.
    type: str
    version_added: 1.2.0
  prune:
    description: Whether to delete what an earlier run created and is no longer declared. What is in use stays.
    type: bool
    default: false
  accept_risks:
    description: The ways in which the edits may stop or strand work.
    type: list
    elements: str
    choices:
      preemption: Work that waits, or the next to arrive, may preempt running work.
      drain: Kueue stops running work at once, as under C(HoldAndDrain).
      admission_checks: A new admission check starts on running work, and may evict it.
      stranding: A ClusterQueue that is in service would admit nothing, or none of some work that it admits now.
      overcommit: Quota that running work uses is handed out again under a new flavor or ClusterQueue.
      default_queue: A new LocalQueue named C(default) blocks edits in its namespace, or holds up all new work there.
    default: []
seealso:
  - module: batchops.scheduling.kueue_import
"""

EXAMPLES = r"""
- name: Apply a folder of manifests, and delete what has left it
  batchops.scheduling.kueue_queues:
    files: [queues/]
    prune: true

- name: Fail if syncing this commit would stop work
  batchops.scheduling.kueue_queues:
    files: [clusters/prod/kueue/]
  check_mode: true

- name: Give a team a queue
  batchops.scheduling.kueue_queues:
    objects:
      - apiVersion: kueue.x-k8s.io/v1beta2
        kind: LocalQueue
        metadata: {namespace: vision, name: training}
        spec: {clusterQueue: research}
"""

RETURN = r"""
summary:
  description:
    How many objects were C(checked), and of those C(created), C(updated), C(deleted), C(unchanged), C(skipped) and
    C(failed).
  returned: unless the options are invalid
  type: dict
report:
  description:
    The whole report, with C(errors) and an entry in C(objects) for each object. An entry's C(at_risk) lists all the
    work that its edit could stop.
  returned: unless the options are invalid
  type: dict
planned:
  description: The objects that would change, as they would be, for the option C(planned_queues) of an import.
  returned: in check mode
  type: list
  elements: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.queues.reasons import RISKS
from ..module_utils.queues.run import declare_queues
from ..module_utils.sync.plan import OUTCOMES
from ..module_utils.task.module import ClusterModule


def main() -> None:
    options = {
        "files": {"type": "list", "elements": "path"},
        "objects": {"type": "list", "elements": "dict"},
        "namespace": {"type": "str"},
        "prune": {"type": "bool", "default": False},
        "accept_risks": {"type": "list", "elements": "str", "choices": list(RISKS), "default": []},
    }
    ClusterModule(options, required_one_of=[("files", "objects")]).execute(declare_queues, OUTCOMES)


if __name__ == "__main__":
    main()
