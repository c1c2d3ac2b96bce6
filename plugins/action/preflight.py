"""The first task of every playbook: which roles this host wants, and whether the inventory makes sense."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..plugin_utils.host_roles import TRIGGERS, roles_wanted

ARGUMENTS = {"roles": {"type": "list", "elements": "str", "required": True, "choices": list(TRIGGERS)}}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        result: dict[str, Any] = super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(ARGUMENTS)
        hostvars, hosts = task_vars["hostvars"], task_vars["ansible_play_hosts_all"]
        own = hostvars[task_vars["inventory_hostname"]]
        wanted = roles_wanted(args["roles"], own)
        if not wanted and not any(roles_wanted(args["roles"], hostvars[host]) for host in hosts):
            names = ", ".join(name for role in args["roles"] for name in TRIGGERS[role])
            raise AnsibleActionFail(f"No host has anything to do. Set one of {names}.")
        if wanted and len(task_vars["groups"]["all"]) > 1 and not (own.get("k8s_kubeconfig") or own.get("k8s_context")):
            raise AnsibleActionFail(
                "This host has neither k8s_kubeconfig nor k8s_context, so it would act on whichever cluster is "
                "current. Set one of them."
            )
        return result | {"roles": wanted}
