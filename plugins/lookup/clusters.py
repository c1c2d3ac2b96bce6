"""Which hosts a playbook runs on."""

from __future__ import annotations

DOCUMENTATION = r"""
name: clusters
short_description: The host pattern that the collection's playbooks run on
version_added: 1.0.0
author: batchops.scheduling maintainers (!UNKNOWN)
description:
  - Gives the variable C(batchops_hosts), or else the group C(clusters), or, only when no inventory was given at all,
    C(localhost).
  - Ansible ends successfully when a play matches no host. This lookup fails instead, so that a mistyped inventory
    neither passes for a clean run nor falls back to the current cluster.
  - As the C(hosts) of a play, it also makes C(ansible-playbook) wait on SIGTERM until its tasks have cleaned up,
    and load once what it would load for each host.
"""

EXAMPLES = r"""
- name: Run on every cluster
  hosts: "{{ lookup('batchops.scheduling.clusters') }}"
  gather_facts: false
  roles:
    - batchops.scheduling.kueue_import
"""

RETURN = r"""
_raw:
  description: One host pattern.
  type: list
  elements: str
"""

from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleLookupError
from ansible.inventory.manager import InventoryManager
from ansible.plugins.lookup import LookupBase

from ..plugin_utils.stopping import wait_for_workers_when_stopped
from ..plugin_utils.warm_up import warm_up


class LookupModule(LookupBase):
    def run(self, terms: Any, variables: Any = None, **kwargs: Any) -> list[str]:
        # A play's hosts are the one thing of ours that Ansible works out in its own process.
        wait_for_workers_when_stopped()
        warm_up()
        groups = variables["groups"]
        sources = list(variables.get("ansible_inventory_sources") or [])
        chosen = self._templar and self._templar.template(variables.get("batchops_hosts"))
        no_inventory = not groups.get("all") and not _inventory_was_given()
        pattern = chosen or ("localhost" if no_inventory else "clusters")
        pattern = pattern if isinstance(pattern, str) else ",".join(pattern)

        inventory = InventoryManager(self._loader, parse=False)
        for group, hosts in groups.items():
            inventory.add_group(group)
            for host in hosts:
                inventory.add_host(host, group=group)
        limit = variables.get("ansible_limit")
        inventory.subset(limit)
        if not inventory.get_hosts(pattern):
            with_limit = f" and --limit {limit}" if limit else ""
            raise AnsibleLookupError(
                f"No host matches {pattern!r}{with_limit} in the inventory "
                f"{', '.join(sources)}. Check the path after -i, and put each cluster in the group 'clusters' "
                "or set batchops_hosts."
            )
        return [pattern]


def _inventory_was_given() -> bool:
    configured, origin = constants.config.get_config_value_and_origin("DEFAULT_HOST_LIST")
    return origin != "default" or list(context.CLIARGS.get("inventory") or configured) != list(configured)
