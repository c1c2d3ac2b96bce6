"""state: present, and state: recovered, which is the same with nothing selected."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ..kube.errors import Failure, may_have_landed
from ..kube.objects import Json, labels_of
from ..task.module import Interrupted
from ..task.report import FAILED, SKIPPED
from . import advice, display, marks
from .admission import DEFAULT_CLASS, DEFAULTING, Admitter
from .ancestors import read_ancestry
from .batch import Ended
from .catalog import Catalog, read_catalog
from .compatibility import incompatibility
from .forecast import Quota, forecast
from .handover import IMPORTED, Handover
from .leftovers import find_leftovers
from .manifests import Task, marks_patch
from .members import Member
from .probe import new_job, refusals, try_handover, try_sentinel
from .procedure import Procedure
from .recheck import Premises
from .risks import Risks
from .session import TimedOutError
from .settings import WORKLOAD_HOOK, Settings, with_manager
from .triage import Candidate, Verdict, triage
from .verify import Verifier
from .workloads import Workload


class Importing(Procedure[Task]):
    outcome = IMPORTED
    _catalog = Catalog()
    _settings = Settings()

    def plan(self, settings: Settings) -> None:
        survey, options, client = self.survey, self.session.options, self.run.client
        ancestry = read_ancestry(client, (member for work in survey.works for member in work.members))
        decisions = [(work, triage(work, survey, ancestry, options)) for work in survey.works]
        verdicts = [(work, decision) for work, decision in decisions if isinstance(decision, Verdict)]
        candidates = [decision for _, decision in decisions if isinstance(decision, Candidate)]
        catalog = self._catalog = read_catalog(client, self.session.kueue.resources, [each.work for each in candidates])
        settings = self._settings = self._as_it_runs(settings, candidates[0].work.namespace) if candidates else settings

        admitter = Admitter(survey, catalog, settings, options)
        for candidate in candidates:
            work = candidate.work
            try:
                if not candidate.existing and (reason := incompatibility(work, ancestry, settings)):
                    verdicts.append((work, Verdict(SKIPPED, reason, exposed=work.lead.managed)))
                else:
                    self.steps.append(admitter.task(candidate))
            except Failure as failure:
                verdicts.append((work, Verdict(FAILED, str(failure))))
        for work, verdict in verdicts:
            self.record(work, verdict)
        self._weigh_risks()
        for warning in (
            *advice.about_exposed(verdicts),
            *advice.about_drift(verdicts),
            *advice.about_time_limits(self.steps),
            *advice.about_quota(self.steps, self._forecast(self.steps, self._leaving()), survey, catalog),
            *advice.about_kueue(self.steps, survey, settings),
            *advice.about_version(self.steps, catalog, settings),
            *advice.about_default_queues(self.steps, survey),
            *advice.about_owners(self.steps, ancestry),
        ):
            self.report.warn(warning)
        hooks = {hook["name"] for each in self.exemption.configurations for hook in each.get("webhooks") or []}
        if self.steps and not options.hold_queues and WORKLOAD_HOOK in hooks:
            raise Failure(
                "hold_queues is false, but Kueue's webhooks are registered: either its manager runs, and would preempt "
                "work during the import, or it does not, and no Workload can be created. Set hold_queues to true."
            )

    def _as_it_runs(self, settings: Settings, namespace: str) -> Settings:
        settings = with_manager(self.run.client, settings)
        if self.run.params["probe_writes"] and DEFAULT_CLASS in self._catalog.workload_priority_classes:
            job = new_job(self.session, namespace)
            if job and labels_of(job).get(marks.PRIORITY_CLASS) == DEFAULT_CLASS:
                return replace(settings, gates=settings.gates | {DEFAULTING: True})
        return settings

    def _weigh_risks(self) -> None:
        claims = Counter(task.workload_key for task in self.steps)
        clash = Verdict(FAILED, "Other work wants the same name for its Workload. Skip one of them with a rule.")
        self.drop([(task, clash) for task in self.steps if claims[task.workload_key] > 1])
        leaving = self._leaving()
        in_hand = {*self.kept(), *(workload.uid for workload in leaving)}
        risks = Risks(self.survey, self._catalog, self.session.options, self._forecast(self.steps, leaving), in_hand)
        self.drop([(task, Verdict(FAILED, objection)) for task in self.steps if (objection := risks.objection(task))])

    def _leaving(self) -> list[Workload]:
        leftovers = find_leftovers(self.survey, self.kept())
        return [*leftovers.ended, *leftovers.abandoned]

    def _forecast(self, tasks: Sequence[Task], leaving: Sequence[Workload]) -> list[Quota]:
        return forecast(self.survey, self._catalog, tasks, leaving)

    def patch(self, step: Task, member: Member) -> Json | None:
        return marks_patch(member, step.queue, step.owner_labels)

    def probe(self) -> list[tuple[Task, str]]:
        session = self.session
        steps = sorted(self.steps, key=lambda task: bool(task.existing))
        refused = refusals(session, steps, partial(try_handover, session))
        if steps and not refused and session.options.hold_queues:
            namespace = min(task.work.namespace for task in steps)
            return refusals(
                session, [t for t in steps if t.work.namespace == namespace], partial(try_sentinel, session)
            )
        return refused

    def kept(self) -> Collection[str]:
        return {task.existing.uid for task in self.steps if task.existing}

    def apply(self, ended: Ended) -> None:
        session = self.session
        if not self.steps:
            return
        session.kueue.workloads.follow({task.work.namespace for task in self.steps})
        handover = Handover(
            self.marker, self.steps, Premises(self.survey, self._catalog, self._settings, session.options)
        )
        with closing(Verifier(session, [task.work for task in self.steps])) as verifier:
            try:
                handover.run(ended)
            except Interrupted:
                raise
            except Failure as failure:
                self.report.error(str(failure))
                # A run does not keep its user waiting once more for what has just failed it.
                patient = not (isinstance(failure, TimedOutError) or may_have_landed(failure))
                self._verify(verifier, handover, patient=patient)
            else:
                self._verify(verifier, handover, patient=True)

    def _verify(self, verifier: Verifier, handover: Handover, *, patient: bool) -> None:
        try:
            handover.refresh_usage()
            verifier.await_kueue({task.queue_key for task in handover.touched if patient})
            faults = verifier.faults([task.work for task in handover.done], managed=True)
            troubles = [verifier.trouble(t.work, t.workload_key, handover.uids[t.workload_key]) for t in handover.done]
        except Interrupted:
            raise
        except Failure as failure:
            self.report.error(f"Whether the imported work still runs could not be checked. {failure}")
            return
        for task, fault, trouble in zip(handover.done, faults, troubles, strict=True):
            if fault or trouble:
                remedy = "Look at its events, and at its Workload's conditions."
                self.record(task.work, Verdict(FAILED, f"It was imported, but now {fault or trouble}. {remedy}"))
                self.report.failures_are_fatal = True
                self.report.changes += 1
        verifier.tell_of_bystanders(set(handover.uids.values()), {task.cluster_queue for task in handover.touched})

    def describe(self, done: Sequence[Task], discarded: Sequence[Workload]) -> None:
        display.show_queues(self.report, "IMPORT", ((task.work, task.queue) for task in done))
        display.show_quota(self.report, self._forecast(done, discarded))
        for task in done:
            self.report.record(*task.work.subject, IMPORTED, queue=task.queue, workload=task.workload_key[1])
            if self.run.wants_diff:
                display.diff_marks(self.report, task.work, self.patches(task))
                display.diff_admission(self.report, task)
