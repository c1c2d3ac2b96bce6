"""Planning, changing and removing routes, the modes that do not mutate, and the example roles."""

import subprocess

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.api.records import RoutedRecord
from ansible_collections.batchops.scheduling.plugins.module_utils.routing.decision import route_of

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.binaries import binary
from sandbox.cluster import Cluster
from sandbox.commands import ROOT, sealed_environment
from sandbox.processes import wait_for
from sandbox.proxy import refusal
from tests.support.routing import ROUTED, as_new, dry_run, queue_given, route, start_routing, stored_routes
from tests.support.safety import QUEUE, labels
from tests.support.scene import Scene, outcomes, reasons, warnings

ADVICE = f"Add the label {QUEUE}: main"


@pytest.fixture
def scene(cluster, ns):
    return Scene(cluster, ns)


def new_pod(ns, labels=None, **more):
    return make.pod(ns, "new", labels, node=None, **more)


def test_a_plan_writes_nothing_and_neither_does_a_second_run(scene, cluster, api, ns):
    running, mark = scene.pod("running"), cluster.audit_mark()
    plan = route(scene, check=True, diff=True)
    assert plan["changed"]
    assert plan["report"]["routes"] == [{"namespace": ns, "work": "all other", "queue": "main"}]
    assert "can then wait for quota" in warnings(plan)
    assert "rollout stalls" in warnings(plan)
    assert cluster.writes_since(mark) == []

    route(scene)
    assert queue_given(api, new_pod(ns)) == "main"
    assert all("admissionpolic" in write for write in cluster.writes_since(mark))
    mark = cluster.audit_mark()
    assert not route(scene)["changed"]
    assert cluster.writes_since(mark) == []
    assert QUEUE not in labels(api.patch(running, {"metadata": {"labels": {"edited": "yes"}}}))


def test_no_route_outlives_its_mapping_its_namespace_or_its_queue(scene, api, ns):
    route(scene, state="absent", namespaces=[ns, *stored_routes(api)])
    other = api.create(make.namespace(f"{ns}-other"))["metadata"]["name"]
    second = api.create(make.local_queue(ns, "second", ns))
    api.create(make.local_queue(other, "main", ns))
    route(scene, namespaces=[ns, other, "kube-system"])
    assert queue_given(api, new_pod(other)) == "main"
    assert stored_routes(api).keys() == {ns, other}
    assert len(api.items("MutatingAdmissionPolicy")) == 1
    route(scene, state="absent")
    assert [queue_given(api, new_pod(each)) for each in (ns, other)] == [None, "main"]

    route(scene, namespaces=[ns, other])
    to_second = [{"toLocalQueue": "second"}]
    assert f"{other} is routed no more" in warnings(route(scene, rules=to_second))
    assert [queue_given(api, new_pod(each)) for each in (ns, other)] == ["second", None]

    api.delete(second)
    wait_for(lambda: queue_given(api, new_pod(ns)) is None, "the route to end with its queue")
    assert f"{ns}/second is left alone, since it does not exist" in warnings(route(scene, rules=to_second))
    assert api.items("MutatingAdmissionPolicy") == api.items("MutatingAdmissionPolicyBinding") == []


def test_two_rollouts_on_one_cluster_keep_each_others_routes(scene, api, ns):
    other = api.create(make.namespace(f"{ns}-other"))["metadata"]["name"]
    api.create(make.local_queue(other, "main", ns))
    route(scene)
    route(scene, namespaces=[other])
    assert not route(scene)["changed"]
    assert [queue_given(api, new_pod(each)) for each in (ns, other)] == ["main", "main"]


