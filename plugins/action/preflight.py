"""The first task of every playbook: what each host asks for, and which cluster it is."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.utils.display import Display

from ..module_utils.kube.client import Client
from ..module_utils.kube.connection import Connection
from ..module_utils.kube.errors import Failure, ForbiddenError
from ..module_utils.kube.objects import Json, uid_of
from ..module_utils.kube.resources import NAMESPACES
from ..module_utils.kube.transport import Limits
from ..module_utils.task.text import printable
from ..plugin_utils.controller_action import ControllerAction
from ..plugin_utils.controller_files import connection_options
from ..plugin_utils.fleet import ledger
from ..plugin_utils.fleet.state import STAGE_VARIABLE, Cluster, Run, Stage
from ..plugin_utils.fleet.waves import parse_serial
from ..plugin_utils.host_variables import HostVariables
from ..plugin_utils.report_files import PAGE, SUMMARY, report_path
from ..plugin_utils.roles import ROLES, has_dry_run_on, invalid_variables, roles_tagged, roles_wanted

# A cluster that is down must not keep the whole fleet waiting for minutes.
_LIMITS = Limits(request_timeout=15, retries=3)
_OF_A_ROLLOUT = [name for name, role in ROLES.items() if not role.reverses]


class ActionModule(ControllerAction):
    ARGUMENTS: ClassVar[Json] = {
        "roles": {"type": "list", "elements": "str", "choices": list(ROLES), "default": _OF_A_ROLLOUT}
    }

    def act(self, args: Json) -> Json:
        run = Run(
            hosts=self.variables.get("ansible_play_batch"),
            roles=roles_tagged(args["roles"], self.task_vars["ansible_run_tags"], self.task_vars["ansible_skip_tags"]),
            rollout=self.variables.get(STAGE_VARIABLE) == Stage.PLAN,
            check=bool(self._task.check_mode),
        )
        clusters = [Cluster(host) for host in self.hosts]
        with ThreadPoolExecutor(self.task_vars["ansible_forks"]) as pool:
            for cluster in clusters:
                with _noting_errors(cluster):
                    variables = self.variables_of(cluster.host)
                    self._read_host(run, cluster, variables, args["roles"])
                    if cluster.roles and run.spans_a_fleet:
                        pool.submit(_identify, cluster, connection_options(variables.get, variables.raw))

        for cluster in clusters:
            ledger.save_cluster(cluster)
        if run.hosts[0] in self.hosts:
            ledger.save_run(run)
        return {"roles": [role for role in run.roles if any(role in cluster.roles for cluster in clusters)]}

    def _read_host(self, run: Run, cluster: Cluster, variables: HostVariables, roles: list[str]) -> None:
        """Fill in `cluster` from its host's variables."""
        cluster.report_dir = str(variables.get("batchops_report_dir") or "")
        if cluster.host == run.hosts[0]:
            run.report_dir = cluster.report_dir
        _remove_old_reports(cluster, roles)
        cluster.roles = roles_wanted(run.roles, variables, by_own_playbook=len(roles) == 1)
        if run.rollout:
            _read_rollout_settings(run, cluster, variables)
        else:
            cluster.plan_only = [role for role in cluster.roles if has_dry_run_on(role, variables)]
        self._require_own_cluster(run, named=any([variables.get("k8s_kubeconfig"), variables.get("k8s_context")]))
        cluster.task_error = invalid_variables(cluster.roles, variables)

    def _require_own_cluster(self, run: Run, *, named: bool) -> None:
        """Fail if a host of an inventory might act on another cluster than its own."""
        # A host that is alone in the inventory may still be one of a fleet, as in a slice of AWX's.
        if {*run.hosts, *self.task_vars["groups"].get("clusters", [])} in ({"localhost"}, {"127.0.0.1"}):
            return
        if not named:
            raise Failure(
                "This host has neither k8s_kubeconfig nor k8s_context, so it would act on whichever cluster is "
                "current. Set one of them."
            )
        # Two hosts would be found to be one cluster, but not so one that --limit or a slice leaves alone.
        if os.environ.get("K8S_AUTH_HOST"):
            raise Failure(
                "K8S_AUTH_HOST is set, and would send this host to that server whatever its kubeconfig says. "
                "Unset it, or run without an inventory."
            )


@contextmanager
def _noting_errors(cluster: Cluster) -> Iterator[None]:
    """Keep an error of the block as the cluster's inventory error. fleet_gate raises it, once all hosts are read."""
    try:
        yield
    except Exception as error:  # noqa: BLE001 - the other hosts must learn of it, whatever it is
        cluster.inventory_error = str(error) or repr(error)


def _remove_old_reports(cluster: Cluster, roles: list[str]) -> None:
    """Delete an earlier run's reports, which would pass for this run's if it were killed.

    The metrics stay: they carry their time, and a gap would reset Prometheus's alerts.
    """
    if cluster.report_dir:
        shared = [Path(cluster.report_dir, name).expanduser() for name in (SUMMARY, PAGE)]
        for path in [*shared, *(report_path(cluster.report_dir, cluster.host, role) for role in roles)]:
            with suppress(OSError):  # writing the new one will tell what is wrong
                path.unlink()


def _read_rollout_settings(run: Run, cluster: Cluster, variables: HostVariables) -> None:
    serial = parse_serial(variables.get("batchops_serial", run.serial))
    if cluster.host == run.hosts[0]:
        run.serial = serial
    on_error = variables.get("batchops_on_plan_error", "stop")
    if on_error not in ("stop", "skip"):
        raise Failure(f"batchops_on_plan_error is {on_error!r}. Give stop or skip.")
    cluster.optional = on_error == "skip"
    for role in cluster.roles:
        name = ROLES[role].dry_run
        try:
            if name and boolean(variables.get(name, ROLES[role].reverses or None)):
                cluster.plan_only.append(role)
        except TypeError:
            if variables.has(name):
                raise Failure(
                    f"{name} is {variables.get(name)!r}. Give false to make the changes, or true to plan."
                ) from None
            raise Failure(
                f"A rollout needs {name} set, since by default it would change nothing and succeed. "
                "Set it to false to make the changes, or to true only to plan."
            ) from None


def _identify(cluster: Cluster, options: Json) -> None:
    """Fill in the cluster's context, server and UID, or its connection error.

    Kubernetes has no cluster ID. The UID of kube-system, which cannot be deleted, is the usual stand-in.
    """
    with _noting_errors(cluster):
        try:
            connection = Connection(options)
            cluster.context, cluster.server = connection.context_name, connection.public_server
            connection.credentials()
            for warning in connection.warnings:
                Display().warning(printable(f"{cluster.host}: {warning}"))
            namespace = Client(connection, _LIMITS).get(NAMESPACES, None, "kube-system")
            cluster.uid = uid_of(namespace) if namespace else ""
        except ForbiddenError:
            pass  # the cluster is then known by its URL
        except Failure as failure:
            cluster.connection_error = str(failure)
