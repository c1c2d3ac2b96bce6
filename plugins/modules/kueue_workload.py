#!/usr/bin/python
"""The kueue_workload module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_workload
short_description: Import one running pod or job into Kueue without stopping it
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Does what M(batchops.scheduling.kueue_import) does, for one named object and an explicit queue.
  - By default it only plans. Naming a pod of a pod group imports the whole group.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.writer
  - batchops.scheduling.handover
options:
  kind:
    description: Any kind that M(batchops.scheduling.kueue_import) takes, such as V(Job) or V(RayJob).
    type: str
    default: Pod
  namespace:
    description: The object's namespace.
    type: str
    required: true
  name:
    description: The object's name.
    type: str
    required: true
  queue:
    description: The LocalQueue. Required for O(state=present).
    type: str
  flavors:
    description:
      - The ResourceFlavor for some resources, in place of the choice by nodes and quota.
      - The resources of one resource group share a flavor, so naming one of them is enough.
    type: dict
"""

EXAMPLES = r"""
- name: Charge a running Job to the A100 quota
  batchops.scheduling.kueue_workload:
    kind: Job
    namespace: speech
    name: fine-tune
    queue: training
    flavors:
      nvidia.com/gpu: a100
    dry_run: false
"""

RETURN = r"""
summary:
  description:
    - How many objects were C(checked), and of those C(imported), C(unchanged), C(skipped) and C(failed).
    - An undo also has C(removed). A job or a pod group counts once.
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

from ..module_utils.kueue.input.options import HANDOVER_ARGS
from ..module_utils.kueue.run import OUTCOMES, import_one
from ..module_utils.task.module import ClusterModule


def main() -> None:
    ClusterModule(
        {
            **HANDOVER_ARGS,
            "kind": {"type": "str", "default": "Pod"},
            "namespace": {"type": "str", "required": True},
            "name": {"type": "str", "required": True},
            "queue": {"type": "str"},
            "flavors": {"type": "dict"},
        },
        required_if=[("state", "present", ["queue"])],
    ).execute(import_one, OUTCOMES)


if __name__ == "__main__":
    main()
