"""Taking one job to its state, a step at a time, with at most one Command."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ..kube.errors import Failure
from ..task.report import FAILED, SKIPPED, UNCHANGED, without_name
from .command import Command, command_name
from .job import COMPLETED, COMPLETING, PENDING, RESTARTING, TERMINATED, TERMINATING, Job
from .plan import Move, Step, judge, plan, under_way
from .sender import Delivery, Sender
from .tokens import claim_on
from .wishes import Wish

CHANGED = "changed"
# How long a Command whose reply was lost has to show itself, or its effect.
UNSURE_SECONDS = 30


@dataclass(slots=True)
class Errand:
    wish: Wish
    # As first read, and as last read.
    found: Job
    job: Job
    # Empty while the errand is open.
    outcome: str = ""
    reason: str = ""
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

    def advance(self, sender: Sender, job: Job | None, pending: Sequence[Command], now: datetime) -> None:
        """Act on a fresh look at the job."""
        if job is None or job.uid != self.found.uid:
            # ttlSecondsAfterFinished can remove a job as soon as it arrives.
            arrived = (self.job.phase, self.wish.goal) in ((TERMINATING, TERMINATED), (COMPLETING, COMPLETED))
            self._finish(sender, Move(Step.DONE if arrived else Step.REFUSE, "It was deleted meanwhile."))
            return
        self.job = job
        if self._retry_count_before is None:
            self._begin(sender, pending, now)
        else:
            self._follow(sender, pending, self._retry_count_before)

    def give_up(self, sender: Sender, why: str) -> None:
        self._finish(sender, Move(Step.REFUSE, f"{why} {self._standing()}"))

    def _begin(self, sender: Sender, pending: Sequence[Command], now: datetime) -> None:
        wish = self.wish
        move = plan(wish, self.job, pending, now)
        if move.step is Step.HOLD:
            return
        if move.step not in (Step.SEND, Step.FOLLOW):
            self._finish(sender, move)
            return
        try:
            if move.claims:
                claimed = sender.claim(self.job, wish.token, lambda job: plan(wish, job, pending, now) == move)
                if claimed is None:
                    return
                self.job, self.claimed = claimed, True
            if move.step is Step.SEND:
                self.delivery, self._unsure_since = sender.send(self.job, wish.action), time.monotonic()
                self._command = command_name(self.job, wish.action)
            else:
                self._command = next((command.name for command in pending if command.action == wish.action), None)
        except Failure as failure:
            kept = self._release(sender, sender.run_id) if move.claims else ""
            self._finish(sender, Move(Step.REFUSE, f"{failure}{kept}"))
            return
        claim = claim_on(self.job, wish.token) if wish.token else None
        self._retry_count_before, self.reason = claim.retry_count if claim else self.job.retry_count, move.reason
        if not wish.wait and self.delivery is not Delivery.UNSURE:
            self._succeed()

    def _follow(self, sender: Sender, pending: Sequence[Command], retry_count_before: int) -> None:
        still_pending = any(command.name == self._command for command in pending)
        if self.delivery is Delivery.UNSURE:
            if still_pending or under_way(self.wish, self.job, retry_count_before):
                self.delivery = Delivery.SENT
            elif time.monotonic() - self._unsure_since > UNSURE_SECONDS:
                self.give_up(sender, f"Gave up after {UNSURE_SECONDS} s.")
                return
        if not still_pending and self.delivery is not Delivery.UNSURE:
            self._command = None
        verdict = judge(self.wish, self.job, retry_count_before)
        if verdict.step is not Step.FOLLOW:
            self._finish(sender, verdict)
        elif not self.wish.wait and self.delivery is Delivery.SENT:
            self._succeed()

    def _standing(self) -> str:
        phase, before = self.job.phase, self._retry_count_before
        if before is None:
            return f"It is {phase}, and was sent no Command."
        if self.delivery is Delivery.UNSURE:
            retry = "use a new token" if self.wish.token else "run again"
            return f"The request for its Command got no clear reply, and it is still {phase}. If it stays so, {retry}."
        if self._command:
            return f"It is still {phase}. Check that Volcano's controller manager is running."
        if phase == PENDING and judge(replace(self.wish, accept_pending=True), self.job, before).step is Step.DONE:
            return "It is Pending, and waits for the scheduler. Set accept_pending if that will do."
        if under_way(self.wish, self.job, before) or phase == RESTARTING:
            return f"It is still {phase}. Look at its pods, or raise wait_timeout."
        return f"It is still {phase}, though no Command is pending. See its events for the cause."

    def _succeed(self) -> None:
        self.outcome = CHANGED if self.wrote else UNCHANGED

    def _finish(self, sender: Sender, move: Move) -> None:
        """Close the errand, leaving no Command of ours behind to fire later."""
        names = (self._command or "", self.job.name)
        try:
            note = self._withdraw(sender, self._command) if self._command else ""
        except Failure as failure:
            move, note = Move(Step.REFUSE, move.reason), f" Its Command may still fire; delete it. {failure}"
        if move.step is Step.DONE:
            self.reason = move.reason or self.reason
            self._succeed()
        else:
            self.outcome = SKIPPED if move.step is Step.SKIP else FAILED
            self.reason = without_name(f"{move.reason}{note}".strip(), *filter(None, names))

    def _withdraw(self, sender: Sender, name: str) -> str:
        command = sender.find(self.job.namespace, name)
        if command and not command.sent_by:
            return " The pending Command is not ours, and stays."
        if command and self.delivery is Delivery.SENT and command.sent_by != sender.run_id and self.wish.token:
            # Volcano has taken ours, and a later run reused the name. Freeing the token could restart the job twice.
            command = None
        if command is None or not sender.withdraw(command):
            return "" if self.delivery is Delivery.UNSURE else " Its Command is gone, and may yet take effect."
        self.delivery = None
        kept = self._release(sender, sender.run_id, command.sent_by) if self.wish.token else ""
        return f" The Command was withdrawn.{kept}"

    def _release(self, sender: Sender, *run_ids: str) -> str:
        try:
            sender.release(self.found, self.wish.token, *run_ids)
        except Failure:
            return " The token may stay spent; if so, use a new one."
        self.claimed = False
        return ""
