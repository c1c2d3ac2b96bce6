"""Asking Kueue which pod sets it derives, for the jobs whose rules its version does not settle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...kinds.abilities import Copyable
from ...kube.errors import ApiError
from ..model.members import Member
from ..model.snapshot import Snapshot
from .sentinels import copy_of, workload_for
from .session import Session


def confirmed(session: Session, snapshot: Snapshot, jobs: Sequence[Member], *, dry_run: bool) -> Snapshot:
    """Afterwards each of these jobs is settled or refused. A dry run finds only those that cannot be asked about."""
    answers = session.client.each(partial(_ask, session, dry_run=dry_run), jobs)
    by_uid = {job.uid: job for job in answers}
    works = [replace(w, members=(by_uid[w.lead.uid],)) if w.lead.uid in by_uid else w for w in snapshot.works]
    return replace(snapshot, works=works)


def _ask(session: Session, job: Member, *, dry_run: bool) -> Member:
    if not (job.doubt and isinstance(job.kind, Copyable)):
        return job
    session.check_stop()
    why = job.doubt.why
    remedy = "" if job.context.release else " Or set kueue_version."
    try:
        copy = copy_of(session, job.kind, job.namespace, job.doubt.original)
        if copy is None:
            return job.refused(
                f"{why}. Kueue cannot confirm its pod sets: it is not watching the kind, or the operator has no "
                f"managedBy. Switch the integration {job.kind.framework} on, or upgrade the operator.{remedy}"
            )
        answer = None if dry_run else workload_for(session, job.kind, copy)
    except ApiError as error:
        if not error.refused:
            raise
        need = f"a suspended copy of it. Allow creating and deleting {job.kind.resource.plural}"
        cause = "" if error.forbidden and " cannot " in error.detail else f" The copy was refused: {error.detail}"
        return job.refused(f"{why}. To confirm its pod sets, Kueue must be shown {need}.{remedy}{cause}")
    if answer is None:
        return job
    unknown = "Kueue derives its pod sets by rules that are not known here. Upgrade batchops.scheduling."
    return job.settled(answer.shape) or job.refused(unknown)
