"""MPIJobs, which two operators serve in two versions and label differently."""

import json

import pytest

from sandbox.cluster import Cluster
from sandbox.crds import compact_crd
from sandbox.proxy import refusal
from tests.integration.gang.scene import (
    BUDGET,
    FINISHED,
    GROUP_NAME,
    MPI_PODS,
    MPI_ROLE,
    TASK_SPEC,
    VOLCANO,
    by_name,
    counts,
    links,
    mpi_job,
    reasons,
    start_mpi,
    training_job,
    warnings,
)


def test_a_job_of_the_mpi_operator_is_grouped_linked_protected_and_pruned(api, ns, run_module, converge):
    job = start_mpi(api, mpi_job(ns, minAvailable=3))
    assert job["apiVersion"] == "kubeflow.org/v2beta1"

    run_module("pod_labels", selections=converge("podgroup")["report"]["selections"])
    converge("pdb")

    group = api.get(VOLCANO, ns, "mpi")
    assert group["spec"] == {"minMember": 3, "minResources": {"cpu": "5"}, "queue": "default"}
    assert group["metadata"]["ownerReferences"][0]["apiVersion"] == job["apiVersion"]
    assert api.get(BUDGET, ns, "mpi")["spec"] == {"minAvailable": 3, "selector": {"matchLabels": MPI_PODS}}
    for pod in api.items("Pod", ns):
        assert pod["metadata"]["annotations"] == {GROUP_NAME: "mpi", TASK_SPEC: pod["metadata"]["labels"][MPI_ROLE]}

    api.patch(job, FINISHED, "status")
    assert counts(converge("podgroup")) == {"deleted": 1}
    api.delete(job)
    assert counts(converge("pdb")) == {"deleted": 1}


def test_the_launchers_job_gets_nothing_of_its_own_beside_the_mpi_job(api, ns, run_module, converge):
    start_mpi(api, mpi_job(ns))
    assert "part of another" in reasons(converge("pdb", kinds=["Job", "MPIJob"]))["mpi-launcher"]
    done = converge("podgroup", kinds=["Job", "MPIJob"])
    assert not converge("volcano_podgroups")["changed"]
    run_module("pod_labels", selections=done["report"]["selections"])
    assert list(by_name(api, BUDGET, ns)) == list(by_name(api, VOLCANO, ns)) == ["mpi"]
    assert by_name(api, "Pod", ns)["launcher"]["metadata"]["annotations"] == {GROUP_NAME: "mpi", TASK_SPEC: "launcher"}


@pytest.mark.parametrize("born_linked", ["Launcher", "Worker"])
def test_the_plan_knows_which_pods_a_removed_group_leaves_behind(api, ns, run_module, born_linked):
    manifest = mpi_job(ns)
    manifest["spec"]["mpiReplicaSpecs"][born_linked]["template"]["metadata"] = {"annotations": {GROUP_NAME: "mpi"}}
    start_mpi(api, manifest)
    run_module("pod_labels", selections=run_module("podgroup", namespaces=[ns])["report"]["selections"])

    ungrouped = run_module("podgroup", namespaces=[ns], state="absent", check=True)["report"]["ungrouped"]
    planned = run_module("volcano_podgroups", namespaces=[ns], ungrouped_owners=ungrouped, check=True)

    run_module("pod_labels", selections=run_module("podgroup", namespaces=[ns], state="absent")["report"]["selections"])
    assert run_module("volcano_podgroups", namespaces=[ns])["report"]["objects"] == planned["report"]["objects"]
    assert {name.partition("-")[0] for name, link in links(api, ns).items() if link == "mpi"} == {born_linked.lower()}


def test_a_role_that_never_needed_mpi_jobs_still_passes(api, ns, proxy, run_module):
    api.create(training_job(ns))
    start_mpi(api, mpi_job(ns))
    run_module("pdb", namespaces=[ns], kinds=["MPIJob"])
    proxy.intercept = lambda call: refusal(403) if "/mpijobs" in call.path else call.forward()
    options = {"kubeconfig": str(proxy.kubeconfig), "namespaces": [ns]}

    result = run_module("pdb", **options)
    assert (result["failed"], counts(result)) == (False, {"created": 1})
    assert "MPIJobs were left out. Could not list mpijobs" in warnings(result)
    assert "Could not list mpijobs" in run_module("pdb", kinds=["MPIJob", "TFJob"], **options)["msg"]
    assert counts(run_module("volcano_podgroups", **options)) == {"created": 2, "updated": 5}


def test_the_training_operators_version_is_read_and_an_unknown_one_is_pointed_out(tmp_path, run_module):
    with Cluster(tmp_path, kueue=None, other_crds=False) as old:
        old.install_crds([compact_crd("kubeflow.org/v1", "MPIJob"), compact_crd("kubeflow.org/v1beta2", "TFJob")])
        old.api.create(mpi_job("default"))
        options = {"kubeconfig": str(old.kubeconfig), "namespaces": ["default"]}

        result = run_module("pdb", **options)
        assert "mpijob-controller" in json.dumps(old.api.get(BUDGET, "default", "mpi")["spec"]["selector"])
        assert warnings(result).startswith("TFJobs were left out: the cluster serves them only in v1beta2")
        assert "does not serve TFJob" in run_module("pdb", kinds=["TFJob"], **options)["msg"]
