"""What an undo takes back, and what every run clears away."""

import pytest

from tests.support.paper import NOW, set_condition, verdicts
from tests.support.safety import HOLD, IMPORTED, MANAGED, QUEUE


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda *_: None, "removed"),
        (lambda _, job, __: job["spec"].update(suspend=True), "failed: Kueue has suspended it"),
        (lambda _, job, __: job["metadata"].update(deletionTimestamp=NOW), "skipped: It is terminating"),
        (lambda _, job, __: job["metadata"]["labels"].update({QUEUE: "b"}), "failed: It has Kueue's labels from"),
        (lambda _, __, workload: workload["metadata"]["labels"].pop(IMPORTED), "removed"),
        (lambda p, *_: p.configuration.update(manageJobsWithoutQueueName=True), "failed: Kueue runs with manage"),
    ],
)
def test_the_undo_of_a_job(paper, change, words):
    job = paper.job("a")
    change(paper, job, *paper.import_all())
    assert verdicts(paper.plan(state="absent"))["a"].startswith(words)


def test_an_undo_takes_off_only_what_was_added_and_is_still_so(paper):
    pod = paper.pod("a", {QUEUE: "main", "same": "x"})
    paper.import_all(add_labels={"same": "x", "ours": "1", "edited": "1"})
    pod["metadata"]["labels"]["edited"] = "2"
    paper.pod("never-imported")
    plan = paper.plan(state="absent")
    assert verdicts(plan) == {"a": "removed", "never-imported": "unchanged"}
    assert plan.steps[0].patch(plan.steps[0].work.lead)["metadata"]["labels"] == {MANAGED: None, "ours": None}


def finish(pod, _):
    pod["status"] = {"phase": "Succeeded"}


@pytest.mark.parametrize(
    ("labelled", "change", "kinds", "fate"),
    [
        (True, lambda *_: None, ["Job"], None),
        (True, finish, ["Job"], "ended"),
        (True, lambda pod, workload: (finish(pod, None), set_condition(workload, "Finished")), ["Job"], None),
        (False, lambda *_: None, ["Job"], "abandoned"),
        (False, lambda *_: None, ["Pod"], None),
        (False, lambda _, workload: set_condition(workload, "Finished", "ImportUndone"), ["Pod"], "retired"),
        (True, lambda _, workload: set_condition(workload, "Finished", "ImportUndone"), ["Pod"], None),
    ],
)
def test_which_of_our_workloads_are_deleted(paper, labelled, change, kinds, fate):
    pod = paper.pod("a")
    change(pod, *paper.import_all(labelled=labelled))
    recovery = paper.recovery(kinds=kinds)
    assert [name for name in ("ended", "abandoned", "retired") if getattr(recovery, name)] == ([fate] if fate else [])


@pytest.mark.parametrize(("heartbeat", "left"), [(NOW, []), ("2020-01-01T00:00:00Z", ["sentinel"])])
def test_a_sentinel_stays_while_its_run_lives(paper, heartbeat, left):
    record = '{"format":1,"previous":"None","run":"abc"}'
    paper.queue["metadata"]["annotations"] = {HOLD: record, f"{HOLD}-heartbeat": heartbeat}
    paper.pod("sentinel", {"scheduling.batchops.io/sentinel": "abc"})
    assert [each.name for each in paper.recovery().sentinels] == left
    assert verdicts(paper.plan()) == {}


@pytest.mark.parametrize(("manager", "held"), [("batchops-scheduling", 1), ("kubectl", 0)])
def test_a_hold_that_has_lost_its_record_is_known_by_who_set_it(paper, manager, held):
    paper.queue["spec"]["stopPolicy"] = "Hold"
    paper.queue["metadata"]["managedFields"] = [{"manager": manager, "fieldsV1": {"f:spec": {"f:stopPolicy": {}}}}]
    assert len(paper.recovery().held) == held
