"""JobSets, TrainJobs, Ray clusters and LeaderWorkerSets, which get their objects only on request."""

from sandbox import objects as make
from sandbox.proxy import refusal
from tests.integration.gang.scene import (
    BUDGET,
    GROUP_NAME,
    TASK_SPEC,
    VOLCANO,
    by_name,
    counts,
    links,
    reasons,
    training_job,
    warnings,
)
from tests.support.operators import GPU, Operator, manifest, runtime

SAMPLES = {"JobSet": "set", "TrainJob": "train", "RayJob": "ray", "LeaderWorkerSet": "serve"}


def start(api, ns, *kinds):
    return [Operator(api, schedulerName="volcano").start(manifest(kind, ns, SAMPLES[kind])) for kind in kinds]


def test_all_gives_each_topmost_job_its_objects_and_takes_them_back(api, ns, run_module, converge):
    *_, serving = start(api, ns, *SAMPLES)
    assert not run_module("pdb", namespaces=[ns])["changed"]

    converge("pdb", kinds=["all"])
    budgets = {name: each["spec"]["minAvailable"] for name, each in by_name(api, BUDGET, ns).items()}
    assert budgets == {"set": 3, "train": 3, "ray-c": 3, "ray-submitter": 1, "serve": 6}

    done = converge("podgroup", kinds=["all"])
    grouped = [link["uid"] for link in done["report"]["links"]]
    ordinary = run_module("volcano_podgroups", namespaces=[ns], grouped_owners=grouped, check=True)["report"]["objects"]
    assert [entry["owner"] for entry in ordinary if entry["outcome"] == "created"] == ["Job/ray-submitter"]
    assert "only assists its RayJob" in reasons(done)["ray-submitter"]
    run_module("pod_labels", selections=done["report"]["selections"])
    groups = by_name(api, VOLCANO, ns)
    assert set(groups) == {"set", "train", "ray-c", "serve-0", "serve-1"}
    for group in groups.values():
        assert group["spec"] == {"minMember": 3, "minResources": {"cpu": "5", GPU: "2"}, "queue": "default"}
    assert set(links(api, ns).values()) == {None, *groups}
    linked = {name: pod["metadata"].get("annotations") for name, pod in by_name(api, "Pod", ns).items()}
    assert linked["serve-1"] == {GROUP_NAME: "serve-1", TASK_SPEC: "leader"}
    assert linked["serve-1-2"] == {GROUP_NAME: "serve-1", TASK_SPEC: "worker"}
    assert [linked[f"ray-c-{pod}"][TASK_SPEC] for pod in ("head", "worker-0")] == ["head", "crew"]
    assert f"LeaderWorkerSet {ns}/serve" in next(w for w in done["report"]["warnings"] if "cannot name" in w)
    assert run_module("podgroup", namespaces=[ns], kinds=["all"])["report"]["selections"] == []

    api.patch(serving, {"spec": {"replicas": 1}})
    assert reasons(converge("podgroup", kinds=["LeaderWorkerSet"]))["serve-1"] == "The job no longer has this group."
    assert "serve-1" not in by_name(api, VOLCANO, ns)
    run_module("pod_labels", selections=converge("podgroup", kinds=["all"], state="absent")["report"]["selections"])
    assert by_name(api, VOLCANO, ns) == {}
    assert set(links(api, ns).values()) == {None, "serve-1"}


def test_a_job_that_its_operator_groups_gets_only_a_budget(api, ns, converge):
    api.create(runtime(ns, "train", podGroupPolicy={"volcano": {}}))
    _, ray, _ = start(api, ns, "TrainJob", "RayJob", "LeaderWorkerSet")
    for name, owner in (("ray-pg", ray), ("theirs", api.get("Pod", ns, "serve-0"))):
        metadata = make.metadata(ns, name, ownerReferences=make.owned_by(owner))
        api.create(
            {"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup", "metadata": metadata, "spec": {}}
        )
    api.patch(api.get("Pod", ns, "serve-0"), {"metadata": {"annotations": {GROUP_NAME: "theirs"}}})
    kinds = ["TrainJob", "RayCluster", "LeaderWorkerSet"]

    done = converge("podgroup", kinds=kinds, relink=True)
    assert set(by_name(api, VOLCANO, ns)) == {"ray-pg", "theirs", "serve-1"}
    assert {each["name"] for each in done["report"]["links"]} == {"serve-1"}
    assert counts(converge("pdb", kinds=[*kinds, "Job"])) == {"created": 4, "skipped": 2}


def test_a_role_that_lacks_these_kinds_fails_only_if_it_names_one(api, ns, proxy, run_module):
    api.create(training_job(ns, "torch"))
    start(api, ns, "RayJob", "LeaderWorkerSet")
    hidden = ("/ray.io/v1/", "/leaderworkerset.x-k8s.io/v1/")
    proxy.intercept = lambda call: refusal(403) if any(each in call.path for each in hidden) else call.forward()
    options = {"kubeconfig": str(proxy.kubeconfig), "namespaces": [ns]}

    result = run_module("pdb", kinds=["all"], **options)
    assert (result["failed"], counts(result)) == (False, {"created": 2})
    assert "RayClusters were left out. Could not list rayclusters" in warnings(result)
    assert "Could not list rayclusters" in run_module("pdb", kinds=["all", "RayCluster"], **options)["msg"]
    assert not run_module("volcano_podgroups", **options)["failed"]
