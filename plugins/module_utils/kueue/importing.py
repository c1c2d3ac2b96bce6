"""state: present, and state: recovered, which is the same with nothing selected."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing

from ..kube.errors import Failure
from ..kube.mirror import Key
from ..kube.objects import Json
from ..task.report import FAILED
from . import advice, display
from .admission import Admitter
from .ancestors import read_ancestry
from .catalog import Catalog, read_catalog
from .forecast import Quota, forecast
from .handover import IMPORTED, Handover
from .leftovers import find_leftovers
from .manifests import Task, marks_patch
from .probe import Place, probe_handover
from .procedure import Procedure
from .risks import Risks
from .settings import WORKLOAD_HOOK, Settings
from .triage import Candidate, Verdict, triage
from .verify import Verifier
from .workloads import Workload


class Importing(Procedure[Task]):
    outcome = IMPORTED
    _catalog = Catalog()

    def plan(self, settings: Settings) -> None:
        survey, options, client = self.survey, self.session.options, self.run.client
        ancestry = read_ancestry(client, (member for work in survey.works for member in work.members))
        decisions = [(work, triage(work, survey, ancestry, options)) for work in survey.works]
        verdicts = [(work, decision) for work, decision in decisions if isinstance(decision, Verdict)]
        candidates = [decision for _, decision in decisions if isinstance(decision, Candidate)]
        for work, verdict in verdicts:
            self.record(work, verdict)
        catalog = self._catalog = read_catalog(client, self.session.kueue.resources, [each.work for each in candidates])

        admitter = Admitter(survey, catalog, settings, options, self.session.workloads.version)
        for candidate in candidates:
            try:
                self.steps.append(admitter.task(candidate))
            except Failure as failure:
                self.record(candidate.work, Verdict(FAILED, str(failure)))
        self._weigh_risks()
        for warning in (
            *advice.about_exposed(verdicts),
            *advice.about_drift(verdicts),
            *advice.about_time_limits(self.steps),
            *advice.about_quota(self.steps, self._forecast(self.steps, self._leaving()), survey, catalog),
            *advice.about_kueue(self.steps, survey, settings),
            *advice.about_owners(self.steps, ancestry),
        ):
            self.report.warn(warning)
        hooks = {hook["name"] for each in self.exemption.configurations for hook in each.get("webhooks") or []}
        if self.steps and not options.hold_queues and WORKLOAD_HOOK in hooks:
            raise Failure(
                "hold_queues is false, but Kueue's webhooks are registered: either its manager runs, and would preempt "
                "work during the import, or it does not, and no Workload can be created. Set hold_queues to true."
            )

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

    def patches(self, step: Task) -> list[Json | None]:
        return [marks_patch(member, step.queue, step.add_labels) for member in step.work.members]

    def probe(self) -> dict[Place, str]:
        return probe_handover(self.session, self.steps)

    def kept(self) -> Collection[str]:
        return {task.existing.uid for task in self.steps if task.existing}

    def apply(self, abandoned: Sequence[Workload]) -> set[Key]:
        handover = Handover(self.marker, self.steps)
        if not self.steps:
            return handover.run(abandoned)
        self.session.kueue.workloads.follow({task.work.namespace for task in self.steps})
        with closing(Verifier(self.session, self.steps)) as verifier:
            discarded = handover.run(abandoned)
            handover.refresh_usage()
            for task, fault in verifier.faults(handover.done):
                reason = f"It was imported, but now {fault}. Look at its events, and at its Workload's conditions."
                self.record(task.work, Verdict(FAILED, reason))
                self.report.failures_are_fatal = True
                self.report.changes += 1
        return discarded

    def describe(self, done: Sequence[Task], discarded: Sequence[Workload]) -> None:
        display.show_queues(self.report, "IMPORT", ((task.work, task.queue) for task in done))
        display.show_quota(self.report, self._forecast(done, discarded))
        for task in done:
            self.report.record(*task.work.subject, IMPORTED, queue=task.queue, workload=task.workload_key[1])
            if self.run.wants_diff:
                display.diff_marks(self.report, task.work, self.patches(task))
                display.diff_admission(self.report, task)
