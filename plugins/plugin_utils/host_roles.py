"""Which roles a host's variables and the command line ask for."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from .host_variables import HostVariables

TRIGGERS = {
    "kueue_import": ("kueue_import_namespaces", "kueue_import_namespace_selector"),
    "gang": ("gang_namespaces", "gang_namespace_selector"),
    "volcano_podgroups": ("volcano_podgroups_namespaces", "volcano_podgroups_namespace_selector"),
    "volcano_jobs": ("volcano_jobs_list",),
}


def roles_wanted(roles: Iterable[str], variables: HostVariables) -> list[str]:
    return [role for role in roles if any(variables.get(name) for name in TRIGGERS[role])]


def roles_tagged(roles: Iterable[str], only: Collection[str], skip: Collection[str]) -> list[str]:
    """Those that --tags and --skip-tags leave. Each role is tagged with its name."""

    def named(role: str, tags: Collection[str]) -> bool:
        return any(tag in tags for tag in (role, "all", "tagged"))

    return [role for role in roles if named(role, only) and not named(role, skip)]
