from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ansible.module_utils.common.validation import check_type_list

from ..module_utils.kube.objects import Json
from ..module_utils.survey.views.files import EMPTY_FILES, QUEUES_FILE
from ..modules import kueue_survey_info
from ..plugin_utils.controller_files import find_on_controller
from ..plugin_utils.module_action import ModuleAction
from ..plugin_utils.reasons import ControllerError
from ..plugin_utils.report_files import safe_name, write_whole
from ..plugin_utils.role_report import add_error


class ActionModule(ModuleAction):
    """The proposal is written on the controller, wherever the module runs."""

    MODULE = kueue_survey_info

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        if not (given := self._task.args.get("proposal_dir")):
            return super().run(tmp, task_vars)
        folder = Path(str(given)).expanduser() / safe_name((task_vars or {})["inventory_hostname"])
        self._task.args["proposal_dir"] = str(folder)
        result = super().run(tmp, task_vars)
        if "proposal" not in result:
            return result
        if self._is_declared(folder / QUEUES_FILE):
            return result | {"text": [*result["text"], "", f"  {folder} is declared, and is left as it is."]}
        try:
            notes = write_proposal(folder, result["proposal"])
        except OSError as error:
            reason = ControllerError.PROPOSAL_NOT_WRITTEN(path=error.filename, error=error.strerror)
            add_error(result["report"], reason)
            return result | {"failed": True, "msg": str(reason), "text": [*result["text"], "", f"  {reason}"]}
        return result | {"text": [*result["text"], "", f"  Proposal: {folder}", *(f"  {note}" for note in notes)]}

    def _is_declared(self, file: Path) -> bool:
        """Whether the file exists, and kueue_queues_files names it or a folder above it.

        A folder that a rollout applies must get no new file, such as a vars.yml that was moved away.
        """
        names = check_type_list(self.variables.get("kueue_queues_files") or [])
        declared = (find_on_controller(str(name), self.task_vars).resolve() for name in names)
        return file.exists() and any(file.resolve().is_relative_to(path) for path in declared)


def write_proposal(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Write the files that are missing. One that differs is left as it is, and a note on it is returned."""
    notes = []
    for name, text in files.items():
        path = folder / name
        if not path.exists():
            write_whole(path, text)
        elif path.read_text(encoding="utf-8", errors="replace") == text:
            continue
        elif text == EMPTY_FILES[name]:
            notes.append(f"{name} is left as it is, since there is nothing to add.")
        else:
            write_whole(folder / f"{name}.new", text)
            notes.append(f"{name} differs, and is left as it is. Compare it with {name}.new.")
    return notes
