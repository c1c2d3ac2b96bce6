"""The base of each module's action: it adds live progress, files from the controller, and a quick start."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ansible import errors, template
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.kube.objects import Json
from ..module_utils.task.diffs import full_diff
from ..module_utils.task.module import HANDED_WARNINGS
from ..module_utils.task.progress import BRIEF_VARIABLE, PROGRESS_FILE_VARIABLE
from .controller_files import find_kubeconfig
from .fleet import ledger
from .forked_module import ANSIBLE_RELEASE, TESTED_RELEASES, can_fork, read_result, run_forked
from .host_variables import HostVariables, plain
from .stopping import forwarding_signals_to_module

# How a role passes one of its variables on to a module.
_PASSED_ON = re.compile(r"\{\{ (?P<name>[a-z0-9]+_\w+)(?P<optional> \| default\(omit\))? \}\}")


def _passed_on(value: object) -> re.Match[str] | None:
    return _PASSED_ON.fullmatch(str(value)) if template.is_trusted_as_template(value) else None


def _is_omitted(value: object, variables: Mapping[str, Any]) -> bool:
    passed = _passed_on(value)
    return bool(passed and passed["optional"] and passed["name"] not in variables)


class ModuleAction(ActionBase):
    _supports_async = True

    MODULE: ModuleType

    if ANSIBLE_RELEASE in TESTED_RELEASES:

        @classmethod
        def finalize_task_arg(cls, name: str, value: Any, templar: Any, context: Any) -> Any:
            """Template an option, as ansible-core asks from 2.19. One that only passes a variable on needs no Jinja.

            Ansible would compile each of a role's thirty templates for each host, which takes as long as a small plan.
            """
            variables = templar.available_variables
            if isinstance(value, dict):
                value = {key: each for key, each in value.items() if not _is_omitted(each, variables)}
            elif _is_omitted(value, variables):
                raise errors.AnsibleValueOmittedError
            elif passed := _passed_on(value):
                given = variables.get(passed["name"])
                if isinstance(given, int | float) or (isinstance(given, str) and {"{", "#"}.isdisjoint(given)):
                    return given
            return templar.template(value)

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        self.task_vars = task_vars or {}
        result: Json = super().run(tmp, self.task_vars)
        self.variables = HostVariables(self.task_vars, self._templar.template)
        local = self._connection.transport == "local"
        args = dict(self._task.args)
        try:
            args |= self.provide_files(args, local=local)
            if local and "kubeconfig" in args:
                args["kubeconfig"] = find_kubeconfig(args["kubeconfig"], self.task_vars)
            if local and not self._task.async_val:
                result |= self._run_with_progress(args)
            else:
                result |= self._run_by_ansible(args)
        finally:
            if not self._task.async_val:
                self._remove_tmp_path(self._connection._shell.tmpdir)  # noqa: SLF001 - as Ansible's own actions do
        if "diff" in result:
            self._choose_diff(result)
        return result

    @property
    def _name(self) -> str:
        return f"batchops.scheduling.{self.MODULE.__name__.rpartition('.')[2]}"

    def _show(self, text: str) -> None:
        if not self._task.no_log:
            Display().display(f"[{self.task_vars.get('inventory_hostname')}] {text}")

    def _run_with_progress(self, args: Json) -> Json:
        """Run the module on this machine, and show its progress as it goes."""
        in_fleet = ledger.is_in_a_fleet(self.task_vars)
        with forwarding_signals_to_module(self._show) as path:
            brief = in_fleet and not Display().verbosity
            ours = {PROGRESS_FILE_VARIABLE: str(path), BRIEF_VARIABLE: "1" if brief else ""}
            self._task.environment = [*(self._task.environment or []), ours]
            result = self._fork(args) or self._run_by_ansible(args)
        warnings = result.pop(HANDED_WARNINGS, [])
        # A fleet's report shows each once, with the clusters that it is about.
        if warnings and not (in_fleet and "report" in result):
            result["warnings"] = [*result.get("warnings", []), *warnings]
        return result

    def _fork(self, args: Json) -> Json | None:
        """Run the module in a fork, and return its result. None, with nothing run, if a fork would act otherwise."""
        environment: Json = {}
        self._compute_environment_string(environment)
        interpreter = self.variables.get("ansible_python_interpreter")
        if self._task.delegate_to or self._connection.become or not can_fork(interpreter, environment):
            return None
        self._update_module_args(self._name, args, self.task_vars)
        environment = {name: str(value) for name, value in environment.items()}
        output = run_forked(self.MODULE.main, plain(args), environment, self._loader.get_basedir())
        return read_result(self, output)

    def _run_by_ansible(self, args: Json) -> Any:
        return self._execute_module(self._name, args, task_vars=self.task_vars, wrap_async=self._task.async_val)

    def _choose_diff(self, result: Json) -> None:
        """Cut the result's diff to a line for each object, unless -v is given. Show it here if Ansible will not."""
        diff = result["diff"]
        short, verbose = diff.pop("prepared"), Display().verbosity
        if not verbose:
            result["diff"] = {"prepared": short}
        # Ansible shows no diff of a task that has changed nothing, as a dry run outside check mode has.
        if not result.get("changed"):
            self._show(f"would change:\n{full_diff(diff['before'], diff['after']) if verbose else short}")

    def provide_files(self, args: Json, *, local: bool) -> Json:
        """The options that name files of the controller, with paths at which the module can read them."""
        return {}

    def copy_to_host(self, path: Path, name: str) -> str:
        if not path.is_file():
            raise errors.AnsibleActionFail(f"The file {path} does not exist on the controller. Correct its path.")
        folder = self._connection._shell.tmpdir or self._make_tmp_path()  # noqa: SLF001 - as Ansible's own actions do
        copy = str(self._transfer_file(str(path), f"{folder.rstrip('/')}/{name}"))
        self._fixup_perms2((folder, copy))
        return copy
