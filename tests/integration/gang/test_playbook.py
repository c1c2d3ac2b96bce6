import json

import pytest

from tests.integration.gang.scene import (
    BUDGET,
    COSCHEDULING,
    GROUP_NAME,
    TASK_SPEC,
    VOLCANO,
    by_name,
    group_name,
    links,
    pods_of,
    training_job,
    volcano_pod,
)
from tests.support.playbooks import run_playbook


def play(cluster, variables, *arguments):
    return run_playbook("playbooks/gang.yml", *arguments, kubeconfig=cluster.kubeconfig, variables=variables)


def test_plan_apply_repeat_and_remove(api, cluster, ns, tmp_path):
    job = api.create(training_job(ns, annotations={"note": "{{ lookup('env', 'HOME') }}"}))
    pods = api.create_all(pods_of(job, schedulerName="volcano"))
    bare = api.create(volcano_pod(ns, "bare"))
    variables = {"gang_namespaces": [ns], "volcano_podgroups_namespaces": [ns], "batchops_report_dir": tmp_path}

    def report(role):
        written = json.loads((tmp_path / "localhost" / f"{role}.json").read_text())
        return written["changes"], sorted((entry["kind"], entry["outcome"]) for entry in written["objects"])

    mark = cluster.audit_mark()
    planned = play(cluster, variables, "--check", "--diff", "-v")
    assert planned.code == 0, planned.output
    assert '+    "minAvailable": 4' in planned.output
    assert "lookup('env', 'HOME')" in planned.output
    assert cluster.writes_since(mark) == []
    plan = report("gang"), report("volcano_podgroups")[0]

    assert play(cluster, variables).code == 0
    assert (report("gang"), report("volcano_podgroups")[0]) == plan
    assert plan[0] == (6, [*[("Pod", "updated")] * 4, (BUDGET, "created"), ("PodGroup", "created")])
    assert links(api, ns) == {pod["metadata"]["name"]: "train" for pod in pods} | {"bare": group_name(bare)}
    assert api.fresh(pods[1])["metadata"]["annotations"][TASK_SPEC] == "worker"

    mark = cluster.audit_mark()
    assert play(cluster, variables).recap()["changed"] == 0
    assert cluster.writes_since(mark) == []

    assert play(cluster, variables | {"gang_state": "absent", "volcano_podgroups_state": "absent"}).code == 0
    assert api.items(VOLCANO, ns) == api.items(BUDGET, ns) == []
    assert [pod["metadata"].get("annotations") for pod in api.items("Pod", ns)] == [None] * 5


def test_one_failed_job_fails_the_role_but_the_rest_are_served(api, cluster, ns):
    first = api.create(training_job(ns))
    second = api.create(training_job(ns, replicas={"Worker": 1}, kind="TFJob"))
    api.create_all([*pods_of(first), *pods_of(second)])
    played = play(cluster, {"gang_namespaces": [ns], "gang_scheduler": "scheduler-plugins", "gang_min_member": 3})
    assert played.code != 0
    assert "belongs to another owner" in played.output
    assert api.get(COSCHEDULING, ns, "train")["spec"]["minMember"] == 3
    assert api.get(BUDGET, ns, "train")["spec"]["minAvailable"] == 3
    unlinked = [
        n
        for n, pod in by_name(api, "Pod", ns).items()
        if "scheduling.x-k8s.io/pod-group" not in pod["metadata"]["labels"]
    ]
    assert unlinked == ["train-tfjob-worker-0"]


def test_the_elastic_example(api, cluster, ns):
    api.create_all([training_job(ns, labels={"elastic": "true"}), training_job(ns, "rigid")])
    here = {"gang_namespace_selector": f"kubernetes.io/metadata.name={ns}"}
    played = play(cluster, here, "-e", "@examples/gang/elastic.yml")
    assert played.code == 0, played.output
    assert {name: budget["spec"]["minAvailable"] for name, budget in by_name(api, BUDGET, ns).items()} == {"train": 3}
    assert api.get(COSCHEDULING, ns, "train")["spec"]["scheduleTimeoutSeconds"] == 300


def test_the_plan_counts_the_pods_that_a_removed_gang_leaves_to_volcano_podgroups(
    api, cluster, ns, tmp_path, run_module
):
    manifest = training_job(ns)
    manifest["spec"]["pytorchReplicaSpecs"]["Master"]["template"]["metadata"] = {"annotations": {GROUP_NAME: "train"}}
    job = api.create(manifest)
    api.create_all(pods_of(job, schedulerName="volcano", annotations={GROUP_NAME: "train"}))
    run_module("podgroup", namespaces=[ns])
    variables = {"gang_namespaces": [ns], "gang_state": "absent", "gang_pdb": False}
    variables |= {"volcano_podgroups_namespaces": [ns], "batchops_report_dir": tmp_path}
    reports = []
    for arguments in (["--check"], []):
        played = play(cluster, variables, *arguments)
        assert played.code == 0, played.output
        reports.append(json.loads((tmp_path / "localhost/volcano_podgroups.json").read_text()))
    assert reports[0]["objects"] == reports[1]["objects"]
    assert [report["changes"] for report in reports] == [4, 4]


@pytest.mark.parametrize("size", [{"gang_min_available": "101%"}, {"gang_min_available": 1, "gang_max_unavailable": 1}])
def test_a_bad_budget_size_fails_before_any_write(api, cluster, ns, size):
    api.create(training_job(ns))
    played = play(cluster, {"gang_namespaces": [ns], **size})
    assert played.code != 0
    assert "Set at most one of gang_min_available" in played.output
    assert api.items(VOLCANO, ns) == []
