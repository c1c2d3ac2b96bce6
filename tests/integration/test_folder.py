"""The folder that a survey writes, rolled out as it is and under just its own roles."""

import json
import shutil

import pytest
import yaml

from sandbox import objects as make
from sandbox.cluster import Cluster
from sandbox.demo import unqueued
from sandbox.demo.seed import configure_kueue
from tests.support.accounts import reader
from tests.support.playbooks import run_playbook
from tests.support.real_kueue import real_kueue
from tests.support.routing import queue_given
from tests.support.scene import GPU

KINDS = "appwrappers jaxjobs jobs jobsets mpijobs paddlejobs pods pytorchjobs rayclusters rayjobs rayservices"
KINDS += " sparkapplications tfjobs trainjobs xgboostjobs"
ROUTES = "mutatingadmissionpolicies mutatingadmissionpolicybindings"
QUEUES = "clusterqueues localqueues resourceflavors"
# What a first rollout of this cluster may leave unused, as verbs and resources, by the step that needs it.
HELD_READY = {
    "importing a kind that does not run here today": ("patch watch", KINDS.replace(" pods pytorchjobs", "")),
    "reading again what changed under a write": (
        "get",
        f"{KINDS} {ROUTES} {QUEUES} workloads validatingwebhookconfigurations",
    ),
    "having Kueue confirm pod sets": ("create delete", "appwrappers rayclusters rayjobs rayservices trainjobs"),
    "following a change of the folder": ("patch", f"{ROUTES} clusterqueues resourceflavors"),
    "replacing routes": ("delete", ROUTES),
    "charging work that has a runtime, a topology or claims": (
        "list",
        "runtimeclasses topologies deviceclasses resourceclaimtemplates resourceslices",
    ),
    "finding shares in Volcano's Queues": ("list", "podgroups"),
}


def play(playbook, *arguments, kubeconfig, code=0, **variables):
    played = run_playbook(f"playbooks/{playbook}.yml", *arguments, kubeconfig=kubeconfig, variables=variables)
    assert played.code == code, played.output
    return played.output


def account(cluster, name):
    return cluster.write_kubeconfig(name, cluster.service_account_token("batchops", f"batchops-{name}"))


def pairs(verbs, resources):
    return {(verb, resource) for verb in verbs for resource in resources}


def survey(cluster, tmp_path):
    """Returns the inventory and the RBAC of a folder that has been moved since it was written."""
    api = cluster.api
    unqueued.seed(api)
    api.patch(api.get("Deployment", "search", "ranker"), {"metadata": {"labels": {"team": "ranking"}}})
    settings = {"kueue_survey_team_label": "team", "kueue_survey_namespaces": unqueued.TEAMS}
    play("survey", kubeconfig=cluster.kubeconfig, kueue_survey_proposal_dir=tmp_path / "new", **settings)
    folder = shutil.move(tmp_path / "new", tmp_path / "in git")
    return ("-i", folder / "inventory.yml"), list(yaml.safe_load_all((folder / "localhost/rbac.yml").read_text()))


def roll_out(cluster, inventory, rbac, reports):
    """Plan, roll out and check for drift. Returns the rights that were granted, unused, and not held ready."""
    for document in rbac:
        cluster.api.apply(document, "test")
    planner, applier, mark = account(cluster, "plan"), account(cluster, "apply"), cluster.audit_mark()
    read_only = {"kubeconfig": planner, "kueue_import_probe_writes": False}
    said = play("rollout", *inventory, "--check", **read_only)
    assert "would import 8" in said
    assert "without --check" in said
    assert not [write for write in cluster.writes_since(mark) if "kueue" in write or "admission" in write]
    said += play("rollout", *inventory, kubeconfig=applier, batchops_report_dir=reports)
    coverage = json.loads((reports / "localhost/kueue_survey.json").read_text())["coverage"][0]
    assert (coverage["resource"], coverage["queued"], coverage["outside"]) == (GPU, "16", "0")
    said += play("rollout", *inventory, "--check", batchops_fail_on_drift=True, **read_only)
    assert "may not be" not in said

    ours = [each for each in cluster.requests_since(mark) if ":batchops:" in each["user"]["username"]]
    asked = [(each["verb"], each["objectRef"]) for each in ours if "objectRef" in each]
    used = {(verb, "/".join(filter(None, (ref.get("resource"), ref.get("subresource"))))) for verb, ref in asked}
    rules = [rule for document in rbac for rule in document.get("rules", [])]
    granted = set().union(*(pairs(rule["verbs"], rule["resources"]) for rule in rules))
    # Nothing was asked for in vain, and no review of rights was needed.
    assert used - granted <= {("create", "selfsubjectreviews")}
    ready = set().union(*(pairs(verbs.split(), resources.split()) for verbs, resources in HELD_READY.values()))
    return granted - used - ready


