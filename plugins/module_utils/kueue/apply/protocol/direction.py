"""The one way in which a run writes to running work: hold, write, get proof, label, release, and check.

An import, a move, an undo and the queueing of future work are each a `Direction`. docs/import-internals.md says why
each part is needed.

A refused write fails one step. A signal, a lost hold, a webhook's victim or a failing server ends the run.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import ClassVar, Generic

from ....kube.errors import Failure, may_have_landed
from ....kube.mirror import Key
from ....kube.reasons import Reason
from ....task.module import Interrupted
from ...model.work import Work
from ...plan.plan import Verdict
from ...plan.steps import AnyStep
from ...plan.turns import split_into_turns
from ...reasons.writing import CleanupProblem
from ..session import TimedOutError
from .holding import await_release, held
from .labeller import Labeller
from .lease import most_queues
from .turn import Turn
from .verification import Verifier


class Direction(ABC, Generic[AnyStep]):
    """What is particular to one kind of step. `carry_out` gives it the holds, the clean-up and the final check."""

    # For the lines of progress: what the run is doing, and how many times `Turn.write` meets each step.
    doing: ClassVar[str]
    writes_per_step: ClassVar[int]
    # Whether its Workloads are pending for a moment, and could then preempt others.
    admits: ClassVar[bool] = False

    def __init__(self, labeller: Labeller, steps: Sequence[AnyStep], outcome: str) -> None:
        self.labeller, self.session, self.steps = labeller, labeller.session, steps
        self._completed = Verdict(outcome)

    @property
    def stops_queues(self) -> bool:
        """Whether its queues are put on hold. Otherwise they are only locked against other runs."""
        return self.admits and self.session.options.hold_queues

    @property
    def queues_per_turn(self) -> int:
        """Steps of different queues share a turn only up to this many queues."""
        return most_queues(self.session.client.limits.qps)

    @property
    def phases(self) -> Sequence[Sequence[AnyStep]]:
        """Its steps in groups, of which each has all its turns before the next begins."""
        return [self.steps]

    @abstractmethod
    def queues_of(self, step: AnyStep) -> Sequence[Key]:
        """The LocalQueues that the run must have while it writes this step."""

    @abstractmethod
    def write(self, turn: Turn[AnyStep]) -> None:
        """Send the writes of one turn, with proof from Kueue between them. Call `complete` for each finished step."""

    def tidy_up(self) -> None:
        """Write what must wait until all queues are released. It is called after a failure too."""

    @property
    def watched(self) -> list[Work]:
        """The work that the verifier is to watch from before the first write."""
        return [step.work for step in self.steps]

    def faults(self, verifier: Verifier, steps: Sequence[AnyStep]) -> Iterable[tuple[AnyStep, Reason]]:
        """Those of these completed steps whose work is not as it should be now, each with what to tell the user."""
        return ()

    @property
    def workload_uids(self) -> set[str]:
        """The Workloads that were pending at some time, and so could have preempted others."""
        return set()

    def complete(self, step: AnyStep) -> None:
        self.session.outcomes.verdicts[step.work.subject] = self._completed

    def completed(self, steps: Iterable[AnyStep]) -> list[AnyStep]:
        """Those of the steps that are complete, and have not been dropped since."""
        verdicts = self.session.outcomes.verdicts
        return [step for step in steps if verdicts.get(step.work.subject) == self._completed]


def carry_out(direction: Direction[AnyStep]) -> bool:
    """Write all steps of a direction, and check the work afterwards. Returns False if the run must stop early."""
    session = direction.session
    if not direction.steps:
        return True
    if direction.admits:
        session.kueue.workloads.follow({step.work.namespace for step in direction.steps})
    written: set[Key] = set()
    failure = None
    with closing(Verifier(session, direction.watched)) as verifier:
        try:
            _take_turns(direction, written)
        except Interrupted:
            raise
        except Failure as error:
            failure = error
            session.outcomes.errors.append(failure.reason)
        # A run does not keep its user waiting once more for what has just failed it.
        has_waited = failure is not None and (isinstance(failure, TimedOutError) or may_have_landed(failure))
        _check(direction, verifier, written if direction.admits else set(), await_kueue=not has_waited)
    return failure is None


def _take_turns(direction: Direction[AnyStep], written: set[Key]) -> None:
    """Write the steps turn by turn, each under a hold of its queues. Adds those queues to `written`."""
    session, steps, stop = direction.session, direction.steps, direction.stops_queues
    tick_progress = session.progress.meter(
        f"{direction.doing} {len(steps)} objects", direction.writes_per_step * len(steps)
    )
    limit = direction.queues_per_turn
    turns: list[list[AnyStep]] = []
    for phase in direction.phases:
        turns += split_into_turns(phase, direction.queues_of, most_queues=limit, stops_queues=stop)
    try:
        for part in turns:
            queues = sorted({key for step in part for key in direction.queues_of(step)})
            if stop:
                # So that work which has waited during an earlier hold is admitted first.
                await_release(session, written.intersection(queues))
            with held(direction.labeller, queues, stop=stop) as hold:
                written.update(queues)
                direction.write(Turn(direction.labeller, hold, part, direction.queues_of, tick_progress))
    finally:
        direction.tidy_up()


def _check(direction: Direction[AnyStep], verifier: Verifier, queues: set[Key], *, await_kueue: bool) -> None:
    """Fail each completed step whose work has stopped, and name other work in `queues` that was preempted."""
    outcomes = direction.session.outcomes
    try:
        if await_kueue:
            verifier.await_kueue(queues)
        faults = list(direction.faults(verifier, direction.completed(direction.steps)))
    except Interrupted:
        raise
    except Failure as failure:
        outcomes.errors.append(CleanupProblem.NOT_CHECKED(cause=failure.reason))
        return
    for step, fault in faults:
        outcomes.fail(step.work, fault)
        outcomes.other_changes += 1
    if queues:
        verifier.report_bystanders(direction.workload_uids, queues)
