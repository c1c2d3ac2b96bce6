"""What the plan skips, refuses and warns of."""

import pytest

from sandbox import objects as make
from tests.support.queue_manifests import cohort
from tests.support.safety import QUEUE
from tests.support.scene import GPU, outcomes, reasons, warnings


def controller(scene, kind, name, labels=None, owner=None):
    obj = make.controller(kind, scene.ns, name, labels)
    obj["metadata"]["ownerReferences"] = make.owned_by(owner) if owner else []
    return scene.api.create(obj)


def test_the_owners_above_a_pod_are_read(scene):
    deployment = controller(scene, "Deployment", "d", {QUEUE: "main"})
    scene.pod("grandchild", owner=controller(scene, "ReplicaSet", "rs", owner=deployment))
    unserved = {"apiVersion": "example.com/v1", "kind": "Stranger", "metadata": {"name": "a", "uid": "1"}}
    scene.pod("rank", owner=controller(scene, "StatefulSet", "ranks", owner=unserved))
    why = reasons(scene.assert_settled())
    assert "already queues its Deployment" in why["grandchild"]
    assert "controller is a Stranger" in why["rank"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"namespaces": ["nowhere"]}, "Namespace nowhere does not exist"),
        ({"namespaces": None}, "Nowhere to look"),
        ({"add_labels": {QUEUE: "x"}}, "add_labels may not set"),
    ],
)
def test_errors_come_before_any_write(scene, options, message):
    scene.pod("a")
    scene.refuse(message, **options)


def test_errors_are_grouped_and_stop_everything_unless_told_to_skip(scene):
    scene.pods(3, "bad", {"q": "gone"})
    scene.pod("good", {"q": "main"})
    mapping = {"queue_label": "q", "queue_mapping": {"gone": "gone", "main": "main"}}
    stopped = scene.refuse("does not exist", **mapping)
    assert [(e["occurrences"], e["first_seen"]) for e in stopped["report"]["errors"]] == [(3, f"{scene.ns}/bad0")]
    assert stopped["summary"] == {"checked": 4, "imported": 0, "unchanged": 0, "skipped": 1, "failed": 3}
    skipped = scene.succeed(on_error="skip", **mapping)
    assert skipped["summary"] == {"checked": 4, "imported": 1, "unchanged": 0, "skipped": 0, "failed": 3}
    assert scene.labelled() == {"good": "main"}


def test_the_flavor_is_the_first_that_fits_the_node(scene, run_module):
    api, ns = scene.api, scene.ns
    a100, t4 = f"{ns}-a100", f"{ns}-t4"
    api.create_all(
        [obj for name in (a100, t4) for obj in (make.flavor(name, {"gpu": name}), make.node(name, {"gpu": name}))]
    )
    groups = [{ns: {"cpu": "99", "pods": "99"}}, {a100: {GPU: "8"}, t4: {GPU: "8"}}]
    api.patch(scene.cluster_queue, {"spec": {"resourceGroups": [make.resource_group(group) for group in groups]}})
    gpu = {"requests": {"cpu": "1", GPU: "1"}}
    scene.pod("on-t4", node=t4, **gpu)
    scene.pod("homeless", node="gone", **gpu)
    spread = scene.job("spread", pods=2, **gpu)
    for node in (a100, t4):
        scene.pod(node, node=node, owner=spread)
    torch = api.create(make.training_job("PyTorchJob", ns, "torch", {"Master": 1, "Worker": 1}, **gpu))
    for role, node in (("master", a100), ("worker", t4)):
        scene.pod(role, {"training.kubeflow.org/replica-type": role}, node=node, owner=torch)

    why = reasons(scene.succeed(on_error="skip"))
    assert scene.assignments("on-t4")[0]["flavors"] == {"cpu": ns, "pods": ns, GPU: t4}
    assert scene.assignments("on-t4")[0]["resourceUsage"] == {"cpu": "1", "pods": "1", GPU: "1"}
    assert [each["flavors"][GPU] for each in scene.assignments("torch")] == [a100, t4]
    assert f"{a100} is charged for 1 of 2 pods of main on {t4}" in why["spread"]

    one = {**scene.defaults, "constants": scene.constants, "namespace": ns, "name": "homeless", "queue": "main"}
    assert "does not exist" in run_module("kueue_workload", **one | {"name": "typo"})["msg"]
    assert outcomes(run_module("kueue_workload", flavors={GPU: a100}, **one)) == {"homeless": "imported"}
    assert scene.assignments("homeless")[0]["flavors"][GPU] == a100
    assert not run_module("kueue_workload", **one)["changed"]
    assert outcomes(run_module("kueue_workload", **one | {"queue": None, "state": "absent"})) == {"homeless": "removed"}
    assert scene.workloads().keys() == {"on-t4", "torch"}


