"""The examples as they are shipped, under exactly the roles in examples/rbac."""

import json
import os
import re
import shlex
import shutil

import pytest
import yaml

from sandbox import objects as make
from sandbox.api import Api, RefusedError
from sandbox.commands import ROOT
from sandbox.demo.seed import seed as seed_demo
from sandbox.processes import wait_for
from tests.integration.fleet.scene import asking_for, imported, seed
from tests.support.kueue_stand_in import QueueController, queue_label_webhook
from tests.support.playbooks import run_playbook

pytestmark = pytest.mark.xdist_group("fleet")

EXAMPLES = ROOT / "examples"
CONTEXTS = {"a": "staging", "b": "prod-eu", "c": "prod-us"}


def documents(name):
    return list(yaml.safe_load_all((EXAMPLES / name).read_text()))


def token(cluster, identity):
    return cluster.service_account_token("batchops", f"batchops-{identity}")


def kubeconfig(cluster, identity):
    path = cluster.write_kubeconfig(identity, token(cluster, identity))
    path.write_text(path.read_text().replace(f'"{cluster.name}"', f'"{CONTEXTS[cluster.name]}"'))
    return path


def refusals(cluster, identity, mark):
    """Each kind of request since the mark that RBAC does not allow, even where the product can do without."""
    requests = {
        (event["verb"], json.dumps(event["objectRef"]))
        for event in cluster.requests_since(mark)
        if "objectRef" in event
    }
    user = f"system:serviceaccount:batchops:batchops-{identity}"

    def allowed(verb, target):
        attributes = {key: target.get(key) for key in ("namespace", "resource", "subresource", "name")}
        spec = {"resourceAttributes": {"verb": verb, "group": target.get("apiGroup"), **attributes}}
        review = {"spec": {**spec, "user": user, "groups": ["system:authenticated"]}}
        return cluster.api.request("POST", cluster.api.path("SubjectAccessReview"), review)["status"]["allowed"]

    assert requests
    return [(verb, target) for verb, target in requests if not allowed(verb, json.loads(target))]


@pytest.fixture(scope="module")
def fleet(clusters):
    for cluster in clusters.values():
        seed_demo(cluster.api)
        for document in (*documents("rbac/plan.yml"), *documents("rbac/apply.yml")):
            cluster.api.create(document)
        seed(cluster.api, "all-roles")
    return clusters


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    for part in ("plugins", "roles", "meta", "playbooks"):
        target = folder / "ansible_collections" / "batchops" / "scheduling" / part
        shutil.copytree(ROOT / part, target, ignore=shutil.ignore_patterns("collections"))
    return {"ANSIBLE_COLLECTIONS_PATH": str(folder)}


def pipeline_step(name):
    """The identity and the playbook's arguments, on which GitHub's pipeline and GitLab's must agree."""
    github = (EXAMPLES / f"gitops/.github/workflows/{name}.yml").read_text()
    gitlab = "\n".join(documents("gitops/.gitlab-ci.yml")[0][name]["script"])
    [(identity, arguments)] = {
        (re.search(r"(PLAN|APPLY)_KUBECONFIG", text)[1].lower(), re.search(r"ansible-playbook (.*)", text)[1])
        for text in (github, gitlab)
    }
    return identity, shlex.split(arguments)


def test_the_gitops_repository_from_pull_request_to_drift_check(fleet, installed, tmp_path):
    repository = shutil.copytree(EXAMPLES / "gitops", tmp_path / "repository")
    settings = repository / "inventory/group_vars/clusters.yml"
    settings.write_text(re.sub(r'(created_before: ")\d{4}', r"\g<1>2999", settings.read_text()))

    summary = repository / "reports/summary.md"

    def run(step, code):
        identity, arguments = pipeline_step(step)
        merged = os.pathsep.join(str(kubeconfig(cluster, identity)) for cluster in fleet.values())
        marks = {cluster: cluster.audit_mark() for cluster in fleet.values()}
        env = installed | {"ANSIBLE_CONFIG": str(repository / "ansible.cfg")}
        played = run_playbook(*arguments, kubeconfig=merged, cwd=repository, env=env)
        assert played.code == code, played.output
        for cluster, mark in marks.items():
            assert refusals(cluster, identity, mark) == []
        return summary.read_text().splitlines()[0]

    assert run("plan", 0) == "## Plan: 3 of 3 clusters would change"
    assert "**Under quota:** 0% \N{RIGHTWARDS ARROW} 100% of `nvidia.com/gpu`" in summary.read_text()
    assert run("apply", 0) == "## Done: 3 of 3 clusters changed"
    for cluster in fleet.values():
        owners = {w["metadata"]["ownerReferences"][0]["kind"] for w in cluster.api.items("Workload")}
        assert owners == {"Pod", "Job", "PyTorchJob"}
    assert run("drift", 0) == "## Nothing to change"
    api = fleet["b"].api
    api.delete(api.get("PodDisruptionBudget", "vision", "resnet"))
    # A job that no rule maps turns the nightly run red, and holds up no merge.
    fleet["a"].api.create(make.pod("vision", "stray", node="t4-1"))
    assert run("drift", 2) == "## Drift on 2 of 3 clusters"
    assert "of which 1 leaked" in summary.read_text()
    assert run("apply", 0) == "## Done: 1 of 3 clusters changed"


