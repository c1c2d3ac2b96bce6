"""What all playbooks share: which hosts they run on, and drift."""

import json

import pytest

from sandbox.cluster import PRODUCT
from sandbox.commands import ROOT
from sandbox.processes import free_port
from tests.integration.fleet.scene import asking_for, imported, seed, write_inventory
from tests.support.playbooks import run_playbook

ROLES = {
    "import": ["kueue_import"],
    "gang": ["gang", "volcano_podgroups"],
    "volcano_jobs": ["volcano_jobs"],
    "rollout": ["volcano_podgroups"],
}


@pytest.mark.parametrize("playbook", ["import", "gang", "volcano_jobs"])
def test_with_no_inventory_the_drift_check_fails_exactly_while_a_run_would_write(cluster, ns, tmp_path, playbook):
    seed(cluster.api, ns)
    variables = asking_for(ns, *ROLES[playbook]) | {"batchops_fail_on_drift": True, "batchops_report_dir": tmp_path}

    def run(*arguments):
        mark = cluster.audit_mark()
        played = run_playbook(
            f"playbooks/{playbook}.yml", *arguments, kubeconfig=cluster.kubeconfig, variables=variables
        )
        return played, bool(cluster.writes_since(mark))

    played, wrote = run("--check")
    assert (played.code, wrote) == (2, False), played.output
    assert all(f"Drift: a real run of {role} " in played.output for role in ROLES[playbook])
    assert (tmp_path / "summary.md").read_text().startswith("## Drift on 1 of 1 cluster\n")
    played, wrote = run()
    assert (played.code, wrote) == (0, True), played.output
    played, wrote = run("--check")
    assert (played.code, wrote) == (0, False), played.output


def test_a_role_in_a_playbook_of_ones_own_fails_on_drift_too(cluster, ns, tmp_path):
    seed(cluster.api, ns)
    play = {"hosts": "localhost", "gather_facts": False, "roles": ["batchops.scheduling.volcano_podgroups"]}
    (tmp_path / "site.yml").write_text(json.dumps([play]))
    played = run_playbook(
        tmp_path / "site.yml",
        "--check",
        kubeconfig=cluster.kubeconfig,
        variables=asking_for(ns, "volcano_podgroups") | {"batchops_fail_on_drift": True},
        env={"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
    )
    assert played.code == 2
    assert "Drift: a real run of volcano_podgroups" in played.output


def test_variables_on_import_playbook_count_and_batchops_hosts_chooses(cluster, ns, tmp_path):
    seed(cluster.api, ns)
    variables = {"k8s_kubeconfig": str(cluster.kubeconfig), **asking_for(ns, "kueue_import")}
    (tmp_path / "site.yml").write_text(
        json.dumps([{"import_playbook": str(ROOT / "playbooks/rollout.yml"), "vars": variables}])
    )
    played = run_playbook(
        tmp_path / "site.yml",
        *("-i", "chosen,other,", "-e", "batchops_hosts=chosen"),
        env={"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
    )
    assert played.code == 0, played.output
    assert "other" not in played.output.rpartition("PLAY RECAP")[2]
    assert imported(cluster.api, ns) == 2


@pytest.fixture
def refused(cluster):
    """The output of a run that must fail without a request to the current cluster."""

    def run(playbook, *arguments, **options):
        mark = cluster.audit_mark()
        played = run_playbook(f"playbooks/{playbook}.yml", *arguments, kubeconfig=cluster.kubeconfig, **options)
        assert played.code != 0, played.output
        assert not [event for event in cluster.requests_since(mark) if event["user"]["username"] == "batchops"]
        return " ".join(played.output.split())

    return run


@pytest.mark.parametrize("playbook", ROLES)
def test_a_mistyped_inventory_does_not_fall_back_to_the_current_cluster(refused, playbook):
    variables = asking_for("default", *ROLES[playbook])
    assert "Check the path after -i" in refused(playbook, "-i", "no/such.yml", variables=variables)


def test_nor_does_one_from_the_environment(refused):
    variables, env = asking_for("default", "kueue_import"), {"ANSIBLE_INVENTORY": "no/such.yml"}
    assert "No host matches 'clusters'" in refused("import", variables=variables, env=env)


@pytest.mark.parametrize("playbook", ROLES)
def test_nothing_to_do_is_an_error(refused, playbook):
    assert "No host has anything to do. Set one of" in refused(playbook)


def test_a_mistyped_tag_is_an_error(refused):
    assert "The tags leave no role" in refused("rollout", "--tags", "gnag", variables=asking_for("default", "gang"))


def test_the_only_host_of_an_inventory_must_name_its_cluster_too(refused, tmp_path):
    inventory = write_inventory(tmp_path, {"prod": {}}, asking_for("default", "kueue_import"))
    assert "neither k8s_kubeconfig nor k8s_context" in refused("import", "-i", inventory)


def test_a_server_in_the_environment_does_not_replace_that_of_a_host(refused, cluster, tmp_path):
    elsewhere = cluster.write_kubeconfig("elsewhere", cluster.tokens[PRODUCT], f"https://127.0.0.1:{free_port()}")
    inventory = write_inventory(tmp_path, {"prod": {"k8s_kubeconfig": elsewhere}}, asking_for("default", "gang"))
    assert "K8S_AUTH_HOST is set" in refused("gang", "-i", inventory, env={"K8S_AUTH_HOST": cluster.server})


def test_the_plan_cannot_be_skipped(refused):
    arguments = ("--start-at-task", "Check the fleet")
    assert "The preflight task has not run" in refused("rollout", *arguments, variables=asking_for("default", "gang"))


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"kueue_import_namespaces": ["default"]}, "A rollout needs kueue_import_dry_run set"),
        ({"kueue_import_namespaces": ["default"], "kueue_import_dry_run": "soon"}, "kueue_import_dry_run is 'soon'"),
        ({"gang_namespaces": ["default"], "batchops_serial": 0}, "batchops_serial is 0"),
        ({"gang_namespaces": ["default"], "batchops_on_plan_error": "ignore"}, "Give stop or skip"),
        ({"gang_namespaces": "{{ mistyped }}"}, "'mistyped' is undefined"),
    ],
)
def test_bad_settings_stop_a_rollout_and_are_in_its_summary(refused, tmp_path, variables, message):
    assert message in refused("rollout", variables=variables | {"batchops_report_dir": tmp_path})
    assert message in (tmp_path / "summary.md").read_text()
