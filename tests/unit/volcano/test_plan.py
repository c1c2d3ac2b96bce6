from datetime import UTC, datetime, timedelta

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.command import Command, command_name
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.job import Job
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.plan import Step, judge, plan
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.tokens import Claim, claim_key, claim_patch
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.wishes import Wish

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


def wish(state, name="train", **more):
    return Wish("ml", state, name, token="t" if state == "restarted" else "", **more)


def move(wanted, phase, *pending, retries=0, **metadata):
    obj = with_metadata(job(phase=phase, status={"retryCount": retries}), **metadata)
    return plan(wanted, Job.parse(obj), [Command.parse(command(obj, action)) for action in pending], NOW)


@pytest.mark.parametrize("row", TABLE.strip().splitlines(), ids=lambda row: row.split()[0])
def test_each_state_from_each_phase(row):
    phase, *steps = row.split()
    assert [move(wish(state), phase).step.name for state in STATES] == steps


def test_a_selector_passes_over_jobs_that_have_ended():
    assert move(wish("suspended", None), "Completed").step is Step.SKIP
    assert move(wish("suspended", None), "Running", deletionTimestamp="2026-01-01T00:00:00Z").step is Step.SKIP
    assert move(wish("terminated", None), "Aborted").step is Step.REFUSE


@pytest.mark.parametrize(("state", "phase"), [("running", "Aborted"), ("restarted", "Running")])
def test_the_last_retry_needs_force(state, phase):
    assert move(wish(state), phase, retries=1).step is Step.SEND
    refused, forced = move(wish(state), phase, retries=2), move(wish(state, force=True), phase, retries=2)
    assert (refused.step, forced.step) == (Step.REFUSE, Step.SEND)
    assert "maxRetry (3" in refused.reason
    assert "fail for good" in forced.caveat


def test_a_restart_that_is_about_to_fail_is_not_waited_out():
    assert "maxRetry" in move(wish("suspended"), "Restarting", retries=3).reason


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
    assert move(wish(state), phase, *pending).step is step


def test_a_new_token_is_spent_on_a_pending_restart():
    planned = move(wish("restarted"), "Running", "RestartJob")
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
    planned = move(wish("restarted"), phase, *pending, retries=retries, **spent)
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
    assert move(wish("restarted", force=force), "Running", retries=retries, **other).step is step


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
        move(wish("restarted", name), phase, retries=retries, **spent).step.name for name in ("train", None)
    ] == steps


@pytest.mark.parametrize("record", ["", "[]", '{"run": 1}'])
def test_a_damaged_record_still_spends_its_token(record):
    assert move(wish("restarted"), "Running", annotations={claim_key("t"): record}).step is Step.DONE


@pytest.mark.parametrize(
    ("wanted", "phase", "retries", "step"),
    [
        (wish("suspended"), "Aborting", 0, Step.FOLLOW),
        (wish("suspended"), "Aborted", 0, Step.DONE),
        (wish("suspended"), "Completed", 0, Step.REFUSE),
        (wish("running"), "Aborted", 0, Step.FOLLOW),
        (wish("running"), "Aborted", 1, Step.REFUSE),
        (wish("running"), "Pending", 1, Step.FOLLOW),
        (wish("running", accept_pending=True), "Pending", 1, Step.DONE),
        (wish("running"), "Completed", 1, Step.DONE),
        (wish("restarted"), "Running", 0, Step.FOLLOW),
        (wish("restarted"), "Running", 1, Step.DONE),
        (wish("restarted"), "Completed", 0, Step.REFUSE),
        (wish("restarted"), "Failed", 3, Step.REFUSE),
        (wish("terminated"), "Aborted", 0, Step.REFUSE),
    ],
)
def test_success_is_the_phase(wanted, phase, retries, step):
    assert judge(wanted, Job.parse(job(phase=phase, status={"retryCount": retries})), 0).step is step


def test_the_command_of_a_job_with_the_longest_name_has_a_valid_one():
    name = command_name(Job.parse(job(name="a" * 199 + "." + "b" * 53)), "TerminateJob")
    assert len(name) <= 253
    assert ".-" not in name
