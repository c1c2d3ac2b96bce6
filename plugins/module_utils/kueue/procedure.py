"""The course that an import and an undo share: plan, probe, apply, clean up, report."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

from ..kube.errors import Failure
from ..kube.mirror import Key
from ..kube.objects import Json
from ..task.module import Interrupted
from ..task.report import FAILED, SKIPPED
from .leftovers import find_leftovers
from .marking import Marker
from .probe import Place, Sample, pick_samples, probe_marks, probe_under_exemption
from .recovery import foretell_recovery, sweep, tell_discarded
from .settings import Settings, read_settings
from .survey import Survey
from .triage import Verdict
from .work import Work
from .workloads import Workload

_BLOCKED = "It is left as it is, because the plan has errors (on_error: stop)."
_NOT_REACHED = "The run ended before it was finished. Run again."


class Step(Protocol):
    @property
    def work(self) -> Work: ...


S = TypeVar("S", bound=Step)


class Procedure(ABC, Generic[S]):
    # The outcome of work that was dealt with.
    outcome: str

    def __init__(self, marker: Marker, survey: Survey) -> None:
        self.marker, self.survey = marker, survey
        self.session, self.exemption = marker.session, marker.exemption
        self.run, self.report = self.session.run, self.session.run.report
        self.steps: list[S] = []

    @abstractmethod
    def plan(self, settings: Settings) -> None:
        """Fill in `steps`, and record the verdict on all other work."""

    @abstractmethod
    def patches(self, step: S) -> list[Json | None]:
        """The patch for each member."""

    @abstractmethod
    def probe(self) -> dict[Place, str]:
        """Try the writes other than those patches."""

    @abstractmethod
    def kept(self) -> Collection[str]:
        """The UIDs of the Workloads that the steps deal with themselves."""

    @abstractmethod
    def apply(self, abandoned: Sequence[Workload]) -> set[Key]:
        """Take the steps, and return the Workloads that were discarded."""

    @abstractmethod
    def describe(self, done: Sequence[S], discarded: Sequence[Workload]) -> None:
        """Add the tables and the diff to the report."""

    def carry_out(self) -> None:
        self.report.outcomes = list(dict.fromkeys([*self.report.outcomes, self.outcome]))
        try:
            self._prepare()
            leftovers = find_leftovers(self.survey, self.kept())
            for step in self.steps:
                self.report.record(
                    *step.work.subject, *((self.outcome, "") if self.run.dry_run else (FAILED, _NOT_REACHED))
                )
            if self.run.dry_run:
                self._conclude([*leftovers.ended, *leftovers.abandoned])
                foretell_recovery(self.exemption, leftovers)
            else:
                self._write(leftovers.abandoned, leftovers.ended)
        finally:
            if not self.run.dry_run:
                self.exemption.remove()

    def record(self, work: Work, verdict: Verdict) -> None:
        more: Json = {"drift": True} if verdict.drift else {}
        self.report.record(*work.subject, verdict.outcome, verdict.reason, **more)

    def drop(self, verdicts: Iterable[tuple[S, Verdict]]) -> None:
        dropped = set()
        for step, verdict in verdicts:
            self.record(step.work, verdict)
            dropped.add(id(step))
        self.steps = [step for step in self.steps if id(step) not in dropped]

    def _prepare(self) -> None:
        """A failure here leaves no step to take, but the cleaning up goes ahead."""
        try:
            if self.session.options.kinds:
                self.plan(
                    read_settings(self.run.client, self.run.params["kueue_namespace"], self.exemption.configurations)
                )
                self._probe_all()
        except Interrupted:
            raise
        except Failure as failure:
            self.report.error(str(failure))
            self._block()
        self._block_on_errors()

    def _probe_all(self) -> None:
        params = self.run.params
        may_exempt = params["webhook_exemption"]
        # Without trying, a real run could not tell which hooks it needs an exemption from.
        if not self.steps or not (params["probe_writes"] or (may_exempt and not self.run.dry_run)):
            return
        self._refuse(probe_marks(self.marker, self._samples(), may_exempt=may_exempt) | self.probe())
        self._block_on_errors()
        if self.steps and (hooks := ", ".join(sorted(self.exemption.needs))):
            self.report.details += ["", f"  Exempted from Kueue's webhook while the run lasts: {hooks}"]
            if not self.run.dry_run:
                self.exemption.add()
                self._refuse(probe_under_exemption(self.marker, self._samples()))

    def _samples(self) -> list[Sample]:
        return pick_samples(
            pair for step in self.steps for pair in zip(step.work.members, self.patches(step), strict=True)
        )

    def _refuse(self, refusals: dict[Place, str]) -> None:
        found = ((step, refusals.get((step.work.namespace, step.work.kind))) for step in self.steps)
        self.drop([(step, Verdict(FAILED, refusal)) for step, refusal in found if refusal])

    def _block_on_errors(self) -> None:
        if self.report.failures_are_fatal and self.report.failed:
            self._block()

    def _block(self) -> None:
        self.drop([(step, Verdict(SKIPPED, _BLOCKED)) for step in self.steps])

    def _write(self, abandoned: Sequence[Workload], ended: Sequence[Workload]) -> None:
        discarded: set[Key] = set()
        try:
            discarded = self.apply(abandoned)
        finally:
            gone = [workload for workload in abandoned if workload.key in discarded]
            self._conclude([*gone, *ended])
            tell_discarded(self.session, "abandoned", gone)
        # Last, so that Kueue's count of a queue's Workloads only goes up while we wait on it.
        sweep(self.session, ended)

    def _conclude(self, discarded: Sequence[Workload]) -> None:
        done = [step for step in self.steps if self.report.outcome(*step.work.subject) == self.outcome]
        self.report.changes += len(done)
        self.describe(done, discarded)
