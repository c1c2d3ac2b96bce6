"""What kueue_queues writes, in which order, and what it refuses."""

import json
from dataclasses import replace

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.claims import changed_since_plan
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.snapshot import read_work
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.view import as_planned
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.reasons import RISKS

from tests.support.queue_manifests import cluster_queue as cq
from tests.support.queue_manifests import cohort, flavor, manifest, priority_class
from tests.support.queue_manifests import local_queue as lq
from tests.unit.queues.paper import key_of, marked, ours, planned, refusals, running, waiting

WITHIN = {"preemption": {"withinClusterQueue": "LowerPriority"}}
RECLAIM = {"preemption": {"reclaimWithinCohort": "Any"}}
C = {"cohortName": "c"}
DRAIN, HOLD = {"stopPolicy": "HoldAndDrain"}, {"stopPolicy": "Hold"}
HELD = {"scheduling.batchops.io/hold": json.dumps({"format": 1, "run": "r", "previous": "None"})}
HELD_BEFORE = {"scheduling.batchops.io/hold": json.dumps({"format": 1, "run": "r", "previous": None})}


def checked(*flavors):
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": "check", "onFlavors": list(flavors)}]}}


def outcomes(result):
    return {str(key): step.outcome for key, step in result.steps.items()}


def order(result):
    return [key.name for stage in result.stages for key in stage]


