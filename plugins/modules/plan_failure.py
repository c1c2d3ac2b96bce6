"""The documentation of the plan_failure action."""

DOCUMENTATION = r"""
module: plan_failure
short_description: (Private) Stop a rollout for a failed plan, or leave the cluster out
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - This module is private. Only this collection's roles and playbooks are meant to call it.
  - The rescue of the plan in C(rollout.yml). It keeps the error for the reports, and fails
    unless the host's C(batchops_on_plan_error) is V(skip).
attributes:
  check_mode:
    description: It changes nothing.
    support: full
"""

EXAMPLES = r"""
- name: Plan
  check_mode: true
  block:
    - name: Run the role
      ansible.builtin.import_role:
        name: batchops.scheduling.gang
  rescue:
    - name: Stop the rollout, or leave the cluster out
      batchops.scheduling.plan_failure:
"""

RETURN = r"""#"""
