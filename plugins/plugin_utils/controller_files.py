"""Where a relative path in a variable points."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def find_on_controller(path: str, task_vars: Mapping[str, Any]) -> Path:
    """Beside the caller, else beside the inventory, else beside the playbook. If nowhere, the first of those."""
    folders = [Path.cwd(), task_vars.get("inventory_dir"), task_vars.get("playbook_dir")]
    candidates = [Path(folder) / Path(path).expanduser() for folder in folders if folder]
    return next((candidate for candidate in candidates if candidate.exists()), candidates[0])
