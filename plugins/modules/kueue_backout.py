#!/usr/bin/python
"""The kueue_backout module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_backout
short_description: Take all the work of some namespaces out of Kueue without stopping it
version_added: 1.2.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Removes the namespaces' routes and the marks that imports put on controllers. Then it takes every pod and job out of
    Kueue, whether an import or Kueue admitted it. What runs goes on running, and what waited starts.
  - Work that cannot leave safely stays, and is reported as skipped with the remedy. No queue is deleted.
  - By default it only plans. It can be killed at any moment; the next run finishes the job.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
options:
  dry_run:
    description: Only plan. Check mode does the same.
    type: bool
    default: true
  probe_writes:
    description: Whether the plan tries its writes as server-side dry runs. Turn it off to plan by reading alone.
    type: bool
    default: true
  on_error:
    description:
      - With V(stop), one object that fails the plan means that no work leaves Kueue, and that the routes stay.
      - With V(skip), the rest leaves, and such objects do not fail the task.
    type: str
    choices: [stop, skip]
    default: stop
  hold_queues:
    description: Whether to lock each LocalQueue against other runs meanwhile. It goes on admitting work.
    type: bool
    default: true
  webhook_exemption:
    description: Whether the run may exempt its own writes from Kueue's webhook, which refuses to remove the label.
    type: bool
    default: false
  kueue_namespace:
    description: The namespace of Kueue's ConfigMap, for where its webhook configuration does not tell.
    type: str
    default: kueue-system
  kueue_version:
    description: Kueue's version, such as V(v0.19.2). The default is the tag of its manager's image.
    type: raw
  wait_timeout:
    description: Seconds to wait for the routes to go, for Kueue at each step, and for another run to release a queue.
    type: float
    default: 120
seealso:
  - module: batchops.scheduling.kueue_import
  - module: batchops.scheduling.kueue_routing
notes:
  - A manifest counts as naming the queue if the object's C(managedFields) give the label to anyone but an import, or
    its last-applied configuration has it.
"""

EXAMPLES = r"""
- name: Show what would leave Kueue, and what would stay
  batchops.scheduling.kueue_backout:
    namespaces: [vision, speech]
    webhook_exemption: true

- name: Back out
  batchops.scheduling.kueue_backout:
    namespaces: [vision, speech]
    webhook_exemption: true
    dry_run: false
"""

RETURN = r"""
summary:
  description:
    - How many objects were C(checked), and of those C(removed) from Kueue, C(skipped) and C(failed).
    - The policies and bindings of routes count as C(deleted). Work that is not in Kueue does not count.
  returned: unless the options are invalid
  type: dict
report:
  description:
    - The whole report, with C(errors), C(warnings), the C(quota) forecast, and C(objects).
    - The C(code) of work that stays in Kueue is one such as C(manifest_names_queue), C(label_of_unknown_origin),
      C(record_dropped), C(controller_stays), C(child_names_queue), C(gated_template), C(elastic), C(runs_elsewhere),
      C(admission_check), C(stopped_on_purpose), C(queue_drained) or C(starting_or_stopping). Its C(reason) has the
      remedy.
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.backout.run import BACKOUT_ARGS, OUTCOMES, back_out
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ClusterModule(BACKOUT_ARGS).execute(back_out, OUTCOMES)


if __name__ == "__main__":
    main()
