"""The course that an import and an undo share: plan, probe, apply, clean up, report."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Generic

from ..kube.errors import Failure
from ..kube.objects import Json
from ..task.module import Interrupted
from ..task.report import FAILED, SKIPPED
from . import marks
from .batch import Ended
from .leftovers import Leftovers, find_leftovers
from .marking import Marker, S
from .members import Member
from .probe import refusals, try_marks
from .recovery import foretell_recovery, recover, sweep, tell_discarded, tell_finished
from .settings import Settings, read_settings
from .survey import Survey
from .triage import Verdict
from .work import Work
from .workloads import Workload

_BLOCKED = "It is left as it is, because the plan has errors (on_error: stop)."
_NOT_REACHED = "The run ended before it was finished. Run again."
_IN_THE_WAY = "An earlier run has left it a Workload that could not be deleted yet. Run again."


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
    def patch(self, step: S, member: Member) -> Json | None: ...

    @abstractmethod
    def probe(self) -> list[tuple[S, str]]:
        """Try the writes other than those patches, and return the refusals."""

    @abstractmethod
    def kept(self) -> Collection[str]:
        """The UIDs of the Workloads that the steps deal with themselves."""

    @abstractmethod
    def apply(self, ended: Ended) -> None:
        """Take the steps."""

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
                foretell_recovery(self.exemption, self.survey, leftovers)
            else:
                self._write(leftovers)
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
                session = self.session
                found = read_settings(session.client, self.run.params["kueue_namespace"], self.exemption.configurations)
                self.plan(replace(found, version=session.options.kueue_version, api_version=session.workloads.version))
                self._probe_all()
        except Interrupted:
            raise
        except Failure as failure:
            self.report.error(str(failure))
            self._block()
        self._block_on_errors()

    def _probe_all(self) -> None:
        params = self.run.params
        # Without trying, a real run could not tell which hooks it needs an exemption from.
        if not self.steps or not (params["probe_writes"] or (params["webhook_exemption"] and not self.run.dry_run)):
            return
        self.marker.look_for_mutators()
        self._try_marks(each=self.run.dry_run, exempted=False)
        if self.exemption.needs:
            self.exemption.add(dry_run=True)
        self._refuse(self.probe())
        self._block_on_errors()
        if self.steps and (hooks := ", ".join(sorted(self.exemption.needs))):
            self.report.details += ["", f"  Exempted from Kueue's webhook while the run lasts: {hooks}"]
            if not self.run.dry_run:
                self.exemption.add()
        if not self.run.dry_run:
            # Kueue's refusal may have hidden another, and has hidden the replies.
            self._try_marks(each=True, exempted=True)

    def _try_marks(self, *, each: bool, exempted: bool) -> None:
        marker, may_exempt = self.marker, self.run.params["webhook_exemption"]

        def attempt(step: S) -> None:
            try_marks(marker, step.work, partial(self.patch, step), may_exempt=may_exempt, exempted=exempted)

        def in_doubt(step: S) -> bool:
            return each and marker.could_be_altered(step.work.lead)

        def is_no_sample(step: S) -> bool:
            """Kueue's webhook minds only some labels."""
            patches = filter(None, self.patches(step))
            return not any(key in patch["metadata"]["labels"] for patch in patches for key in marks.IMMUTABLE)

        steps = [step for step in self.steps if not exempted or self.exemption.needs or in_doubt(step)]
        self._refuse(refusals(self.session, sorted(steps, key=is_no_sample), attempt, in_doubt))

    def patches(self, step: S) -> list[Json | None]:
        return [self.patch(step, member) for member in step.work.members]

    def _refuse(self, refused: Iterable[tuple[S, str]]) -> None:
        self.drop([(step, Verdict(FAILED, reason)) for step, reason in refused])

    def _block_on_errors(self) -> None:
        if self.report.failures_are_fatal and self.report.failed:
            self._block()

    def _block(self) -> None:
        self.drop([(step, Verdict(SKIPPED, _BLOCKED)) for step in self.steps])

    def _write(self, leftovers: Leftovers) -> None:
        recovered, ended = Ended(), Ended()
        wanted = {member.uid for step in self.steps for member in step.work.members}
        try:
            recover(self.marker, self.survey, leftovers, wanted, recovered)
            staying = (each for each in (*leftovers.abandoned, *leftovers.retired) if each.key not in recovered.deleted)
            blocked = {owner.uid for each in staying for owner in each.owners} - self.owners_undone()
            self._refuse((s, _IN_THE_WAY) for s in self.steps if any(each.uid in blocked for each in s.work.members))
            self.report.failures_are_fatal |= bool(blocked & wanted)
            self.apply(ended)
        finally:
            freed = [each for each in leftovers.abandoned if each.key in recovered.deleted | recovered.finished]
            self._conclude([*freed, *leftovers.ended])
            for why, workloads in (("abandoned", leftovers.abandoned), ("retired", leftovers.retired)):
                tell_discarded(self.session, why, [each for each in workloads if each.key in recovered.deleted])
            self.report.changes += len(recovered.finished)
            tell_finished(self.session, recovered.finished | ended.finished)
        sweep(self.session, leftovers.ended)

    def owners_undone(self) -> set[str]:
        return set()

    def _conclude(self, discarded: Sequence[Workload]) -> None:
        done = [step for step in self.steps if self.report.outcome(*step.work.subject) == self.outcome]
        self.report.changes += len(done)
        self.describe(done, discarded)
