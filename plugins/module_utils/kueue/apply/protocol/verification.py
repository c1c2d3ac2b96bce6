"""The final check: that all the work that a run has written to never stopped, and who else's did."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ....kinds.abilities import Queueable
from ....kube.client import Selection
from ....kube.errors import Failure, ForbiddenError
from ....kube.mirror import Key, Mirror
from ....kube.objects import Json, is_terminating, is_true, labels_of, uid_of
from ....kube.scope import FEW_NAMESPACES, scan_namespaces
from ....task.text import some_of
from ...model.members import Member, State, start_of, state_of
from ...model.work import Work
from ...model.workloads import Workload
from ...reasons.writing import WriteProblem
from ..session import Session
from .holding import await_release

_CATCH_UP_SECONDS = 5


class Seen(NamedTuple):
    uid: str
    managed: bool
    state: State
    terminating: bool
    started: str


class Verifier:
    """Checks that work kept running. Create it before the first write: only a watch shows a stop that has passed."""

    def __init__(self, session: Session, works: Sequence[Work]) -> None:
        self._session = session
        self._finished: set[str] = set()
        self._suspended: set[str] = set()
        self._stopped_by_kueue: set[str] = set()
        self._preempted: dict[str, Workload] = {}
        self._evicted_before = {each.uid for each in session.kueue.workloads.present() if each.evicted}
        self._mirrors = {kind: Mirror(session.client, partial(self._digest, kind)) for kind in {w.kind for w in works}}
        session.kueue.workloads.observers.append(self._note_preemption)
        for kind, mirror in self._mirrors.items():
            namespaces = {work.namespace for work in works if work.kind is kind}
            self._start(mirror, kind, namespaces)
            mirror.follow(namespaces)

    def close(self) -> None:
        for mirror in self._mirrors.values():
            mirror.close()

    def await_kueue(self, queues: Collection[Key]) -> None:
        """Wait until Kueue has seen these queues released, after which it preempts if it is going to."""
        session = self._session
        try:
            await_release(session, set(queues) - session.kept_on_hold)
        except Failure as failure:
            session.check_stop()
            session.outcomes.warnings.append(f"The final check may have come too early. {failure}")

    def faults(self, works: Sequence[Work], *, managed: bool, replaceable: Collection[str] = ()) -> list[str]:
        """For each work, what is wrong with it; `managed` says whether it should have Kueue's labels.

        `replaceable` has the UIDs of the pods that a rollout may delete. Those count only if Kueue has stopped them.
        """
        now: dict[str, Seen] = {}
        for kind in {work.kind for work in works}:
            namespaces = {work.namespace for work in works if work.kind is kind}
            found = scan_namespaces(
                self._session.client, Selection(kind.resource), namespaces, partial(self._digest, kind)
            )
            now |= {seen.uid: seen for seen in found}
        gone = [member for work in works for member in work.live if member.uid not in now]
        # Only the watch can tell whether it had finished first. If that has fallen behind, it counts as stopped.
        with suppress(Failure):
            self._session.wait(
                lambda: "a deletion to show" if any(map(self._deletion_unseen, gone)) else "", "", _CATCH_UP_SECONDS
            )
        excused = {member.uid for work in works for member in work.live if member.state is State.ENDING}
        for uid in set(replaceable) - self._stopped_by_kueue:
            if uid not in now or now[uid].terminating:
                excused.add(uid)
        return [self._fault(work, now, excused, managed=managed) for work in works]

    def trouble(self, work: Work, key: Key, uid: str) -> str:
        """Say what is wrong with the Workload of imported work; empty if nothing is."""

        def fault_of(workload: Workload | None) -> str:
            if workload is None or workload.uid != uid:
                return "its Workload is gone"
            if workload.trouble:
                return f"its Workload is {workload.trouble}"
            if workload.ever_evicted and not was_labelled:
                return "its Workload has been evicted and admitted again"
            return ""

        mirror, was_labelled = self._session.kueue.workloads, work.lead.managed
        if all(member.uid in self._finished for member in work.live):
            return ""
        return (
            fault_of(self._session.fresh_workload(key))
            if not mirror.connected or fault_of(mirror.items.get(key))
            else ""
        )

    def report_bystanders(self, ours: Collection[str], queues: Collection[Key]) -> None:
        """Name the work that Kueue has preempted for the Workloads with these UIDs, or in these queues at all."""
        outcomes = self._session.outcomes
        known = filter(None, map(self._session.kueue.queues.items.get, queues))
        cluster_queues = {queue.cluster_queue for queue in known}
        others = [each for uid, each in dict(self._preempted).items() if uid not in ours]
        outcomes.preempted |= {each.key for each in others if each.preemptor in ours}
        if names := sorted(map("/".join, outcomes.preempted)):
            outcomes.errors.append(WriteProblem.OTHERS_PREEMPTED(names=some_of(names, 10)))
        nearby = (each for each in others if each.preemptor not in ours and each.cluster_queue in cluster_queues)
        if names := sorted("/".join(each.key) for each in nearby):
            outcomes.warnings.append(
                f"Kueue has preempted {some_of(names)} during the run, in a ClusterQueue that it imported into."
            )

    def _note_preemption(self, workload: Workload) -> None:
        if workload.evicted and workload.preemptor and workload.uid not in self._evicted_before:
            self._preempted.setdefault(workload.uid, workload)

    def _start(self, mirror: Mirror[Seen], kind: Queueable, namespaces: set[str]) -> None:
        if len(namespaces) > FEW_NAMESPACES:
            with suppress(ForbiddenError):
                return mirror.skip_ahead(Selection(kind.resource))
        self._session.client.each(lambda namespace: mirror.skip_ahead(Selection(kind.resource, namespace)), namespaces)
        return None

    def _digest(self, kind: Queueable, obj: Json) -> Seen:
        uid, state, terminating = uid_of(obj), state_of(kind, obj), is_terminating(obj)
        # Remembered, since work that ended by itself may be deleted a moment later, and a job may be resumed.
        if state in (State.FINISHED, State.ENDING) and not terminating:
            self._finished.add(uid)
        elif state is State.SUSPENDED:
            self._suspended.add(uid)
        if is_true(obj, "TerminationTarget"):
            self._stopped_by_kueue.add(uid)
        return Seen(uid, kind.is_managed(labels_of(obj)), state, terminating, start_of(obj))

    def _deletion_unseen(self, member: Member) -> bool:
        """Whether the watch has yet to show that the member was deleted."""
        items, key = self._mirrors[member.kind].items, (member.namespace, member.name)
        seen = items.get(key)
        return key not in items or (seen is not None and seen.uid == member.uid)

    def _fault(self, work: Work, now: dict[str, Seen], excused: Collection[str], *, managed: bool) -> str:
        for member in (member for member in work.live if member.uid not in excused):
            past = {"finished": member.uid in self._finished, "suspended": member.uid in self._suspended}
            if fault := fault_of_member(member, now.get(member.uid), managed=managed, **past):
                return f"its pod {member.name} {fault}" if work.is_group else f"it {fault}"
        return ""


def fault_of_member(member: Member, seen: Seen | None, *, managed: bool, finished: bool, suspended: bool) -> str:
    """What is wrong with a pod or job as it is `seen` now. The last two say what the watch has shown meanwhile."""
    was_running = member.state is State.RUNNING
    if finished and not suspended:
        return ""
    if seen is None or seen.terminating:
        return "is terminating" if seen else "is gone"
    if was_running and seen.state is State.SUSPENDED:
        return "has been suspended since"
    restarted = member.ready and member.started not in ("", seen.started)
    if was_running and (suspended or restarted):
        return "has been suspended and resumed, so its pods are new"
    if seen.managed != managed:
        return "has lost its labels" if managed else "has Kueue's labels again, which something puts back"
    return ""
