from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from ansible.module_utils.common.validation import check_type_list

from ..module_utils.kube.objects import Json
from ..module_utils.kube.secrets import is_inline
from ..module_utils.survey.views.files import (
    EMPTY_FILES,
    INVENTORY_HEAD,
    QUEUES_FILE,
    ROLLOUT_FILE,
    VARS_FILE,
    cluster_text,
    inventory_text,
)
from ..modules import kueue_survey_info
from ..plugin_utils.controller_files import find_kubeconfig, find_on_controller
from ..plugin_utils.module_action import ModuleAction
from ..plugin_utils.reasons import ControllerError
from ..plugin_utils.report_files import safe_name, write_whole
from ..plugin_utils.role_report import add_error

_INVENTORY = "inventory.yml"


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
            notes = self._write(folder, result["proposal"], result["report"]["cluster"]["context"] or "")
        except OSError as error:
            reason = ControllerError.PROPOSAL_NOT_WRITTEN(path=error.filename, error=error.strerror)
            add_error(result["report"], reason)
            return result | {"failed": True, "msg": str(reason), "text": [*result["text"], "", f"  {reason}"]}
        # A fleet's run shows no text of a cluster on which nothing changes.
        for note in notes if len(self._hosts) > 1 else ():
            self._show(note)
        return result | {"text": [*result["text"], "", f"  Proposal: {folder}", *(f"  {note}" for note in notes)]}

    @property
    def _hosts(self) -> list[str]:
        """The play's hosts, by the names that they have in the folder."""
        return [safe_name(host) for host in self.variables.get("ansible_play_hosts_all")]

    def _write(self, folder: Path, proposal: Mapping[str, str], context: str) -> list[str]:
        """Write the host's files and its part of the inventory. Returns what to tell the user."""
        root, own = folder.parent, {name: text for name, text in proposal.items() if name != ROLLOUT_FILE}
        has_news = any(proposal[name] != text for name, text in EMPTY_FILES.items())
        notes = write_proposal(folder, own, has_news=has_news)
        if self._is_of_another_inventory(root):
            return [*notes, f"No inventory is written, since Ansible would add {root}/host_vars to your own."]
        variables = root / "host_vars" / folder.name
        settings = {"cluster.yml": cluster_text(self._kubeconfig(), context), ROLLOUT_FILE: proposal[ROLLOUT_FILE]}
        notes += write_proposal(variables, settings, has_news=has_news)
        # Ansible reads the files in the order of their names, so rollout.yml has the last word.
        if not os.path.lexists(link := variables / "mapping.yml"):
            link.symlink_to(Path("..", "..", folder.name, VARS_FILE))
        about_all = write_proposal(root, {_INVENTORY: inventory_text(self._hosts)}, has_news=has_news)
        if folder.name != self._hosts[0]:
            return notes
        notes += about_all
        is_installed = not (Path.cwd() / "playbooks/rollout.yml").exists()
        playbook = "batchops.scheduling.rollout" if is_installed else "playbooks/rollout.yml"
        return [*notes, f"To plan it: ansible-playbook {playbook} -i {shlex.quote(str(root / _INVENTORY))} --check"]

    def _is_of_another_inventory(self, root: Path) -> bool:
        """Whether Ansible looks in this folder for the variables of an inventory that no survey wrote."""
        inventory = root / _INVENTORY
        if inventory.exists():
            return INVENTORY_HEAD not in inventory.read_text(encoding="utf-8", errors="replace")
        read = (self.task_vars.get(name) for name in ("inventory_dir", "playbook_dir"))
        return root.resolve() in {Path(folder).resolve() for folder in read if folder}

    def _kubeconfig(self) -> str:
        """The path of the host's kubeconfig, or empty for the usual one. One that is given whole is never written."""
        given = self._task.args.get("kubeconfig") or ""
        if is_inline(given):
            return "put-the-path-of-a-kubeconfig-here"
        return str(given if str(given).startswith("~") else find_kubeconfig(str(given), self.task_vars))

    def _is_declared(self, file: Path) -> bool:
        """Whether the file exists, and kueue_queues_files names it or a folder above it.

        A folder that a rollout applies must get no new file, such as a vars.yml that was moved away.
        """
        names = check_type_list(self.variables.get("kueue_queues_files") or [])
        declared = (find_on_controller(str(name), self.task_vars).resolve() for name in names)
        return file.exists() and any(file.resolve().is_relative_to(path) for path in declared)


def write_proposal(folder: Path, files: Mapping[str, str], *, has_news: bool = True) -> list[str]:
    """Write the files that are missing. One that differs is left as it is, and a note on it is returned.

    Without `has_news` the survey proposes nothing, so no new text is offered.
    """
    notes = []
    for name, text in files.items():
        path = folder / name
        if not path.exists():
            write_whole(path, text)
        elif path.read_text(encoding="utf-8", errors="replace") == text:
            continue
        elif text == EMPTY_FILES.get(name):
            notes.append(f"{name} is left as it is, since there is nothing to add.")
        elif has_news:
            write_whole(folder / f"{name}.new", text)
            notes.append(f"{name} differs, and is left as it is. Compare it with {name}.new.")
    return notes
