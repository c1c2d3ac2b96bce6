import pytest
import yaml
from ansible.errors import AnsibleUndefinedVariable
from ansible_collections.batchops.scheduling.plugins.plugin_utils.host_variables import HostVariables
from ansible_collections.batchops.scheduling.plugins.plugin_utils.roles import (
    ROLES,
    has_dry_run_on,
    invalid_variables,
    roles_wanted,
)

from sandbox.commands import ROOT


def read(role, name):
    return yaml.safe_load((ROOT / "roles" / role / name).read_text())


def test_each_folder_has_a_row():
    assert {folder.name for folder in (ROOT / "roles").iterdir()} == ROLES.keys()


@pytest.mark.parametrize("name", ROLES)
def test_a_row_names_the_roles_own_variables_and_the_role_ends_in_its_report(name):
    options = read(name, "meta/argument_specs.yml")["argument_specs"]["main"]["options"]
    assert {*ROLES[name].triggers, ROLES[name].dry_run} - {""} <= options.keys()
    assert read(name, "tasks/main.yml")[-1]["batchops.scheduling.report"]["role"] == name


def template(value):
    if value == "{{ gang_qps }}":
        raise AnsibleUndefinedVariable("'gang_qps' is undefined")
    return value


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"gang_namespaces": "a,b", "gang_pdb": "no", "gang_queue": None, "kueue_import_on_error": "not its own"}, []),
        ({"gang_burst": "{{ gang_qps }}"}, []),
        ({"gang_pdb": "maybe"}, ["gang_pdb"]),
        ({"gang_state": "gone", "volcano_jobs_workers": "many"}, ["gang_state", "volcano_jobs_workers"]),
    ],
)
def test_invalid_variables_are_named(variables, named):
    message = invalid_variables(["gang", "volcano_jobs"], HostVariables(variables, template))
    assert [name for name in variables if name in message] == named
    assert bool(message) == bool(named)


@pytest.mark.parametrize(
    ("variables", "wanted"),
    [
        ({"kueue_queues_objects": [], "kueue_queues_prune": True}, True),
        ({"kueue_queues_objects": [], "kueue_queues_prune": "false"}, False),
        ({"kueue_queues_objects": []}, False),
        ({"kueue_queues_files": [], "kueue_queues_prune": True}, False),
        ({"kueue_queues_prune": True}, False),
    ],
)
def test_an_empty_list_of_queues_asks_for_the_role_only_to_prune(variables, wanted):
    assert bool(roles_wanted(["kueue_queues"], HostVariables(variables, template), by_own_playbook=False)) == wanted


@pytest.mark.parametrize(
    ("role", "variables", "is_on"),
    [
        ("kueue_import", {}, True),
        ("kueue_import", {"kueue_import_dry_run": "false"}, False),
        ("kueue_routing", {}, False),
        ("gang", {}, False),
    ],
)
def test_a_roles_own_dry_run(role, variables, is_on):
    assert has_dry_run_on(role, HostVariables(variables, template)) == is_on
