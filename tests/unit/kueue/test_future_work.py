"""Which Deployments, StatefulSets and CronJobs get the queue label."""

import json

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.freezing import start_patch
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.pairing import (
    kept_together,
    without_sources,
)

from sandbox import objects as make
from tests.support.paper import NOW, NS, Paper, verdicts, warned
from tests.support.safety import QUEUE
from tests.support.scene import GPU

CLASS = "kueue.x-k8s.io/priority-class"
SETTLED = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1}


def running(paper, kind, **pod):
    controller = paper.add(make.controller(kind, NS, "c", replicas=1) | {"status": dict(SETTLED)})
    parent = paper.controller("ReplicaSet", "c-1", owner=controller) if kind == "Deployment" else controller
    paper.pod("c-0", owner=parent, **pod)
    return controller


def decided(paper, **options):
    plan = paper.plan(future_work=True, **options)
    return verdicts(plan).get("c") or {step.work.lead.name: step.labels for step in plan.future}.get("c")


def queue_all(paper):
    """Write down what a run with future_work leaves. Returns the Workloads."""
    future, workloads = paper.plan(future_work=True).future, paper.import_all(future_work=True)
    for step in future:
        holder = step.source.obj
        record = {"format": 1, "labels": step.labels, "before": {"labels": {}, "annotations": {}}, "frozen": None}
        holder["metadata"]["annotations"] = {"scheduling.batchops.io/future-work": json.dumps(record)}
        for key in step.source.kind.labels_path:
            holder[key] = holder.get(key) or {}
            holder = holder[key]
        holder |= step.labels
    return workloads


def by_gitops(field):
    return [{"manager": "argocd-controller", "operation": "Apply", "fieldsV1": {"f:spec": {f"f:{field}": {}}}}]


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("Deployment", lambda c, _: c["spec"].update(paused=True), "It is paused"),
        ("Deployment", lambda c, _: c["status"].update(updatedReplicas=0), "in a rollout"),
        ("Deployment", lambda c, _: c["metadata"].update(generation=2), "in a rollout"),
        ("Deployment", lambda c, _: c["metadata"].update(managedFields=by_gitops("paused")), "would revert its paused"),
        ("Deployment", lambda c, _: c["metadata"].update(labels={QUEUE: "main"}), "already queues its work"),
        ("Deployment", lambda c, _: c["spec"]["template"]["metadata"]["labels"].update({QUEUE: "q"}), "template has"),
        ("Deployment", lambda _, p: p.configuration.clear(), "does not manage this kind"),
        ("Deployment", lambda _, p: p.all("Pod")[0].update(status={}), "until all its pods"),
        (
            "StatefulSet",
            lambda c, _: c["spec"].update(updateStrategy={"rollingUpdate": {"partition": 1}}),
            "partitioned",
        ),
        ("StatefulSet", lambda c, _: c["metadata"].update(managedFields=by_gitops("updateStrategy")), "would revert"),
        ("StatefulSet", lambda _, p: p.import_all(), "imported one by one"),
    ],
)
def test_what_is_skipped(paper, kind, change, words):
    controller = running(paper, kind)
    assert decided(paper) == {QUEUE: "main"}
    change(controller, paper)
    assert decided(paper).startswith("skipped")
    assert words in decided(paper)


@pytest.mark.parametrize(
    ("version", "queued"), [("v0.15.5", False), ("v0.15.6", True), ("v0.16.2", False), (None, False)]
)
def test_a_stateful_set_needs_a_kueue_that_names_its_workload_as_we_do(paper, version, queued):
    running(paper, "StatefulSet")
    assert (decided(paper, kueue_version=version) == {QUEUE: "main"}) == queued


def test_the_pods_of_a_stateful_set_become_its_group(paper):
    running(paper, "StatefulSet")
    (step,) = paper.plan(future_work=True).steps
    assert step.workload_key[1].startswith("statefulset-c-")
    assert [(each.name, each.count) for each in step.assignments] == [("main", 1)]
    assert "LeaderWorkerSet" not in warned(paper.plan(future_work=True))


def test_a_cron_job_with_nothing_running_is_mapped_by_its_own_labels(paper):
    paper.add(make.controller("CronJob", NS, "c", {"team": "a"}))
    paper.priority("high", 9)
    assert "No mapping" in decided(paper, rules=[])
    assert "ns/gone does not exist" in decided(paper, rules=[{"toLocalQueue": "gone"}])
    assert decided(paper, label_selector="team=b") is None
    rules = [{"match": {"ownerLabels": {"team": "a"}}, "toLocalQueue": "main", "toPriorityClass": "high"}]
    (step,) = paper.plan(future_work=True, rules=rules).future
    labels = start_patch(step.source, step.labels)["spec"]["jobTemplate"]["metadata"]["labels"]
    assert labels == {QUEUE: "main", "kueue.x-k8s.io/priority-class": "high"}


