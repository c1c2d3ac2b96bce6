"""kueue_queues against the API server."""

import json
import os

import pytest
import yaml

from sandbox import objects as make
from sandbox.commands import ROOT
from sandbox.processes import wait_for
from tests.support.moments import Once
from tests.support.playbooks import run_playbook
from tests.support.queue_manifests import (
    cluster_queue,
    cohort,
    delete_declared,
    flavor,
    local_queue,
    manifest,
    priority_class,
)
from tests.support.safety import QUEUE


def outcomes(result):
    return {entry["kind"]: entry["outcome"] for entry in result["report"]["objects"] if entry["outcome"] != "skipped"}


def queues(ns, **spec):
    return [local_queue(ns, namespace=ns), cluster_queue(ns, "2000m", ns, **spec), flavor(ns)]


@pytest.fixture
def declare(run_module, api, ns):
    yield lambda objects, **args: run_module("kueue_queues", objects=objects, **args)
    delete_declared(api)


def test_queues_are_planned_created_left_alone_and_pruned(cluster, api, ns, declare):
    objects = [
        *queues(ns, version="v1beta1", cohort=ns)[:2],
        flavor(ns, topologyName=ns, nodeLabels={"pool": "a"}),
        manifest("Topology", ns, {"levels": [{"nodeLabel": "rack"}]}),
        cohort(ns),
        priority_class(ns, 7),
    ]
    mark = cluster.audit_mark()
    plan = declare(objects, check=True, diff=True)
    assert plan["changed"]
    assert f'"cohortName": "{ns}"' in plan["diff"]["after"]
    assert cluster.writes_since(mark) == []

    result = declare(objects)
    assert result["report"]["objects"] == plan["report"]["objects"]
    assert [write.split("?")[0].rpartition("/")[2] for write in cluster.writes_since(mark)] == [
        *("topologies", "resourceflavors", "workloadpriorityclasses", "cohorts", "clusterqueues", "localqueues")
    ]
    mark = cluster.audit_mark()
    assert not declare(objects, prune=True)["changed"]
    assert cluster.writes_since(mark) == []

    pod_sets = [{"name": "main", "count": 1, "template": {"spec": make.pod_spec()}}]
    spec = {"queueName": ns, "podSets": pod_sets}
    workload = api.create({"kind": "Workload", "metadata": make.metadata(ns, "waits"), "spec": spec})
    assert not declare(objects[-1:], prune=True)["changed"]
    api.delete(workload)
    assert declare(objects[-1:], prune=True)["summary"]["deleted"] == 5
    assert api.get("ClusterQueue", None, ns) is None


def test_one_refusal_writes_nothing(cluster, ns, declare):
    mark = cluster.audit_mark()
    result = declare([*queues(ns), cohort(ns, ns)])
    assert result["msg"].startswith(f"Cohort {ns}: objects[3]: The cohorts form a cycle")
    assert (outcomes(result), result["changed"], cluster.writes_since(mark)) == ({"Cohort": "failed"}, False, [])


@pytest.mark.skipif(not os.environ.get("BATCHOPS_CRDS"), reason="the compact CRDs drop and refuse nothing")
def test_the_server_says_which_fields_it_knows_and_what_it_refuses(cluster, ns, declare):
    declare(queues(ns, cohortName=ns))
    mark = cluster.audit_mark()
    result = declare(queues(ns, cohortNane=ns))
    assert "objects[1].spec.cohortNane: spec.cohortNane is no field of a ClusterQueue" in result["msg"]
    preemption = {"borrowWithinCohort": {"policy": "LowerPriority"}}
    result = declare([*queues(ns, preemption=preemption), priority_class(ns, 1)])
    assert "reclaimWithinCohort=Never" in result["msg"]
    assert cluster.writes_since(mark) == []


