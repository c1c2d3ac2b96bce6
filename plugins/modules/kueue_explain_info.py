#!/usr/bin/python
"""The kueue_explain_info module."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kueue_explain_info
short_description: Say why work waits in Kueue, and whether a manifest would start
version_added: 1.2.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - For work that waits, it gives a verdict, the cause, who holds the quota, and a change that would let it start.
  - With O(files) or O(objects) it judges those manifests instead, each alone, and creates none of them.
  - The verdict C(starts) means that Kueue admits the work. Its reason says if the flavor's nodes have too little.
  - It only reads. With rights to one namespace, it says what can be told from there.
extends_documentation_fragment:
  - batchops.scheduling.cluster
options:
  namespaces:
    description:
      - The namespaces whose work to explain. The default is all but the system's own.
      - If there is exactly one, it is also the namespace of manifests that name none.
    type: list
    elements: str
  namespace_selector:
    description: A label selector for more namespaces.
    type: str
  names:
    description: Explain only the jobs, pods and Workloads with these names, and the waiting pods of such controllers.
    type: list
    elements: str
  files:
    description: Files or folders on the controller, with manifests of work that has not been submitted.
    type: list
    elements: path
  objects:
    description: More such manifests, inline.
    type: list
    elements: dict
  fail_on:
    description: The verdicts that fail the task.
    type: list
    elements: str
    choices: [never, stuck, unknown, waits, unqueued, preempts, starts]
    default: []
  kueue_namespace:
    description: Where Kueue's ConfigMap is, if its webhook configuration does not tell.
    type: str
    default: kueue-system
  kueue_version:
    description: Kueue's version, such as v0.19.2, for where the tag of its manager's image does not tell.
    type: raw
seealso:
  - module: batchops.scheduling.kueue_survey_info
"""

EXAMPLES = r"""
- name: Explain all the work that waits
  batchops.scheduling.kueue_explain_info:

- name: Fail if a job could never start
  batchops.scheduling.kueue_explain_info:
    files: [jobs/train.yml]
    fail_on: [never, stuck]
"""

RETURN = r"""
summary:
  description: How many were C(checked), and how many have each verdict.
  returned: unless the options are invalid
  type: dict
report:
  description:
    - The whole report. C(cases) counts like work together, worst first.
    - Each of C(objects) has C(kind), C(namespace), C(name), C(verdict), C(reason) and perhaps C(holders).
    - An object also has its C(code) and the number of its C(case). Where they apply, it has up to five C(holders), how
      many are C(ahead) and whom it is C(behind), its C(flavors) and its C(victims).
    - A case has the same, with its C(count), the C(figures) that are short, the C(remedy) and Kueue's C(message).
    - C(submitted) is false for manifests.
  returned: unless the options are invalid
  type: dict
text:
  description: The report as a few lines for a person.
  returned: unless the options are invalid
  type: list
  elements: str
"""

from ..module_utils.explain.run import explain
from ..module_utils.explain.view import OUTCOMES
from ..module_utils.kube.scope import SCOPE_ARGS
from ..module_utils.kueue.input.options import HANDOVER_ARGS
from ..module_utils.task.module import ClusterModule


def main() -> None:
    options = {
        "names": {"type": "list", "elements": "str"},
        "files": {"type": "list", "elements": "path"},
        "objects": {"type": "list", "elements": "dict"},
        "fail_on": {"type": "list", "elements": "str", "choices": list(OUTCOMES), "default": []},
        **{name: HANDOVER_ARGS[name] for name in ("kueue_namespace", "kueue_version")},
    }
    ClusterModule(SCOPE_ARGS | options).execute(explain, OUTCOMES)


if __name__ == "__main__":
    main()