RUN = [running("run")]
RIVAL = [*RUN, waiting()]
BORROWING = [cq("a", 2, **C), cq("b", **C, **RECLAIM)]
STOPPING = {
    "drain a ClusterQueue": ([cq("a")], [cq("a", **DRAIN)], RUN, "drain"),
    "drain a LocalQueue": ([cq("a")], [lq("a", **DRAIN)], RUN, "drain"),
    "drain the queue that the LocalQueue names now": (
        [cq("a"), cq("b"), lq("a", "b")],
        [cq("b", **DRAIN)],
        RUN,
        "drain",
    ),
    "relabel under a partial Job": (
        [cq("a")],
        [flavor(nodeLabels={"gpu": "a100"})],
        [running("run", partial=(("gpu", "t4"),))],
        "drain",
    ),
    "add a check": ([cq("a")], [cq("a", **checked())], RUN, "admission_checks"),
    "add a check to the queue that the LocalQueue names now": (
        [cq("a"), cq("b"), lq("a", "b")],
        [cq("b", **checked())],
        RUN,
        "admission_checks",
    ),
    "lead work to a queue with a check": (
        [cq("z"), cq("b", **checked())],
        [lq("z", "b")],
        [running("run", "z")],
        "admission_checks",
    ),
    "add a v1beta1 check": (
        [cq("a")],
        [cq("a", version="v1beta1", admissionChecks=["check"])],
        RUN,
        "admission_checks",
    ),
    "widen a check": ([cq("a", **checked("g"))], [cq("a", **checked("f"))], RUN, "admission_checks"),
    "turn preemption on": ([cq("a")], [cq("a", **WITHIN)], RIVAL, "preemption"),
    "turn it on beside a new hold": ([cq("a")], [lq("a", **HOLD), cq("a", **WITHIN)], RIVAL, "preemption"),
    "turn it on under an import's hold": (
        [marked(cq("a", **HOLD), annotations=HELD), marked(lq("a", **HOLD), annotations=HELD)],
        [cq("a", **WITHIN)],
        RIVAL,
        "preemption",
    ),
    "raise quota": ([cq("a", **WITHIN)], [cq("a", 6, **WITHIN)], RIVAL, "preemption"),
    "lift a hold": ([cq("a", **WITHIN), lq("a", **HOLD)], [lq("a", stopPolicy="None")], RIVAL, "preemption"),
    "create the rival's queue": ([cq("a", **WITHIN)], [lq("new", "a")], [*RUN, waiting("new")], "preemption"),
    "create a missing flavor": ([cq("a", flavor="h", **WITHIN)], [flavor("h")], RIVAL, "preemption"),
    "raise the rival's priority": (
        [cq("a", **WITHIN), priority_class("p", 0)],
        [priority_class("p", 5)],
        [*RUN, waiting(priority=0, priority_class="p")],
        "preemption",
    ),
    "lower its priority, though preemption goes off": (
        [cq("a", **WITHIN), priority_class("p", 9)],
        [cq("a"), priority_class("p", 0)],
        [running("run", priority=9, priority_class="p"), waiting()],
        "preemption",
    ),
    "turn reclaim on": ([cq("a", 2, **C), cq("b", **C)], BORROWING[1:], [*RUN, waiting("b", 0)], "preemption"),
    "lower quota in use": ([cq("a", **WITHIN)], [cq("a", 3, **WITHIN)], RUN, "preemption"),
    "replace the flavor in use": (
        [cq("a", **WITHIN), flavor(nodeLabels={"pool": "a"}), flavor("other-nodes", nodeLabels={"pool": "b"})],
        [cq("a", flavor="other-nodes", **WITHIN)],
        RUN,
        "preemption",
    ),
    "make it a borrower": ([cq("a", **C), BORROWING[1]], BORROWING[:1], RUN, "preemption"),
    "lend less": (BORROWING, [cq("b", limits={"lendingLimit": "1"}, **C, **RECLAIM)], RUN, "preemption"),
    "borrow less": (BORROWING, [cq("a", 2, limits={"borrowingLimit": "1"}, **C)], RUN, "preemption"),
    "the lender leaves": ([cq("a", 2, **C, **WITHIN), cq("b", **C)], [cq("b")], RUN, "preemption"),
    "join while over quota": ([cq("a", 2), BORROWING[1]], BORROWING[:1], RUN, "preemption"),
    "lower a cohort's quota": (
        [cq("a", 0, cohortName="team"), cohort("team", "c", 4), BORROWING[1]],
        [cohort("team", "c", 2)],
        RUN,
        "preemption",
    ),
}
HARMLESS = {
    "drain an idle queue": ([cq("a"), cq("b")], [cq("b", **DRAIN)], RUN),
    "hold": ([cq("a", **WITHIN)], [cq("a", **WITHIN, **HOLD)], RIVAL),
    "turn preemption off": ([cq("a", **WITHIN)], [cq("a")], RIVAL),
    "turn it on with nothing waiting": ([cq("a")], [cq("a", **WITHIN)], RUN),
    "turn it on with no stronger rival": ([cq("a")], [cq("a", **WITHIN)], [*RUN, waiting(priority=0)]),
    "turn it on with the rival held": ([cq("a"), lq("b", "a", **HOLD)], [cq("a", **WITHIN)], [*RUN, waiting("b")]),
    "turn it on under a hold that outlasts an import": (
        [cq("a"), marked(lq("a", **HOLD), annotations=HELD_BEFORE)],
        [cq("a", **WITHIN)],
        RIVAL,
    ),
    "create the rival's queue on hold": ([cq("a", **WITHIN)], [lq("new", "a", **HOLD)], [*RUN, waiting("new")]),
    "turn reclaim on with no borrower": ([cq("a", **C), cq("b", **C)], BORROWING[1:], [*RUN, waiting("b")]),
    "change a label": ([cq("a", **WITHIN)], [marked(cq("a", **WITHIN), labels={"x": "y"})], RIVAL),
    "add a queue for others": ([cq("a", **WITHIN)], [lq("new", "a")], RIVAL),
    "edit another tree": ([cq("a", **WITHIN), cq("b")], [cq("b", 9)], RIVAL),
    "quota 0 with no preemption": ([cq("a")], [cq("a", 0)], RIVAL),
    "lower quota to what is used": ([cq("a", 8, **WITHIN)], [cq("a", 4, **WITHIN)], RUN),
    "lend just enough": (BORROWING, [cq("b", limits={"lendingLimit": "2"}, **C, **RECLAIM)], RUN),
    "a check for another flavor": ([cq("a")], [cq("a", **checked("g"))], RUN),
    "a check where work is only charged": ([cq("a"), cq("b"), lq("a", "b")], [cq("a", **checked())], RUN),
    "lead work back to a check that it has had": (
        [cq("z", **checked())],
        [lq("z")],
        [running("run", "z", checks=frozenset(["check"]))],
    ),
    "relabel a flavor": ([cq("a")], [flavor(nodeLabels={"gpu": "a100"})], RUN),
}


@pytest.mark.parametrize(("live", "declared", "work", "risk"), STOPPING.values(), ids=STOPPING)
def test_an_edit_that_stops_work_is_refused_unless_that_risk_is_accepted(live, declared, work, risk):
    result = planned(live, declared, work, accepted=frozenset(RISKS) - {risk})
    step = result.steps[key_of(declared[-1])]
    assert (step.outcome, str(step.reason.code)) == ("failed", risk)
    assert "Job ns/run" in str(step.reason)
    assert str(step.reason).endswith(f"or add {risk} to accept_risks.")

    accepted = planned(live, declared, work, accepted=frozenset([risk]))
    assert not refusals(accepted)
    assert any("Job ns/run" in warning for warning in accepted.warnings)
    assert not refusals(planned(live, declared))


