"""Ending the Workload of work that goes on running, when Kueue may still see labels on that work.

Kueue would stop the work if the Workload were gone, but not if it is finished. So it is deleted only with proof that
Kueue has seen the labels go, and otherwise finished.

A later run deletes a finished one when Kueue answers. If no sentinel of the owners' kind can be made, that run waits
until it has been finished for 60 seconds, and until Kueue answers a sentinel Workload.

Two cases need the proof, or those 60 seconds, within the run:

- Kueue suspends the child jobs of a job that it still sees labelled, even under a finished Workload. So that Workload
  stays admitted meanwhile, and for a later run if Kueue is silent.
- Kueue suspends a labelled RayCluster whose parent is unlabelled. So the cluster loses the label first, and gets it
  last.
"""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import partial

from ....kinds.abilities import Queueable
from ....kinds.pod import POD
from ....kube.client import CONFLICT_RETRIES
from ....kube.errors import ConflictError, Failure, NotFoundError
from ....kube.objects import format_time, parse_time
from ...model.members import Member, kind_of
from ...model.workloads import Workload
from ...plan.recovery import may_discard
from ...plan.writes import manifests
from ...plan.writes.patches import fence_patch
from ...reasons.writing import CleanupProblem, WriteProblem
from ..session import Session
from .discard import discard, live_owners
from .labeller import Labeller
from .sentinels import NO_KUEUE, await_workloads_seen, has_seen_owners

# Where no proof is to be had, a manager that answers is taken to be no further behind than this.
LONGEST_LAG_SECONDS = 60


def fence(labeller: Labeller, workload: Workload) -> None:
    """Write to the Workload's live owners, so that no label write that is still under way can land.

    Each label write has its object's resourceVersion as a precondition.
    """
    session = labeller.session
    for owner in live_owners(session, workload):
        if not owner.managed:
            labeller.write(owner, partial(fence_patch, run_id=session.id))
        if fenced := session.fresh_member(owner.kind, owner.namespace, owner.name, owner.uid):
            labeller.write(fenced, partial(fence_patch, run_id=None))


def seen_by_kueue(session: Session, workloads: Collection[Workload]) -> dict[str, bool | None]:
    """By Workload UID, whether Kueue proved that it sees the owners as they are now; None if it cannot be asked.

    A Workload in a queue for which Kueue has never run needs no proof, and gets True.
    """
    watched = [each for each in workloads if session.has_kueue((each.namespace, each.queue))]
    places = {kind: (each.namespace, each.owners[0].name) for each in watched if (kind := _kind_of(each))}
    answers = session.client.each(lambda kind: has_seen_owners(session, kind, *places[kind]), places)
    by_kind: dict[Queueable | None, bool | None] = dict(zip(places, answers, strict=True))
    return {each.uid: True for each in workloads} | {each.uid: by_kind.get(_kind_of(each)) for each in watched}


def await_seen(session: Session, jobs: Collection[tuple[Member, tuple[str, str]]]) -> None:
    """Wait until Kueue has seen what was written to these jobs, each given with its queue."""
    samples = {job.kind: job for job, queue in jobs if session.has_kueue(queue)}.values()
    answers = session.client.each(lambda job: has_seen_owners(session, job.kind, job.namespace, job.name), samples)
    if False in answers:
        raise Failure(WriteProblem.NO_ANSWER())
    if None in answers:
        wait_out_longest_lag(session, min(job.namespace for job in samples))


def wait_out_longest_lag(session: Session, namespace: str) -> None:
    """Wait out the longest lag that Kueue is assumed to have, and then for it to answer a sentinel Workload."""
    due = time.monotonic() + LONGEST_LAG_SECONDS
    awaited = f"{LONGEST_LAG_SECONDS} s to pass, since Kueue cannot be asked what it has seen"
    session.wait(lambda: awaited if time.monotonic() < due else "", "", LONGEST_LAG_SECONDS + 1)
    await_workloads_seen(session, namespace)


def has_child_jobs(workload: Workload) -> bool:
    """Whether the Workload's job runs other jobs.

    Kueue suspends those even under a finished Workload, for as long as it sees the label on their parent.
    """
    return bool((kind := _kind_of(workload)) and kind.has_child_jobs)


def finish(session: Session, workload: Workload) -> bool:
    """Mark the Workload as finished. Returns False if it is gone, or labelled work depends on it after all."""
    current: Workload | None = workload
    for _ in range(CONFLICT_RETRIES):
        if not (current and current.uid == workload.uid and may_discard(current, live_owners(session, current))):
            return False
        status = manifests.retirement(current, session.workloads, format_time(session.client.now()))
        try:
            session.client.apply_status(session.workloads, status, metadata_only=True)
        except (ConflictError, NotFoundError):
            current = session.fresh_workload(workload.key)
        else:
            return True
    raise Failure(CleanupProblem.NOT_FINISHED(workload="/".join(workload.key)))


def delete_retired(session: Session, workloads: Sequence[Workload]) -> None:
    """Delete Workloads that a run has finished, once Kueue has seen their owners' labels go.

    No run labels work under a finished Workload, which keeps other runs out as the lock on its queue would.
    """
    if not workloads:
        return
    session.load_cluster_queues()
    seen, left = seen_by_kueue(session, workloads), "Finished Workloads are left for a later run to delete."
    if False in seen.values():
        session.outcomes.warnings.append(f"{left} Kueue has not answered. {NO_KUEUE}")
    if unprovable := [each for each in workloads if seen[each.uid] is None]:
        due = max(parse_time(each.retired_at) for each in unprovable) + timedelta(seconds=LONGEST_LAG_SECONDS)
        try:
            awaited = f"{format_time(due)}, to delete the Workloads that an earlier run finished"
            session.wait(lambda: awaited if session.client.now() < due else "", "Run again then.")
            await_workloads_seen(session, unprovable[0].namespace)
            seen |= {each.uid: True for each in unprovable}
        except Failure as failure:
            session.check_stop()
            session.outcomes.warnings.append(f"{left} {failure}")
    workloads = [each for each in workloads if seen[each.uid]]
    gone = session.client.each(lambda each: discard(session, each, others_kept_out=True), workloads)
    keys = {each.key for each, deleted in zip(workloads, gone, strict=True) if deleted}
    session.outcomes.deleted |= keys
    session.outcomes.finished -= keys


def _kind_of(workload: Workload) -> Queueable | None:
    """The kind of the objects whose labels tie them to this Workload."""
    if workload.is_group:  # its first owner may be a StatefulSet
        return POD if workload.owners else None
    return kind_of(workload.owners[0]) if workload.owners else None
