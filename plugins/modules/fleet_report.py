"""The documentation of the fleet_report action."""

DOCUMENTATION = r"""
module: fleet_report
short_description: (Private) Show how the fleet stands, and write its reports
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - This module is private. Only this collection's roles and playbooks are meant to call it.
  - Ends this collection's playbooks, and the plan and each wave of a rollout.
  - With C(batchops_report_dir) it writes C(summary.md), C(index.html) and C(metrics.prom) there, from this run's
    results alone, and a failed report for each role that did not get to write its own.
  - It fails if it cannot write them, or if a rollout has left out every cluster.
attributes:
  check_mode:
    description: The reports are written in check mode too.
    support: full
"""

EXAMPLES = r"""
- name: Report on the fleet
  batchops.scheduling.fleet_report:
  run_once: true
"""

RETURN = r"""
drift:
  description: With C(batchops_fail_on_drift), the error of each host that has drifted.
  returned: in a fleet or a rollout
  type: dict
  version_added: 1.2.0
"""
