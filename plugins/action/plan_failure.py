"""What becomes of a cluster whose plan has failed: it stops the rollout, or is left out."""

from __future__ import annotations

from ansible.utils.display import Display

from ..module_utils.kube.objects import Json
from ..plugin_utils.controller_action import ControllerAction, failure
from ..plugin_utils.fleet import ledger


class ActionModule(ControllerAction):
    def act(self, args: Json) -> Json:
        cluster = ledger.read_cluster(self.host)
        if not cluster.tallies:
            return failure("No cluster is changed. Correct the error above.")
        if not any(tally["failed"] for tally in cluster.latest.values()):
            cluster.task_error = str(self.task_vars["ansible_failed_result"].get("msg") or "A task failed.")
            ledger.save_cluster(cluster)
        if not cluster.optional:
            return failure(
                "The plan failed here, so no cluster is changed. Correct the errors above, "
                "or set batchops_on_plan_error=skip to go on without this cluster."
            )
        Display().warning(f"{self.host} is left out: its plan failed.")
        return {}
