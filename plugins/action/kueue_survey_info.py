from __future__ import annotations

from pathlib import Path

from ..module_utils.kube.objects import Json
from ..modules import kueue_survey_info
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
        try:
            for name, text in result.get("proposal", {}).items():
                write_whole(folder / name, text)
        except OSError as error:
            message = f"Could not write the proposal at {error.filename}: {error.strerror}. Check proposal_dir."
            result["report"]["errors"].append({"message": message, "occurrences": 1, "first_seen": ""})
            result["report"]["failed"] = True
            return result | {"failed": True, "msg": message, "text": [*result["text"], "", f"  {message}"]}
        return result | ({"text": [*result["text"], "", f"  Proposal: {folder}"]} if "proposal" in result else {})