def test_the_pipelines_recovery_runs_and_leaves_the_rollouts_reports(fleet, installed, tmp_path):
    repository = shutil.copytree(EXAMPLES / "gitops", tmp_path / "repository")
    [command] = {
        re.search(r"ansible-playbook (.*=recovered.*)", (repository / name).read_text())[1]
        for name in (".github/workflows/apply.yml", ".gitlab-ci.yml")
    }
    env = installed | {"ANSIBLE_CONFIG": str(repository / "ansible.cfg")}
    arguments = (*shlex.split(command), "--limit", "staging")
    played = run_playbook(*arguments, kubeconfig=kubeconfig(fleet["a"], "apply"), cwd=repository, env=env)
    assert played.code == 0, played.output
    assert [path.name for path in (repository / "reports").iterdir()] == ["recovery"]


def test_every_role_plans_applies_and_undoes(fleet):
    cluster, ns = fleet["a"], "all-roles"
    variables = asking_for(ns, "kueue_import", "gang", "volcano_podgroups", "volcano_jobs")

    def run(identity, *arguments, **more):
        path, mark = kubeconfig(cluster, identity), cluster.audit_mark()
        played = run_playbook("playbooks/rollout.yml", *arguments, kubeconfig=path, variables=variables | more)
        assert played.code == 0, played.output
        assert refusals(cluster, identity, mark) == []
        kinds = ("Workload", "PodGroup.scheduling.volcano.sh", "PodDisruptionBudget", "Command")
        return [len(cluster.api.items(kind, ns)) for kind in kinds]

    assert run("plan", "--check", kueue_import_probe_writes=False) == [0, 0, 0, 0]
    assert run("apply") == [2, 2, 1, 1]
    absent = {f"{role}_state": "absent" for role in ("kueue_import", "gang", "volcano_podgroups")}
    assert run("apply", "--skip-tags", "volcano_jobs", **absent) == [0, 0, 0, 1]


def test_the_webhook_exemption_needs_its_own_role(fleet):
    cluster, ns = fleet["b"], "kueue"  # the stand-in names its configuration after the namespace
    seed(cluster.api, ns)
    variables = asking_for(ns, "kueue_import") | {"kueue_import_webhook_exemption": True}
    options = {"kubeconfig": kubeconfig(cluster, "apply"), "variables": variables}
    pod = cluster.api.get("Pod", ns, "trainer-0")
    with queue_label_webhook(cluster, pod) as configuration, QueueController(cluster.api, ns):
        mark = cluster.audit_mark()
        assert "examples/rbac" in run_playbook("import.yml", **options).output
        assert (imported(cluster.api, ns), cluster.writes_since(mark)) == (0, [])

        for document in documents("rbac/webhook-exemption.yml"):
            cluster.api.create(document)
        wait_for(lambda: not refusals(cluster, "apply", mark), "the role to apply")
        played = run_playbook("import.yml", **options)
        assert played.code == 0, played.output
        assert (imported(cluster.api, ns), refusals(cluster, "apply", mark)) == (2, [])
        assert not any(hook.get("matchConditions") for hook in cluster.api.fresh(configuration)["webhooks"])


def test_the_plan_identity_only_reads_and_the_apply_identity_cannot_delete_work(fleet):
    roles = [document for document in documents("rbac/plan.yml") if "rules" in document]
    assert {verb for role in roles for rule in role["rules"] for verb in rule["verbs"]} == {"get", "list"}
    cluster = fleet["a"]
    as_apply = Api(cluster.server, cluster.ca_file, token(cluster, "apply"))
    for kind, namespace, name in (("Pod", "vision", "sweep-0"), ("Job", "speech", "fine-tune")):
        with pytest.raises(RefusedError, match="403"):
            as_apply.request("DELETE", cluster.api.path(kind, namespace, name))


def test_the_in_cluster_job(fleet, installed, tmp_path):
    cluster = fleet["c"]
    settings, job = documents("in-cluster/job.yml")
    spec = job["spec"]["template"]["spec"]
    restricted = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    cluster.api.patch(cluster.api.get("Namespace", None, "batchops"), restricted)
    cluster.api.create_all([settings, job, {"kind": "Pod", "metadata": job["metadata"], "spec": spec}])

    cluster.api.create(make.namespace("new", {"team": "new"}))
    cluster.api.create(make.local_queue("new", "training", "research"))
    cluster.api.create(make.pod("new", "trainer", {"workload": "training"}, node="a100-1"))
    [container] = spec["containers"]
    (tmp_path / "vars.yml").write_text(settings["data"]["vars.yml"])
    command, *arguments = (argument.replace("/etc/batchops", str(tmp_path)) for argument in container["args"])
    assert command == "ansible-playbook"
    account = cluster.write_kubeconfig("job", cluster.service_account_token("batchops", spec["serviceAccountName"]))
    variables = {"kueue_import_dry_run": False, "kueue_import_namespace_selector": "team=new"}
    played = run_playbook(*arguments, kubeconfig=account, variables=variables, cwd=tmp_path, env=installed)
    assert played.code == 0, played.output
    assert len(cluster.api.items("Workload", "new")) == 1
