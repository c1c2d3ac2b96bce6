"""The documentation of the preflight action."""

DOCUMENTATION = r"""
module: preflight
short_description: (Private) Find the roles that a host asks for, and which cluster it is
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - This module is private. Only this collection's roles and playbooks are meant to call it.
  - The first task of every playbook in this collection.
  - It checks the host's variables and removes its reports of earlier runs. In a fleet it asks the cluster for the UID
    of the namespace C(kube-system), to tell whether it can be reached and whether two hosts are the same cluster.
  - What it finds wrong is raised by M(batchops.scheduling.fleet_gate), once every host has been looked at.
  - With C(run_once) it does so for every host of the batch.
attributes:
  check_mode:
    description: It changes no cluster.
    support: full
options:
  roles:
    description: The roles that the playbook can run, in their order. The default is those of a rollout.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Check the inventory
  batchops.scheduling.preflight:
    roles: [kueue_import]
"""

RETURN = r"""
roles:
  description: Those of O(roles) that the tags leave and that this host, or with C(run_once) any, asks for.
  returned: success
  type: list
  elements: str
"""
