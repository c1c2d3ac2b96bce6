"""What the plan skips, refuses and warns of."""

import pytest

from sandbox import objects as make
from tests.support.safety import MANAGED, QUEUE
from tests.support.scene import GPU, ROOMY, outcomes, reasons, warnings


def controller(scene, kind, name, labels=None, owner=None):
    pods = {
        "selector": {"matchLabels": {"a": name}},
        "template": {"metadata": {"labels": {"a": name}}, "spec": make.pod_spec()},
    }
    spec = {"schedule": "0 0 * * *", "jobTemplate": {"spec": make.job("", "")["spec"]}} if kind == "CronJob" else pods
    metadata = make.metadata(scene.ns, name, labels, ownerReferences=make.owned_by(owner) if owner else [])
    return scene.api.create({"kind": kind, "metadata": metadata, "spec": spec})


def stranger(kind="RayCluster", api_version="ray.io/v1"):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "stranger", "uid": "1"}}


def test_each_skip_has_its_reason(scene):
    api = scene.api
    scene.pod("ruled", {"skip": "me"})
    scene.pod("finished", status={"phase": "Failed"})
    api.delete(scene.pod("terminating"), grace_seconds=3600)
    scene.pod("daemon", owner=controller(scene, "DaemonSet", "ds"))
    scene.pod("static", annotations={"kubernetes.io/config.mirror": "x"})
    scene.pod("pending", status=None, node=None)
    scene.pod("unready", status={"phase": "Running"})
    scene.pod("ray", owner=stranger())
    scene.pod("volcano", owner=stranger("Job", "batch.volcano.sh/v1alpha1"))
    scene.workload("theirs", scene.pod("has-workload"))
    scene.pod(
        "gated",
        {QUEUE: "main", MANAGED: "true"},
        node=None,
        status=None,
        schedulingGates=[{"name": "kueue.x-k8s.io/admission"}],
    )
    deployment = controller(scene, "Deployment", "d", {QUEUE: "main"})
    scene.pod("grandchild", owner=controller(scene, "ReplicaSet", "rs", owner=deployment))
    api.create(make.job(scene.ns, "suspended", suspend=True) | {"status": None})
    api.create(make.job(scene.ns, "starting", pods=3) | {"status": {"active": 2, "ready": 1, "succeeded": 1}})
    rank = make.job(scene.ns, "rank")
    rank["metadata"]["ownerReferences"] = make.owned_by(stranger("JobSet", "jobset.x-k8s.io/v1alpha2"))
    api.create(rank)
    expected = {
        "ruled": "rules[0]",
        "finished": "finished",
        "terminating": "terminating",
        "daemon": "DaemonSet",
        "static": "static",
        "pending": "unready",
        "unready": "unready",
        "ray": "foreign_owner",
        "volcano": "foreign_owner",
        "has-workload": "already queues it",
        "gated": "already queues it",
        "grandchild": "already queues its Deployment",
        "suspended": "suspended",
        "starting": "unready",
        "rank": "JobSet",
    }
    rules = [{"match": {"labels": {"skip": "me"}}, "skip": True}, {"toLocalQueue": "main"}]
    result = scene.assert_settled(rules=rules)
    assert outcomes(result) == dict.fromkeys(expected, "skipped")
    assert {name: words for name, words in expected.items() if words not in reasons(result)[name]} == {}

    accepted = scene.succeed(rules=rules, accept_risks=["unready", "foreign_owner"])
    imported = {name for name, outcome in outcomes(accepted).items() if outcome == "imported"}
    assert imported == {"pending", "unready", "ray", "volcano", "starting", "rank"}


def test_selection_by_label_kind_and_time(scene):
    scene.pod("yes", {"pick": "1"})
    scene.pod("no")
    job = make.job(scene.ns, "by-template", {"own": "1"})
    job["spec"]["template"]["metadata"] = {"labels": {"pick": "1", "own": "0"}}
    scene.api.create(job)
    assert outcomes(scene.succeed(dry_run=True, label_selector="pick=1")) == {
        "yes": "imported",
        "by-template": "imported",
    }
    assert outcomes(scene.succeed(dry_run=True, label_selector="own=1", kinds=["Job"])) == {"by-template": "imported"}
    assert set(outcomes(scene.assert_settled(created_before="2020-01-01")).values()) == {"skipped"}
    assert scene.succeed(created_before="2999-01-01T00:00:00+02:00")["summary"]["imported"] == 3


def test_the_ways_of_mapping_combine_in_order(scene, tmp_path):
    for name in ("inline", "file", "map", "own"):
        scene.api.create(make.local_queue(scene.ns, name, scene.ns))
    scene.pod("a", {"team": "007"}, requests={GPU: "1"})
    scene.pod("b", {"team": "007", "v": "1.10"})
    scene.pod("c", {"team": "007"})
    scene.pod("d", {QUEUE: "own"})
    file = tmp_path / "mapping.yml"
    file.write_text("---\r\n- match:\r\n    labels: {v: 1.10}  # text\r\n  toLocalQueue: file\r\n", encoding="utf-16")
    inline = [{"match": {"resources": [GPU], "where": "metadata.name == 'a'"}, "toLocalQueue": "inline"}]
    scene.succeed(rules=inline, mapping_file=str(file), queue_label="team", queue_mapping={"007": "map"})
    assert scene.labelled() == {"a": "inline", "b": "file", "c": "map", "d": "own"}