def test_a_multikueue_check_is_read_and_refused(scene):
    check = {"controllerName": "kueue.x-k8s.io/multikueue"}
    scene.api.create({"kind": "AdmissionCheck", "metadata": {"name": scene.ns}, "spec": check})
    checks = {"admissionChecksStrategy": {"admissionChecks": [{"name": scene.ns}]}}
    scene.api.patch(scene.cluster_queue, {"spec": checks})
    scene.pod("a")
    scene.refuse("MultiKueue", accept_risks=["admission_checks"])


def test_a_cohorts_own_quota_is_read(scene):
    scene.api.patch(scene.cluster_queue, {"spec": {"cohortName": scene.ns}})
    scene.job("a", requests={"cpu": "1001"})
    assert "can have at most 1k" in reasons(scene.assert_settled())["a"]
    scene.api.create(cohort(scene.ns, cpus=1, flavor=scene.ns))
    assert outcomes(scene.succeed()) == {"a": "imported"}


def test_a_policy_that_gitops_owns_is_a_risk(scene):
    scene.pod("a")
    scene.api.apply(make.local_queue(scene.ns, "main", scene.ns), "kustomize-controller")
    scene.succeed(dry_run=True)
    scene.api.apply(make.local_queue(scene.ns, "main", scene.ns, stopPolicy="None"), "kustomize-controller")
    scene.refuse("kustomize-controller owns the stopPolicy")
    assert scene.succeed(accept_risks=["gitops_hold"])["summary"]["imported"] == 1


def test_kueues_configuration_and_version_are_read(scene):
    scene.pod("a")
    assert "was not found" in warnings(scene.succeed(dry_run=True))
    scene.configure_kueue(integrations={"frameworks": ["batch/job"]})
    manager = controller(scene, "Deployment", "kueue", {"control-plane": "controller-manager"})
    container = {"name": "manager", "image": "example.com:5000/kueue:v0.12.3"}
    scene.api.patch(manager, {"spec": {"template": {"spec": {"containers": [container]}}}})
    scene.refuse("Kueue 0.12.3 is older")
    assert "not watching the kind Pod" in warnings(scene.succeed(kueue_version="v0.14.8"))
    assert scene.succeed(state="absent")["changed"]


def test_rbac_is_found_by_the_plan_and_a_reader_can_plan_without_probes(scene):
    api, ns = scene.api, scene.ns
    scene.pod("a")
    token = scene.cluster.service_account_token(ns, "reader")
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    api.create({"kind": "ClusterRole", "metadata": {"name": ns}, "rules": rules})
    binding = {
        "roleRef": {"kind": "ClusterRole", "name": ns},
        "subjects": [{"kind": "ServiceAccount", "name": "reader", "namespace": ns}],
    }
    api.create({"kind": "ClusterRoleBinding", "metadata": {"name": ns}, **binding})
    assert scene.succeed(api_key=token, dry_run=True, probe_writes=False)["summary"]["imported"] == 1
    assert "Grant this permission" in scene.refuse("cannot", api_key=token)["msg"]


def test_it_asks_only_about_the_groups_that_it_needs(scene):
    scene.pod("a")
    mark = scene.cluster.audit_mark()
    scene.succeed(kinds=["Pod"])
    paths = [event["requestURI"].split("?")[0] for event in scene.cluster.requests_since(mark)]
    groups = {"".join(path.split("/")[2:3]) for path in paths if path.startswith("/apis")}
    assert groups == {"apps", "kueue.x-k8s.io", "scheduling.k8s.io", "admissionregistration.k8s.io"}
