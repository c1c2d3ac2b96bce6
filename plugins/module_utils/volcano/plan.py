"""What to do about one job, and whether it has worked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto

from .command import Command
from .job import (
    ABORTED,
    ABORTING,
    COMPLETED,
    COMPLETING,
    FAILED,
    FINAL_PHASES,
    PENDING,
    RESTARTING,
    RUNNING,
    TERMINATING,
    Job,
)
from .phases import NONE, effect_of
from .policies import ABORT_JOB, RESTART_JOB, RESUME_JOB, SYNC_JOB
from .tokens import Claim, claim_on, claims_on
from .wishes import RESTARTED, Wish

# For this long after a token is claimed, its restart may yet show.
CLAIM_GRACE_SECONDS = 60


class Step(Enum):
    DONE = auto()
    SEND = auto()
    # A Command would be lost now, or might fail the job; plan again later.
    HOLD = auto()
    # It is on its way already, and must get no Command from us.
    FOLLOW = auto()
    SKIP = auto()
    REFUSE = auto()


@dataclass(frozen=True, slots=True)
class Move:
    step: Step
    reason: str = ""
    # Whether the wish's token is yet to be recorded on the job.
    claims: bool = False
    # What the user should know, though it stops nothing.
    caveat: str = ""

    @property
    def writes(self) -> bool:
        return self.claims or self.step in (Step.SEND, Step.HOLD)


def plan(wish: Wish, job: Job, pending: Sequence[Command], now: datetime) -> Move:
    actions = {command.action for command in pending} - {SYNC_JOB, ""}
    if wish.state == RESTARTED and (claim := claim_on(job, wish.token)):
        return _with_spent_token(wish, job, claim, actions, now)
    if job.deleting:
        return _out_of_reach(wish, "It is being deleted.")
    if _is_ending(job):
        return _when_ending(wish, job)
    move = _by_phase(wish, job)
    if move.step in (Step.DONE, Step.FOLLOW):
        others = {action for action in actions if _disturbs(action, job)}
    else:
        others = actions - {wish.action}
    if others:
        return Move(
            Step.REFUSE,
            f"A Command {min(others)} is pending for it, and Volcano keeps no order among Commands. "
            "Let Volcano take it, or delete it, and run again.",
        )
    if move.step is Step.SEND and wish.action in actions:
        return Move(Step.FOLLOW, "An equal Command is pending.", move.claims)
    if move.claims and job.retries_left == 1 and not wish.force and _restart_in_flight(job, now):
        return Move(Step.HOLD, caveat="A restart by another token has yet to show, and may leave these jobs no retry")
    return move


def judge(wish: Wish, job: Job, retry_count_before: int) -> Move:
    """How a job that is on its way stands: DONE, REFUSE if it can no longer arrive, or FOLLOW."""
    restarted = job.retry_count > retry_count_before
    if wish.goal != RUNNING:
        arrived = job.phase == wish.goal
    else:
        # A short job can run to its end between two looks.
        phases = (RUNNING, COMPLETED, PENDING) if wish.accept_pending else (RUNNING, COMPLETED)
        arrived = job.phase in phases and (restarted or wish.state != RESTARTED)
    if arrived:
        return Move(Step.DONE)
    if job.phase == FAILED and job.retry_count >= job.max_retry:
        return Move(Step.REFUSE, f"It has used up maxRetry ({job.max_retry}) and is Failed for good.")
    if job.phase in FINAL_PHASES or (job.phase == ABORTED and (restarted or wish.action != RESUME_JOB)):
        return Move(Step.REFUSE, f"It became {job.phase} instead. See its events for the cause.")
    return Move(Step.FOLLOW)


def under_way(wish: Wish, job: Job, retry_count_before: int) -> bool:
    """Whether the job shows the effect of the wish's Command."""
    if wish.spends_retry:
        return job.retry_count > retry_count_before
    return job.phase not in (PENDING, RUNNING) and effect_of(SYNC_JOB, job, job.tally).settles_in == wish.goal


def expected_phase(wish: Wish, job: Job) -> str:
    """Where the wish's Command takes the job, if there is room to run it."""
    return FAILED if wish.spends_retry and not job.retries_left else wish.goal


