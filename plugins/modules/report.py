"""The documentation of the report action."""

DOCUMENTATION = r"""
module: report
short_description: (Private) Show and store the report of a role
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - This module is private. Only this collection's roles and playbooks are meant to call it.
  - The last task of every role in this collection. It prints what the role's modules reported, writes the JSON report,
    and fails if one of them failed.
  - Those modules run with C(failed_when) false, so that a failure is a list of errors and not a dump of objects.
attributes:
  check_mode:
    description: The report is written in check mode too.
    support: full
options:
  role:
    description: The name of the role, and of the report's file.
    type: str
    required: true
  registered:
    description: The names of the variables in which the modules' results were registered.
    type: list
    elements: str
    required: true
  directory:
    description: The report goes to C(<directory>/<inventory host>/<role>.json). By default none is written.
    type: str
  fail_on_drift:
    description: Whether to fail if a dry run found something to change, or a survey found a leak.
    type: bool
    default: false
  dry_run_hint:
    description: What to tell the user after a dry run that found something to change.
    type: str
    default: Run without --check to make these changes.
"""

EXAMPLES = r"""
- name: Label the pods
  batchops.scheduling.pod_labels:
    namespaces: [ml]
    label_selector: app=trainer
    labels:
      team: vision
  register: labelled
  failed_when: false

- name: Report
  batchops.scheduling.report:
    role: labels
    registered: [labelled]
    directory: reports
"""

RETURN = r"""#"""
