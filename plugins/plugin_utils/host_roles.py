"""Which roles a host's variables ask for."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

TRIGGERS = {
    "kueue_import": ("kueue_import_namespaces", "kueue_import_namespace_selector"),
    "gang": ("gang_namespaces", "gang_namespace_selector"),
    "volcano_podgroups": ("volcano_podgroups_namespaces", "volcano_podgroups_namespace_selector"),
    "volcano_jobs": ("volcano_jobs_list",),
}


def roles_wanted(roles: Iterable[str], variables: Mapping[str, Any]) -> list[str]:
    return [role for role in roles if any(variables.get(name) for name in TRIGGERS[role])]
