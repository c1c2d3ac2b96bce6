"""The base of the actions that run wholly on the controller."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from ..module_utils.kube.objects import Json
from .host_variables import HostVariables


class ControllerAction(ActionBase):
    _requires_connection = False

    ARGUMENTS: ClassVar[Json] = {}

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self.task_vars = task_vars or {}
        result: Json = super().run(tmp, self.task_vars)
        _result, args = self.validate_argument_spec(self.ARGUMENTS)
        self.host = str(self.task_vars["inventory_hostname"])
        self.variables = HostVariables(self.task_vars, self._templar.template)
        # A task that runs once acts for the whole batch, which saves a fork and a line of output for each host.
        self.hosts: list[str] = self.variables.get("ansible_play_batch") if self._task.run_once else [self.host]
        return result | self.act(args)

    def variables_of(self, host: str) -> HostVariables:
        """A host's variables, as this task would see them on that host."""
        manager = self._task.get_variable_manager()
        seen = manager.get_vars(self._task.play, manager._inventory.get_host(host), self._task)  # noqa: SLF001
        return HostVariables(seen, self._templar.copy_with_new_env(available_variables=seen).template)

    @abstractmethod
    def act(self, args: Json) -> Json:
        """The task's result."""


def failure(message: str) -> Json:
    return {"failed": True, "msg": message}