@pytest.mark.parametrize(
    ("patch", "subresource", "outcome", "strategy"),
    [
        ({"status": {"pendingWorkloads": 1}}, "status", "updated", "StrictFIFO"),
        ({"spec": {"queueingStrategy": "BestEffortFIFO", "stopPolicy": "Hold"}}, "", "failed", "BestEffortFIFO"),
    ],
)
def test_a_spec_that_changes_after_the_plan_is_not_overwritten(
    api, ns, proxy, declare, patch, subresource, outcome, strategy
):
    declare(queues(ns))
    queue = api.get("ClusterQueue", None, ns)
    proxy.intercept = Once(lambda call: call.is_write, lambda: api.patch(queue, patch, subresource))
    result = declare(queues(ns, queueingStrategy="StrictFIFO"), kubeconfig=str(proxy.kubeconfig))
    assert (outcomes(result)["ClusterQueue"], api.fresh(queue)["spec"]["queueingStrategy"]) == (outcome, strategy)


def test_what_comes_into_use_during_the_run_is_not_pruned(api, ns, proxy, declare):
    declare(queues(ns)[1:])
    proxy.intercept = Once(lambda call: call.is_write, lambda: api.create(make.local_queue(ns, "late", ns)))
    result = declare([priority_class(ns, 1)], prune=True, kubeconfig=str(proxy.kubeconfig))
    assert outcomes(result) == {"WorkloadPriorityClass": "created"}
    assert api.get("ClusterQueue", None, ns)


def test_a_declared_hold_is_not_taken_for_one_that_an_import_left(api, ns, declare, run_module):
    declare([local_queue(ns, namespace=ns, stopPolicy="Hold"), *queues(ns)[1:]])
    assert not run_module("kueue_import", namespaces=[ns], rules=[{"toLocalQueue": ns}], dry_run=False)["changed"]
    assert api.get("LocalQueue", ns, ns)["spec"]["stopPolicy"] == "Hold"


def test_the_example_roles_let_one_account_plan_and_the_other_apply(cluster, api, ns, declare):
    for name in ("plan", "apply", "queues"):
        for document in yaml.safe_load_all((ROOT / f"examples/rbac/{name}.yml").read_text()):
            if document["kind"] not in ("Role", "RoleBinding"):
                api.apply(document, "test")

    def run(account, objects, **args):
        token = cluster.service_account_token("batchops", f"batchops-{account}")
        return declare(objects, kubeconfig=str(cluster.write_kubeconfig(account, token)), **args)

    plan = wait_for(lambda: (result := run("plan", queues(ns), check=True))["changed"] and result, "the roles")
    assert not plan["failed"]
    assert "may not try the writes" in json.dumps(plan["report"]["warnings"])
    assert "Grant this permission" in run("plan", queues(ns))["msg"]
    assert run("apply", queues(ns))["summary"]["created"] == 3
    assert run("apply", [flavor(ns, nodeLabels={"a": "b"})], prune=True)["summary"]["deleted"] == 2


def test_a_rollout_applies_a_folder_beside_the_inventory(cluster, api, ns, declare, tmp_path):
    (tmp_path / "queues").mkdir()
    (tmp_path / "queues/all.yml").write_text(yaml.safe_dump_all(queues(ns)))
    host = {"k8s_context": cluster.name, "kueue_queues_files": ["queues"], "batchops_report_dir": str(tmp_path)}
    (tmp_path / "hosts.yml").write_text(json.dumps({"clusters": {"hosts": {"one": host}}}))
    inventory = ("-i", tmp_path / "hosts.yml")

    plan = run_playbook("playbooks/queues.yml", *inventory, "--check", kubeconfig=cluster.kubeconfig)
    assert (plan.code, api.get("ClusterQueue", None, ns)) == (0, None), plan.output
    assert f"created   LocalQueue {ns}/{ns}" in plan.output
    played = run_playbook("playbooks/rollout.yml", *inventory, kubeconfig=cluster.kubeconfig)
    assert played.code == 0, played.output
    assert api.get("LocalQueue", ns, ns)
    assert 'role="kueue_queues",dry_run="false",outcome="created"} 3' in (tmp_path / "metrics.prom").read_text()


