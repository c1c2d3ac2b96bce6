"""Which roles a host may run now, given what has happened on all the others."""

from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils.kube.objects import Json
from ..module_utils.task.text import printable
from ..plugin_utils.controller_action import ControllerAction, failure
from ..plugin_utils.fleet.ledger import NOT_BEGUN, Ledger
from ..plugin_utils.fleet.state import STAGE_VARIABLE, Stage


class ActionModule(ControllerAction):
    def act(self, args: Json) -> Json:
        ledger = Ledger()
        if not ledger.begun:
            return failure(NOT_BEGUN)
        fleet, stage = ledger.fleet(), Stage(self.variables.get(STAGE_VARIABLE, Stage.RUN))
        cluster = fleet.cluster(self.host)
        if error := fleet.inventory_errors.get(self.host):
            return failure(printable(error))
        if fleet.inventory_errors or (stage == Stage.APPLY and not fleet.may_apply(self.host)):
            return {"roles": []}
        if cluster.connection_error:
            message = printable(cluster.connection_error)
            if not cluster.optional:
                return failure(message)
            Display().warning(f"{self.host} is left out. {message}")
            return {"roles": []}
        cluster.tallies[stage] = {}
        ledger.save_cluster(cluster)
        return {"roles": cluster.roles_in(stage)}
