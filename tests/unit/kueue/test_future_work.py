"""Which Deployments, StatefulSets and CronJobs get the queue label."""

import json

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.future_work.freezing import start_patch

from sandbox import objects as make
from tests.support.paper import NS, Paper, verdicts, warned
from tests.support.safety import QUEUE
from tests.support.scene import GPU

CLASS = "kueue.x-k8s.io/priority-class"
LIMIT = "kueue.x-k8s.io/max-exec-time-seconds"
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
        ("Deployment", lambda c, _: c["spec"]["template"]["metadata"]["labels"].update({LIMIT: "9"}), "risk deadline"),
    ],
)
def test_what_is_skipped(paper, kind, change, words):
    controller = running(paper, kind)
    assert decided(paper) == {QUEUE: "main"}
    change(controller, paper)
    assert decided(paper).startswith("skipped")
    assert words in decided(paper)


def test_a_stateful_set_is_never_queued_and_its_pods_are_imported_one_by_one(paper):
    running(paper, "StatefulSet")
    plan = paper.plan(future_work=True)
    assert decided(paper).startswith("skipped: Kueue would stop all the pods of a queued StatefulSet")
    assert ([step.work.is_single_pod for step in plan.steps], plan.future) == ([True], ())
    assert "StatefulSet ns/c is not queued, so 1 cpu will leak out of the queues. Only a later import" in warned(plan)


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


@pytest.mark.parametrize("state", ["present", "absent"])
@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        (None, "CronJob Deployment"),
        (["Pod"], "Deployment"),
        (["Job"], "CronJob"),
        (["JobSet"], ""),
    ],
)
def test_a_source_goes_with_the_kind_that_it_creates(paper, state, kinds, expected):
    for kind in ("CronJob", "Deployment"):
        idle = make.controller(kind, NS, kind.lower(), replicas=0)
        paper.add(idle | {"status": {"observedGeneration": 1}})
    if state == "absent":
        queue_all(paper)
    plan = paper.plan(future_work=True, state=state, kinds=kinds)
    assert ([step.source.kind.name for step in plan.future], plan.verdicts) == (expected.split(), ())


def test_pods_get_the_priority_class_that_their_controller_will_hand_down(paper):
    running(paper, "Deployment")["metadata"]["labels"] = paper.priority("high", 1000)
    paper.priority("low", 1)
    assert [step.priority.value for step in paper.plan().steps] == [0]
    (step,) = paper.plan(future_work=True).steps
    assert (step.priority.value, step.patch(step.work.lead)["metadata"]["labels"][CLASS]) == (1000, "high")
    assert decided(paper) == {QUEUE: "main"}

    plan = paper.plan(future_work=True, rules=[{"toLocalQueue": "main", "toPriorityClass": "low"}])
    assert ["is high, but a rule says low" in verdict for verdict in verdicts(plan).values()] == [True, True]

    paper.get("Pod", NS, "c-0")["metadata"]["labels"] = {CLASS: "low"}
    assert "the priority 1000 of high, and could preempt what runs now at 1." in decided(paper)
    assert len(paper.plan(future_work=True).steps) == 1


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


@pytest.mark.parametrize("kind", ["CronJob", "Deployment"])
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


def test_a_source_is_not_queued_in_a_namespace_that_the_queue_does_not_select():
    paper = Paper(namespaceSelector={"matchLabels": {"team": "other"}})
    paper.add(make.controller("CronJob", NS, "c"))
    assert "would never admit its new work: its namespaceSelector does not match ns" in decided(paper)


def test_a_cron_job_is_not_queued_if_its_jobs_are_larger_than_all_the_quota():
    paper = Paper({"cpu": "3"})
    paper.add(make.controller("CronJob", NS, "c"))["spec"]["jobTemplate"]["spec"] |= {
        "parallelism": 4,
        "completions": 4,
    }
    paper.add(
        make.controller("Deployment", NS, "d", replicas=4) | {"status": SETTLED | {"replicas": 4, "updatedReplicas": 4}}
    )
    assert "it needs 4 cpu, and can have at most 3" in decided(paper)
    assert [step.work.lead.name for step in paper.plan(future_work=True).future] == ["d"]


@pytest.mark.parametrize("kind", ["Deployment", "CronJob"])
def test_a_move_takes_a_queued_source_and_its_pods_along(paper, kind):
    running(paper, kind) if kind == "Deployment" else paper.add(make.controller(kind, NS, "c"))
    queue_all(paper)
    paper.add(make.local_queue(NS, "other", "cq"))
    rules = [{"toLocalQueue": "other"}]
    assert decided(paper, rules=rules).endswith("not other. Map it there, or set move.")
    plan = paper.plan(future_work=True, move=True, rules=rules)
    assert [(step.old_queue, step.labels) for step in plan.future] == [("main", {QUEUE: "other"})]
    assert [step.current.queue for step in plan.steps] == ["main"] * (kind == "Deployment")
    assert paper.plan(move=True, rules=rules).steps == ()


def test_a_pod_that_a_queued_deployment_made_without_the_marks_is_imported_however_new(paper):
    running(paper, "Deployment")
    queue_all(paper)
    paper.pod("late", owner=paper.get("ReplicaSet", NS, "c-1"))
    (step,) = paper.plan(created_before="2025-01-01").steps
    assert step.patch(step.work.lead)["metadata"]["annotations"]["kueue.x-k8s.io/pod-suspending-parent"] == "deployment"


def test_a_skip_rule_does_not_take_a_queued_controller_back_and_says_so(paper):
    paper.add(make.controller("CronJob", NS, "c"))
    queue_all(paper)
    plan = paper.plan(future_work=True, rules=[{"skip": True}])
    assert (plan.all_steps, verdicts(plan)["c"][:7]) == ((), "skipped")
    assert "ns/c: a rule skips it, but it is already imported" in warned(plan)
