"""Taking one job to its state, a step at a time, with at most one Command."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from ...kube.errors import Failure
from ...kube.reasons import Reason
from ...task.report import FAILED, SKIPPED, UNCHANGED, unnamed
from ..model.command import Command, command_name
from ..model.job import Job, Phase
from ..plan.decisions import Move, Step, judge, plan, under_way, why_not_there
from ..plan.desired import DesiredState
from ..plan.tokens import claim_on
from ..read.snapshot import Snapshot
from ..reasons import Standing, Steering
from .sender import Delivery, Sender

CHANGED = "changed"
# How long a Command whose reply was lost has to show itself, or its effect.
UNSURE_SECONDS = 30


@dataclass(slots=True)
class Transition:
    sender: Sender
    desired: DesiredState
    # As first read, and as last read.
    found: Job
    job: Job
    # Empty while the transition is open.
    outcome: str = ""
    reason: Reason | None = None
    delivery: Delivery | None = None
    claimed: bool = False
    # Set once the job is on its way. From then on, no Command is sent.
    _retry_count_before: int | None = None
    # The Command that takes it there, while that may be pending.
    _command: str | None = None
    _unsure_since: float = 0.0

    @property
    def wrote(self) -> bool:
        return self.claimed or self.delivery in (Delivery.SENT, Delivery.UNSURE)

    def advance(self, snapshot: Snapshot, now: datetime) -> None:
        """Act on a fresh look at the job."""
        job, pending = snapshot.jobs.get(self.job.key), snapshot.pending(self.job.key)
        if job is None or job.uid != self.found.uid:
            # ttlSecondsAfterFinished can remove a job as soon as it arrives.
            arrived = self.desired.goal in Phase.FINAL and Phase.ENDS.get(self.job.phase) == self.desired.goal
            self._finish(Move(Step.DONE if arrived else Step.REFUSE, Steering.DELETED()))
            return
        self.job = job
        if self._retry_count_before is None:
            self._begin(pending, now)
        else:
            self._follow(pending, self._retry_count_before)

    def give_up(self, why: Steering, seconds: float) -> None:
        """Fail the transition, which was allowed this many seconds."""
        self._finish(Move(Step.REFUSE, why(seconds=seconds, standing=self._standing())))

    def _begin(self, pending: Sequence[Command], now: datetime) -> None:
        """Plan for the job, then claim its token and send its Command if the plan says so."""
        desired = self.desired
        move = plan(desired, self.job, pending, now)
        if move.step is Step.HOLD:
            return
        if move.step not in (Step.SEND, Step.FOLLOW):
            self._finish(move)
            return
        try:
            if move.claims:
                claimed = self.sender.claim(self.job, desired.token, lambda j: plan(desired, j, pending, now) == move)
                if claimed is None:
                    return
                self.job, self.claimed = claimed, True
            if move.step is Step.SEND:
                self.delivery, self._unsure_since = self.sender.send(self.job, desired.action), time.monotonic()
                self._command = command_name(self.job, desired.action)
            else:
                self._command = next((command.name for command in pending if command.action == desired.action), None)
        except Failure as failure:
            reason = self._release(failure.reason, self.sender.run_id) if move.claims else failure.reason
            self._finish(Move(Step.REFUSE, reason))
            return
        claim = claim_on(self.job, desired.token) if desired.token else None
        self._retry_count_before = claim.retry_count if claim else self.job.retry_count
        self.reason = move.reason
        if not desired.wait and self.delivery is not Delivery.UNSURE:
            self._succeed()

    def _follow(self, pending: Sequence[Command], retry_count_before: int) -> None:
        """Check on a job that is on its way, and close the transition if it has arrived or no longer can."""
        still_pending = any(command.name == self._command for command in pending)
        if self.delivery is Delivery.UNSURE:
            if still_pending or under_way(self.desired, self.job, retry_count_before):
                self.delivery = Delivery.SENT
            elif time.monotonic() - self._unsure_since > UNSURE_SECONDS:
                self.give_up(Steering.TIMED_OUT, UNSURE_SECONDS)
                return
        if not still_pending and self.delivery is not Delivery.UNSURE:
            self._command = None
        verdict = judge(self.desired, self.job, retry_count_before)
        if verdict.step is not Step.FOLLOW:
            self._finish(verdict)
        elif not self.desired.wait and self.delivery is Delivery.SENT:
            self._succeed()

    def _standing(self) -> Reason:
        """Where the job stands and what to do about it, for a transition that is given up."""
        if self._retry_count_before is None:
            return Standing.NOT_SENT(phase=self.job.phase)
        if self.delivery is Delivery.UNSURE:
            return Standing.NO_REPLY(
                phase=self.job.phase, retry="use a new token" if self.desired.token else "run again"
            )
        if self._command:
            return Standing.NOT_TAKEN(phase=self.job.phase)
        return why_not_there(self.desired, self.job, self._retry_count_before)

    def _succeed(self) -> None:
        self.outcome = CHANGED if self.wrote else UNCHANGED

    def _finish(self, move: Move) -> None:
        """Close the transition, leaving no Command of ours behind to fire later."""
        reason = move.reason
        if self._command:
            try:
                reason = self._withdraw(self._command, reason)
            except Failure as failure:
                move, reason = Move(Step.REFUSE), Steering.COMMAND_LEFT(why=reason or "", error=failure.reason)
        if move.step is Step.DONE:
            self.reason = move.reason or self.reason
            self._succeed()
        else:
            self.outcome = SKIPPED if move.step is Step.SKIP else FAILED
            self.reason = reason and unnamed(reason, *filter(None, (self._command, self.job.name)))

    def _withdraw(self, name: str, why: Reason | None) -> Reason | None:
        """Delete the pending Command and release its token where that is safe. Returns `why`, with how that went."""
        command = self.sender.find(self.job.namespace, name)
        if command and not command.sent_by:
            return Steering.COMMAND_NOT_OURS(why=why)
        if command and self.delivery is Delivery.SENT and command.sent_by != self.sender.run_id and self.desired.token:
            # Volcano has taken ours, and a later run reused the name. Freeing the token could restart the job twice.
            command = None
        if command is None or not self.sender.withdraw(command):
            return why if self.delivery is Delivery.UNSURE else Steering.COMMAND_TAKEN(why=why)
        self.delivery = None
        withdrawn = Steering.COMMAND_WITHDRAWN(why=why)
        return self._release(withdrawn, self.sender.run_id, command.sent_by) if self.desired.token else withdrawn

    def _release(self, why: Reason, *run_ids: str) -> Reason:
        """Release the token if one of these runs claimed it. Returns `why`, with a warning if that failed."""
        try:
            self.sender.release(self.found, self.desired.token, *run_ids)
        except Failure:
            return Steering.TOKEN_NOT_RELEASED(why=why)
        self.claimed = False
        return why
