"""The steps that are written under one hold of their queues, and how a run gives up on one of them and goes on."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Generic

from ....kube.errors import Failure, may_have_landed
from ....kube.mirror import Key
from ....kube.reasons import Reason
from ....task.module import Interrupted
from ....task.report import SKIPPED, unnamed
from ...plan.plan import Verdict
from ...plan.steps import AnyStep
from ...plan.writes.alteration import AlteredError
from ...reasons.writing import WriteProblem
from .hold import Hold
from .labeller import Labeller


class EndedError(Failure):
    """The work ended by itself during the run, which is nobody's failure."""


class Pace(Enum):
    """How many steps are written at once."""

    TOGETHER = auto()
    # For writes to running work, so that a webhook which ignores dry runs has one victim. The first of each kind goes
    # alone, and so does each that a known webhook could change. The rest go together.
    FIRST_ALONE = auto()
    ONE_BY_ONE = auto()


class Turn(Generic[AnyStep]):
    """The steps that are written under one hold of their queues, and which of them the run has given up on."""

    def __init__(
        self,
        labeller: Labeller,
        hold: Hold,
        steps: Sequence[AnyStep],
        queues_of: Callable[[AnyStep], Sequence[Key]],
        tick_progress: Callable[[], None],
    ) -> None:
        self.hold, self.steps = hold, steps
        self._labeller, self._session = labeller, labeller.session
        self._queues_of, self._tick_progress = queues_of, tick_progress
        # Why the run has given up on a step, by the subject of its work.
        self._dropped: dict[tuple[str, str, str], Reason] = {}

    @property
    def remaining(self) -> list[AnyStep]:
        """The steps that the run has not given up on."""
        return [step for step in self.steps if step.work.subject not in self._dropped]

    def why_dropped(self, step: AnyStep) -> Reason | None:
        """None unless the run has given up on the step."""
        return self._dropped.get(step.work.subject)

    def drop(self, step: AnyStep, reason: Reason) -> None:
        """Give up on a step, and report its work as failed."""
        self._dropped[step.work.subject] = reason
        self._session.outcomes.fail(step.work, unnamed(reason, step.work.workload_name))

    def write(self, write: Callable[[AnyStep], object], pace: Pace, steps: Sequence[AnyStep] | None = None) -> None:
        """Call `write` for each remaining step, or for each of `steps`.

        A step whose write fails is dropped, and the others go on. A signal, a lost hold, a victim of a webhook or a
        server in trouble raises, and no further write starts.
        """
        steps = self.remaining if steps is None else steps
        ended = threading.Event()

        def attempt(step: AnyStep) -> None:
            try:
                if not ended.is_set():
                    self._attempt(write, step)
            except Failure:
                ended.set()
                raise

        alone, together = by_pace(steps, pace, lambda step: bool(self._labeller.suspects(step.work.lead)))
        for step in alone:
            attempt(step)
        self._session.client.each(attempt, together)

    def _attempt(self, write: Callable[[AnyStep], object], step: AnyStep) -> None:
        self._session.check_stop()
        self.hold.require(self._queues_of(step))
        self._tick_progress()
        try:
            write(step)
        except EndedError as ended:
            self._dropped[step.work.subject] = ended.reason
            self._session.outcomes.verdicts[step.work.subject] = Verdict(SKIPPED, ended.reason)
        except Failure as failure:
            self.drop(step, failure.reason)
            raise_if_fatal(failure)


def by_pace(
    steps: Sequence[AnyStep], pace: Pace, is_suspect: Callable[[AnyStep], bool]
) -> tuple[list[AnyStep], list[AnyStep]]:
    """The steps that are written alone, and those that are then written together."""
    if pace is Pace.TOGETHER:
        return [], list(steps)
    alone, together, kinds = [], [], set()
    for step in steps:
        if pace is Pace.ONE_BY_ONE or step.work.kind not in kinds or is_suspect(step):
            alone.append(step)
        else:
            together.append(step)
        kinds.add(step.work.kind)
    return alone, together


def raise_if_fatal(failure: Failure) -> None:
    """End the run after a signal, a server in trouble, or a write that a webhook altered. A refusal does not end it."""
    if isinstance(failure, Interrupted):
        raise failure
    if may_have_landed(failure):
        raise Failure(WriteProblem.SERVER_FAILING()) from None
    if isinstance(failure, AlteredError) and failure.written:
        raise Failure(WriteProblem.UNLIKE_DRY_RUN()) from None
