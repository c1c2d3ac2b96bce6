"""An evicted Workload that still holds quota is both a rival and a victim, for the import and for queue edits alike."""

from dataclasses import replace

import pytest

from tests.support.paper import Paper, set_condition, verdicts
from tests.support.queue_manifests import cluster_queue
from tests.unit.queues.paper import planned, refusals, running, waiting

EQUAL_TOO = {"withinClusterQueue": "LowerOrNewerEqualPriority"}


def import_beside_evicted(priority, own_priority=0):
    paper = Paper(preemption=EQUAL_TOO)
    paper.pod("a", paper.priority("own", own_priority))
    evicted = paper.workload("evicted", priority=priority, holds={"cpu": "1"})
    set_condition(evicted, "Evicted")
    return paper, evicted


def test_an_import_waits_for_an_evicted_workload_that_outranks_it():
    paper, evicted = import_beside_evicted(priority=5)
    assert "ns/evicted (priority 5) is evicted, will be pending again" in verdicts(paper.plan())["a"]
    evicted["spec"]["active"] = False
    assert verdicts(paper.plan()) == {"a": "imported"}


def test_an_evicted_workload_is_not_its_own_victim_but_may_have_others():
    paper, _ = import_beside_evicted(priority=5, own_priority=9)
    assert verdicts(paper.plan()) == {"a": "imported"}
    paper.workload("peer", priority=5, holds={"cpu": "1"})
    assert "could preempt Workload ns/peer" in verdicts(paper.plan())["a"]


def test_an_import_counts_an_evicted_workload_as_a_victim():
    paper, _ = import_beside_evicted(priority=5, own_priority=9)
    paper.workload("rival", priority=5)
    assert "could preempt Workload ns/evicted" in verdicts(paper.plan())["a"]


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ([], ""),
        ([running("run")], "Job ns/evicted is waiting, and after this edit could preempt Job ns/run"),
        ([waiting()], "Job ns/rival is waiting, and after this edit could preempt Job ns/evicted"),
    ],
)
def test_an_edit_that_turns_preemption_on(others, words):
    evicted = replace(running("evicted", priority=5), running=False, waiting=True)
    plan = planned([cluster_queue("a")], [cluster_queue("a", preemption=EQUAL_TOO)], [evicted, *others])
    refusal = refusals(plan).get("ClusterQueue a", "")
    assert words in refusal
    assert bool(refusal) == bool(words)
