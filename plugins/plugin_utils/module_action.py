"""The base of each module's action: it adds live progress, and files from the controller."""

from __future__ import annotations

from pathlib import Path
from types import ModuleType
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.task.progress import PROGRESS_FILE_VARIABLE
from .stopping import staying_with_module


class ModuleAction(ActionBase):
    _supports_async = True

    MODULE: ModuleType

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        result: dict[str, Any] = super().run(tmp, task_vars)
        local = self._connection.transport == "local"
        args = dict(self._task.args)
        try:
            args |= self.provide_files(args, task_vars, local=local)
            if not local or self._task.async_val:
                return result | self._call(args, task_vars)
            host = task_vars.get("inventory_hostname")

            def show(line: str) -> None:
                if not self._task.no_log:
                    Display().display(f"[{host}] {line}")

            with staying_with_module(show) as path:
                self._task.environment = [*(self._task.environment or []), {PROGRESS_FILE_VARIABLE: str(path)}]
                return result | self._call(args, task_vars)
        finally:
            if not self._task.async_val:
                self._remove_tmp_path(self._connection._shell.tmpdir)  # noqa: SLF001 - as Ansible's own actions do

    def _call(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        module = f"batchops.scheduling.{self.MODULE.__name__.rpartition('.')[2]}"
        result: dict[str, Any] = self._execute_module(
            module, args, task_vars=task_vars, wrap_async=self._task.async_val
        )
        # An exec plugin's arguments and environment can hold credentials under any name.
        shown = result.get("invocation", {}).get("module_args", {})
        if isinstance(shown.get("kubeconfig"), dict):
            shown["kubeconfig"] = "(inline)"
        return result

    def provide_files(self, args: dict[str, Any], task_vars: dict[str, Any], *, local: bool) -> dict[str, Any]:
        """The options that name files of the controller, with paths at which the module can read them."""
        return {}

    def copy_to_host(self, path: Path, name: str) -> str:
        if not path.is_file():
            raise AnsibleActionFail(f"The file {path} does not exist on the controller. Correct its path.")
        folder = self._connection._shell.tmpdir or self._make_tmp_path()  # noqa: SLF001 - as Ansible's own actions do
        copy = str(self._transfer_file(str(path), f"{folder.rstrip('/')}/{name}"))
        self._fixup_perms2((folder, copy))
        return copy