def test_the_leak_is_told_before_and_after_the_import_until_it_is_closed(paper):
    running(paper, "Deployment", requests={"nvidia.com/gpu": "8"})
    assert "Deployment ns/c is not queued, so 8 nvidia.com/gpu will leak" in warned(paper.plan())
    paper.import_all()
    assert "8 nvidia.com/gpu will leak" in warned(paper.plan())
    assert "leak" not in warned(paper.plan(future_work=True))


def test_a_controller_waits_for_pods_that_are_not_even_selected(paper):
    running(paper, "Deployment")["metadata"]["labels"] = {"on": "controller"}
    assert "until all its pods" in decided(paper, label_selector="on=controller")


def test_the_pods_of_a_stateful_set_do_not_become_a_group_without_it(paper):
    running(paper, "StatefulSet")
    plan = paper.plan(future_work=True)
    assert (len(plan.steps), without_sources(plan, [(plan.future[0], "No.")]).all_steps) == (1, ())


@pytest.mark.parametrize("state", ["present", "absent"])
@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (None, "CronJob Deployment StatefulSet"),
        (["Pod"], "Deployment StatefulSet"),
        (["Job"], "CronJob"),
        (["JobSet"], ""),
    ],
)
def test_a_source_goes_with_the_kind_that_it_creates(paper, state, kinds, expected):
    for kind in ("CronJob", "Deployment", "StatefulSet"):
        idle = make.controller(kind, NS, kind.lower(), replicas=0)
        paper.add(idle | {"status": {"observedGeneration": 1}})
    if state == "absent":
        queue_all(paper)
    plan = paper.plan(future_work=True, state=state, kinds=kinds)
    assert ([step.source.kind.name for step in plan.future], plan.verdicts) == (expected.split(), ())


def give_it_to_kueue(pod, workload):
    del pod["metadata"]["annotations"]["scheduling.batchops.io/added"]
    pod["metadata"]["annotations"]["kueue.x-k8s.io/pod-suspending-parent"] = "statefulset"
    workload["metadata"]["labels"] = {}


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (give_it_to_kueue, {}),
        (lambda pod, _: pod["metadata"].update(deletionTimestamp=NOW), {}),
        (lambda *_: None, {"label_selector": "on=controller"}),
    ],
)
def test_a_stateful_set_stays_queued_while_its_group_does(paper, change, options):
    running(paper, "StatefulSet")["metadata"]["labels"] = {"on": "controller"}
    (workload,) = queue_all(paper)
    assert len(paper.plan(state="absent").all_steps) == 2
    change(paper.get("Pod", NS, "c-0"), workload)
    plan = paper.plan(state="absent", **options)
    assert plan.all_steps == ()
    assert verdicts(plan)["c"].startswith("failed: Its pods would stay Kueue's as a group")


@pytest.mark.parametrize("state", ["present", "absent"])
@pytest.mark.parametrize("refused", [0, 1])
def test_a_stateful_set_and_its_group_are_refused_together(paper, state, refused):
    running(paper, "StatefulSet")
    if state == "absent":
        queue_all(paper)
    plan = paper.plan(future_work=True, state=state)
    assert kept_together(plan) == plan
    assert kept_together(plan.without([(plan.all_steps[refused], "No.")])).all_steps == ()


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_pods_get_the_priority_class_that_their_controller_will_hand_down(paper, kind):
    running(paper, kind)["metadata"]["labels"] = paper.priority("high", 1000)
    paper.priority("low", 1)
    assert [step.priority.value for step in paper.plan().steps] == [0]
    (step,) = paper.plan(future_work=True).steps
    assert (step.priority.value, step.patch(step.work.lead)["metadata"]["labels"][CLASS]) == (1000, "high")
    assert decided(paper) == {QUEUE: "main"}

    plan = paper.plan(future_work=True, rules=[{"toLocalQueue": "main", "toPriorityClass": "low"}])
    assert ["is high, but a rule says low" in verdict for verdict in verdicts(plan).values()] == [True, True]

    paper.get("Pod", NS, "c-0")["metadata"]["labels"] = {CLASS: "low"}
    assert "the priority 1000 of high, and could preempt what runs now at 1." in decided(paper)
    assert len(paper.plan(future_work=True).steps) == (kind == "Deployment")


