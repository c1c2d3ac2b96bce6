"""Shows how the fleet stands, and writes its reports."""

from __future__ import annotations

from ..module_utils.kube.objects import Json
from ..plugin_utils.controller_action import ControllerAction, failure
from ..plugin_utils.fleet import ledger
from ..plugin_utils.reasons import ControllerError


class ActionModule(ControllerAction):
    def act(self, args: Json) -> Json:
        fleet = ledger.read_fleet()
        if not (fleet.run.spans_a_fleet or fleet.run.report_dir):
            return {}
        # Only now, so that a run on one cluster does not load it.
        from ..plugin_utils.fleet.publish import publish

        try:
            publish(fleet)
        except OSError as error:
            return failure(str(ControllerError.REPORT_NOT_WRITTEN(path=error.filename, error=error.strerror)))
        if fleet.all_left_out:
            return failure("Nothing was changed: every cluster was left out.")
        return {"drift": {cluster.host: cluster.drift_error for cluster in fleet.clusters if cluster.drift_error}}
