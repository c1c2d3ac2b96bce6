from __future__ import annotations

from pathlib import Path

from ansible.module_utils.common.validation import check_type_list

from ..module_utils.kube.objects import Json
from ..module_utils.survey.views.files import QUEUES_FILE
from ..modules import kueue_survey_info
from ..plugin_utils.controller_files import find_on_controller
from ..plugin_utils.host_variables import HostVariables
from ..plugin_utils.module_action import ModuleAction
from ..plugin_utils.report_files import safe_name, write_whole


class ActionModule(ModuleAction):
    """The proposal is written on the controller, wherever the module runs."""

    MODULE = kueue_survey_info

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        if not (given := self._task.args.get("proposal_dir")):
            return super().run(tmp, task_vars)
        folder = Path(str(given)).expanduser() / safe_name((task_vars or {})["inventory_hostname"])
        self._task.args["proposal_dir"] = str(folder)
        result = super().run(tmp, task_vars)
        if "proposal" in result and self._is_declared(folder / QUEUES_FILE):
            return result | {"text": [*result["text"], "", f"  {folder} is declared, and is left as it is."]}
        try:
            for name, text in result.get("proposal", {}).items():
                write_whole(folder / name, text)
        except OSError as error:
            message = f"Could not write the proposal at {error.filename}: {error.strerror}. Check proposal_dir."
            result["report"]["errors"].append({"message": message, "occurrences": 1, "first_seen": ""})
            result["report"]["failed"] = True
            return result | {"failed": True, "msg": message, "text": [*result["text"], "", f"  {message}"]}
        return result | ({"text": [*result["text"], "", f"  Proposal: {folder}"]} if "proposal" in result else {})

    def _is_declared(self, file: Path) -> bool:
        """A rollout must apply the queues that it has planned, and someone may have edited them."""
        names = check_type_list(HostVariables(self.task_vars, self._templar.template).get("kueue_queues_files") or [])
        declared = (find_on_controller(str(name), self.task_vars).resolve() for name in names)
        return file.exists() and any(file.resolve().is_relative_to(path) for path in declared)