def test_a_playbook_gives_local_queues_their_namespace(cluster, api, ns, declare, tmp_path):
    (tmp_path / "q.yml").write_text(yaml.safe_dump_all([local_queue("main", ns, namespace=None), *queues(ns)[1:]]))
    host = {"k8s_context": cluster.name, "kueue_queues_files": ["q.yml"], "kueue_queues_namespace": ns}
    (tmp_path / "hosts.yml").write_text(json.dumps({"clusters": {"hosts": {"one": host}}}))
    played = run_playbook("playbooks/queues.yml", "-i", tmp_path / "hosts.yml", kubeconfig=cluster.kubeconfig)
    assert played.code == 0, played.output
    assert api.get("LocalQueue", ns, "main")["spec"]["clusterQueue"] == ns


def test_an_empty_list_prunes_the_last_object_and_an_empty_file_does_not(api, ns, declare, tmp_path):
    declare([flavor(ns)])
    (tmp_path / "empty.yml").touch()
    assert "Nothing is declared" in declare([], files=[str(tmp_path / "empty.yml")], prune=True)["msg"]
    assert not declare([])["changed"]
    assert declare([], prune=True)["summary"]["deleted"] == 1
    assert api.get("ResourceFlavor", None, ns) is None
    assert not declare([], prune=True)["changed"]


def cron_job(ns):
    job = {"metadata": {"labels": {QUEUE: ns}}, "spec": make.job(ns, "nightly")["spec"]}
    spec = {"schedule": "0 0 * * *", "jobTemplate": job}
    return {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": make.metadata(ns, "nightly"), "spec": spec}


def test_a_queue_stays_while_a_cron_job_names_it_even_one_made_during_the_run(cluster, api, ns, proxy, declare):
    declare(queues(ns))
    proxy.intercept = Once(lambda call: call.is_write, lambda: api.create(cron_job(ns)))
    result = declare([priority_class(ns, 1)], prune=True, kubeconfig=str(proxy.kubeconfig))
    assert outcomes(result) == {"WorkloadPriorityClass": "created"}
    assert f"in use by CronJob {ns}/nightly" in str(result["text"])
    mark = cluster.audit_mark()
    assert not declare([priority_class(ns, 1)], prune=True)["changed"]
    assert cluster.writes_since(mark) == []

    api.delete(api.get("CronJob", ns, "nightly"))
    assert declare([priority_class(ns, 1)], prune=True)["summary"]["deleted"] == 3


def test_an_account_that_may_not_list_controllers_keeps_the_queue(cluster, api, ns, declare):
    declare([*queues(ns), flavor(f"{ns}-unused")])
    rules = [
        {"apiGroups": ["kueue.x-k8s.io"], "resources": ["*"], "verbs": ["*"]},
        {"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list"]},
    ]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": ns}}
    api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": make.metadata(ns, "narrow")})
    api.create(rbac | {"kind": "ClusterRole", "rules": rules})
    subjects = [{"kind": "ServiceAccount", "namespace": ns, "name": "narrow"}]
    api.create(
        rbac | {"kind": "ClusterRoleBinding", "roleRef": {"kind": "ClusterRole", "name": ns}, "subjects": subjects}
    )
    kubeconfig = str(cluster.write_kubeconfig(ns, cluster.service_account_token(ns, "narrow")))

    result = wait_for(lambda: (run := declare([], prune=True, kubeconfig=kubeconfig))["changed"] and run, "the role")
    assert (result["failed"], outcomes(result)) == (False, {"ResourceFlavor": "deleted"})
    assert "that this account may not list" in str(result["text"])


def test_a_version_that_kubectl_could_not_apply_is_mentioned(cluster, api, ns, declare):
    (crd,) = (each for each in api.items("CustomResourceDefinition") if each["spec"]["names"]["kind"] == "ClusterQueue")
    is_served = any(each["name"] == "v1beta1" and each["served"] for each in crd["spec"]["versions"])
    result = declare(queues(ns, version="v1beta1"))
    assert result["summary"]["created"] == 3
    assert ("does not serve v1beta1" in str(result["report"]["warnings"])) != is_served
