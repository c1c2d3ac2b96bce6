"""A host's variables as plain Python values."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any


class HostVariables:
    """Reads a host's variables, templated. Unlike `hostvars`, it sees the variables of the play too."""

    def __init__(self, task_vars: Mapping[str, Any], template: Callable[[Any], Any]) -> None:
        self.raw, self._template = task_vars, template

    def has(self, name: str) -> bool:
        return name in self.raw

    def get(self, name: str, default: Any = None) -> Any:
        value = self.raw.get(name)
        return default if value is None else plain(self._template(value))


def plain(value: Any) -> Any:
    """The value in built-in types. Other libraries do not know Ansible's lazy containers and vaulted strings."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    return value if value is None or isinstance(value, int | float) else str(value)
