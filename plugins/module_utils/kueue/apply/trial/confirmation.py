"""Asking Kueue which pod sets it derives, where its version does not settle that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ....kinds.abilities import Copyable, Derived
from ....kube.errors import RefusedError, Trouble
from ....kube.reasons import Reason
from ...model.members import Member, read_member
from ...model.requests import request_differences
from ...model.snapshot import Snapshot
from ...model.work import Work
from ...model.workloads import Workload
from ...plan.steps import Import, S
from ...reasons.selection import ImportSkip
from ..protocol.sentinels import copy_of, owner_sentinel, workload_for
from ..session import Session


def confirmed(session: Session, snapshot: Snapshot, jobs: Sequence[Member], *, dry_run: bool) -> Snapshot:
    """Return the snapshot with each of these jobs' pod sets confirmed by Kueue, or with the job refused.

    A dry run finds only the jobs that Kueue cannot be asked about.
    """
    answers = session.client.each(partial(_ask, session, dry_run=dry_run), jobs)
    by_uid = {job.uid: job for job in answers}
    works = [replace(w, members=(by_uid[w.lead.uid],)) if w.lead.uid in by_uid else w for w in snapshot.works]
    return replace(snapshot, works=works)


def contradicted_steps(session: Session, steps: Sequence[S]) -> list[tuple[S, Reason]]:
    """For a Kueue newer than any we know: the steps of each kind whose pod sets it derives otherwise than we do.

    One sentinel speaks for its kind. A kind that Kueue cannot be asked about passes.
    """

    def is_contradicted(sample: Member) -> bool:
        session.check_stop()
        try:
            sentinel = owner_sentinel(session, sample.kind, sample.namespace, sample.name)
            if sentinel is None:
                return False
            made, answer = workload_for(session, sample.kind, sentinel)
        except RefusedError:
            return False
        work = Work((read_member(sample.kind, made, session.options, whole=True),))
        return not answer.matches(work) or _requests_differ(work, answer)

    # Each job of a derived kind has been confirmed by itself.
    new: list[S] = [step for step in steps if isinstance(step, Import) and not isinstance(step.work.kind, Derived)]
    samples = {step.work.kind: step.work.lead for step in new}
    contradicted = dict(zip(samples, session.client.each(is_contradicted, samples.values()), strict=True))
    return [(step, ImportSkip.RULES_UNKNOWN()) for step in new if contradicted[step.work.kind]]


def _ask(session: Session, job: Member, *, dry_run: bool) -> Member:
    """Show Kueue a copy of a job whose pod sets are in doubt, and return the job settled or refused.

    In a dry run, a job that could be asked about is returned as it is.
    """
    if not (job.doubt and isinstance(job.kind, Copyable)):
        return job
    session.check_stop()
    why = job.doubt.why
    remedy = "" if job.context.version else " Or set kueue_version."
    try:
        copy = copy_of(session, job.kind, job.namespace, job.doubt.original)
        if copy is None:
            return job.refused(ImportSkip.COPY_IGNORED(why=why, framework=job.kind.framework, remedy=remedy))
        answer = None if dry_run else workload_for(session, job.kind, copy)[1]
    except RefusedError as error:
        cause = "" if error.reason.code is Trouble.FORBIDDEN else f" The copy was refused: {error.detail}"
        return job.refused(
            ImportSkip.COPY_REFUSED(why=why, plural=job.kind.resource.plural, remedy=remedy, cause=cause)
        )
    if answer is None:
        return job
    settled = job.settled(answer.shape)
    if settled is None or _requests_differ(Work((settled,)), answer):
        return job.refused(ImportSkip.RULES_UNKNOWN())
    return settled


def _requests_differ(work: Work, answer: Workload) -> bool:
    """Whether Kueue's Workload has a topologyRequest that differs from ours.

    With topology-aware scheduling off, Kueue writes no request and compares none.
    """
    return any(each.stored for each in request_differences(work, answer))
