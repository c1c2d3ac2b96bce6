from sandbox import objects as make
from tests.integration.gang.scene import BUDGET, counts, pods_of, training_job, warnings


def least(api, ns):
    return api.get(BUDGET, ns, "train")["spec"]["minAvailable"]


def test_the_budget_covers_the_gang_and_follows_the_options(api, ns, converge):
    job = api.create(training_job(ns))
    done = converge("pdb")
    budget = api.get(BUDGET, ns, "train")
    own_pods = {
        "training.kubeflow.org/job-name": "train",
        "training.kubeflow.org/operator-name": "pytorchjob-controller",
    }
    assert budget["spec"] == {"minAvailable": 4, "selector": {"matchLabels": own_pods}}
    assert budget["metadata"]["ownerReferences"] == [make.owned_by(job)[0] | {"blockOwnerDeletion": True}]
    assert "block node drains" in "\n".join(done["text"])

    done = converge("pdb", min_available="60%")
    assert (counts(done), least(api, ns)) == ({"updated": 1}, 3)
    assert "block node drains" not in "\n".join(done["text"])
    converge("pdb", max_unavailable=2)
    assert least(api, ns) == 2


def test_an_edited_budget_is_put_right_in_place(api, ns, run_module, converge):
    api.create(training_job(ns))
    run_module("pdb", namespaces=[ns])
    budget = api.get(BUDGET, ns, "train")
    wider = {"matchLabels": {"x": "y"}, "matchExpressions": [{"key": "z", "operator": "Exists"}]}
    kept = {"unhealthyPodEvictionPolicy": "AlwaysAllow"}
    api.patch(budget, {"spec": {"minAvailable": None, "maxUnavailable": "50%", "selector": wider, **kept}})
    assert counts(converge("pdb")) == {"updated": 1}
    assert api.fresh(budget)["spec"] == budget["spec"] | kept


def test_pods_that_have_succeeded_do_not_count(api, ns, run_module):
    job = api.create(training_job(ns))
    pods = api.create_all(pods_of(job))
    api.patch(pods[0], {"status": {"phase": "Succeeded"}}, "status")
    namesake = {**job, "metadata": {**job["metadata"], "uid": "earlier"}}
    api.create(make.pod(ns, "left-over", pods[0]["metadata"]["labels"], owner=namesake, status={"phase": "Succeeded"}))
    run_module("pdb", namespaces=[ns])
    assert least(api, ns) == 3

    api.patch(job, {"status": {"replicaStatuses": {"Master": {"succeeded": 1}, "Worker": {"succeeded": 1}}}}, "status")
    api.delete(pods[1])
    run_module("pdb", namespaces=[ns])
    assert least(api, ns) == 2


def test_the_eviction_policy_is_set_and_taken_back(api, ns, run_module, converge):
    api.create(training_job(ns))
    converge("pdb", unhealthy_pod_eviction_policy="AlwaysAllow")
    assert api.get(BUDGET, ns, "train")["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow"
    converge("pdb")
    assert "unhealthyPodEvictionPolicy" not in api.get(BUDGET, ns, "train")["spec"]
    refused = run_module("pdb", namespaces=[ns], unhealthy_pod_eviction_policy="Always")
    assert "must be one of: IfHealthyBudget, AlwaysAllow" in refused["msg"]


def test_the_budget_comes_down_only_as_the_pods_go(api, ns, converge):
    job = api.create(training_job(ns))
    pods = api.create_all(pods_of(job))
    api.patch(job, {"spec": {"pytorchReplicaSpecs": {"Master": {"replicas": 0}, "Worker": {"replicas": 0}}}})
    assert f"PyTorchJob {ns}/train (runs 4, spec 0): the job has more pods" in warnings(converge("pdb"))
    assert least(api, ns) == 4

    api.delete(pods[0], grace_seconds=600)
    api.patch(pods[1], {"status": {"phase": "Failed"}}, "status")
    converge("pdb")
    assert least(api, ns) == 2


def test_a_batch_job_is_selected_by_its_own_selector(api, ns, converge):
    job = api.create(make.job(ns, "train", pods=4, completions=10) | {"status": {"succeeded": 7}})
    converge("pdb", kinds=["Job"])
    assert api.get(BUDGET, ns, "train")["spec"] == {"minAvailable": 3, "selector": job["spec"]["selector"]}


def test_a_second_budget_on_the_same_pods_is_pointed_out(api, ns, run_module):
    api.create_all([training_job(ns), training_job(ns, "solo", {"Master": 1})])
    selector = {"matchLabels": {"training.kubeflow.org/replica-type": "worker"}}
    api.create(
        {"kind": BUDGET, "metadata": make.metadata(ns, "all"), "spec": {"minAvailable": 1, "selector": selector}}
    )
    assert warnings(run_module("pdb", namespaces=[ns])).startswith(f"PyTorchJob {ns}/train: another budget selects")