def test_a_cluster_that_cannot_route_and_an_account_that_lacks_rights(tmp_path):
    with Cluster(tmp_path, quick=True, mutating_policies=False) as cluster:
        api = cluster.api
        configure_kueue(api)
        inventory, rbac = survey(cluster, tmp_path)
        for document in rbac[:3]:
            api.create(document)
        applier, mark = account(cluster, "apply"), cluster.audit_mark()
        said = play("rollout", *inventory, kubeconfig=applier, code=2)
        assert cluster.writes_since(mark) == []

        pasted = yaml.safe_load(said.partition("of this account:\n")[2].partition("\n\n")[0].partition("\n[")[0])
        assert {"create", "delete"} in [set(rule["verbs"]) for rule in pasted if "rayjobs" in rule["resources"]]
        metadata = {"name": "pasted"}
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", **metadata}
        subjects = [{"kind": "ServiceAccount", "namespace": "batchops", "name": "batchops-apply"}]
        api.create({"kind": "ClusterRole", "metadata": metadata, "rules": pasted})
        api.create({"kind": "ClusterRoleBinding", "metadata": metadata, "roleRef": role, "subjects": subjects})
        said = play("rollout", *inventory, kubeconfig=applier)
        assert "MISSING RIGHTS" not in said
        assert "8 imported" in said
        assert len(api.items("ValidatingAdmissionPolicyBinding")) == len(unqueued.TEAMS)


@pytest.mark.timeout(900)
def test_beside_a_real_kueue_the_roles_of_a_folder_are_enough_and_no_more(tmp_path):
    with real_kueue(tmp_path) as kueue:
        api, kueue.kubelet.node = kueue.cluster.api, None
        kueue.run()
        inventory, rbac = survey(kueue.cluster, tmp_path)
        unused = roll_out(kueue.cluster, inventory, rbac, tmp_path / "reports")
        kueue.catch_up()
        assert [name for namespace, name in kueue.kubelet.deleted if namespace in unqueued.TEAMS] == []
        assert not api.get("PyTorchJob", "vision", "resnet")["spec"].get("runPolicy", {}).get("suspend")
        # Only the Deployment has the team's label.
        owner, labels = api.get("ReplicaSet", "search", "ranker-1"), {"pod-template-hash": "1"}
        replica = make.pod("search", "new", labels, node=None, status=None, owner=owner)
        assert queue_given(api, replica) == "ranking-services"
        assert unused == set()


@pytest.mark.long
def test_the_folder_of_a_fleet_keeps_its_order_its_edits_and_its_secrets(tmp_path):
    for name in ("zeta", "alpha"):
        (tmp_path / name).mkdir()
    with Cluster(tmp_path / "zeta", "{{ zeta }}", quick=True) as zeta, Cluster(tmp_path / "alpha", quick=True) as alpha:
        for cluster in (zeta, alpha):
            unqueued.seed(cluster.api)
        inline = json.loads(alpha.kubeconfig.read_text())
        hosts = {"zeta": {"k8s_kubeconfig": "zeta/kubeconfig"}, "a/1": {"k8s_kubeconfig": inline}}
        (tmp_path / "hosts.yml").write_text(json.dumps({"clusters": {"hosts": hosts}}))
        folder = tmp_path / "proposal"

        def survey_into(where):
            return play("survey", "-i", tmp_path / "hosts.yml", kubeconfig=None, kueue_survey_proposal_dir=where)

        assert survey_into(folder).count("To plan it") == 1
        assert not any(alpha.tokens["batchops"] in path.read_text() for path in folder.rglob("*.yml"))
        first, second = yaml.safe_load((folder / "inventory.yml").read_text())["clusters"]["hosts"]
        assert first == "zeta"
        edited = folder / "host_vars" / second / "cluster.yml"
        edited.write_text(f"k8s_kubeconfig: {alpha.kubeconfig}\n")
        assert "cluster.yml differs" in survey_into(folder)
        said = play("rollout", "-i", folder / "inventory.yml", "--check", kubeconfig=None)
        assert "2 of 2 clusters would change" in said

        assert "No inventory is written" in survey_into(tmp_path)
        assert not (tmp_path / "host_vars").exists()


def test_what_an_account_has_in_its_own_namespace_is_not_called_missing(cluster, ns, tmp_path):
    cluster.api.create(make.local_queue(ns, "main", ns))
    cluster.api.create(make.pod(ns, "trainer"))
    importing = {"kueue_import_namespaces": [ns], "kueue_import_rules": [{"toLocalQueue": "main"}]}
    only_reading = {"kubeconfig": reader(cluster, ns), "kueue_import_probe_writes": False}
    play("import", code=2, batchops_report_dir=tmp_path, **importing, **only_reading)
    rules = json.loads((tmp_path / "localhost/kueue_import.json").read_text())["missing_rights"]
    resources = {resource for rule in rules for resource in rule["resources"]}
    assert resources >= {"clusterqueues", "nodes", "resourceflavors"}
    assert resources.isdisjoint({"pods", "jobs", "workloads", "localqueues"})
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list"}
