"""What every run looks after besides its own work: what killed runs have left, and Workloads of ended work."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from ..kube.mirror import Key
from ..kube.resources import Resource
from ..task.text import some_of
from . import marks
from .batch import Batch, Ended, Labels
from .batches import work_through
from .discard import discard
from .display import diff_deletion
from .exemption import Exemption
from .hold import disown
from .leftovers import Leftovers
from .marking import Marker
from .queues import LocalQueue
from .retirement import delete_retired
from .session import Session
from .survey import Survey
from .workloads import Workload

_WHOSE = {
    "swept": "whose work has ended",
    "abandoned": "that a killed run has left",
    "retired": "that an earlier run has finished",
}


def left_on_hold(session: Session) -> list[LocalQueue]:
    return [queue for queue in _queues(session) if queue.hold]


def _queues(session: Session) -> list[LocalQueue]:
    return [queue for queue in session.kueue.queues.present() if queue.key[0] in session.namespaces]


def _left_sentinels(session: Session, survey: Survey) -> list[tuple[Resource, Key, str]]:
    alive = {*session.live_runs(), None}
    found = [(session.workloads, each.key, each.uid, each.labels) for each in survey.workloads.values()]
    found += [(each.kind.resource, (each.namespace, each.name), each.uid, each.labels) for each in survey.sentinels]
    return [
        (resource, key, uid)
        for resource, key, uid, labels in found
        if labels.get(marks.SENTINEL) not in alive and key[0] in session.namespaces
    ]


def release_left_holds(marker: Marker, abandoned: Sequence[Workload], ended: Ended) -> None:
    def abandon(batch: Batch) -> None:
        for workload in abandoned:
            if (queue := (workload.namespace, workload.queue)) in batch.queues:
                batch.loose[workload.key] = queue, Labels.UNKNOWN

    untidy = {queue.key for queue in left_on_hold(marker.session)} | {(w.namespace, w.queue) for w in abandoned}
    work_through(marker, dict.fromkeys(untidy, 0), abandon, ended, stop=False, most_objects=math.inf)


def recover(marker: Marker, survey: Survey, leftovers: Leftovers, wanted: Collection[str], ended: Ended) -> None:
    """`wanted` has the UIDs of the owners that are about to get new Workloads, and must be rid of their old ones."""
    session = marker.session
    for queue in (queue for queue in _queues(session) if queue.is_left_owned):
        disown(session, queue)
        session.run.report.changes += 1
    sentinels = _left_sentinels(session, survey)
    for resource, key, uid in sentinels:
        session.run.report.changes += session.client.delete(resource, *key, uid=uid)
    release_left_holds(marker, leftovers.abandoned, ended)
    in_the_way = (w for w in leftovers.abandoned if w.key in ended.finished and any(o.uid in wanted for o in w.owners))
    again = [found for each in in_the_way if (found := session.fresh_workload(each.key)) and found.retired_at]
    gone = {workload.key for workload in delete_retired(session, [*leftovers.retired, *again])}
    ended.deleted |= gone
    ended.finished -= gone


def foretell_recovery(exemption: Exemption, survey: Survey, leftovers: Leftovers) -> None:
    """A dry run's account of the cleaning up that a real run would do."""
    session = exemption.session
    report, now = session.run.report, session.client.now()
    for queue in left_on_hold(session):
        if queue.holder_is_alive(now):
            report.warn(f"{queue} is held by a run that is going on or was just killed. A real run would wait for it.")
        else:
            report.warn(f"{queue} was left on hold by a killed run. A real run would release it.")
        report.changes += 1
    for queue in (queue for queue in _queues(session) if queue.is_left_owned):
        report.warn(f"An earlier run still owns the stopPolicy of {queue}. A real run would give that up.")
        report.changes += 1
    if sentinels := _left_sentinels(session, survey):
        report.warn("A killed run has left a sentinel. It is harmless; a real run would delete it.")
        report.changes += len(sentinels)
    if exempted := exemption.left_behind():
        report.warn(
            "A killed run has left an exemption on Kueue's webhook. It is harmless; a real run would remove it."
        )
        report.changes += len(exempted)
    tell_discarded(session, "swept", leftovers.ended)
    tell_discarded(session, "abandoned", leftovers.abandoned)
    tell_discarded(session, "retired", leftovers.retired)


def sweep(session: Session, ended: Sequence[Workload]) -> None:
    def sweep_one(workload: Workload) -> None:
        session.run.check_stop()
        advance()
        if discard(session, workload, locked=False, only_if_ended=True):
            swept.append(workload)

    swept: list[Workload] = []
    advance = session.run.progress.meter("deleting the Workloads of finished work", len(ended))
    try:
        session.client.each(sweep_one, ended)
    finally:
        tell_discarded(session, "swept", swept)


def tell_discarded(session: Session, why: str, workloads: Sequence[Workload]) -> None:
    report = session.run.report
    names = sorted("/".join(workload.key) for workload in workloads)
    report.sections.setdefault("deleted_workloads", {})[why] = names
    report.changes += len(names)
    for workload in workloads:
        diff_deletion(report, workload)
    if names:
        report.details += [
            "",
            f"  {'To delete' if report.dry_run else 'Deleted'}: Workloads {_WHOSE[why]}, {some_of(names)}",
        ]


def tell_finished(session: Session, keys: Collection[Key]) -> None:
    report, names = session.run.report, sorted("/".join(key) for key in keys)
    report.sections["finished_workloads"] = names
    if names:
        report.warn(
            f"Kueue could not prove that it has seen the labels go, so the Workloads {some_of(names)} were finished "
            "and not deleted. They hold no quota, and a later run deletes them."
        )
