#!/usr/bin/python
"""The volcano_podgroups module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: volcano_podgroups
short_description: Keep Volcano PodGroups for ordinary pods
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Does what the podgroup controller of Volcano v1.15 does. Each owner of pods that name Volcano as their scheduler
    gets a PodGroup called C(podgroup-<uid>), and then its pods get the annotation that links them to it.
  - Unlike that controller, it follows later edits of the owner. It can run beside it.
  - Pods of other schedulers, and pods in another group, are skipped with the reason.
  - A group is pruned once no pod is left and its owner has finished, is suspended, is scaled to zero or is gone.
    With O(state=absent), pods lose the annotation of a group that is gone.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
  - batchops.scheduling.gang
options:
  scheduler_names:
    description: The values of a pod's C(schedulerName) that mean Volcano.
    type: list
    elements: str
    default: [volcano]
  inherit_owner_annotations:
    description:
      Whether a group takes the C(volcano.sh/) annotations and C(scheduling.volcano.sh/group-min-member) from the
      ReplicaSet, StatefulSet, DaemonSet or Job that owns its pods.
    type: bool
    default: true
  grouped_owners:
    description:
      - The UIDs of owners that get their PodGroup elsewhere. Their pods are skipped.
      - A job that has a group under its own name is recognised without this. It is for check mode, in which
        M(batchops.scheduling.podgroup) has only planned that group.
    type: list
    elements: str
  ungrouped_owners:
    description:
      - For check mode, the C(report.ungrouped) of M(batchops.scheduling.podgroup). The groups and links that it has
        only planned to remove count as gone. A real run ignores it.
    type: list
    elements: dict
    suboptions:
      uid:
        description: The UID of the job.
        type: str
        required: true
      linked_replica_types:
        description: The replica types whose pods stay linked, because their template names the group.
        type: list
        elements: str
seealso:
  - module: batchops.scheduling.podgroup
notes:
  - C(minMember) is the owner's C(scheduling.volcano.sh/group-min-member), else 1. C(minResources) is the pod's quota
    usage (C(cpu), C(requests.cpu), C(limits.cpu), C(pods) and so on) times that.
  - The queue is the pod's C(scheduling.volcano.sh/queue-name), and is otherwise left to Volcano. A group that was moved
    out of C(default) stays, with a warning.
  - C(priorityClassName) is the pod's, and C(networkTopology) comes from its C(volcano.sh/network-topology-mode) and
    C(volcano.sh/network-topology-highest-tier).
  - A group has the owner's C(volcano.sh/) annotations, and over them the pod's C(preemptable), C(cooldown-time),
    C(revocable-zone) and C(jdb-*). Its labels are the pod's C(volcano.sh/preemptable) and C(volcano.sh/cooldown-time).
  - I(The pod) is the newest live one of a ReplicaSet, DaemonSet or Job, or of a StatefulSet's update revision. The pods
    of other owners may differ by role, so there it is the oldest.
  - An annotation that Volcano put on a group stays when the owner loses it.
  - A plan lists pods, PodGroups and the pods' owners. A real run also gets those, patches pods, and creates, patches
    and deletes PodGroups.
"""

EXAMPLES = r"""
- name: Group the pods that Volcano schedules
  batchops.scheduling.volcano_podgroups:
    namespaces: [speech]

- name: Do so for two Volcano schedulers, and delete nothing
  batchops.scheduling.volcano_podgroups:
    namespace_selector: batch=true
    scheduler_names: [volcano, volcano-gpu]
    prune: false
"""

RETURN = r"""
summary:
  description:
    How many groups and pods were C(checked), and of those C(created), C(updated), C(deleted), C(unchanged), C(skipped)
    and C(failed).
  returned: unless the options are invalid
  type: dict
report:
  description: The whole report, with C(errors) and an entry in C(objects) for each group and each pod.
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.gang.read.scope import SYNC_ARGS
from ..module_utils.gang.volcano_podgroups import sync_pod_groups
from ..module_utils.sync.plan import OUTCOMES
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ungrouped = {"uid": {"type": "str", "required": True}, "linked_replica_types": {"type": "list", "elements": "str"}}
    ClusterModule(
        {
            **SYNC_ARGS,
            "scheduler_names": {"type": "list", "elements": "str", "default": ["volcano"]},
            "inherit_owner_annotations": {"type": "bool", "default": True},
            "grouped_owners": {"type": "list", "elements": "str"},
            "ungrouped_owners": {"type": "list", "elements": "dict", "options": ungrouped},
        }
    ).execute(sync_pod_groups, OUTCOMES)


if __name__ == "__main__":
    main()
