"""state: absent, the hand-over backwards: remove the labels, give Kueue time to see that, then delete the Workloads."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

from ..kube.errors import Failure, may_have_landed
from ..kube.mirror import Key
from ..kube.objects import Json
from ..task.report import FAILED, without_name
from . import display, marks
from .batches import Batch, work_through
from .catalog import Catalog, read_catalog
from .forecast import forecast
from .kinds.registry import POD
from .manifests import unmarks_patch
from .members import Member, State
from .probe import Place, probe_removal, suspends_unlabelled_jobs
from .procedure import Procedure
from .settings import Settings
from .triage import Verdict
from .undo_plan import STOPPED, WOULD_BE_SUSPENDED, Undo, plan_undo
from .workloads import Workload

REMOVED = "removed"


class Undoing(Procedure[Undo]):
    outcome = REMOVED
    _catalog = Catalog()
    _settings = Settings()

    def plan(self, settings: Settings) -> None:
        for work in self.survey.works:
            decision = plan_undo(work, self.survey, settings, self.session.options)
            if isinstance(decision, Undo):
                self.steps.append(decision)
            elif decision:
                self.record(work, decision)
        self._settings = settings
        if self._job_places() and not self.run.params["probe_writes"]:
            self.report.warn(
                "Without probe_writes, it is not tried whether the running Kueue has manageJobsWithoutQueueName set, "
                "and would suspend the jobs. A run with probe_writes refuses if so."
            )
        self._catalog = read_catalog(self.run.client, self.session.kueue.resources, [])

    def patches(self, step: Undo) -> list[Json | None]:
        return [unmarks_patch(member) for member in step.work.members]

    def probe(self) -> dict[Place, str]:
        samples = {(u.work.namespace, u.work.kind): (u.workload.key, u.queue_key) for u in self.steps if u.workload}
        refusals = probe_removal(self.session, samples)
        places = sorted(self._job_places(), key=lambda place: place[0])
        dangers = self.run.client.each(lambda place: self._danger_to_jobs(place[0]), places)
        return refusals | {place: danger for place, danger in zip(places, dangers, strict=True) if danger}

    def _danger_to_jobs(self, namespace: str) -> str:
        suspends, unknown = suspends_unlabelled_jobs(self.session, namespace), self._settings.unknown
        if suspends:
            return WOULD_BE_SUSPENDED
        if suspends is None and unknown and any(queue.has_met_kueue for queue in self.survey.queues.values()):
            return (
                f"{unknown}, and manageJobsWithoutQueueName, under which Kueue would suspend it, cannot be ruled out. "
                "Set kueue_namespace, or allow reading the ConfigMap."
            )
        return ""

    def _job_places(self) -> set[Place]:
        return {(undo.work.namespace, undo.work.kind) for undo in self.steps if undo.work.kind is not POD}

    def kept(self) -> Collection[str]:
        return {undo.workload.uid for undo in self.steps if undo.workload}

    def apply(self, abandoned: Sequence[Workload]) -> set[Key]:
        advance = self.run.progress.meter(f"taking back {len(self.steps)} objects", len(self.steps))

        def unmark(batch: Batch, undo: Undo) -> None:
            self._unmark(batch, undo)
            advance()

        def work(batch: Batch) -> None:
            self.run.client.each(partial(unmark, batch), [u for u in self.steps if u.queue_key in batch.queues])

        # The queues are locked but not stopped, so a large batch costs nobody anything.
        sizes = Counter(undo.queue_key for undo in self.steps)
        discarded = work_through(self.session, sizes, abandoned, work, stop=False, most_objects=math.inf)
        removed = [undo for undo in self.steps if self.report.outcome(*undo.work.subject) == REMOVED]
        self.run.client.each(partial(self._verify, discarded), removed)
        return discarded

    def _verify(self, discarded: Collection[Key], undo: Undo) -> None:
        lead, workload = undo.work.lead, undo.workload
        if workload and undo.deletes and workload.key not in discarded and self.session.fresh_workload(workload.key):
            self._fail(undo, "Its labels are off, but its Workload had to stay. Run again.")
        elif lead.kind is not POD and lead.state is State.RUNNING:
            now = self.session.fresh_member(lead.kind, lead.namespace, lead.name, lead.uid)
            if now and now.state is State.SUSPENDED:
                self._fail(undo, "Its labels are off, but it has been suspended since. See its events, and resume it.")

    def _unmark(self, batch: Batch, undo: Undo) -> None:
        self.run.check_stop()
        if batch.lease.has(undo.queue_key) and not batch.lease.is_ours(undo.queue_key):
            raise Failure(f"The lock on LocalQueue {'/'.join(undo.queue_key)} has lapsed. Run again.")
        try:
            if undo.workload and not undo.deletes:
                self._unlabel_workload(undo, undo.workload)
            for member in undo.work.members:
                self.marker.write(member, _unmarks)
        except Failure as failure:
            self._fail(undo, without_name(str(failure), *(member.name for member in undo.work.members)))
            if may_have_landed(failure):
                raise Failure("The API server keeps failing, so the run stopped early. Run again to finish.") from None
            return
        if undo.workload and undo.deletes:
            batch.loose[undo.workload.key], batch.unsettled = undo.queue_key, True
        self.report.record(*undo.work.subject, REMOVED)

    def _unlabel_workload(self, undo: Undo, workload: Workload) -> None:
        """A Workload of Kueue's importer stays, without the add_labels that we gave it."""
        added = undo.work.lead.added()["labels"]
        labels = {
            key: None for key, value in added.items() if marks.KUEUE not in key and workload.labels.get(key) == value
        }
        if labels:
            self.run.client.patch(self.session.workloads, *workload.key, {"metadata": {"labels": labels}})

    def _fail(self, undo: Undo, reason: str) -> None:
        self.record(undo.work, Verdict(FAILED, reason))
        self.report.failures_are_fatal = True

    def describe(self, done: Sequence[Undo], discarded: Sequence[Workload]) -> None:
        deleted = [undo.workload for undo in done if undo.workload and undo.deletes]
        display.show_queues(self.report, "REMOVE", ((undo.work, undo.queue_key[1]) for undo in done))
        display.show_quota(self.report, forecast(self.survey, self._catalog, [], [*deleted, *discarded]))
        if self.run.wants_diff:
            for undo in done:
                display.diff_marks(self.report, undo.work, self.patches(undo))
            for workload in deleted:
                display.diff_deletion(self.report, workload)


def _unmarks(member: Member) -> Json | None:
    if member.managed and member.state is State.SUSPENDED:
        raise Failure(STOPPED)
    return unmarks_patch(member)
