"""The documentation of the preflight action."""

DOCUMENTATION = r"""
module: preflight
short_description: Find the roles that a host asks for, and check the inventory
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - The first task of every playbook in this collection.
  - It fails if no host of the play has anything to do, and on a host of a fleet that names no cluster.
attributes:
  check_mode:
    description: It changes nothing.
    support: full
options:
  roles:
    description: The roles that the playbook can run.
    type: list
    elements: str
    required: true
    choices: [kueue_import, gang, volcano_podgroups, volcano_jobs]
"""

EXAMPLES = r"""
- name: Check the inventory
  batchops.scheduling.preflight:
    roles: [kueue_import]
  register: batchops_preflight
"""

RETURN = r"""
roles:
  description: Those of O(roles) that this host's variables ask for.
  returned: success
  type: list
  elements: str
"""
