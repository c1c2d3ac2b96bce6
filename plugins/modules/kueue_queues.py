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
notes:
  - A file is YAML or JSON, with any number of documents or a C(List). It is in UTF-8, or in UTF-16 with a byte order
    mark.
  - A folder gives its C(.yml), C(.yaml) and C(.json) files at any depth, but no hidden ones. Symbolic links are
    followed. One that makes a loop or leads nowhere is an error.
  - A field that is misspelt, misplaced, of the other version or unknown to the cluster is refused with its file and
    line.
  - A folder may have 5,000 manifest files among 50,000 entries, and all files together 8 MiB. A key may have 1,024
    characters. Once aliases are expanded, there may be 64 levels, 200,000 values in a document, 1,000,000 in all, and
    16 Mi characters of text.
  - A ClusterQueue is in service if a LocalQueue leads to it and it could admit that queue's work. The risk V(stranding)
    applies only to those. A new or unused one gets a warning.
  - It is always stranding if the queue is left with no C(namespaceSelector), with no C(resourceGroups), with no quota
    to use or borrow, or with admission checks that are missing, not active or not allowed together.
  - It is stranding to drop a namespace from the selector, if work or a template there names the LocalQueue or no
    namespace in service is left. So it is to drop a resource that its work or a template requests, or a Topology's
    level that its work asks for.
  - A hold, and a C(nominalQuota) that you lower to 0, say what they do. They are allowed, with a warning if the queue
    then admits nothing.
  - A flavor counts as renamed if it loses quota that is in use while another gains some in the same cohort tree, unless
    their C(nodeLabels) give one key different values. A ClusterQueue counts as renamed if C(prune) would delete it but
    for its work, and another gains its quota. You may move quota in use between ClusterQueues that stay; a warning then
    says how much Kueue could admit meanwhile.
  - A new hold and a narrower preemption policy are always allowed. But Kueue may see a run's writes in any order, so
    the other edits in that run are judged as if neither were there. Work behind an import's hold counts as waiting.
  - Besides C(HoldAndDrain), it is the risk V(drain) if a topology-aware flavor with running work loses a toleration, so
    that Kueue may take its tainted nodes for failed. So it is if a flavor's new C(nodeLabels) contradict the
    C(nodeSelector) of a Job that was admitted with fewer pods than it asked for.
  - With O(prune), an object stays while an unfinished Workload uses it, or an object that stays refers to it. It also
    stays while queues run on quota that only it can lend, or have no other quota of a resource.
  - A LocalQueue or priority class stays while a CronJob, Deployment, StatefulSet, DaemonSet, LeaderWorkerSet,
    ReplicaSet or unfinished Job names it, in its labels or its template. A Deployment's old ReplicaSets count, since a
    rollback brings them back. If the account may not list one of these kinds, all LocalQueues and priority classes
    stay.
  - A LocalQueue's C(clusterQueue), a check's C(controllerName), and the C(topologyName) and C(nodeLabels) of a
    topology-aware flavor are immutable. Before Kueue 0.20, so are such a flavor's C(tolerations) and a Topology's
    C(levels). From 0.20 on, C(levels) can change while C(kubernetes.io/hostname) is the last before and after.
  - What a run creates gets the label C(scheduling.batchops.io/created-by=kueue_queues), and only that is pruned.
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
