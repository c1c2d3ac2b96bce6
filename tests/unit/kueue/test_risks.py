"""The dangers that lie in a queue, at the plan and when it is checked again."""

from dataclasses import replace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.importing import plan_import
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.risks.recheck import Recheck

from sandbox import objects as make
from tests.support.paper import NS, Paper, verdicts
from tests.support.safety import QUEUE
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
    assert words in str(objection) if words else objection is None


@pytest.mark.parametrize(
    ("priority", "queue", "meanwhile", "refused"),
    [
        (1, "main", lambda paper, job: None, True),
        (0, "main", lambda paper, job: None, False),
        (1, "elsewhere", lambda paper, job: None, False),
        (1, "main", lambda paper, job: paper.workload("made", job, holds={"cpu": "1"}), False),
        (1, "main", lambda paper, job: paper.objects.remove(paper.get("WorkloadPriorityClass", "", "its")), False),
        (1, "main", lambda paper, job: job["metadata"].update(ownerReferences=make.owned_by(paper.job("up"))), False),
    ],
)
def test_a_job_that_kueue_has_yet_to_see_is_a_rival(priority, queue, meanwhile, refused):
    paper = Paper(preemption={"withinClusterQueue": "LowerPriority"})
    paper.pod("a")
    options, steps = paper.options(), paper.plan().steps
    planned = paper.snapshot(options)
    meanwhile(paper, paper.job("urgent", {QUEUE: queue, **paper.priority("its", priority)}))
    current = paper.snapshot(options)
    waiting = [work.lead for work in current.works if work.lead.name == "urgent"]
    objection = Recheck(planned, current, options, steps, waiting).objection(*steps)
    assert "ns/job-urgent" in str(objection) if refused else objection is None


@pytest.mark.parametrize(
    ("policies", "queue", "weakest", "refused"),
    [
        ({"withinClusterQueue": "LowerPriority"}, "main", {"priority": 0, "holds": {"cpu": "1"}}, True),
        ({"withinClusterQueue": "LowerPriority"}, "main", {"priority": 500, "holds": {"cpu": "1"}}, False),
        ({"withinClusterQueue": "LowerPriority"}, "main", {"priority": 0, "holds": {GPU: "1"}}, False),
        ({}, "main", {"priority": 0, "holds": {"cpu": "1"}}, False),
        ({}, "sibling", {"priority": 0, "holds": {"cpu": "1"}}, True),
    ],
)
def test_a_move_frees_what_a_rival_needs_to_preempt_a_bystander(policies, queue, weakest, refused):
    paper = Paper(cohortName="c", preemption=policies)
    for name, spec in (("sibling", {"cohortName": "c", "preemption": {"reclaimWithinCohort": "Any"}}), ("new", {})):
        paper.add(make.cluster_queue(name, {"any": ROOMY}, **spec))
        paper.add(make.local_queue(NS, name, name))
    paper.pod("a", paper.priority("high", 1000))
    paper.import_all()
    paper.workload("theirs", **weakest)
    paper.workload("rival", queue=queue, priority=500)
    move = {"move": True, "rules": [{"toLocalQueue": "new"}]}
    verdict = verdicts(paper.plan(**move))["a"]
    assert "could preempt Workload ns/theirs" in verdict if refused else verdict == "imported"
    assert verdicts(paper.plan(**move, accept_risks=["preemption"])) == {"a": "imported"}


@pytest.mark.parametrize(("teams", "queues"), [({"a": "new"}, ["new"]), ({"a": "main"}, []), ({"b": "new"}, [])])
def test_a_move_follows_the_label_of_the_namespace(paper, teams, queues):
    paper.add(make.local_queue(NS, "new", "cq"))
    paper.namespaces[NS]["team"] = "a"
    paper.pod("a")
    paper.import_all()
    mapping = {"rules": None, "queue_label": "team", "queue_mapping": teams}
    assert verdicts(paper.plan(**mapping)) == {"a": "unchanged"}
    plan = paper.plan(move=True, **mapping)
    assert [step.queue for step in plan.steps] == queues
    assert verdicts(plan) == {"a": "imported" if queues else "unchanged"}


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
