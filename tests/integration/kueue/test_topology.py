"""The writes of an import onto a topology-aware flavor, and of its undo."""

import pytest

from sandbox import objects as make
from tests.support.accounts import new_token
from tests.support.kueue_manager import NAMESPACE
from tests.support.moments import Once, admitting, creating
from tests.support.operators import Operator, annotated, manifest, runtime
from tests.support.scene import ROOMY, outcomes, reasons

HOST, WORKLOAD = "kubernetes.io/hostname", "kueue.x-k8s.io/workload"
UNCONSTRAINED = "kueue.x-k8s.io/podset-unconstrained-topology"
ON_ONE_NODE = {"kueue.x-k8s.io/podset-required-topology": HOST}


@pytest.fixture
def node(scene):
    api, name = scene.api, f"{scene.ns}-tas"
    api.create({"kind": "Topology", "metadata": {"name": name}, "spec": {"levels": [{"nodeLabel": HOST}]}})
    api.create_all([make.flavor(name, {name: "a"}, topologyName=name), make.node(name, {name: "a", HOST: name})])
    api.patch(scene.cluster_queue, {"spec": {"resourceGroups": [make.resource_group({name: ROOMY})]}})
    return name


def annotations(scene):
    return {pod["metadata"]["name"]: pod["metadata"].get("annotations", {}) for pod in scene.api.items("Pod", scene.ns)}


def test_pods_name_their_workload_before_it_is_admitted_and_an_undo_leaves_nothing(scene, run_through, node):
    job = make.job(scene.ns, "job")
    job["spec"]["template"]["metadata"] = {"annotations": ON_ONE_NODE}
    scene.pod("rank", node=node, owner=scene.api.create(job), annotations=ON_ONE_NODE)
    scene.pod("plain", {"alone": "true"}, node=node)
    before, meanwhile = annotations(scene), {}

    moment = Once(admitting, lambda: meanwhile.update(annotations(scene)))
    assert outcomes(run_through(moment, label_selector="alone")) == {"plain": "imported"}
    assert meanwhile["plain"][WORKLOAD] == scene.workloads()["plain"]["metadata"]["name"]
    assert (UNCONSTRAINED in meanwhile["plain"], annotations(scene)["plain"][UNCONSTRAINED]) == (False, "true")

    scene.succeed(kinds=["Job"], accept_risks=["topology"])
    assert annotations(scene)["rank"][WORKLOAD] == scene.workloads()["job"]["metadata"]["name"]
    assert scene.assignments("job")[0]["topologyAssignment"]["levels"] == [HOST]
    assert set(reasons(scene.assert_settled()).values()) == {""}

    assert outcomes(scene.succeed(state="absent")) == {"job": "removed", "plain": "removed"}
    assert annotations(scene) == before


@pytest.mark.parametrize(("kind", "undone"), [("TrainJob", None), ("JobSet", ["JobSet"])])
def test_an_undo_finds_a_jobs_pods_below_kinds_that_it_does_not_take(scene, node, kueue_configuration, kind, undone):
    scene.api.create(annotated(runtime(scene.ns, "job"), ON_ONE_NODE))
    Operator(scene.api, node, node, annotations=ON_ONE_NODE).start(
        annotated(manifest(kind, scene.ns, "job"), ON_ONE_NODE)
    )
    before = annotations(scene)
    scene.succeed(kinds=[kind], accept_risks=["topology"], kueue_version="v0.19.2")
    assert all(WORKLOAD in each for each in annotations(scene).values())
    scene.defaults |= kueue_configuration
    kubeconfig = scene.cluster.write_kubeconfig(scene.ns, new_token(scene.cluster, "first-rbac", other_kinds=True))
    assert outcomes(scene.succeed(state="absent", kinds=undone, kubeconfig=str(kubeconfig))) == {"job": "removed"}
    assert annotations(scene) == before


def test_a_pod_that_is_not_imported_after_all_names_no_workload(scene, run_through, node):
    pod = scene.pod("plain", node=node)
    change = {"metadata": {"labels": {"kueue.x-k8s.io/max-exec-time-seconds": "9"}}}
    assert run_through(Once(creating, lambda: scene.api.patch(pod, change)))["failed"]
    assert annotations(scene) == {"plain": {}}


def test_an_account_that_may_not_list_topologies_is_told_so(scene, node):
    scene.pod("plain", node=node)
    scene.api.apply(make.namespace(NAMESPACE), "test")
    kubeconfig = scene.cluster.write_kubeconfig(scene.ns, new_token(scene.cluster, "first-rbac"))
    scene.refuse("Topologies may not be listed", kubeconfig=str(kubeconfig))
