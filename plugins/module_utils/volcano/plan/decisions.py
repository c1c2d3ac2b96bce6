"""What to do about one job, and whether it has worked."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto

from ...kube.reasons import Reason
from ..model.command import Action, Command
from ..model.job import Job, Phase
from ..predict.phases import NONE, effect_of
from ..reasons import Standing, Steering
from .desired import RESTARTED, DesiredState
from .tokens import Claim, claim_on, claims_on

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
    reason: Reason | None = None
    # Whether the desired state's token is yet to be recorded on the job.
    claims: bool = False
    # What the user should know, though it stops nothing.
    caveat: str = ""

    @property
    def writes(self) -> bool:
        return self.claims or self.step in (Step.SEND, Step.HOLD)


def plan_first(states: Sequence[DesiredState], job: Job, pending: Sequence[Command], now: datetime) -> Move:
    """The first move for a job, given all the states that are asked of it. It is refused if they differ."""
    if len({(desired.state, desired.token) for desired in states}) > 1:
        return Move(Step.REFUSE, Steering.ITEMS_DISAGREE())
    return plan(states[0], job, pending, now)


def plan(desired: DesiredState, job: Job, pending: Sequence[Command], now: datetime) -> Move:
    """The next move that takes a job to the desired state, given the Commands that are pending for it."""
    actions = {command.action for command in pending} - {Action.SYNC_JOB, ""}
    if desired.state == RESTARTED:
        claim = claim_on(job, desired.token)
        if claim:
            return _with_spent_token(desired, job, claim, actions, now)
    if job.deleting:
        return _out_of_reach(desired, Steering.TERMINATING)
    if _is_ending(job):
        return _when_ending(desired, job)
    move = _by_phase(desired, job)
    if move.step in (Step.DONE, Step.FOLLOW):
        others = {action for action in actions if _disturbs(action, job)}
    else:
        others = actions - {desired.action}
    if others:
        return Move(Step.REFUSE, Steering.OTHER_COMMAND(action=min(others)))
    if move.step is Step.SEND and desired.action in actions:
        return Move(Step.FOLLOW, Steering.ALREADY_SENT(), move.claims)
    if move.claims and job.retries_left == 1 and not desired.force and _restart_in_flight(job, now):
        return Move(Step.HOLD, caveat="A restart by another token has yet to show, and may leave these jobs no retry")
    return move


def judge(desired: DesiredState, job: Job, retry_count_before: int) -> Move:
    """How a job that is on its way stands: DONE, REFUSE if it can no longer arrive, or FOLLOW."""
    restarted = job.retry_count > retry_count_before
    # A short job can run to its end between two looks.
    as_running = job.phase == Phase.COMPLETED or (job.phase == Phase.PENDING and desired.accept_pending)
    there = job.phase == desired.goal or (desired.goal == Phase.RUNNING and as_running)
    if there and (restarted or desired.state != RESTARTED):
        return Move(Step.DONE)
    if job.phase == Phase.FAILED and job.retry_count >= job.max_retry:
        return Move(Step.REFUSE, Steering.RETRIES_USED_UP(max_retry=job.max_retry))
    if job.phase in Phase.FINAL or (job.phase == Phase.ABORTED and (restarted or desired.action != Action.RESUME_JOB)):
        return Move(Step.REFUSE, Steering.WRONG_PHASE(phase=job.phase))
    return Move(Step.FOLLOW)


def under_way(desired: DesiredState, job: Job, retry_count_before: int) -> bool:
    """Whether the job shows the effect of the desired state's Command."""
    if desired.spends_retry:
        return job.retry_count > retry_count_before
    return job.phase not in Phase.ACTIVE and effect_of(Action.SYNC_JOB, job, job.counts).settles_in == desired.goal


def why_not_there(desired: DesiredState, job: Job, retry_count_before: int) -> Reason:
    """Why a job has not arrived although its Command is no longer pending."""
    lenient = replace(desired, accept_pending=True)
    if job.phase == Phase.PENDING and judge(lenient, job, retry_count_before).step is Step.DONE:
        return Standing.UNSCHEDULED()
    if under_way(desired, job, retry_count_before) or job.phase == Phase.RESTARTING:
        return Standing.UNDER_WAY(phase=job.phase)
    return Standing.NO_EFFECT(phase=job.phase)


def expected_phase(desired: DesiredState, job: Job) -> str:
    """Where the desired state's Command takes the job, if there is room to run it."""
    return Phase.FAILED if desired.spends_retry and not job.retries_left else desired.goal


