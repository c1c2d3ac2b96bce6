"""Where a relative path in a variable points."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def find_on_controller(path: str, task_vars: Mapping[str, Any]) -> Path:
    """Beside the caller, else beside the inventory, else beside the playbook. If nowhere, the first of those."""
    folders = [Path.cwd(), task_vars.get("inventory_dir"), task_vars.get("playbook_dir")]
    candidates = [Path(folder) / Path(path).expanduser() for folder in folders if folder]
    return next((candidate for candidate in candidates if candidate.exists()), candidates[0])


def find_kubeconfig(kubeconfig: Any, task_vars: Mapping[str, Any]) -> Any:
    """With each of its paths found. What is not paths stays as it is, for the connection to take or refuse."""
    if not isinstance(kubeconfig, str) or "\n" in kubeconfig or kubeconfig.lstrip().startswith("{"):
        return kubeconfig
    return os.pathsep.join(str(find_on_controller(path, task_vars)) for path in kubeconfig.split(os.pathsep) if path)