@pytest.mark.parametrize(("live", "declared", "work"), HARMLESS.values(), ids=HARMLESS)
def test_an_edit_that_stops_nothing_is_made(live, declared, work):
    assert set(outcomes(planned(live, declared, work)).values()) <= {"created", "updated"}


def test_quota_below_usage_is_a_warning_where_nothing_preempts():
    assert planned([cq("a")], [cq("a", 1)], RUN).warnings == (
        "ClusterQueue a would use more cpu on f than its own quota. "
        "Nothing is stopped, but new work must wait for room.",
    )


TOPOLOGY = manifest("Topology", "t", {"levels": [{"nodeLabel": "rack"}]})
AWARE = {"topologyName": "t", "nodeLabels": {"a": "b"}}


@pytest.mark.parametrize(
    ("live", "declared", "message"),
    [
        ([], [cohort("x", "x")], "a cycle (x -> x)"),
        ([cohort("y", "z"), cohort("z", "x")], [cohort("x", "y")], "a cycle (x -> y -> z -> x)"),
        ([cohort("y", "y")], [cq("a", cohortName="y")], "a cycle (y -> y)"),
        ([], [cq("a", flavor="h")], "It names ResourceFlavor h"),
        ([marked(flavor(), deletionTimestamp="now")], [cohort("x", cpus=1)], "It names ResourceFlavor f"),
        ([], [flavor(**AWARE)], "It names Topology t"),
        ([], [lq("a", "b")], "spec.clusterQueue of a LocalQueue is immutable"),
        ([TOPOLOGY], [manifest("Topology", "t", {"levels": [{"nodeLabel": "x"}]})], "spec.levels of a Topology is"),
        ([TOPOLOGY, flavor(**AWARE)], [flavor(nodeLabels={"a": "b"})], "spec.topologyName of a ResourceFlavor is"),
        ([], [lq("a", namespace="gone")], "Namespace gone does not exist"),
        ([], [cq("a", limits={"lendingLimit": "1"})], "It has a lendingLimit but is in no cohort"),
        ([marked(cq("a"), deletionTimestamp="now")], [cq("a")], "is being deleted"),
    ],
)
def test_what_is_unsound_is_refused_whatever_risks_are_accepted(live, declared, message):
    (step,) = planned(live, declared, accepted=frozenset(RISKS)).steps.values()
    assert step.outcome == "failed"
    assert message in str(step.reason)


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (cq("a", namespaceSelector=None), "would admit nothing, since it has no namespaceSelector"),
        (cq("a", admissionChecksStrategy={"admissionChecks": [{"name": "gone"}]}), "it names AdmissionCheck gone"),
        (lq("new"), "it names ClusterQueue new"),
        (lq("default", "b"), "blocks the undo of an import"),
    ],
)
def test_what_is_seldom_meant_gets_a_warning(declared, message):
    (warning,) = planned([cq("b")], [declared]).warnings
    assert message in warning


def test_holds_come_first_quota_is_given_before_it_is_taken_and_preemption_comes_last():
    live = [cq(name) for name in ("preempts", "less", "more", "held")] + [cohort("top", "sub"), cohort("sub")]
    declared = [
        lq("local", "more"),
        cq("preempts", 9, **WITHIN),
        cq("less", 1),
        cq("more", 9),
        cohort("sub", "top"),
        cohort("top"),
        flavor("aware", **AWARE),
        TOPOLOGY,
        cq("held", **HOLD),
    ]
    result = planned([*live, ours(cq("old", flavor="older")), ours(flavor("older"))], declared, prune=True)
    assert order(result) == ["held", "t", "aware", "top", "sub", "more", "less", "preempts", "local", "old", "older"]


