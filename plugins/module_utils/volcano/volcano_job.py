"""The volcano_job module: read the jobs, plan for each, send the Commands, and wait."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence

from ..kube.namespaces import require_namespaces
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED
from ..task.text import some_of, table
from .apply.sender import Sender
from .apply.transition import CHANGED, Transition
from .plan.decisions import Step, expected_phase, plan_first
from .plan.desired import DesiredStates
from .read.snapshot import Snapshot, read_matching, read_named
from .reasons import Steering

OUTCOMES = (CHANGED, UNCHANGED, SKIPPED, FAILED)

FRESH_SECONDS = 5

_KIND = "Job"
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


def sync_states(run: Run) -> None:
    states = DesiredStates(run.params)
    if not states.namespaces:
        return
    snapshot = _read(run, states)
    transitions, why = _plan(run, states, snapshot), Steering.ENDED_EARLY
    try:
        if not run.dry_run:
            _until_closed(run, transitions, snapshot, states.wait_timeout)
        why = Steering.TIMED_OUT
    finally:
        try:
            run.client.each(lambda each: each.give_up(why, states.wait_timeout), _still_open(transitions))
        finally:
            _report(run, transitions)


def _read(run: Run, states: DesiredStates) -> Snapshot:
    require_namespaces(run.client, states.namespaces)
    if not states.selecting:
        return read_named(run.client, states.named.keys())
    snapshot = read_matching(run.client, states.namespaces, lambda job: bool(states.asked_of(job)))
    matched = {id(desired) for job in snapshot.jobs.values() for desired in states.asked_of(job)}
    for desired in states.selecting:
        if id(desired) not in matched:
            run.report.warn(f"The label_selector for state {desired.state} matches no job in {desired.namespace}.")
    return snapshot


def _plan(run: Run, states: DesiredStates, snapshot: Snapshot) -> list[Transition]:
    """A transition for each job. In a dry run all are closed, with the outcome that a real run would have."""
    refused = SKIPPED if run.params["on_error"] == "skip" else FAILED
    missing = states.named.keys() - snapshot.jobs.keys()
    for namespace, name in missing:
        run.report.record(_KIND, namespace, name, refused, Steering.NOT_FOUND())
    jobs = [snapshot.jobs[key] for key in sorted(snapshot.jobs)]
    moves = [plan_first(states.asked_of(job), job, snapshot.pending(job.key), run.client.now()) for job in jobs]
    halted = refused == FAILED and (bool(missing) or any(move.step is Step.REFUSE for move in moves))
    sender, transitions, caveats = Sender(run.client), [], defaultdict(list)
    for job, move in zip(jobs, moves, strict=True):
        each = Transition(sender, states.asked_of(job)[0], job, job, reason=move.reason)
        each.outcome = {Step.DONE: UNCHANGED, Step.SKIP: SKIPPED, Step.REFUSE: refused}.get(move.step, "")
        if halted and not each.outcome:
            each.outcome, each.reason = SKIPPED, Steering.PLAN_FAILED()
        elif move.caveat:
            caveats[move.caveat].append("/".join(job.key))
        if run.dry_run and not each.outcome:
            each.outcome = CHANGED if move.writes else UNCHANGED
        transitions.append(each)
    for warning, names in caveats.items():
        run.report.warn(f"{warning}: {some_of(names)}.")
    return transitions


def _until_closed(run: Run, transitions: Sequence[Transition], snapshot: Snapshot, timeout: float) -> None:
    _advance_all(run, _still_open(transitions), snapshot)
    deadline, pause = time.monotonic() + timeout, _FIRST_PAUSE_SECONDS
    while waiting := _still_open(transitions):
        run.progress.tick(f"waiting for {len(waiting)} of {len(transitions)} Volcano Jobs")
        run.sleep(min(pause, max(0, deadline - time.monotonic())))
        started = time.monotonic()
        snapshot = read_named(run.client, {each.job.key for each in waiting})
        # A slow list earns the server as long a rest.
        pause = max(min(pause * 1.5, _LONGEST_PAUSE_SECONDS), time.monotonic() - started)
        _advance_all(run, waiting, snapshot)
        if started >= deadline:
            return


def _advance_all(run: Run, transitions: Sequence[Transition], snapshot: Snapshot) -> None:
    """Advance each transition once, on a fresh snapshot: a Command hits whichever job has the name by then."""

    def advance(each: Transition) -> bool:
        run.check_stop()
        if time.monotonic() > fresh_until:
            return False
        each.advance(snapshot, run.client.now())
        return True

    while True:
        fresh_until = time.monotonic() + FRESH_SECONDS
        advanced = run.client.each(advance, transitions)
        transitions = [each for each, done in zip(transitions, advanced, strict=True) if not done]
        if not transitions:
            return
        run.progress.tick(f"{len(transitions)} Volcano Jobs to go")
        snapshot = read_named(run.client, {each.job.key for each in transitions})


def _still_open(transitions: Sequence[Transition]) -> list[Transition]:
    return [each for each in transitions if not each.outcome]


def _report(run: Run, transitions: Sequence[Transition]) -> None:
    rows = []
    for each in transitions:
        desired, found = each.desired, each.found
        changed = each.outcome == CHANGED or each.wrote
        expected = expected_phase(desired, found) if changed else None
        run.report.record(
            _KIND,
            *found.key,
            each.outcome or FAILED,
            each.reason,
            state=desired.state,
            action=desired.action if changed else None,
            phase_before=found.phase,
            phase=each.job.phase,
            expected_phase=expected,
            retries_left=each.job.retries_left,
        )
        if not changed:
            continue
        run.report.changes += 1
        before = {"phase": found.phase, "retryCount": found.retry_count}
        after = {"phase": each.job.phase, "retryCount": each.job.retry_count}
        if run.dry_run or (each.outcome == CHANGED and not desired.wait):
            after = {"phase": expected, "retryCount": found.retry_count + desired.spends_retry}
        run.report.diff(f"{_KIND} {found.namespace}/{found.name}", before, after)
        deleted = found.counts.count("Pending", "Running")
        rows.append(("/".join(found.key), desired.action, f"{found.phase} -> {after['phase']}", deleted))
    run.report.details += table(("JOB", "COMMAND", "PHASE", "LIVE PODS TO DELETE"), rows)
