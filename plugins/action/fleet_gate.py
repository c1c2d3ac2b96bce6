"""Which roles each host may run now, given what has happened on all the others."""

from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils.kube.objects import Json
from ..module_utils.task.text import printable
from ..plugin_utils.controller_action import ControllerAction, failure
from ..plugin_utils.fleet import ledger
from ..plugin_utils.fleet.state import STAGE_VARIABLE, Stage


class ActionModule(ControllerAction):
    def act(self, args: Json) -> Json:
        fleet, stage = ledger.read_fleet(), Stage(self.variables.get(STAGE_VARIABLE, Stage.RUN))
        errors = {host: printable(error) for host in self.hosts if (error := fleet.refusal(host))}
        if errors and not self._task.run_once:
            return failure(errors[self.host])
        admitted = {}
        for cluster in map(fleet.cluster, self.hosts):
            if fleet.inventory_errors or (stage == Stage.APPLY and not fleet.may_apply(cluster.host)):
                continue
            if not cluster.unfit:
                admitted[cluster.host] = cluster.roles_in(stage)
            elif cluster.optional:
                Display().warning(printable(f"{cluster.host} is left out. {cluster.unfit}"))
        # Only now: a stage that has begun and not ended counts as failed.
        for cluster in map(fleet.cluster, admitted):
            cluster.tallies[stage] = {}
            ledger.save_cluster(cluster)
        roles = [role for role in fleet.run.roles if any(role in own for own in admitted.values())]
        common = [role for role in roles if all(role in admitted.get(host, ()) for host in self.hosts)]
        return {"roles": roles, "common_roles": common, "hosts": admitted, "errors": errors}
