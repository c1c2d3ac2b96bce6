"""The volcano_job module: read the jobs, plan for each, send the Commands, and wait."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Sequence

from ..kube.errors import Failure
from ..kube.namespaces import require_namespaces
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED
from ..task.text import some_of, table
from .errand import CHANGED, Errand
from .job import Job
from .plan import Move, Step, expected_phase, plan
from .reader import Snapshot, read_matching, read_named
from .sender import Sender
from .wishes import Wishes, parse_wishes

OUTCOMES = (CHANGED, UNCHANGED, SKIPPED, FAILED)

FRESH_SECONDS = 5

_KIND = "Job"
_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 2.0


def steer_jobs(run: Run) -> None:
    if run.params["wait_timeout"] is None or not run.params["wait_timeout"] >= 0:  # NaN would never run out
        raise Failure(f"wait_timeout is {run.params['wait_timeout']}. Give 0 or more seconds.")
    wishes = Wishes(parse_wishes(run.params))
    if not wishes.namespaces:
        return
    snapshot = _read(run, wishes)
    errands = _plan(run, wishes, snapshot)
    try:
        if not run.dry_run:
            _pursue(run, errands, snapshot)
    finally:
        _report(run, errands)


def _read(run: Run, wishes: Wishes) -> Snapshot:
    require_namespaces(run.client, wishes.namespaces)
    if not wishes.selecting:
        return read_named(run.client, wishes.named.keys())
    snapshot = read_matching(run.client, wishes.namespaces, lambda job: bool(wishes.about(job)))
    matched = {id(wish) for job in snapshot.jobs.values() for wish in wishes.about(job)}
    for wish in wishes.selecting:
        if id(wish) not in matched:
            run.report.warn(f"The label_selector for state {wish.state} matches no job in {wish.namespace}.")
    return snapshot


def _plan(run: Run, wishes: Wishes, snapshot: Snapshot) -> list[Errand]:
    """An errand for each job. In a dry run all are closed, with the outcome that a real run would have."""
    refused = SKIPPED if run.params["on_error"] == "skip" else FAILED
    missing = wishes.named.keys() - snapshot.jobs.keys()
    for namespace, name in missing:
        run.report.record(_KIND, namespace, name, refused, "There is no such Volcano Job. Correct its name.")
    jobs = [snapshot.jobs[key] for key in sorted(snapshot.jobs)]
    moves = [_first_move(run, wishes, job, snapshot) for job in jobs]
    halted = refused == FAILED and (bool(missing) or any(move.step is Step.REFUSE for move in moves))
    errands, caveats = [], defaultdict(list)
    for job, move in zip(jobs, moves, strict=True):
        errand = Errand(wishes.about(job)[0], job, job, reason=move.reason)
        errand.outcome = {Step.DONE: UNCHANGED, Step.SKIP: SKIPPED, Step.REFUSE: refused}.get(move.step, "")
        if halted and not errand.outcome:
            errand.outcome, errand.reason = SKIPPED, "Another job failed the plan, so nothing was sent."
        elif move.caveat:
            caveats[move.caveat].append("/".join(job.key))
        if run.dry_run and not errand.outcome:
            errand.outcome = CHANGED if move.writes else UNCHANGED
        errands.append(errand)
    for warning, names in caveats.items():
        run.report.warn(f"{warning}: {some_of(names)}.")
    return errands


def _first_move(run: Run, wishes: Wishes, job: Job, snapshot: Snapshot) -> Move:
    about = wishes.about(job)
    if len({(wish.state, wish.token) for wish in about}) > 1:
        return Move(Step.REFUSE, "Several items match it, and differ in state or token. Make them disjoint.")
    return plan(about[0], job, snapshot.pending(job.key), run.client.now())


def _pursue(run: Run, errands: Sequence[Errand], snapshot: Snapshot) -> None:
    sender, why = Sender(run.client), "The run ended early."
    try:
        _until_closed(run, sender, errands, snapshot)
        why = f"Timed out after {run.params['wait_timeout']:g} s."
    finally:
        run.client.each(lambda errand: errand.give_up(sender, why), _still_open(errands))


def _until_closed(run: Run, sender: Sender, errands: Sequence[Errand], snapshot: Snapshot) -> None:
    _advance_all(run, sender, _still_open(errands), snapshot)
    deadline, pause = time.monotonic() + run.params["wait_timeout"], _FIRST_PAUSE_SECONDS
    while waiting := _still_open(errands):
        run.progress.tick(f"waiting for {len(waiting)} of {len(errands)} Volcano Jobs")
        run.sleep(min(pause, max(0, deadline - time.monotonic())))
        started = time.monotonic()
        snapshot = read_named(run.client, {errand.job.key for errand in waiting})
        # A slow list earns the server as long a rest.
        pause = max(min(pause * 1.5, _LONGEST_PAUSE_SECONDS), time.monotonic() - started)
        _advance_all(run, sender, waiting, snapshot)
        if started >= deadline:
            return


def _advance_all(run: Run, sender: Sender, errands: Sequence[Errand], snapshot: Snapshot) -> None:
    """Once each. A Command hits whichever job has the name by then, so none is sent on an old snapshot."""

    def advance(errand: Errand) -> bool:
        run.check_stop()
        if time.monotonic() > fresh_until:
            return False
        errand.advance(sender, snapshot.jobs.get(errand.job.key), snapshot.pending(errand.job.key), run.client.now())
        return True

    while True:
        fresh_until = time.monotonic() + FRESH_SECONDS
        advanced = run.client.each(advance, errands)
        if not (errands := [errand for errand, done in zip(errands, advanced, strict=True) if not done]):
            return
        run.progress.tick(f"{len(errands)} Volcano Jobs to go")
        snapshot = read_named(run.client, {errand.job.key for errand in errands})


def _still_open(errands: Sequence[Errand]) -> list[Errand]:
    return [errand for errand in errands if not errand.outcome]


def _report(run: Run, errands: Sequence[Errand]) -> None:
    rows = []
    for errand in errands:
        wish, found = errand.wish, errand.found
        changed = errand.outcome == CHANGED or errand.wrote
        expected = expected_phase(wish, found) if changed else None
        run.report.record(
            _KIND,
            *found.key,
            errand.outcome or FAILED,
            errand.reason,
            state=wish.state,
            action=wish.action if changed else None,
            phase_before=found.phase,
            phase=errand.job.phase,
            expected_phase=expected,
            retries_left=errand.job.retries_left,
        )
        if not changed:
            continue
        run.report.changes += 1
        before = {"phase": found.phase, "retryCount": found.retry_count}
        after = {"phase": errand.job.phase, "retryCount": errand.job.retry_count}
        if run.dry_run or (errand.outcome == CHANGED and not wish.wait):
            after = {"phase": expected, "retryCount": found.retry_count + wish.spends_retry}
        run.report.diff(f"{_KIND} {found.namespace}/{found.name}", before, after)
        deleted = found.tally.count("Pending", "Running")
        rows.append(("/".join(found.key), wish.action, f"{found.phase} -> {after['phase']}", deleted))
    run.report.details += table(("JOB", "COMMAND", "PHASE", "LIVE PODS TO DELETE"), rows)
