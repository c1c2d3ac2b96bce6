"""The documentation of the fleet_gate action."""

DOCUMENTATION = r"""
module: fleet_gate
short_description: (Private) Decide which roles a host may run now
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - This module is private. Only this collection's roles and playbooks are meant to call it.
  - Follows M(batchops.scheduling.preflight) in this collection's playbooks and begins each wave of a rollout.
  - It fails on a host that names no cluster, is the same cluster as another or cannot be reached, and if no host has
    anything to do. After an error in the inventory, or a wave with a failure, it lets no host run a role.
  - With C(run_once) it decides for every host of the batch, and returns their errors in place of failing.
attributes:
  check_mode:
    description: It changes nothing.
    support: full
"""

EXAMPLES = r"""
- name: Check the fleet
  batchops.scheduling.fleet_gate:
  register: batchops_gate
"""

RETURN = r"""
roles:
  description: The roles to run on this host, or with C(run_once) on any.
  returned: success
  type: list
  elements: str
common_roles:
  description: Those of RV(roles) that every host is to run.
  returned: success
  type: list
  elements: str
  version_added: 1.2.0
hosts:
  description: The roles to run, by host.
  returned: success
  type: dict
  version_added: 1.1.0
errors:
  description: Why a host must fail, by host.
  returned: success
  type: dict
  version_added: 1.1.0
"""
