"""The dangers that lie in a queue, at the plan and when it is checked again."""

from dataclasses import replace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.importing import plan_import
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.recheck import Recheck

from sandbox import objects as make
from tests.support.paper import NS, Paper, verdicts
from tests.support.scene import GPU, ROOMY


@pytest.mark.parametrize(
    ("policy", "rival", "refused"),
    [
        ("Never", 100, False),
        ("LowerPriority", 0, False),
        ("LowerPriority", 1, True),
        ("LowerOrNewerEqualPriority", 0, True),
        ("LowerOrNewerEqualPriority", -1, False),
    ],
)
def test_a_pending_workload_that_could_preempt(policy, rival, refused):
    paper = Paper(preemption={"withinClusterQueue": policy})
    paper.pod("a")
    paper.workload("rival", priority=rival)
    assert (f"ns/rival (priority {rival}) is pending" in verdicts(paper.plan())["a"]) == refused
    assert verdicts(paper.plan(accept_risks=["preemption"])) == {"a": "imported"}


def with_sibling(policy, cohort="c"):
    paper = Paper(cohortName="c")
    paper.add(make.cluster_queue("b", {"any": ROOMY}, cohortName=cohort, preemption={"reclaimWithinCohort": policy}))
    paper.add(make.local_queue(NS, "sibling", "b"))
    paper.workload("waiting", queue="sibling", priority=50)
    return paper


@pytest.mark.parametrize(("gpus", "refused"), [("100", False), ("101", True)])
def test_a_cohort_can_reclaim_only_what_is_borrowed(gpus, refused):
    paper = with_sibling("Any")
    paper.pod("a", requests={GPU: gpus})
    assert ("pending in ClusterQueue b" in verdicts(paper.plan())["a"]) == refused


@pytest.mark.parametrize("field", ["parentName", "parent"])
def test_a_cohort_reaches_as_far_as_its_tree(field):
    paper = with_sibling("Any", cohort="child")
    paper.pod("a", requests={GPU: "101"})
    assert verdicts(paper.plan()) == {"a": "imported"}
    paper.add({"kind": "Cohort", "metadata": {"name": "child"}, "spec": {field: "c"}})
    assert "pending in ClusterQueue b" in verdicts(paper.plan())["a"]


@pytest.mark.parametrize(
    ("priority", "holds", "refused"), [(10, {GPU: "60"}, True), (90, {GPU: "60"}, False), (10, {"cpu": "1"}, False)]
)
def test_the_risk_is_that_of_the_weakest_work_that_the_import_makes_borrow(priority, holds, refused):
    paper = with_sibling("LowerPriority")
    paper.workload("theirs", priority=priority, holds=holds)
    paper.pod("a", paper.priority("high", 1000), requests={GPU: "101"})
    assert ("could preempt Workload ns/theirs" in verdicts(paper.plan())["a"]) == refused


@pytest.mark.parametrize(
    ("controller", "accepted", "words"),
    [
        ("example.com/x", [], "has admission checks"),
        ("example.com/x", ["admission_checks"], "imported"),
        ("kueue.x-k8s.io/multikueue", ["admission_checks"], "MultiKueue"),
    ],
)
def test_admission_checks(controller, accepted, words):
    paper = Paper(admissionChecksStrategy={"admissionChecks": [{"name": "check"}]})
    paper.add({"kind": "AdmissionCheck", "metadata": {"name": "check"}, "spec": {"controllerName": controller}})
    paper.pod("a")
    assert words in verdicts(paper.plan(accept_risks=accepted))["a"]


def test_a_hold_would_cancel_reservations(paper):
    paper.pod("a")
    paper.queue["status"] = {"reservingWorkloads": 2, "admittedWorkloads": 1}
    assert "would cancel quota reservations" in verdicts(paper.plan())["a"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda _: None, None),
        (lambda p: p.workload("harmless", priority=0), None),
        (lambda p: p.workload("urgent", priority=1), "could preempt it"),
        (lambda p: p.cluster_queue["spec"].update(stopPolicy="HoldAndDrain"), "HoldAndDrain"),
        (lambda p: p.cluster_queue["spec"].update(resourceGroups=[make.resource_group({"b": ROOMY})]), "otherwise"),
        (lambda p: p.cluster_queue["spec"].update(admissionChecks=["late"]), "has admission checks"),
        (lambda p: p.objects.remove(p.queue), "does not exist"),
    ],
)
def test_what_comes_about_after_the_plan(change, words):
    before, after = (Paper(preemption={"withinClusterQueue": "LowerPriority"}) for _ in range(2))
    for paper in (before, after):
        paper.pod("a")
        paper.add(make.flavor("b"))
    change(after)
    options, steps = before.options(), before.plan().steps
    objection = Recheck(before.snapshot(options), after.snapshot(options), options, steps).objection(*steps)
    assert words in objection if words else objection == ""


@pytest.mark.parametrize(
    ("hooks", "frameworks", "options", "refused"),
    [
        ([{"name": "vpod.kb.io"}], ["pod"], {}, True),
        ([], ["pod"], {}, True),
        ([{"name": "vpod.kb.io"}], ["batch/job"], {}, False),
        ([{"name": "vpod.kb.io", "namespaceSelector": {"matchLabels": {"a": "b"}}}], ["pod"], {}, False),
        ([{"name": "vpod.kb.io"}], ["pod"], {"webhook_exemption": True}, False),
    ],
)
def test_a_plan_that_may_only_read_foresees_the_refusal_of_kueues_webhook(paper, hooks, frameworks, options, refused):
    paper.pod("a")
    paper.configuration = {"integrations": {"frameworks": frameworks}}
    paper.queue["status"] = {"conditions": [{"type": "Active"}]}
    options = paper.options(probe_writes=False, **options)
    plan = plan_import(replace(paper.snapshot(options), webhooks=({"webhooks": hooks},)), options)
    assert ("kueue_import_webhook_exemption=true" in verdicts(plan)["a"]) == refused