def _by_phase(desired: DesiredState, job: Job) -> Move:
    """The move for a job that is not ending, leaving pending Commands aside."""
    if job.phase in (Phase.ABORTING, Phase.ABORTED):
        return _when_suspended(desired, job)
    if desired.action == Action.RESUME_JOB:
        if job.phase == Phase.RESTARTING:
            return Move(Step.FOLLOW, Steering.IN_TRANSITION(phase=job.phase))
        if job.phase == Phase.PENDING:
            return Move(Step.DONE, Steering.NOT_SUSPENDED())
        return Move(Step.DONE)
    move = _spending_a_retry(desired, job) if desired.action == Action.RESTART_JOB else Move(Step.SEND)
    if desired.action == Action.ABORT_JOB and not job.retries_left:
        move = Move(Step.SEND, caveat="Once suspended, these jobs cannot be resumed, since that would use up maxRetry")
    if job.phase == Phase.RESTARTING and move.step is Step.SEND:
        return Move(Step.HOLD, caveat=move.caveat)
    return move


def _when_suspended(desired: DesiredState, job: Job) -> Move:
    if desired.action == Action.ABORT_JOB:
        if job.phase == Phase.ABORTED:
            return Move(Step.DONE)
        return Move(Step.FOLLOW, Steering.IN_TRANSITION(phase=job.phase))
    if desired.action == Action.RESUME_JOB:
        return _spending_a_retry(desired, job)
    return Move(Step.REFUSE, Steering.SUSPENDED(phase=job.phase, action=desired.action, state=desired.state))


def _when_ending(desired: DesiredState, job: Job) -> Move:
    if job.phase == desired.goal:
        return Move(Step.DONE)
    if effect_of(Action.SYNC_JOB, job, job.counts).settles_in == desired.goal:
        return Move(Step.FOLLOW, Steering.IN_TRANSITION(phase=job.phase))
    phase = f"{Phase.RESTARTING} with maxRetry used up" if _is_restarting_past_max_retry(job) else job.phase
    return _out_of_reach(desired, Steering.ENDED, phase=phase, state=desired.state)


def _out_of_reach(desired: DesiredState, code: Steering, **facts: object) -> Move:
    """Skip a job that cannot reach the state if a selector matched it, and refuse it if it was named."""
    # A selector goes on matching jobs after they end; that must not fail every later run.
    if desired.name is None:
        return Move(Step.SKIP, code(**facts, advice=""))
    return Move(Step.REFUSE, code(**facts, advice="Submit it anew, or leave it out."))


def _spending_a_retry(desired: DesiredState, job: Job) -> Move:
    if job.retries_left or desired.force:
        caveat = "" if job.retries_left else "With force, these jobs use up maxRetry and fail for good"
        return Move(Step.SEND, claims=desired.state == RESTARTED, caveat=caveat)
    return Move(Step.REFUSE, Steering.LAST_RETRY(action=desired.action, max_retry=job.max_retry, count=job.retry_count))


def _with_spent_token(desired: DesiredState, job: Job, claim: Claim, pending_actions: set[str], now: datetime) -> Move:
    if job.retry_count > claim.retry_count:
        if claim.retry_count + 1 >= job.max_retry:
            # A pipeline's second try must not turn this failure into a success.
            return _out_of_reach(desired, Steering.TOKEN_FAILED_JOB, max_retry=job.max_retry)
        return Move(Step.FOLLOW if job.phase == Phase.RESTARTING else Step.DONE, Steering.ALREADY_RESTARTED())
    if Action.RESTART_JOB in pending_actions:
        return Move(Step.FOLLOW, Steering.ALREADY_SENT())
    if _is_ending(job):
        return _when_ending(desired, job)
    if _is_recent(claim, now):
        caveat = "Another run has just spent the token on these jobs, but they have not restarted yet"
        return Move(Step.FOLLOW, Steering.RESTART_CLAIMED(), caveat=caveat)
    return Move(Step.REFUSE, Steering.RESTART_LOST())


def _restart_in_flight(job: Job, now: datetime) -> bool:
    """Whether a restart has recently been claimed, and is not yet in retryCount.

    Volcano deletes a Command, then the pods, and only then counts the retry. Meanwhile only the claim shows it.
    """
    return any(claim.retry_count == job.retry_count and _is_recent(claim, now) for claim in claims_on(job))


def _is_recent(claim: Claim, now: datetime) -> bool:
    return now - claim.time < timedelta(seconds=CLAIM_GRACE_SECONDS)


def _is_ending(job: Job) -> bool:
    return job.phase in (*Phase.FINAL, Phase.TERMINATING, Phase.COMPLETING) or _is_restarting_past_max_retry(job)


def _is_restarting_past_max_retry(job: Job) -> bool:
    return job.phase == Phase.RESTARTING and job.retry_count >= job.max_retry


def _disturbs(action: str, job: Job) -> bool:
    """Whether a pending Command would take a job off the course that it is on."""
    if job.phase == Phase.RESTARTING:
        # The restart may be over before Volcano takes the Command.
        job = replace(job, phase=Phase.PENDING)
    effect = effect_of(action, job, job.counts)
    return effect.spends_retry or (job.phase in Phase.ACTIVE and effect.deletes != NONE)
