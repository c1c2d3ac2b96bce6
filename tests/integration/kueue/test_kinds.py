"""What is particular to Jobs, pod groups and odd pods."""

from sandbox import objects as make
from tests.support.safety import SafetyWatch, labels
from tests.support.scene import GROUP_NAME, outcomes, reasons


def test_a_repeated_env_name_keeps_its_last_value_at_its_first_position(scene):
    env = [{"name": name, "value": value} for name, value in (("A", "1"), ("B", "2"), ("A", "3"))]
    scene.pod("a", containers=[{"name": "main", "image": "example.com/app:1", "env": env}])
    scene.succeed(kueue_version="v0.14.3")
    (pod_set,) = scene.workloads()["a"]["spec"]["podSets"]
    assert pod_set["template"]["spec"]["containers"][0]["env"] == [env[2], env[1]]
    assert reasons(scene.assert_settled()) == {"a": ""}


def test_a_jobs_workload_has_what_kueue_compares_and_restores(scene):
    limits = [{"type": "Container", "default": {"cpu": "2", "memory": "1Gi"}, "defaultRequest": {"cpu": "300m"}}]
    scene.api.create(
        {"kind": "LimitRange", "metadata": make.metadata(scene.ns, "defaults"), "spec": {"limits": limits}}
    )
    overhead = {"podFixed": {"cpu": "100m"}}
    scene.api.create({"kind": "RuntimeClass", "metadata": {"name": scene.ns}, "handler": "vm", "overhead": overhead})
    own = {"kueue.x-k8s.io/max-exec-time-seconds": "600", "kueue.x-k8s.io/prebuilt-workload-name": "chosen"}
    job = make.job(scene.ns, "job", own, pods=3, requests={})
    job["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": "2", "provreq.kueue.x-k8s.io/a": "b"}
    job["spec"]["template"]["metadata"] = {"labels": {"l": "1"}, "annotations": {"a": "2"}}
    job["spec"]["template"]["spec"]["runtimeClassName"] = scene.ns
    scene.api.create(job)
    scene.succeed(accept_risks=["deadline"])
    workload = scene.workloads()["job"]
    (pod_set,) = workload["spec"]["podSets"]
    assert workload["metadata"]["name"] == "chosen"
    assert workload["metadata"]["annotations"]["provreq.kueue.x-k8s.io/a"] == "b"
    assert workload["spec"]["maximumExecutionTimeSeconds"] == 600
    assert (pod_set["count"], pod_set["minCount"]) == (3, 2)
    assert pod_set["template"]["metadata"] == {
        "labels": {"l": "1", "batch.kubernetes.io/job-name": "job"},
        "annotations": {"a": "2"},
    }
    assert scene.assignments("job")[0]["resourceUsage"] == {"cpu": "1200m", "memory": "3Gi"}


def test_a_group_gets_one_workload_with_sorted_roles(scene):
    pods = scene.group("ring", ["1", "2", "2", "3", "4"])
    scene.finish(pods[-1])
    assert "risk unready" in reasons(scene.assert_settled())["ring"]
    assert outcomes(scene.succeed(accept_risks=["unready"])) == {"ring": "imported"}
    workload = scene.workloads()["ring-0"]
    roles = [scene.api.fresh(pod)["metadata"]["annotations"]["kueue.x-k8s.io/role-hash"] for pod in pods]
    assert [(s["name"], s["count"]) for s in workload["spec"]["podSets"]] == [
        (r, roles.count(r)) for r in sorted(set(roles))
    ]
    assert len(set(roles)) == 4
    assert workload["metadata"]["name"] == "ring"
    assert workload["metadata"]["annotations"]["kueue.x-k8s.io/is-group-workload"] == "true"
    assert [ref.get("controller") for ref in workload["metadata"]["ownerReferences"]] == [None] * 5


def test_a_group_that_breaks_midway_is_taken_back_whole(scene, proxy):
    pods = scene.group("ring", ["1", "1", "1"])
    watch, broken = SafetyWatch(scene.api, scene.ns), []

    def break_it(call, _):
        if "/pods/ring-1" in call.path and not broken:
            broken.append(scene.api.delete(pods[2]))

    assert outcomes(scene.run_with(proxy, break_it)) == {"ring": "skipped"}
    assert [labels(scene.api.fresh(pod)) for pod in pods[:2]] == [{GROUP_NAME: "ring"}] * 2
    assert scene.workloads() == {}
    assert watch.violations() == []


def test_a_kill_leaves_no_label_on_a_groups_finished_pod_alone(scene, proxy):
    scene.finish(scene.group("ring", ["1", "1"])[0])
    assert scene.signal_at(proxy, 4, accept_risks=["unready"]) is None
    assert list(scene.labelled()) == ["ring-1"]
