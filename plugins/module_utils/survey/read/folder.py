"""The files of a proposal that depend on what the cluster can do: the rollout's settings, and their RBAC."""

from __future__ import annotations

from ...kube.client import Client
from ...kube.objects import Json
from ...rights.needs import Installation, Need, Settings, needs_of
from ...rights.read import read_installation
from ...rights.rules import rbac_text
from ...routing.read import read_modes, read_routes
from ..views.files import RBAC_FILE, ROLLOUT_FILE, import_choices, queues_choice, rollout_text, survey_choice


def rollout_files(client: Client, params: Json, importing: Json, chief_resource: str, *, has_queues: bool) -> Json:
    """The texts by file name. `params` are the survey's options, and `importing` the import's."""
    choices = [queues_choice(params["proposal_dir"])] if has_queues else []
    if importing["namespaces"]:
        choices += import_choices(params, read_modes(client), has_routes=bool(read_routes(client)))
    choices.append(survey_choice(params, chief_resource))
    variables = {f"kueue_import_{name}": value for name, value in importing.items()}
    variables |= {name: value for choice in choices for name, value in choice.variables.items()}
    is_wanted = {
        "kueue_queues": has_queues,
        "kueue_import": importing["namespaces"],
        "kueue_routing": variables.get("kueue_routing_mode"),
        "kueue_survey": True,
    }
    roles = [role for role, wanted in is_wanted.items() if wanted]

    def needs(installation: Installation) -> list[Need]:
        return [need for role in roles for need in needs_of(role, Settings(variables.get), installation)]

    installation = read_installation(client, params["kueue_namespace"], needs(Installation()))
    rbac = rbac_text(needs(installation), importing["namespaces"], installation.kueue_namespace)
    return {ROLLOUT_FILE: rollout_text(choices), RBAC_FILE: rbac}
