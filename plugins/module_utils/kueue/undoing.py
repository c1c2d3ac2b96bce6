"""state: absent, the hand-over backwards: remove the labels, and then end the Workloads."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import partial

from ..kube.errors import Failure, may_have_landed
from ..kube.objects import Json, dig, labels_of
from ..task.report import FAILED, without_name
from . import display, marks
from .alteration import STOPPED_AT_VICTIM, AlteredError
from .batch import Batch, Ended, Labels
from .batches import work_through
from .catalog import Catalog, read_catalog
from .forecast import forecast
from .kinds.registry import POD
from .manifests import unmarks_patch
from .members import Member, State
from .probe import GeneralRefusalError, new_job, refusals, try_removal
from .procedure import Procedure
from .settings import Settings
from .triage import Verdict
from .undo_plan import STOPPED, WOULD_BE_SUSPENDED, Undo, plan_undo
from .verify import Verifier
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
        if any(undo.work.kind is not POD for undo in self.steps) and not self.run.params["probe_writes"]:
            self.report.warn(
                "Without probe_writes, it is not tried whether the running Kueue has manageJobsWithoutQueueName set, "
                "and would suspend the jobs. A run with probe_writes refuses if so."
            )
        self._catalog = read_catalog(self.run.client, self.session.kueue.resources, [])

    def patch(self, step: Undo, member: Member) -> Json | None:
        return unmarks_patch(member)

    def probe(self) -> list[tuple[Undo, str]]:
        def attempt(undo: Undo) -> None:
            if undo.workload:
                try_removal(self.session, undo.workload.key, undo.queue_key, stop=False)
            if undo.work.kind is not POD:
                self._require_jobs_left_alone(undo.work.namespace)

        return refusals(self.session, sorted(self.steps, key=lambda undo: not undo.workload), attempt)

    def _require_jobs_left_alone(self, namespace: str) -> None:
        job, unknown = new_job(self.session, namespace), self._settings.unknown
        # A LocalQueue named "default" gets it a queue label, and so a suspension of its own.
        if job and marks.QUEUE not in labels_of(job):
            if dig(job, "spec", "suspend"):
                raise GeneralRefusalError(WOULD_BE_SUSPENDED)
        elif unknown and any(queue.has_met_kueue for queue in self.survey.queues.values()):
            raise GeneralRefusalError(
                f"{unknown}, and manageJobsWithoutQueueName, under which Kueue would suspend it, cannot be ruled out. "
                "Set kueue_namespace, or allow reading the ConfigMap."
            )

    def owners_undone(self) -> set[str]:
        return {member.uid for undo in self.steps for member in undo.work.members}

    def kept(self) -> Collection[str]:
        return {undo.workload.uid for undo in self.steps if undo.workload}

    def apply(self, ended: Ended) -> None:
        if not self.steps:
            return
        advance = self.run.progress.meter(f"taking back {len(self.steps)} objects", len(self.steps))

        def unmark(batch: Batch, undo: Undo) -> None:
            self._unmark(batch, undo)
            advance()

        def work(batch: Batch) -> None:
            self.marker.look_for_mutators()
            self.marker.each(partial(unmark, batch), [u for u in self.steps if u.queue_key in batch.queues])

        # The queues are locked but not stopped, so a large batch costs nobody anything.
        sizes = Counter(undo.queue_key for undo in self.steps)
        with closing(Verifier(self.session, [undo.work for undo in self.steps])) as verifier:
            work_through(self.marker, sizes, work, ended, stop=False, most_objects=math.inf)
            removed = [undo for undo in self.steps if self.report.outcome(*undo.work.subject) == REMOVED]
            faults = verifier.faults([undo.work for undo in removed], managed=False)
        for undo, fault in zip(removed, faults, strict=True):
            key = undo.workload.key if undo.workload and undo.deletes else None
            if fault:
                self._fail(undo, f"Its labels were taken off, but {fault}. Look at its events.")
            elif key and key not in ended.deleted and key not in ended.finished and self.session.fresh_workload(key):
                self._fail(undo, "Its labels are off, but its Workload had to stay. Run again.")

    def _unmark(self, batch: Batch, undo: Undo) -> None:
        def unmarks(member: Member) -> Json | None:
            if member.managed and member.state is State.SUSPENDED:
                raise Failure(STOPPED)
            return unmarks_patch(member)

        self.run.check_stop()
        if batch.lease.has(undo.queue_key) and not batch.lease.is_ours(undo.queue_key):
            raise Failure(batch.lease.why_lost(undo.queue_key))
        try:
            if undo.workload and not undo.deletes:
                self._unlabel_workload(undo, undo.workload)
            for member in undo.work.members:
                self.marker.write(member, unmarks)
        except Failure as failure:
            self._fail(undo, without_name(str(failure), *(member.name for member in undo.work.members)))
            if may_have_landed(failure):
                raise Failure("The API server keeps failing, so the run stopped early. Run again to finish.") from None
            if isinstance(failure, AlteredError) and failure.written:
                raise Failure(STOPPED_AT_VICTIM) from None
            return
        if undo.workload and undo.deletes:
            # Work that a killed import has not labelled yet may still be.
            written = all(member.managed for member in undo.work.live)
            batch.loose[undo.workload.key] = undo.queue_key, Labels.REMOVED if written else Labels.UNKNOWN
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
