"""A plan is a value: it is shown, tried and applied, and none of that changes it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic

from ...kube.reasons import Reason
from ...task.report import FAILED, SKIPPED
from ..model.members import Member
from ..model.work import Work
from ..reasons.selection import ImportSkip
from .steps import Enqueue, S

IMPORTED, MOVED, MENDED, REMOVED = "imported", "moved", "mended", "removed"


@dataclass(frozen=True, slots=True)
class Verdict:
    """What the report says of one unit of work."""

    outcome: str
    reason: Reason | None = None
    drift: bool = False
    # It runs with Kueue's labels and no admitted Workload, and is left so.
    exposed: bool = False
    # A rule skips it, but it was imported before.
    stays: bool = False


@dataclass(frozen=True, slots=True)
class Plan(Generic[S]):
    # What becomes of the work of a step that is taken.
    outcome: str
    steps: tuple[S, ...] = ()
    # The verdicts on all other work that the run counts.
    verdicts: tuple[tuple[Work, Verdict], ...] = ()
    warnings: tuple[str, ...] = ()
    errors: tuple[Reason, ...] = ()
    future: tuple[Enqueue, ...] = ()

    @classmethod
    def of(cls, outcome: str, decisions: Sequence[tuple[Work, S | Verdict | None]]) -> Plan[S]:
        """Make a plan from a step or a verdict for each unit of work. None is for work that the run does not count."""
        steps = tuple(each for _, each in decisions if each and not isinstance(each, Verdict))
        return cls(outcome, steps, tuple((work, each) for work, each in decisions if isinstance(each, Verdict)))

    @property
    def failed(self) -> bool:
        return bool(self.errors) or any(verdict.outcome == FAILED for _, verdict in self.verdicts)

    @property
    def doubtful(self) -> list[Member]:
        """The jobs whose pod sets Kueue must confirm first."""
        return [step.work.lead for step in self.steps if self.outcome == IMPORTED and step.work.lead.doubt]

    @property
    def kept(self) -> set[str]:
        """The UIDs of the Workloads that the steps deal with, and that the recovery must leave to them."""
        return {step.own_workload.uid for step in self.steps if step.own_workload}

    @property
    def all_steps(self) -> tuple[S | Enqueue, ...]:
        return (*self.steps, *self.future)

    def without(self, reasons: Iterable[tuple[S | Enqueue, Reason | None]], outcome: str = FAILED) -> Plan[S]:
        """Return the plan with each step that has a reason replaced by a verdict. None keeps the step."""
        return self.deciding((step, Verdict(outcome, reason)) for step, reason in reasons if reason)

    def deciding(self, decided: Iterable[tuple[S | Enqueue, Verdict]]) -> Plan[S]:
        """Return the plan with each of these steps replaced by its verdict."""
        verdicts = {id(step): (step.work, verdict) for step, verdict in decided}
        steps = tuple(step for step in self.steps if id(step) not in verdicts)
        future = tuple(step for step in self.future if id(step) not in verdicts)
        return replace(self, steps=steps, future=future, verdicts=(*self.verdicts, *verdicts.values()))

    def blocked(self, *errors: Reason) -> Plan[S]:
        """Return the plan with all its steps skipped, and these errors added."""
        rest = self.without(((step, ImportSkip.PLAN_HAS_ERRORS()) for step in self.all_steps), SKIPPED)
        return replace(rest, errors=(*self.errors, *errors))
