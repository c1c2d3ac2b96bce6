"""The hosts and the batches of a rollout's second play."""

from __future__ import annotations

DOCUMENTATION = r"""
name: waves
short_description: The waves in which a rollout changes its clusters
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Used by C(rollout.yml) between its plan and its changes. A play's C(serial) cannot see inventory variables, and
    its C(hosts) cannot tell which clusters have something to change.
  - There are no waves in check mode, before a plan, or after a plan that stops the rollout.
options:
  _terms:
    description: V(hosts) for the host pattern, or V(sizes) for the number of hosts in each wave.
    type: list
    elements: str
    required: true
"""

EXAMPLES = r"""
- name: Apply in waves
  hosts: "{{ lookup('batchops.scheduling.waves', 'hosts') }}"
  serial: "{{ query('batchops.scheduling.waves', 'sizes') }}"
  gather_facts: false
  roles:
    - batchops.scheduling.gang
"""

RETURN = r"""
_raw:
  description: One host pattern, or the sizes.
  type: list
  elements: raw
"""

from typing import Any

from ansible.errors import AnsibleLookupError
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.fleet import ledger


class LookupModule(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[Any]:
        waves = ledger.read_fleet().waves if ledger.has_begun() and not ledger.read_run().check else []
        if list(terms) == ["hosts"]:
            # With a comma in it, Ansible does not split a pattern at the colons of a host's name.
            return ["".join(f"{host}," for wave in waves for host in wave) or "!all"]
        if list(terms) == ["sizes"]:
            return [len(wave) for wave in waves]
        raise AnsibleLookupError(f"The waves lookup takes 'hosts' or 'sizes', not {list(terms)}.")
