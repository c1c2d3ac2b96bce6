"""With Kubernetes' own disruption controller and garbage collector."""

import pytest

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.cluster import Cluster
from sandbox.processes import wait_for
from tests.integration.gang.scene import BUDGET, VOLCANO, pods_of, training_job
from tests.support.operators import manifest
from tests.support.playbooks import run_playbook


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("controllers"), kueue=None) as started:
        started.start_controller_manager("disruption", "garbagecollector")
        yield started


def evict(api, pod):
    metadata = {key: pod["metadata"][key] for key in ("namespace", "name")}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata}
    api.request("POST", f"{api.path('Pod', metadata['namespace'], metadata['name'])}/eviction", eviction)


def settled(api, ns, healthy):
    def check():
        budget = api.get(BUDGET, ns, "train")
        status = budget["status"]
        current = status.get("observedGeneration") == budget["metadata"]["generation"]
        return status if current and status["currentHealthy"] == healthy else None

    return wait_for(check, "the disruption controller")


def test_the_budget_refuses_to_evict_a_member_but_not_a_namesakes_pod(api, ns, run_module):
    members = api.create_all(pods_of(api.create(training_job(ns))))
    [stranger] = api.create_all(pods_of(api.create(training_job(ns, replicas={"Worker": 1}, kind="TFJob"))))
    run_module("pdb", namespaces=[ns], kinds=["PyTorchJob"])
    assert settled(api, ns, healthy=4)["disruptionsAllowed"] == 0

    with pytest.raises(RefusedError, match="would violate the pod's disruption budget"):
        evict(api, members[1])
    assert "deletionTimestamp" not in api.fresh(members[1])["metadata"]
    evict(api, stranger)
    assert "deletionTimestamp" in api.fresh(stranger)["metadata"]


def test_one_may_go_even_after_a_pod_has_succeeded(api, ns, run_module):
    members = api.create_all(pods_of(api.create(training_job(ns))))
    api.patch(members[0], {"status": {"phase": "Succeeded", "conditions": []}}, "status")
    run_module("pdb", namespaces=[ns], max_unavailable=1)
    assert settled(api, ns, healthy=3)["disruptionsAllowed"] == 1
    evict(api, members[1])
    assert settled(api, ns, healthy=2)["disruptionsAllowed"] == 0


def test_an_edit_that_touches_no_pod_lets_no_eviction_through(api, ns, run_module):
    ray = api.create(manifest("RayCluster", ns, "train"))
    pods = api.create_all(make.pod(ns, f"pod-{n}", {"ray.io/cluster": "train"}, owner=ray) for n in range(3))
    run_module("pdb", namespaces=[ns], kinds=["RayCluster"])
    api.patch(ray, [{"op": "replace", "path": "/spec/workerGroupSpecs/0/replicas", "value": 0}])

    assert not run_module("pdb", namespaces=[ns], kinds=["RayCluster"])["changed"]
    assert settled(api, ns, healthy=3)["disruptionsAllowed"] == 0
    with pytest.raises(RefusedError, match="would violate the pod's disruption budget"):
        evict(api, pods[1])


def test_the_roles_variable_lets_a_drain_take_a_crashing_pod_and_no_other(api, cluster, ns, run_module):
    crashing, healthy, *_ = api.create_all(pods_of(api.create(training_job(ns))))
    api.patch(crashing, {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, "status")
    run_module("pdb", namespaces=[ns])
    settled(api, ns, healthy=3)
    with pytest.raises(RefusedError, match="would violate the pod's disruption budget"):
        evict(api, crashing)

    variables = {"gang_namespaces": [ns], "gang_unhealthy_pod_eviction_policy": "AlwaysAllow"}
    played = run_playbook("playbooks/gang.yml", kubeconfig=cluster.kubeconfig, variables=variables)
    assert played.code == 0, played.output
    settled(api, ns, healthy=3)
    evict(api, crashing)
    assert "deletionTimestamp" in api.fresh(crashing)["metadata"]
    with pytest.raises(RefusedError, match="would violate the pod's disruption budget"):
        evict(api, healthy)


def test_deleting_the_job_collects_its_group_and_its_budget(api, ns, run_module):
    doomed, _ = api.create_all([training_job(ns), training_job(ns, "other")])
    for module in ("podgroup", "pdb"):
        assert run_module(module, namespaces=[ns])["summary"]["created"] == 2
    api.delete(doomed)

    def left():
        return [obj["metadata"]["name"] for kind in (VOLCANO, BUDGET) for obj in api.items(kind, ns)]

    wait_for(lambda: "train" not in left(), "the garbage collector")
    assert left() == ["other", "other"]
