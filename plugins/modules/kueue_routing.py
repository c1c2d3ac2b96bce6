#!/usr/bin/python
"""The kueue_routing module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_routing
short_description: Give new work the queue that an import would have given it
version_added: 1.2.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Turns the mapping of M(batchops.scheduling.kueue_import) into admission policies, with a binding for each namespace.
    The policies act only as a pod or job is created, and leave alone what Kueue would refuse or never start.
  - A namespace that was routed together with these, and is no longer given, loses its routes. Others keep theirs.
  - It returns once a dry run in each namespace shows that the API server acts on the routes. Check mode plans.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
options:
  mode:
    description:
      - What happens to new work with no queue label. It is required unless O(state=absent).
      - V(route) adds the label. It needs MutatingAdmissionPolicy, which is on from Kubernetes 1.36.
      - V(warn) tells whoever submits the work which label to add, and V(deny) refuses it with the same words.
        Neither acts on what a controller makes.
    type: str
    choices: [route, warn, deny]
  state:
    description: With V(absent), the routes of the given namespaces are removed. Work that was routed stays queued.
    type: str
    choices: [present, absent]
    default: present
  label_selector:
    description: Which objects, as for kubectl. A job is seen with its own labels over its template's.
    type: str
  kinds:
    description: Which kinds to route, as for the import. The default is V(Pod), V(Job), V(PyTorchJob) and V(TFJob).
    type: list
    elements: str
  queue_label:
    description: The label whose values O(queue_mapping) and a flat O(mapping_file) are about.
    type: str
  queue_mapping:
    description: A map from values of O(queue_label) to LocalQueues.
    type: dict
  mapping_file:
    description: A file on the controller with a flat map or a list of rules, as for the import.
    type: path
  rules:
    description:
      - Mapping rules, as for the import. One that a policy cannot evaluate is an error, which says what to write.
    type: list
    elements: dict
  accept_risks:
    description: As for the import. V(resize), V(deadline) and V(foreign_owner) let such work be routed.
    type: list
    elements: str
    choices:
      - unready
      - foreign_owner
      - preemption
      - admission_checks
      - gitops_hold
      - topology
      - spread
      - resize
      - deadline
      - no_return
    default: []
  single_pod_owners:
    description: Further controllers whose work is routed piece by piece, such as V(Workflow.argoproj.io).
    type: list
    elements: str
    default: []
  planned_queues:
    description:
      - What M(batchops.scheduling.kueue_queues) returns as C(planned) in check mode.
      - A plan is then made against the queues as they will be. A real run ignores it.
    type: list
    elements: dict
  catch_up:
    description:
      - Whether to import the work that started before the routes were in force. Set it after a real import.
      - If routes change in the mode V(route), their queues are on hold until that is done.
    type: bool
    default: false
  import_options:
    description: For O(catch_up), further options of M(batchops.scheduling.kueue_import), such as C(webhook_exemption).
    type: dict
    default: {}
  kueue_namespace:
    description: The namespace in which Kueue runs. Its configuration is read there, and it is never routed.
    type: str
    default: kueue-system
  kueue_version:
    description: Kueue's version, such as V(v0.19.2), if its image's tag does not tell.
    type: raw
  wait_timeout:
    description: Seconds to wait for the API server to act on the routes, and for Kueue.
    type: float
    default: 120
seealso:
  - module: batchops.scheduling.kueue_import
"""

EXAMPLES = r"""
- name: Send new work to its team's queue
  batchops.scheduling.kueue_routing:
    mode: route
    namespaces: [vision, speech]
    queue_label: team
    queue_mapping:
      research: training

- name: Refuse GPU work that names no queue
  batchops.scheduling.kueue_routing:
    mode: deny
    namespace_selector: batch=true
    rules:
      - match:
          resources: [nvidia.com/gpu]
        toLocalQueue: main

- name: Remove the routes of one namespace
  batchops.scheduling.kueue_routing:
    namespaces: [speech]
    state: absent
"""

RETURN = r"""
summary:
  description:
    - How many policies and bindings were C(checked), and of those C(created), C(updated), C(deleted), C(unchanged)
      and C(failed). A namespace that gets no routes is C(skipped).
    - With O(catch_up), it also counts the late work that was C(imported) or C(skipped).
  returned: unless the options are invalid
  type: dict
report:
  description: The whole report, with C(errors), C(warnings), C(mode), each namespace's C(routes), and C(objects).
  returned: unless the options are invalid
  type: dict
planned:
  description: The routes of each namespace, for C(planned_routes) of M(batchops.scheduling.kueue_survey_info).
  returned: in check mode, if routes would change
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.routing.run import ROUTING_ARGS, route_new_work
from ..module_utils.sync.plan import OUTCOMES
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ClusterModule(ROUTING_ARGS, required_if=[("state", "present", ["mode"])]).execute(route_new_work, OUTCOMES)


if __name__ == "__main__":
    main()
