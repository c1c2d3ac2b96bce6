"""Ending the Workload of work that goes on running, when Kueue may still see labels on that work.

Kueue would stop the work if the Workload were gone, but not if it is finished. So it is deleted only with proof that
Kueue has seen the labels go, and otherwise finished.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import partial

from ..kube.client import CONFLICT_RETRIES
from ..kube.errors import ApiError, Failure
from ..kube.objects import format_time, parse_time
from . import manifests
from .discard import discard, live_owners
from .kinds.base import Kind
from .kinds.registry import kind_for
from .leftovers import may_discard
from .marking import Marker
from .sentinels import await_workloads_seen, has_seen_owners
from .session import Session
from .workloads import Workload

# Where no proof is to be had, a manager that answers is taken to be no further behind than this.
LONGEST_LAG_SECONDS = 60


def fence(marker: Marker, workload: Workload) -> None:
    """A label write names the version of its object, so after this none that is still under way can land."""
    session = marker.session
    for owner in live_owners(session, workload):
        if not owner.managed:
            marker.write(owner, partial(manifests.fence_patch, run_id=session.id))
        if fenced := session.fresh_member(owner.kind, owner.namespace, owner.name, owner.uid):
            marker.write(fenced, partial(manifests.fence_patch, run_id=None))


def seen_by_kueue(session: Session, workloads: Collection[Workload]) -> set[str]:
    """The UIDs of those whose owners Kueue is proved to see as they are now."""
    watched = [each for each in workloads if session.has_kueue((each.namespace, each.queue))]
    places = {kind: each.namespace for each in watched if (kind := _kind_of(each))}
    answers = session.client.each(lambda kind: has_seen_owners(session, kind, places[kind]), places)
    proved = {kind for kind, answered in zip(places, answers, strict=True) if answered}
    return {each.uid for each in workloads} - {each.uid for each in watched if _kind_of(each) not in proved}


def finish(session: Session, workload: Workload) -> bool:
    """False if it is gone, or labelled work depends on it after all."""
    current: Workload | None = workload
    for _ in range(CONFLICT_RETRIES):
        if not (current and current.uid == workload.uid and may_discard(current, live_owners(session, current))):
            return False
        status = manifests.retirement(current, session.workloads, format_time(session.client.now()))
        try:
            session.client.apply_status(session.workloads, status, metadata_only=True)
        except ApiError as error:
            if not (error.conflict or error.not_found):
                raise
            current = session.fresh_workload(workload.key)
        else:
            return True
    raise Failure(f"Workload {'/'.join(workload.key)} keeps changing, and was not finished. Run again.")


def delete_retired(session: Session, workloads: Sequence[Workload]) -> list[Workload]:
    """Those that are gone. No run labels work under a finished Workload, so this takes no lock."""
    if not workloads:
        return []
    session.load_cluster_queues()
    proved = seen_by_kueue(session, workloads)
    if unproved := [each for each in workloads if each.uid not in proved]:
        due = max(parse_time(each.retired_at) for each in unproved) + timedelta(seconds=LONGEST_LAG_SECONDS)
        try:
            awaited = f"{format_time(due)}, to delete the Workloads that an earlier run finished"
            session.wait(lambda: awaited * (session.client.now() < due), "Run again then.", LONGEST_LAG_SECONDS + 2)
            await_workloads_seen(session, unproved[0].namespace)
        except Failure as failure:
            session.run.check_stop()
            session.run.report.warn(f"Finished Workloads are left for a later run to delete. {failure}")
            workloads = [each for each in workloads if each.uid in proved]
    gone = session.client.each(lambda each: discard(session, each, locked=True), workloads)
    return [each for each, deleted in zip(workloads, gone, strict=True) if deleted]


def _kind_of(workload: Workload) -> Kind | None:
    return kind_for(*workload.owners[0][:2]) if workload.owners else None