def test_a_route_ends_while_kueue_says_that_the_cluster_queue_is_gone(scene, api, ns):
    route(scene)
    for reason, queue in (("ClusterQueueDoesNotExist", None), ("Stopped", "main")):
        inactive = {"type": "Active", "status": "False", "reason": reason, "message": ""}
        inactive["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        api.patch(scene.queue, {"status": {"conditions": [inactive]}}, "status")
        wait_for(lambda queue=queue: queue_given(api, new_pod(ns)) == queue, "the route to follow its queue")
    api.delete(scene.queue)  # With a status, it would tell later tests that a Kueue runs.


def test_deny_lets_in_a_pod_whose_operator_is_only_its_owner(scene, api, ns):
    route(scene, mode="deny")
    pod = as_new(api, new_pod(ns))
    with pytest.raises(RefusedError, match=ADVICE):
        dry_run(api, pod)
    pod["metadata"]["ownerReferences"] = [{"apiVersion": "example.com/v1", "kind": "Fleet", "name": "f", "uid": "1"}]
    assert queue_given(api, pod) is None
    assert str(route_of(pod, {}, stored_routes(api)[ns]).reason.code) == "controllers_work"


def test_a_namespace_keeps_its_routes_if_the_new_policy_is_refused(scene, proxy, api, ns):
    route(scene)
    proxy.intercept = lambda call: refusal(403) if call.is_write and "policies" in call.path else call.forward()
    assert start_routing(scene, kubeconfig=str(proxy.kubeconfig), kinds=["Job"]).result()["failed"]
    assert "Pod" in stored_routes(api)[ns].kinds


def test_a_priority_class_is_not_pruned_while_a_route_names_it(scene, api, ns, run_module):
    kind = "WorkloadPriorityClass"
    urgent = {"apiVersion": api.api_version(kind), "kind": kind, "metadata": {"name": ns}, "value": 9}
    assert not run_module("kueue_queues", objects=[urgent])["failed"]
    route(scene, rules=[{"toLocalQueue": "main", "toPriorityClass": ns}])
    assert (
        f"the routes of namespace {ns}" in reasons(run_module("kueue_queues", objects=[], prune=True, check=True))[ns]
    )
    route(scene)
    assert outcomes(run_module("kueue_queues", objects=[], prune=True, check=True))[ns] == "deleted"
    api.delete(urgent)


def test_a_rule_names_a_priority_class_unless_the_work_does(scene, api, ns):
    key = "kueue.x-k8s.io/priority-class"
    api.create_all({"kind": "WorkloadPriorityClass", "metadata": {"name": ns + end}, "value": 1} for end in "ab")
    route(scene, rules=[{"toLocalQueue": "main", "toPriorityClass": f"{ns}a"}])
    ruled, own = dry_run(api, new_pod(ns)), dry_run(api, new_pod(ns, {key: f"{ns}b"}))
    assert RoutedRecord.read(ruled["metadata"]["annotations"]).labels == labels(ruled) == {QUEUE: "main", key: f"{ns}a"}
    assert labels(own) == {QUEUE: "main", key: f"{ns}b"}
    assert own["metadata"]["annotations"][ROUTED] == RoutedRecord({QUEUE: "main"}).encode()


@pytest.mark.usefixtures("kueue_configuration")
def test_the_example_roles_suffice(scene, cluster, api, ns):
    for name in ("plan", "apply", "routing"):
        for document in yaml.safe_load_all((ROOT / f"examples/rbac/{name}.yml").read_text()):
            api.apply(document, "test")
    planner, applier = (
        str(cluster.write_kubeconfig(f"{ns}-{name}", cluster.service_account_token("batchops", f"batchops-{name}")))
        for name in ("plan", "apply")
    )
    args = {"kinds": ["all"], "queue_label": "team", "queue_mapping": {"red": "main"}}
    assert route(scene, kubeconfig=planner, check=True, **args)["changed"]
    route(scene, kubeconfig=applier, **args)
    assert queue_given(api, new_pod(ns, {"team": "red"})) == "main"
    route(scene, kubeconfig=applier, state="absent")
    assert queue_given(api, new_pod(ns, {"team": "red"})) is None


def test_a_cluster_that_cannot_mutate_can_warn_and_deny(tmp_path):
    with Cluster(tmp_path, other_crds=False, mutating_policies=False) as cluster:
        api, ns = cluster.api, "team"
        api.create(make.namespace(ns))
        scene = Scene(cluster, ns)
        refused = start_routing(scene, check=True).result()
        for words in ("MutatingAdmissionPolicy=true", "warn", "future_work"):
            assert words in refused["msg"]

        route(scene, mode="warn")
        manifest = tmp_path / "pod.yml"
        manifest.write_text(yaml.safe_dump(as_new(api, new_pod(ns))))
        command = [binary("kubectl"), f"--cache-dir={tmp_path}/kubectl", "create", "--validate=false", "-f", manifest]
        done = subprocess.run(command, env=sealed_environment(cluster.kubeconfig), capture_output=True, text=True)
        assert (done.returncode, ADVICE in done.stderr) == (0, True)

        route(scene, mode="deny")
        with pytest.raises(RefusedError, match=ADVICE):
            dry_run(api, make.job(ns, "new"))
        assert queue_given(api, make.job(ns, "new", {QUEUE: "mine"})) == "mine"
        for kind in ("ReplicaSet", "StatefulSet"):
            owner = api.create(make.controller(kind, ns, "web"))
            assert queue_given(api, make.pod(ns, "web-0", node=None, owner=owner)) is None

        route(scene, state="absent")
        assert queue_given(api, make.job(ns, "new")) is None


@pytest.mark.long
def test_nothing_is_refused_after_the_api_server_restarts(scene, cluster, api, ns):
    """The server then takes a while to find the kind of the policy's parameter, a LocalQueue."""
    route(scene, constants={})
    cluster.restart_api_server()
    assert queue_given(api, new_pod("default")) is None
    assert wait_for(lambda: queue_given(api, new_pod(ns)), "the routes to be in force again", pause=0.5) == "main"