@pytest.mark.parametrize(
    ("obsolete", "others", "work", "user"),
    [
        (lq("a"), [], [waiting()], "Job ns/rival"),
        (cq("z"), [], [running("run", "z")], "Job ns/run"),
        (cq("a"), [], [], "LocalQueue ns/a"),
        (cq("z", **C), [cq("a", 0, **C)], RUN, "ClusterQueue a"),
        (cohort("lender", "c", 4), [cq("a", 0, **C)], RUN, "ClusterQueue a"),
        (cohort("mid", "c"), [ours(cohort("lender", "mid", 4)), cq("a", 0, **C)], RUN, "Cohort lender"),
        (flavor(), [], RUN, "Job ns/run"),
        (flavor(), [ours(cq("a"))], [], "ClusterQueue a"),
        (cohort("top"), [ours(cohort("c", "top")), cq("z", **C)], [], "Cohort c"),
        (TOPOLOGY, [flavor(**AWARE)], [], "ResourceFlavor f"),
        (priority_class("p", 1), [], [waiting(priority_class="p")], "Job ns/rival"),
    ],
)
def test_what_is_in_use_is_not_pruned(obsolete, others, work, user):
    result = planned([*others, ours(obsolete)], [flavor("g")], work, prune=True, accepted=frozenset(RISKS))
    assert result.stages == ()
    assert str(result.steps[key_of(obsolete)].reason).endswith(f" {user}.")


def test_quota_that_no_work_needs_is_pruned_beside_a_cohort_that_stays():
    live = [cq("a", 0, **C), ours(cohort("c", cpus=4)), ours(cohort("spare", "c", 4)), ours(cq("idle", **C))]
    assert order(planned(live, [flavor()], RUN, prune=True)) == ["idle", "spare"]


def test_only_our_own_is_pruned_and_only_when_asked():
    live = [ours(cq("ours")), cq("theirs")]
    assert order(planned(live, [flavor()], prune=True)) == ["ours"]
    assert outcomes(planned(live, [flavor()])) == {"ResourceFlavor f": "unchanged", "ClusterQueue ours": "skipped"}


BY_FLUX = [{"manager": "kustomize-controller", "operation": "Apply", "fieldsV1": {"f:spec": {"f:stopPolicy": {}}}}]
DECLARED = {"scheduling.batchops.io/managed-fields": "spec.stopPolicy"}


@pytest.mark.parametrize(
    ("live", "declared", "fields"),
    [
        (cq("a", "1Gi"), cq("a", "1024Mi"), ""),
        (cq("a", fairSharing={"weight": 1}), cq("a", fairSharing={"weight": "1000m"}), ""),
        (flavor(tolerations=[{"key": "k"}]), flavor(tolerations=[{"key": "k", "value": ""}], nodeTaints=[]), ""),
        (flavor(nodeLabels={"a": "b", "c": ""}), flavor(nodeLabels={"a": "b"}), "spec.nodeLabels"),
        (flavor(), flavor(nodeLabels={}), ""),
        (flavor(nodeLabels={"a": "b"}), flavor(nodeLabels={}), "spec.nodeLabels"),
        (cq("z"), cq("z", namespaceSelector=None), "spec.namespaceSelector"),
        (cq("a", **C), cq("a"), "spec.cohortName"),
        (priority_class("p", 1), priority_class("p", 0), "value"),
        (marked(cq("a"), labels={"theirs": "x"}), cq("a"), ""),
        (lq("a", **HOLD), lq("a"), ""),
        (marked(lq("a", **HOLD), annotations=DECLARED), lq("a"), "spec.stopPolicy"),
        (marked(lq("a", **HOLD), managedFields=BY_FLUX), lq("a"), "spec.stopPolicy"),
        (marked(lq("a", **HOLD), annotations=HELD | DECLARED), lq("a", stopPolicy="None"), ""),
    ],
)
def test_only_a_difference_in_meaning_is_written(live, declared, fields):
    (step,) = planned([live], [declared]).steps.values()
    assert (step.outcome, str(step.reason or "")) == ("updated" if fields else "unchanged", fields)


OLD = {"cohort": "c", "flavorFungibility": {"whenCanBorrow": "Borrow", "whenCanPreempt": "Preempt"}}
NEW = {**C, "flavorFungibility": {"whenCanBorrow": "MayStopSearch", "whenCanPreempt": "MayStopSearch"}}
STRATEGY = {"admissionChecksStrategy": {"admissionChecks": [{"name": "x"}]}}