@pytest.mark.parametrize(
    ("pod", "options", "message"),
    [
        ({}, {"rules": []}, "No mapping"),
        ({"labels": {"t": "x"}}, {"queue_label": "t", "queue_mapping": {"y": "main"}}, "No mapping for t=x"),
        ({}, {"rules": [{"toLocalQueue": "gone"}]}, "/gone does not exist"),
        ({}, {"namespaces": ["nowhere"]}, "Namespace nowhere does not exist"),
        ({}, {"namespaces": None}, "Nowhere to look"),
        ({"labels": {QUEUE: "other"}}, {}, "already set to the queue other"),
        ({"labels": {"kueue.x-k8s.io/priority-class": "gone"}}, {}, "WorkloadPriorityClass gone does not exist"),
        ({"requests": {"example.com/fpga": "1"}}, {}, "does not cover example.com/fpga"),
        ({"resourceClaims": [{"name": "gpu", "resourceClaimName": "c"}]}, {}, "would count as free"),
        ({"annotations": {"kueue.x-k8s.io/admission-gated-by": "a.io/b"}}, {}, "take its admission away"),
        ({"labels": {"app": "a"}}, {"add_labels": {"app": "b"}}, "Its label app is 'a'"),
        ({}, {"add_labels": {QUEUE: "x"}}, "add_labels may not set"),
        ({}, {"add_labels": {"a": "no spaces"}}, "not a valid label value"),
        ({}, {"kinds": ["Deployment"]}, "cannot be imported"),
        ({}, {"created_before": "yesterday"}, "is no time"),
        ({}, {"mapping_file": "/no/such/file"}, "Could not read the mapping file"),
        ({"requests": {GPU: "101"}}, {"over_quota": "fail"}, "101 of 100"),
    ],
)
def test_errors_come_before_any_write(scene, pod, options, message):
    scene.pod("a", **pod)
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


def test_queues_that_are_missing_or_draining(scene):
    api = scene.api
    scene.pod("a")
    for obj in (scene.queue, scene.cluster_queue):
        api.patch(obj, {"spec": {"stopPolicy": "HoldAndDrain"}})
        scene.refuse(f"{obj['metadata']['name']} is on HoldAndDrain")
        api.patch(obj, {"spec": {"stopPolicy": "None"}})
    api.delete(api.get("ResourceFlavor", None, scene.ns))
    scene.refuse(f"ResourceFlavor {scene.ns} of")
    api.delete(scene.cluster_queue)
    scene.refuse(f"ClusterQueue {scene.ns} does not exist")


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
    scene.pod("node-gone", node="gone")
    scene.pod("selects", node=None, nodeSelector={"gpu": t4}, **gpu)
    scene.pod("homeless", node="gone", **gpu)
    spread = scene.job("spread", pods=2, **gpu)
    for node in (a100, t4):
        scene.pod(node, node=node, owner=spread)
    torch = api.create(make.training_job("PyTorchJob", ns, "torch", {"Master": 1, "Worker": 1}, **gpu))
    for role, node in (("master", a100), ("worker", t4)):
        scene.pod(role, {"training.kubeflow.org/replica-type": role}, node=node, owner=torch)

    why = reasons(scene.succeed(on_error="skip"))
    assert scene.assignments("on-t4")[0]["flavors"] == {"cpu": ns, "pods": ns, GPU: t4}
    assert scene.assignments("node-gone")[0]["resourceUsage"] == {"cpu": "1", "pods": "1"}
    assert scene.assignments("selects")[0]["flavors"][GPU] == t4
    assert [each["flavors"][GPU] for each in scene.assignments("torch")] == [a100, t4]
    assert "fits node gone" in why["homeless"]
    assert f"spread over the flavors {a100} (node {a100}), {t4}" in why["spread"]

    one = {**scene.defaults, "constants": scene.constants, "namespace": ns, "name": "homeless", "queue": "main"}
    assert "Correct flavors" in run_module("kueue_workload", flavors={GPU: "h100"}, **one)["msg"]
    assert "does not exist" in run_module("kueue_workload", **one | {"name": "typo"})["msg"]
    assert outcomes(run_module("kueue_workload", flavors={GPU: a100}, **one)) == {"homeless": "imported"}
    assert scene.assignments("homeless")[0]["flavors"][GPU] == a100
    assert not run_module("kueue_workload", **one)["changed"]
    assert outcomes(run_module("kueue_workload", **one | {"queue": None, "state": "absent"})) == {"homeless": "removed"}
    assert scene.workloads().keys() == {"on-t4", "node-gone", "selects", "torch"}


