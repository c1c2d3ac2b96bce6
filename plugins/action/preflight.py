"""The first task of every playbook: what this host asks for, and which cluster it is."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils.kube.errors import Failure
from ..module_utils.kube.objects import Json
from ..plugin_utils.controller_action import ControllerAction
from ..plugin_utils.controller_files import find_kubeconfig
from ..plugin_utils.fleet.ledger import Ledger
from ..plugin_utils.fleet.state import STAGE_VARIABLE, Cluster, Run, Stage
from ..plugin_utils.fleet.waves import parse_serial
from ..plugin_utils.host_roles import TRIGGERS, roles_tagged, roles_wanted
from ..plugin_utils.report_files import PAGE, SUMMARY, report_path


class ActionModule(ControllerAction):
    ARGUMENTS: ClassVar[Json] = {
        "roles": {"type": "list", "elements": "str", "required": True, "choices": list(TRIGGERS)}
    }

    def act(self, args: Json) -> Json:
        run = Run(
            hosts=self.variables.get("ansible_play_batch"),
            roles=roles_tagged(args["roles"], self.task_vars["ansible_run_tags"], self.task_vars["ansible_skip_tags"]),
            rollout=self.variables.get(STAGE_VARIABLE) == Stage.PLAN,
            check=bool(self._task.check_mode),
        )
        cluster = Cluster(self.host)
        try:
            run.report_dir = cluster.report_dir = str(self.variables.get("batchops_report_dir") or "")
            self._remove_old_reports(run, args["roles"])
            cluster.roles = roles_wanted(run.roles, self.variables)
            if run.rollout:
                self._read_rollout_settings(run, cluster)
            self._find_cluster(run, cluster)
        except Exception as error:  # noqa: BLE001 - the other hosts must learn of it, whatever it is
            # fleet_gate raises it, once every host has been looked at.
            cluster.inventory_error = str(error) or repr(error)

        ledger = Ledger()
        ledger.save_cluster(cluster)
        if self.host == run.hosts[0]:
            ledger.save_run(run)
        return {"roles": cluster.roles}

    def _remove_old_reports(self, run: Run, roles: list[str]) -> None:
        """A run that is killed must not leave an earlier one's to pass for its own.

        The metrics stay: they carry their time, and a gap would reset Prometheus's alerts.
        """
        if run.report_dir:
            shared = [Path(run.report_dir, name).expanduser() for name in (SUMMARY, PAGE)]
            for path in [*shared, *(report_path(run.report_dir, self.host, role) for role in roles)]:
                with suppress(OSError):  # writing the new one will tell what is wrong
                    path.unlink()

    def _find_cluster(self, run: Run, cluster: Cluster) -> None:
        kubeconfig, context = self.variables.get("k8s_kubeconfig"), self.variables.get("k8s_context")
        # A host that is alone in the inventory may still be one of a fleet, as in a slice of AWX's.
        on_its_own = {*run.hosts, *self.task_vars["groups"].get("clusters", [])} in ({"localhost"}, {"127.0.0.1"})
        if not (kubeconfig or context or on_its_own):
            raise Failure(
                "This host has neither k8s_kubeconfig nor k8s_context, so it would act on whichever cluster is "
                "current. Set one of them."
            )
        # Two hosts would be found to be one cluster, but not so one that --limit or a slice leaves alone.
        if os.environ.get("K8S_AUTH_HOST") and not on_its_own:
            raise Failure(
                "K8S_AUTH_HOST is set, and would send this host to that server whatever its kubeconfig says. "
                "Unset it, or run without an inventory."
            )
        if cluster.roles and run.spans_a_fleet:
            # Ansible compiles a collection's files anew in every run, so load only what this one needs.
            from ..plugin_utils.fleet.identity import identify

            identify(cluster, find_kubeconfig(kubeconfig, self.task_vars), None if context is None else str(context))

    def _read_rollout_settings(self, run: Run, cluster: Cluster) -> None:
        run.serial = parse_serial(self.variables.get("batchops_serial", run.serial))
        on_error = self.variables.get("batchops_on_plan_error", "stop")
        if on_error not in ("stop", "skip"):
            raise Failure(f"batchops_on_plan_error is {on_error!r}. Give stop or skip.")
        cluster.optional = on_error == "skip"
        if "kueue_import" in cluster.roles:
            try:
                cluster.plan_only = ["kueue_import"] if boolean(self.variables.get("kueue_import_dry_run")) else []
            except TypeError:
                raise Failure(
                    "A rollout needs kueue_import_dry_run set, since by default it would import nothing and succeed. "
                    "Set it to false to import, or to true only to plan."
                ) from None