@pytest.mark.parametrize(
    ("declared", "served", "spec"),
    [
        (cq("a", version="v1beta1", admissionChecks=["x"], **OLD), "v1beta2", NEW | STRATEGY),
        (cq("a", **NEW, **STRATEGY), "v1beta1", OLD | STRATEGY),
    ],
)
def test_a_manifest_is_written_in_the_served_version(declared, served, spec):
    written = planned([], [declared], version=served).after[key_of(declared)]
    assert (written["apiVersion"], written["spec"]) == (f"kueue.x-k8s.io/{served}", cq("a", **spec)["spec"])


def test_the_served_schema_gives_defaults_and_types():
    fields = {
        "mode": {"type": "string", "enum": ["A", "B"], "default": "A"},
        "count": {"type": "integer"},
        "on": {"type": "boolean"},
    }
    schemas = {"ResourceFlavor": {"properties": {"spec": {"type": "object", "properties": fields}}}}
    result = planned([], [flavor(count="3", on="false")], schemas=schemas)
    assert result.after[key_of(flavor())]["spec"] == {"mode": "A", "count": 3, "on": False}
    (step,) = planned([], [flavor(mode="C")], schemas=schemas).steps.values()
    assert str(step.reason) == "objects[0].spec.mode: spec.mode is 'C'. Use one of A, B."


def test_a_workload_is_read_as_its_job():
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "run", "uid": "2"}
    template = {"spec": {"containers": [], "nodeSelector": {"gpu": "t4"}}}
    assignment = {"name": "main", "count": 4, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": "4"}}
    workload = {
        "metadata": {"namespace": "ns", "name": "w", "uid": "1", "resourceVersion": "1", "ownerReferences": [owner]},
        "spec": {
            "queueName": "a",
            "priority": 5,
            "priorityClassRef": {"group": "kueue.x-k8s.io", "name": "p"},
            "podSets": [{"name": "main", "count": 8, "template": template}],
        },
        "status": {
            "admission": {"clusterQueue": "a", "podSetAssignments": [assignment]},
            "admissionChecks": [{"name": "check", "state": "Ready"}],
            "conditions": [{"type": "Admitted", "status": "True"}],
        },
    }
    work = running("run", priority=5, priority_class="p", partial=(("gpu", "t4"),), checks=frozenset(["check"]))
    assert work.requests == {"cpu"}
    assert read_work(workload) == work
    workload["status"]["conditions"].append({"type": "Evicted", "status": "True"})
    assert read_work(workload) == replace(work, running=False, waiting=True)
    workload["status"]["conditions"].append({"type": "Finished", "status": "True"})
    assert read_work(workload) is None


@pytest.mark.parametrize(
    ("live", "declared", "options", "subject", "code"),
    [
        ([], [cohort("x", "x")], {}, cohort("x"), "cohort_cycle"),
        ([], [cq("a", flavor="h")], {}, cq("a"), "missing_reference"),
        ([], [lq("a", "b")], {}, lq("a"), "immutable_field"),
        ([], [lq("a", namespace="gone")], {}, lq("a", namespace="gone"), "missing_namespace"),
        ([], [cq("a", limits={"lendingLimit": "1"})], {}, cq("a"), "limit_without_cohort"),
        ([ours(cq("z"))], [flavor()], {}, cq("z"), "prune_off"),
        ([ours(cq("z"))], [flavor()], {"prune": True}, cq("z"), "undeclared"),
        ([ours(cq("a"))], [flavor()], {"prune": True}, cq("a"), "in_use"),
    ],
)
def test_each_verdict_has_its_code(live, declared, options, subject, code):
    assert str(planned(live, declared, **options).steps[key_of(subject)].reason.code) == code


@pytest.mark.parametrize(
    ("then", "now", "changed"),
    [
        (None, None, False),
        (lq("a"), lq("a") | {"status": {"pendingWorkloads": 1}}, False),
        (lq("a"), lq("a", stopPolicy="None"), False),
        (lq("a"), lq("a", **HOLD), True),
        (lq("a", **HOLD), marked(lq("a", **HOLD), annotations=HELD), True),
        (None, flavor(), True),
        (flavor(), None, True),
    ],
)
def test_a_write_is_tried_again_only_on_the_object_that_the_plan_judged(then, now, changed):
    assert changed_since_plan(then, now) is changed


def test_the_plan_of_an_import_is_told_what_comes_and_what_goes():
    result = planned([ours(cq("old"))], [flavor(), cq("new")], prune=True)
    told = {
        obj["metadata"]["name"]: "deletionTimestamp" in obj["metadata"] for obj in as_planned(result.steps.values())
    }
    assert told == {"new": False, "old": True}