def test_a_topology_aware_flavor_is_refused(scene):
    name = f"{scene.ns}-racks"
    scene.api.create_all([make.flavor(name, {"rack": "a"}, topologyName="racks"), make.node(name, {"rack": "a"})])
    scene.api.patch(scene.cluster_queue, {"spec": {"resourceGroups": [make.resource_group({name: ROOMY})]}})
    scene.pod("a", node=name)
    scene.refuse("topology-aware")


def test_pending_workloads_that_could_preempt_are_a_risk(scene):
    scene.pod("a")
    scene.workload("equal", priority=0)
    scene.api.patch(scene.cluster_queue, {"spec": {"preemption": {"withinClusterQueue": "LowerPriority"}}})
    assert "Preemption is on" in warnings(scene.succeed(dry_run=True))
    scene.workload("urgent", priority=100)
    scene.refuse("urgent (priority 100) is pending")
    assert scene.succeed(accept_risks=["preemption"])["summary"]["imported"] == 1


def test_a_cohort_can_reclaim_only_what_is_borrowed(scene):
    api, ns = scene.api, scene.ns
    api.patch(scene.cluster_queue, {"spec": {"cohortName": ns}})
    api.create(make.cluster_queue(f"{ns}-b", {ns: ROOMY}, cohortName=ns, preemption={"reclaimWithinCohort": "Any"}))
    api.create(make.local_queue(ns, "sibling", f"{ns}-b"))
    scene.workload("waiting", queue="sibling")
    scene.pod("fits", requests={GPU: "100"})
    scene.succeed()
    scene.pod("borrows", requests={GPU: "1"})
    scene.refuse(f"pending in ClusterQueue {ns}-b")


def test_admission_checks_are_a_risk_and_multikueue_an_error(scene):
    api, ns = scene.api, scene.ns
    scene.pod("a")
    api.patch(scene.queue, {"status": {"reservingWorkloads": 2, "admittedWorkloads": 1}}, "status")
    scene.refuse("would cancel quota reservations")
    for name, owner in (("inert", "example.com/x"), ("multi", "kueue.x-k8s.io/multikueue")):
        api.create({"kind": "AdmissionCheck", "metadata": {"name": f"{ns}-{name}"}, "spec": {"controllerName": owner}})
    api.patch(
        scene.cluster_queue, {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": f"{ns}-multi"}]}}}
    )
    scene.refuse("MultiKueue", accept_risks=["admission_checks"])
    api.patch(
        scene.cluster_queue, {"spec": {"admissionChecksStrategy": {"admissionChecks": [{"name": f"{ns}-inert"}]}}}
    )
    scene.refuse("has admission checks")
    assert scene.succeed(accept_risks=["admission_checks"])["summary"]["imported"] == 1


def test_a_policy_that_gitops_owns_is_a_risk(scene):
    scene.pod("a")
    scene.api.apply(make.local_queue(scene.ns, "main", scene.ns), "kustomize-controller")
    scene.succeed(dry_run=True)
    scene.api.apply(make.local_queue(scene.ns, "main", scene.ns, stopPolicy="None"), "kustomize-controller")
    scene.refuse("kustomize-controller owns the stopPolicy")
    assert scene.succeed(accept_risks=["gitops_hold"])["summary"]["imported"] == 1


def test_warnings(scene):
    rs = controller(scene, "ReplicaSet", "web-1", owner=controller(scene, "Deployment", "web"))
    scene.pod("web-1-a", owner=rs, requests={GPU: "101"})
    nightly = make.job(scene.ns, "nightly-1")
    nightly["metadata"]["ownerReferences"] = make.owned_by(controller(scene, "CronJob", "nightly"))
    scene.api.create(nightly)
    assert "was not found" in warnings(scene.succeed(dry_run=True))
    scene.configure_kueue(
        integrations={"frameworks": ["batch/job"]}, managedJobsNamespaceSelector={"matchLabels": {"a": "b"}}
    )
    scene.api.patch(scene.cluster_queue, {"spec": {"namespaceSelector": {"matchLabels": {"a": "b"}}}})
    said = warnings(scene.succeed(dry_run=True))
    for words in (
        "101 of 100",
        "Deployment",
        "CronJob",
        "the kind Pod",
        "not watching the namespace",
        "does not match",
    ):
        assert words in said
    assert "the kind Job" not in said


def test_kueues_exclusions_and_transformations_decide_the_charge(scene):
    scene.pod("a", requests={"cpu": "1", "example.com/mig": "2", "other.io/nic": "1"})
    mig = {"input": "example.com/mig", "strategy": "Replace", "outputs": {"memory": "5Gi"}}
    scene.configure_kueue(resources={"excludeResourcePrefixes": ["other.io/"], "transformations": [mig]})
    scene.refuse("does not cover other.io/nic", exclude_resource_prefixes=[])
    scene.succeed()
    assert scene.assignments("a")[0]["resourceUsage"] == {"cpu": "1", "memory": "10Gi"}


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
