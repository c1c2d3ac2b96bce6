#!/usr/bin/python
"""The pod_labels module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: pod_labels
short_description: Set or remove labels and annotations on many pods
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Lists the pods once, and patches those that differ. If any pod fails the plan, none is written.
  - It refuses to change Kueue's labels on a running pod, since Kueue would delete it.
    M(batchops.scheduling.kueue_import) does that safely.
  - A controller disowns a pod that no longer matches its selector, so take care with such labels.
extends_documentation_fragment:
  - batchops.scheduling.cluster
  - batchops.scheduling.cluster.scope
  - batchops.scheduling.cluster.writer
options:
  label_selector:
    description: Which pods, as for kubectl. The default is all. With O(selections), it narrows each of them.
    type: str
  where: &where
    description: A JMESPath expression over the pod, which must be true as well.
    type: str
  labels: &labels
    description: The labels to set. A null value removes that label.
    type: dict
  annotations: &annotations
    description: The annotations to set. A null value removes that annotation.
    type: dict
  selections:
    description: Several sets of pods, each with values of its own, in place of O(where), O(labels) and O(annotations).
    type: list
    elements: dict
    suboptions:
      namespaces:
        description: Where to look, in place of the module's namespaces.
        type: list
        elements: str
      label_selector:
        description: Which pods.
        type: str
      where: *where
      labels: *labels
      annotations: *annotations
      overwrite:
        description: O(overwrite) for this selection alone.
        type: bool
  overwrite:
    description: Whether to replace a different existing value. Otherwise that is an error.
    type: bool
    default: false
  state:
    description: V(absent) removes the given keys, whatever their values.
    type: str
    choices: [present, absent]
    default: present
notes:
  - A O(where) has the same limits of length and work as in the import's mapping.
  - A pod that has changed since the plan is planned again before it is written.
  - It also refuses to change the annotations of Kueue's pod groups on a running pod.
  - It needs C(list), C(get) and C(patch) on pods.
"""

EXAMPLES = r"""
- name: Label a team's pods, and mark those that hold a GPU
  batchops.scheduling.pod_labels:
    namespaces: [vision]
    selections:
      - label_selector: app in (trainer, sweep)
        labels:
          team: vision
      - where: spec.containers[?resources.limits."nvidia.com/gpu"]
        annotations:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"

- name: Remove a label
  batchops.scheduling.pod_labels:
    namespace_selector: batch=true
    labels:
      team: null
"""

RETURN = r"""
summary:
  description: How many pods were C(checked), and of those C(updated), C(unchanged), C(skipped) and C(failed).
  returned: unless the options are invalid
  type: dict
report:
  description: The whole report, with C(errors) and an entry in C(objects) for each pod.
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.kube.scope import SCOPE_ARGS
from ..module_utils.labels.apply import OUTCOMES, label_pods
from ..module_utils.task.module import ClusterModule


def main() -> None:
    selection = {
        "label_selector": {"type": "str"},
        "where": {"type": "str"},
        "labels": {"type": "dict"},
        "annotations": {"type": "dict"},
    }
    nested = {**selection, "namespaces": SCOPE_ARGS["namespaces"], "overwrite": {"type": "bool"}}
    ClusterModule(
        {
            **SCOPE_ARGS,
            **selection,
            "selections": {"type": "list", "elements": "dict", "options": nested},
            "overwrite": {"type": "bool", "default": False},
            "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        },
        mutually_exclusive=[("selections", name) for name in ("where", "labels", "annotations")],
    ).execute(label_pods, OUTCOMES)


if __name__ == "__main__":
    main()
