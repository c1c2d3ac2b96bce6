"""The table of roles, and what follows from it for a host."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.common.yaml import yaml_load
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils.kube.objects import Json
from .host_variables import HostVariables


@dataclass(frozen=True)
class Gauge:
    """A metric that counts the objects of a role's report by outcome."""

    name: str
    help: str
    # Outcomes that are reported even at zero, as unchanged, skipped and failed always are.
    outcomes: tuple[str, ...]
    kind: str | None = None


@dataclass(frozen=True)
class Role:
    # A host that sets one of these variables asks for the role.
    triggers: tuple[str, ...]
    gauges: tuple[Gauge, ...] = ()
    # A variable that keeps the role to a plan, and that a rollout therefore needs set.
    dry_run: str = ""
    # Whether its own playbook runs it on every host, even one that sets no trigger.
    needs_no_variable: bool = False
    # A list and a switch. The list may be empty and still ask for the role, if the switch says to prune.
    pruning: tuple[str, ...] = ()
    # It reverses a rollout, and takes that one's variables. No rollout runs it, and by default it only plans.
    reverses: bool = False


_SYNCED = ("created", "updated", "deleted")
_IMPORTED = Gauge(
    "import_objects", "Pods, pod groups and jobs that the import looked at, by outcome.", ("imported", "removed")
)
_BACKED_OUT = Gauge("backout_objects", "Work, controllers and routes that a back-out found, by outcome.", ("removed",))
_QUEUES = Gauge("queue_objects", "Kueue's queues, flavors and the like, by outcome.", _SYNCED)
_POD_GROUPS = Gauge("podgroups", "PodGroups, by outcome.", _SYNCED, "PodGroup")
_BUDGETS = Gauge("disruption_budgets", "PodDisruptionBudgets, by outcome.", _SYNCED, "PodDisruptionBudget")
_VOLCANO_JOBS = Gauge("volcano_jobs", "Volcano Jobs, by outcome.", ("changed",))

# In the order in which they run. Each is a folder in roles/, and its name is its tag.
ROLES = {
    "kueue_queues": Role(
        ("kueue_queues_files", "kueue_queues_objects"),
        (_QUEUES,),
        pruning=("kueue_queues_objects", "kueue_queues_prune"),
    ),
    "kueue_import": Role(
        ("kueue_import_namespaces", "kueue_import_namespace_selector"), (_IMPORTED,), "kueue_import_dry_run"
    ),
    # After the import, and only if that is real: routed work would take the quota that running work is to be charged.
    "kueue_routing": Role(("kueue_routing_mode",), dry_run="kueue_import_dry_run"),
    "gang": Role(("gang_namespaces", "gang_namespace_selector"), (_POD_GROUPS, _BUDGETS)),
    # After gang, so that the pods of training jobs are not taken for ordinary ones.
    "volcano_podgroups": Role(("volcano_podgroups_namespaces", "volcano_podgroups_namespace_selector"), (_POD_GROUPS,)),
    "volcano_jobs": Role(("volcano_jobs_list",), (_VOLCANO_JOBS,)),
    "kueue_survey": Role(
        tuple(
            f"kueue_survey_{name}"
            for name in ("namespaces", "namespace_selector", "team_label", "min_coverage", "proposal_dir")
        ),
        needs_no_variable=True,
    ),
    "kueue_backout": Role(
        ("kueue_import_namespaces", "kueue_import_namespace_selector"),
        (_BACKED_OUT,),
        "kueue_backout_dry_run",
        reverses=True,
    ),
    "kueue_explain": Role(
        tuple(f"kueue_explain_{name}" for name in ("namespaces", "namespace_selector", "names", "files", "objects")),
        needs_no_variable=True,
    ),
}


def roles_wanted(roles: Iterable[str], variables: HostVariables, *, by_own_playbook: bool) -> list[str]:
    """The roles that a host's variables ask for."""

    def is_wanted(role: Role) -> bool:
        if any(map(variables.get, role.triggers)) or (by_own_playbook and role.needs_no_variable):
            return True
        if not role.pruning:
            return False
        objects, prune = map(variables.get, role.pruning)
        return bool(objects == [] and boolean(prune, strict=False))

    return [name for name in roles if is_wanted(ROLES[name])]


def has_dry_run_on(role: str, variables: HostVariables) -> bool:
    """Whether the role's own switch keeps it to a plan, as it does by default. Only a rollout heeds another role's."""
    name = ROLES[role].dry_run
    return name.startswith(role) and bool(boolean(variables.get(name, True), strict=False))


def roles_tagged(roles: Iterable[str], only: Collection[str], skip: Collection[str]) -> list[str]:
    """The roles that --tags and --skip-tags leave."""

    def named(role: str, tags: Collection[str]) -> bool:
        return any(tag in tags for tag in (role, "all", "tagged"))

    return [role for role in roles if named(role, only) and not named(role, skip)]


def invalid_variables(roles: Iterable[str], variables: HostVariables) -> str:
    """The error for variables that break the roles' argument specs, found before any role starts; empty if none do."""
    errors: list[str] = []
    for options in map(_options, roles):
        values = {}
        for name in filter(variables.has, options):
            with suppress(AnsibleError):  # it may refer to the role's defaults, or to an earlier role's result
                values[name] = variables.get(name)
        errors += ArgumentSpecValidator(options).validate(values).error_messages
    return f"A variable is invalid: {'; '.join(errors)}" if errors else ""


@cache
def _options(role: str) -> Json:
    specs = Path(__file__).parents[2] / "roles" / role / "meta" / "argument_specs.yml"
    return dict(yaml_load(specs.read_bytes())["argument_specs"]["main"]["options"])