def _by_phase(wish: Wish, job: Job) -> Move:
    if job.phase in (ABORTING, ABORTED):
        return _when_suspended(wish, job)
    if wish.action == RESUME_JOB:
        queued = "It is not suspended, and waits for the scheduler." if job.phase == PENDING else ""
        return Move(Step.FOLLOW, "It is restarting.") if job.phase == RESTARTING else Move(Step.DONE, queued)
    move = _spending_a_retry(wish, job) if wish.action == RESTART_JOB else Move(Step.SEND)
    if wish.action == ABORT_JOB and not job.retries_left:
        move = Move(Step.SEND, caveat="Once suspended, these jobs cannot be resumed, since that would use up maxRetry")
    return Move(Step.HOLD, caveat=move.caveat) if job.phase == RESTARTING and move.step is Step.SEND else move


def _when_suspended(wish: Wish, job: Job) -> Move:
    if wish.action == ABORT_JOB:
        return Move(Step.DONE) if job.phase == ABORTED else Move(Step.FOLLOW, "It is aborting.")
    if wish.action == RESUME_JOB:
        return _spending_a_retry(wish, job)
    reason = f"It is {job.phase}, where Volcano ignores {wish.action}, so it cannot be {wish.state}."
    return Move(Step.REFUSE, f"{reason} Resume it first with state running, or delete it.")


def _when_ending(wish: Wish, job: Job) -> Move:
    if job.phase == wish.goal:
        return Move(Step.DONE)
    if effect_of(SYNC_JOB, job, job.tally).settles_in == wish.goal:
        return Move(Step.FOLLOW, f"It is {job.phase.lower()}.")
    phase = f"{RESTARTING} with maxRetry used up" if _is_doomed(job) else job.phase
    return _out_of_reach(wish, f"It is {phase}, from where it cannot be {wish.state}.")


def _out_of_reach(wish: Wish, reason: str) -> Move:
    # A selector goes on matching jobs after they end; that must not fail every later run.
    if wish.name is None:
        return Move(Step.SKIP, reason)
    return Move(Step.REFUSE, f"{reason} Submit it anew, or leave it out.")


def _spending_a_retry(wish: Wish, job: Job) -> Move:
    if job.retries_left or wish.force:
        caveat = "" if job.retries_left else "With force, these jobs use up maxRetry and fail for good"
        return Move(Step.SEND, claims=wish.state == RESTARTED, caveat=caveat)
    return Move(
        Step.REFUSE,
        f"{wish.action} would use up maxRetry ({job.max_retry}, with retryCount at {job.retry_count}), and Volcano "
        "would fail the job for good. Submit it anew with a higher maxRetry, or set force.",
    )


def _with_spent_token(wish: Wish, job: Job, claim: Claim, pending_actions: set[str], now: datetime) -> Move:
    if job.retry_count > claim.retry_count:
        if claim.retry_count + 1 >= job.max_retry:
            # A pipeline's second try must not turn this failure into a success.
            return _out_of_reach(wish, f"This token's restart used up maxRetry ({job.max_retry}) and failed it.")
        return Move(Step.FOLLOW if job.phase == RESTARTING else Step.DONE, "This token has restarted it already.")
    if RESTART_JOB in pending_actions:
        return Move(Step.FOLLOW, "An equal Command is pending.")
    if _is_ending(job):
        return _when_ending(wish, job)
    if _is_recent(claim, now):
        caveat = "Another run has just spent the token on these jobs, but they have not restarted yet"
        return Move(Step.FOLLOW, "Another run has just spent this token.", caveat=caveat)
    return Move(
        Step.REFUSE,
        "An earlier run spent this token, but the job has not restarted: that run was killed, or its Command was "
        "lost. To restart it, use a new token.",
    )


def _restart_in_flight(job: Job, now: datetime) -> bool:
    """Volcano deletes a Command, then the pods, and only then counts the retry. Meanwhile only the claim shows it."""
    return any(claim.retry_count == job.retry_count and _is_recent(claim, now) for claim in claims_on(job))


def _is_recent(claim: Claim, now: datetime) -> bool:
    return now - claim.time < timedelta(seconds=CLAIM_GRACE_SECONDS)


def _is_ending(job: Job) -> bool:
    return job.phase in (*FINAL_PHASES, TERMINATING, COMPLETING) or _is_doomed(job)


def _is_doomed(job: Job) -> bool:
    return job.phase == RESTARTING and job.retry_count >= job.max_retry


def _disturbs(action: str, job: Job) -> bool:
    """Whether a pending Command would take a job off the course that it is on."""
    if job.phase == RESTARTING:
        # The restart may be over before Volcano takes the Command.
        job = replace(job, phase=PENDING)
    effect = effect_of(action, job, job.tally)
    return effect.spends_retry or (job.phase in (PENDING, RUNNING) and effect.deletes != NONE)
