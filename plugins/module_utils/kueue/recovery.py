"""What every run looks after besides its own work: what killed runs have left, and Workloads of ended work."""

from __future__ import annotations

from collections.abc import Sequence

from ..task.text import some_of
from .discard import discard
from .display import diff_deletion
from .exemption import Exemption
from .leftovers import Leftovers
from .queues import LocalQueue
from .session import Session
from .workloads import Workload


def left_on_hold(session: Session) -> list[LocalQueue]:
    return [queue for queue in session.kueue.queues.present() if queue.key[0] in session.namespaces and queue.hold]


def foretell_recovery(exemption: Exemption, leftovers: Leftovers) -> None:
    """A dry run's account of the cleaning up that a real run would do."""
    session = exemption.session
    report, now = session.run.report, session.client.now()
    for queue in left_on_hold(session):
        if queue.holder_is_alive(now):
            report.warn(f"{queue} is held by a run that is going on or was just killed. A real run would wait for it.")
        else:
            report.warn(f"{queue} was left on hold by a killed run. A real run would release it.")
        report.changes += 1
    if exempted := exemption.left_behind():
        report.warn(
            "A killed run has left an exemption on Kueue's webhook. It is harmless; a real run would remove it."
        )
        report.changes += len(exempted)
    tell_discarded(session, "swept", leftovers.ended)
    tell_discarded(session, "abandoned", leftovers.abandoned)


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
        owners = "whose work has ended" if why == "swept" else "that a killed run has left"
        report.details += [
            "",
            f"  {'To delete' if report.dry_run else 'Deleted'}: Workloads {owners}, {some_of(names)}",
        ]
