from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.model.command import Command, command_name
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.model.job import Job
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.plan.decisions import (
    Step,
    judge,
    plan,
    plan_first,
    why_not_there,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.plan.desired import (
    DesiredState,
    DesiredStates,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.plan.tokens import (
    Claim,
    claim_key,
    claim_patch,
)

from tests.unit.volcano.builders import command, job, with_metadata

NOW = datetime(2026, 1, 1, tzinfo=UTC)
STATES = ("suspended", "running", "restarted", "terminated", "completed")
TABLE = """
Pending      SEND    DONE    SEND    SEND    SEND
Running      SEND    DONE    SEND    SEND    SEND
Restarting   HOLD    FOLLOW  HOLD    HOLD    HOLD
Aborting     FOLLOW  SEND    REFUSE  REFUSE  REFUSE
Aborted      DONE    SEND    REFUSE  REFUSE  REFUSE
Terminating  REFUSE  REFUSE  REFUSE  FOLLOW  REFUSE
Terminated   REFUSE  REFUSE  REFUSE  DONE    REFUSE
Completing   REFUSE  REFUSE  REFUSE  REFUSE  FOLLOW
Completed    REFUSE  REFUSE  REFUSE  REFUSE  DONE
Failed       REFUSE  REFUSE  REFUSE  REFUSE  REFUSE
"""


def desired(state, name="train", **more):
    return DesiredState("ml", state, name, token="t" if state == "restarted" else "", **more)


def move(wanted, phase, *pending, retries=0, **metadata):
    obj = with_metadata(job(phase=phase, status={"retryCount": retries}), **metadata)
    return plan(wanted, Job.parse(obj), [Command.parse(command(obj, action)) for action in pending], NOW)


@pytest.mark.parametrize("row", TABLE.strip().splitlines(), ids=lambda row: row.split()[0])
def test_each_state_from_each_phase(row):
    phase, *steps = row.split()
    assert [move(desired(state), phase).step.name for state in STATES] == steps


def test_a_selector_passes_over_jobs_that_have_ended():
    assert move(desired("suspended", None), "Completed").step is Step.SKIP
    assert move(desired("suspended", None), "Running", deletionTimestamp="2026-01-01T00:00:00Z").step is Step.SKIP
    assert move(desired("terminated", None), "Aborted").step is Step.REFUSE


@pytest.mark.parametrize(("state", "phase"), [("running", "Aborted"), ("restarted", "Running")])
def test_the_last_retry_needs_force(state, phase):
    assert move(desired(state), phase, retries=1).step is Step.SEND
    refused, forced = move(desired(state), phase, retries=2), move(desired(state, force=True), phase, retries=2)
    assert (refused.step, forced.step) == (Step.REFUSE, Step.SEND)
    assert "maxRetry (3" in str(refused.reason)
    assert "fail for good" in forced.caveat


def test_a_restart_that_is_about_to_fail_is_not_waited_out():
    assert "maxRetry" in str(move(desired("suspended"), "Restarting", retries=3).reason)


@pytest.mark.parametrize(
    ("state", "phase", "pending", "step"),
    [
        ("suspended", "Running", ["AbortJob"], Step.FOLLOW),
        ("suspended", "Running", ["SyncJob"], Step.SEND),
        ("suspended", "Running", ["AbortJob", "TerminateJob"], Step.REFUSE),
        ("suspended", "Aborted", ["ResumeJob"], Step.REFUSE),
        ("suspended", "Aborted", ["AbortJob"], Step.DONE),
        ("running", "Running", ["AbortJob"], Step.REFUSE),
        ("running", "Running", ["ResumeJob"], Step.DONE),
        ("running", "Aborted", ["ResumeJob"], Step.FOLLOW),
        ("running", "Restarting", ["AbortJob"], Step.REFUSE),
        ("running", "Restarting", ["ResumeJob"], Step.FOLLOW),
        ("terminated", "Terminated", ["ResumeJob"], Step.DONE),
    ],
)
def test_pending_commands(state, phase, pending, step):
    assert move(desired(state), phase, *pending).step is step


def test_a_new_token_is_spent_on_a_pending_restart():
    planned = move(desired("restarted"), "Running", "RestartJob")
    assert (planned.step, planned.claims) == (Step.FOLLOW, True)


@pytest.mark.parametrize(
    ("phase", "retries", "pending", "age", "step"),
    [
        ("Running", 1, [], 0, Step.DONE),
        ("Completed", 2, [], 999, Step.DONE),
        ("Restarting", 1, [], 0, Step.FOLLOW),
        ("Running", 0, ["RestartJob"], 999, Step.FOLLOW),
        ("Running", 0, [], 5, Step.FOLLOW),
        ("Running", 0, [], 999, Step.REFUSE),
    ],
)
def test_a_spent_token_never_writes(phase, retries, pending, age, step):
    spent = claim_patch("t", Claim("earlier", 0, NOW - timedelta(seconds=age)))["metadata"]
    planned = move(desired("restarted"), phase, *pending, retries=retries, **spent)
    assert (planned.step, planned.writes) == (step, False)


@pytest.mark.parametrize(
    ("retries", "claimed_at", "age", "force", "step"),
    [
        (1, 1, 5, False, Step.HOLD),
        (1, 1, 5, True, Step.SEND),
        (1, 1, 999, False, Step.SEND),
        (1, 0, 5, False, Step.SEND),
        (0, 0, 5, False, Step.SEND),
    ],
)
def test_another_tokens_restart_is_awaited_if_it_takes_the_last_retry(retries, claimed_at, age, force, step):
    other = claim_patch("other", Claim("earlier", claimed_at, NOW - timedelta(seconds=age)))["metadata"]
    assert move(desired("restarted", force=force), "Running", retries=retries, **other).step is step


@pytest.mark.parametrize(
    ("phase", "claimed_at", "retries", "steps"),
    [
        ("Failed", 2, 3, ["REFUSE", "SKIP"]),
        ("Restarting", 2, 3, ["REFUSE", "SKIP"]),
        ("Failed", 0, 3, ["DONE", "DONE"]),
        ("Completed", 0, 0, ["REFUSE", "SKIP"]),
    ],
)
def test_a_spent_token_on_a_job_that_has_ended(phase, claimed_at, retries, steps):
    spent = claim_patch("t", Claim("earlier", claimed_at, NOW))["metadata"]
    assert [
        move(desired("restarted", name), phase, retries=retries, **spent).step.name for name in ("train", None)
    ] == steps


@pytest.mark.parametrize(
    "record",
    [
        "",
        "[]",
        '{"run": 1}',
        '{"run": "a", "retryCount": 1e999, "time": "2026-01-01T00:00:00Z"}',
        '{"run": "a", "retryCount": 0, "time": "0001-01-01T00:00:00+01:00"}',
    ],
)
def test_a_damaged_record_still_spends_its_token(record):
    assert move(desired("restarted"), "Running", annotations={claim_key("t"): record}).step is Step.DONE


@pytest.mark.parametrize(
    ("wanted", "phase", "retries", "step"),
    [
        (desired("suspended"), "Aborting", 0, Step.FOLLOW),
        (desired("suspended"), "Aborted", 0, Step.DONE),
        (desired("suspended"), "Completed", 0, Step.REFUSE),
        (desired("running"), "Aborted", 0, Step.FOLLOW),
        (desired("running"), "Aborted", 1, Step.REFUSE),
        (desired("running"), "Pending", 1, Step.FOLLOW),
        (desired("running", accept_pending=True), "Pending", 1, Step.DONE),
        (desired("running"), "Completed", 1, Step.DONE),
        (desired("restarted"), "Running", 0, Step.FOLLOW),
        (desired("restarted"), "Running", 1, Step.DONE),
        (desired("restarted"), "Completed", 0, Step.REFUSE),
        (desired("restarted"), "Failed", 3, Step.REFUSE),
        (desired("terminated"), "Aborted", 0, Step.REFUSE),
    ],
)
def test_success_is_the_phase(wanted, phase, retries, step):
    assert judge(wanted, Job.parse(job(phase=phase, status={"retryCount": retries})), 0).step is step


def test_the_command_of_a_job_with_the_longest_name_has_a_valid_one():
    name = command_name(Job.parse(job(name="a" * 199 + "." + "b" * 53)), "TerminateJob")
    assert len(name) <= 253
    assert ".-" not in name


def asked(jobs=None, **options):
    """As Ansible hands options over: those that are not given are None."""
    items = jobs and [defaultdict(lambda: None, item) for item in jobs]
    usual = {"namespace": "ml", "state": "suspended", "wait_timeout": 60, "jobs": items}
    return DesiredStates(defaultdict(lambda: None, usual | options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "train", "state": "restarted"}, "needs a token"),
        ({"name": "train", "wait_timeout": -1}, "0 or more"),
        ({"name": "train", "wait_timeout": float("nan")}, "0 or more"),
        ({"name": "a,b"}, "cannot be the name"),
        ({"label_selector": " "}, "would match every job"),
        ({"jobs": [{"name": "train"}, {}]}, "Item 1: Give exactly one"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(Failure, match=message):
        asked(**options)


@pytest.mark.parametrize(("state", "step"), [("suspended", Step.SEND), ("running", Step.REFUSE)])
def test_items_that_match_one_job_must_agree(state, step):
    parsed, states = Job.parse(job()), asked([{"name": "train"}, {"label_selector": "!a", "state": state}])
    assert plan_first(states.asked_of(parsed), parsed, [], NOW).step is step


@pytest.mark.parametrize(
    ("state", "phase", "pending", "retries", "code"),
    [
        ("suspended", "Aborting", [], 0, "in_transition"),
        ("running", "Pending", [], 0, "not_suspended"),
        ("suspended", "Running", ["AbortJob"], 0, "already_sent"),
        ("running", "Running", ["AbortJob"], 0, "other_command"),
        ("terminated", "Aborted", [], 0, "suspended"),
        ("running", "Aborted", [], 2, "last_retry"),
        ("running", "Completed", [], 0, "ended"),
    ],
)
def test_the_code_of_a_job_that_gets_no_command(state, phase, pending, retries, code):
    reason = move(desired(state), phase, *pending, retries=retries).reason
    assert str(reason.code) == code
    assert "job" in str(reason) or "Command" in str(reason)


def test_only_a_job_that_was_named_gets_advice_on_having_ended():
    named, selected = (move(desired("running", name), "Failed").reason for name in ("train", None))
    assert str(selected) == "The job is Failed, from where it cannot be running."
    assert str(named) == f"{selected} Submit it anew, or leave it out."


@pytest.mark.parametrize(
    ("state", "phase", "retries", "code"),
    [
        ("running", "Pending", 1, "unscheduled"),
        ("restarted", "Pending", 0, "no_effect"),
        ("restarted", "Restarting", 1, "under_way"),
        ("suspended", "Aborting", 0, "under_way"),
        ("suspended", "Running", 0, "no_effect"),
    ],
)
def test_why_a_job_has_not_arrived(state, phase, retries, code):
    parsed = Job.parse(job(phase=phase, status={"retryCount": retries}))
    assert str(why_not_there(desired(state), parsed, 0).code) == code