@pytest.mark.parametrize("by_rule", [False, True])
@pytest.mark.parametrize(("value", "queued"), [(1, False), (0, True), (-1, True)])
def test_a_controller_is_not_queued_above_its_imported_pods(paper, by_rule, value, queued):
    controller, label = running(paper, "Deployment"), paper.priority("class", value)
    paper.import_all()
    controller["metadata"]["labels"] = {} if by_rule else label
    decision = decided(paper, rules=[{"toLocalQueue": "main"} | ({"toPriorityClass": "class"} if by_rule else {})])
    assert QUEUE in decision if queued else decision.startswith("skipped: Its new work would have the priority 1 ")


@pytest.mark.parametrize("kind", ["Deployment", "CronJob"])
def test_the_class_that_an_idle_controller_names_must_exist(paper, kind):
    idle = paper.add(make.controller(kind, NS, "c", replicas=0) | {"status": {"observedGeneration": 1}})
    idle["spec"].get("jobTemplate", idle).setdefault("metadata", {})["labels"] = {CLASS: "gone"}
    assert decided(paper) == "failed: WorkloadPriorityClass gone does not exist. Create it."


TAINT = {"key": "spot", "effect": "NoSchedule"}


def asks_for(resource):
    return {"containers": [{"name": "main", "resources": {"limits": {resource: "1"}}}]}


@pytest.mark.parametrize("kind", ["CronJob", "Deployment", "StatefulSet"])
@pytest.mark.parametrize(
    ("pod", "flavor", "words"),
    [
        (asks_for("example.com/fpga"), {}, "does not cover example.com/fpga"),
        (asks_for(GPU), {}, f"the flavor any has no quota for {GPU}"),
        ({"resourceClaims": [{"name": "a", "resourceClaimName": "mine"}]}, {}, "name the claim mine"),
        ({}, {"nodeTaints": [TAINT]}, "does not tolerate the taint spot"),
        ({"nodeSelector": {"pool": "a"}}, {"nodeLabels": {"pool": "b"}}, "selects another pool than the flavor any"),
        ({"tolerations": [TAINT]}, {"nodeTaints": [TAINT]}, None),
        ({"nodeSelector": {"zone": "a"}}, {"nodeLabels": {"pool": "b"}}, None),
    ],
)
def test_work_that_could_never_be_admitted_is_not_queued(kind, pod, flavor, words):
    paper = Paper({"cpu": "9", GPU: "0"})
    paper.all("ResourceFlavor")[0]["spec"] = flavor
    spec = paper.add(make.controller(kind, NS, "c", replicas=0) | {"status": {"observedGeneration": 1}})["spec"]
    (spec["jobTemplate"]["spec"] if kind == "CronJob" else spec)["template"]["spec"] |= pod
    decision = decided(paper)
    assert decision.startswith("failed") and words in decision if words else decision == {QUEUE: "main"}


def test_a_toleration_that_only_the_pods_have_counts(paper):
    paper.all("ResourceFlavor")[0]["spec"] = {"nodeTaints": [TAINT]}
    running(paper, "Deployment", tolerations=[TAINT])
    assert decided(paper) == {QUEUE: "main"}


def test_a_namespace_that_the_queue_does_not_select_is_told_with_nothing_running():
    paper = Paper(namespaceSelector={"matchLabels": {"team": "other"}})
    paper.add(make.controller("CronJob", NS, "c"))
    assert "namespaceSelector of ClusterQueue cq does not match ns" in warned(paper.plan(future_work=True))


@pytest.mark.parametrize(("cpus", "grouped"), [("1000m", True), ("3", False)])
def test_pods_of_different_sizes_do_not_become_a_group(paper, cpus, grouped):
    controller = running(paper, "StatefulSet")
    controller["spec"]["replicas"] = 2
    controller["status"] |= {"replicas": 2, "updatedReplicas": 2}
    paper.pod("c-1", owner=controller, requests={"cpu": cpus})
    assert [step.work.is_group for step in paper.plan(future_work=True).steps] == ([True] if grouped else [False] * 2)
    assert paper.quota("cpu", future_work=True) == {("cq", "any"): ("0", "2" if grouped else "4")}
    if not grouped:
        assert decided(paper).startswith("skipped: Its pods differ in what they request")
        paper.import_all(future_work=True)
        assert paper.plan(future_work=True).all_steps == ()


def test_a_skip_rule_does_not_take_a_queued_controller_back_and_says_so(paper):
    paper.add(make.controller("CronJob", NS, "c"))
    queue_all(paper)
    plan = paper.plan(future_work=True, rules=[{"skip": True}])
    assert (plan.all_steps, verdicts(plan)["c"][:7]) == ((), "skipped")
    assert "ns/c: a rule skips it, but it is already imported" in warned(plan)
