"""Where a relative path in a variable points."""

# ruff: noqa: PTH110, PTH111 - pathlib raises on an unusable path, which the module refuses with a better message

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..module_utils.kube.secrets import is_inline


def find_on_controller(path: str, task_vars: Mapping[str, Any]) -> Path:
    """Find a path in the current folder, else the inventory's, else the playbook's. If in none, take the first."""
    folders = [Path.cwd(), task_vars.get("inventory_dir"), task_vars.get("playbook_dir")]
    candidates = [Path(folder, os.path.expanduser(path)) for folder in folders if folder]
    return next((candidate for candidate in candidates if os.path.exists(candidate)), candidates[0])


def find_kubeconfig(kubeconfig: Any, task_vars: Mapping[str, Any]) -> Any:
    """The kubeconfig option with each path resolved. Any other value stays, for the connection to take or refuse."""
    if not isinstance(kubeconfig, str) or is_inline(kubeconfig):
        return kubeconfig

    def find(path: str) -> Path:
        # A module that is left to itself looks beside the playbook, so a file there comes first.
        own = Path(task_vars["playbook_dir"], path)
        return own if os.path.exists(own) else find_on_controller(path, task_vars)

    return os.pathsep.join(str(find(path)) for path in kubeconfig.split(os.pathsep) if path)


def connection_options(variable: Callable[[str], Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
    """The options with which the roles connect to a host's cluster."""
    kubeconfig, context = find_kubeconfig(variable("k8s_kubeconfig"), task_vars), variable("k8s_context")
    return {"kubeconfig": kubeconfig, "context": None if context is None else str(context)}
