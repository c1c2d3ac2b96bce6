"""The model against recorded answers of Kueue, and where it must say that it cannot tell."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission import state
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.reasons import NotAdmitted
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.verdict import Outcome, judge
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.snapshot import Catalog

from sandbox import objects as make
from tests.support.cohort_scenes import disagreement, model_of

RECORDED = [json.loads(line) for line in Path(__file__).with_name("kueue_answers.jsonl").read_text().splitlines()]
PREEMPTING = {"withinClusterQueue": "LowerPriority"}


@pytest.mark.parametrize("record", RECORDED, ids=lambda record: record["scene"]["name"])
def test_the_model_says_what_kueue_did(record):
    queues, request = model_of(record["scene"])
    verdict = judge(queues, request)
    assert verdict.outcome is not Outcome.UNKNOWN
    assert disagreement(record["scene"], record["kueue"]) == ""
    assert judge(queues, request) == verdict, "a question must leave the snapshot as it was"


def verdict_for(pods, *, used=0, min_count=None, topology=None, flavor=None, fair_sharing=False, **spec):
    """For pods of 1 CPU, in a ClusterQueue of 4 CPUs where work of a lower priority has some."""
    queue = make.cluster_queue("cq", {"f": {"cpu": "4"}}, **spec)
    catalog = Catalog({"cq": queue}, {"f": make.flavor("f", **(flavor or {}))}, topologies={"t": ("rack",)})
    held = state.Reservation("held", "cq", 0, {("f", "cpu"): Fraction(used)}, 0, 0, evicted=False)
    pod_set = state.PodSetRequest(pods, {"cpu": Fraction(1)}, {}, min_count, topology or {})
    request = state.Request("cq", "ns", {}, 1, 1, (pod_set,))
    return judge(state.Queues(catalog, [held], fair_sharing=fair_sharing), request)


def test_a_reason_has_its_figures():
    (reason,) = verdict_for(3, used=2).reasons
    assert (reason.code, reason["flavor"], reason["resource"]) == (NotAdmitted.QUOTA_IN_USE, "f", "cpu")
    assert (reason["needed"].value, reason["available"].value) == (3, 2)
    assert str(reason) == "it needs 3 cpu, and 2 of the flavor f is free"


@pytest.mark.parametrize("code", NotAdmitted)
def test_each_reason_has_words_that_name_its_object(code):
    assert any(f"{{{field}}}" in code.cause for field in ("queue", "flavor", "namespace"))


TOPOLOGY = {"flavor": {"topologyName": "t"}}
CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}
FAIR = {"fair_sharing": True, "preemption": PREEMPTING}


@pytest.mark.parametrize(
    ("pods", "scene", "outcome", "code"),
    [
        (1, TOPOLOGY, Outcome.UNKNOWN, NotAdmitted.TOPOLOGY_DECIDES),
        (1, TOPOLOGY | {"used": 4}, Outcome.WAITS, NotAdmitted.QUOTA_IN_USE),
        (1, TOPOLOGY | {"topology": {"required": "zone"}}, Outcome.NEVER, NotAdmitted.NO_TOPOLOGY_LEVEL),
        (1, CHECKED, Outcome.UNKNOWN, NotAdmitted.CHECK_DECIDES),
        (5, CHECKED, Outcome.NEVER, NotAdmitted.QUOTA_TOO_SMALL),
        (1, FAIR | {"used": 4}, Outcome.UNKNOWN, NotAdmitted.FAIR_SHARING_DECIDES),
        (1, FAIR, Outcome.STARTS, None),
        (1, {"fair_sharing": True, "used": 4}, Outcome.WAITS, NotAdmitted.QUOTA_IN_USE),
        (6, {"min_count": 2}, Outcome.UNKNOWN, NotAdmitted.PARTIAL_ADMISSION_DECIDES),
        (6, {"min_count": 5}, Outcome.NEVER, NotAdmitted.QUOTA_TOO_SMALL),
        (1, {"stopPolicy": "Hold"}, Outcome.WAITS, NotAdmitted.HELD),
    ],
)
def test_it_cannot_tell_only_where_quota_does_not_decide(pods, scene, outcome, code):
    verdict = verdict_for(pods, **scene)
    assert (verdict.outcome, [reason.code for reason in verdict.reasons]) == (outcome, [code] if code else [])
