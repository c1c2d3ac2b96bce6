"""Confirming, after the release, that everything imported still runs and is admitted."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..kube.client import Selection
from ..kube.errors import ApiError, Failure
from ..kube.mirror import Mirror
from ..kube.objects import Json, is_terminating, labels_of, uid_of
from ..kube.scope import FEW_NAMESPACES
from .kinds.base import Kind
from .manifests import Task
from .members import Member, State, state_of
from .session import Session

_CATCH_UP_SECONDS = 5


class _Seen(NamedTuple):
    uid: str
    managed: bool
    fault: str


class Verifier:
    """Start it before the first write: it learns from watches, which cost far less than listing everything again."""

    def __init__(self, session: Session, tasks: Sequence[Task]) -> None:
        self._session = session
        self._finished: set[str] = set()
        self._mirrors = {
            kind: Mirror(session.client, partial(self._digest, kind)) for kind in {t.work.kind for t in tasks}
        }
        for kind, mirror in self._mirrors.items():
            namespaces = {task.work.namespace for task in tasks if task.work.kind is kind}
            self._start(mirror, kind, namespaces)
            mirror.follow(namespaces)

    def close(self) -> None:
        for mirror in self._mirrors.values():
            mirror.close()

    def faults(self, tasks: Sequence[Task]) -> list[tuple[Task, str]]:
        written = [member for task in tasks for member in task.work.live if not member.managed]
        with suppress(Failure):  # whatever the watches have missed is read directly
            self._session.wait(lambda: "the labels to show" * any(map(self._is_unseen, written)), "", _CATCH_UP_SECONDS)
        self._session.settle()
        doubtful = self._doubtful(tasks)
        # A watch that was just being renewed casts doubt on all that it covers, which would cost a read each.
        with suppress(Failure):
            self._session.wait(self._disconnected, "", _CATCH_UP_SECONDS)
        doubtful = self._doubtful(doubtful)
        faults = self._session.client.each(partial(self._fault, direct=True), doubtful)
        return [(task, fault) for task, fault in zip(doubtful, faults, strict=True) if fault]

    def _doubtful(self, tasks: Sequence[Task]) -> list[Task]:
        return [task for task in tasks if self._fault(task, direct=False)]

    def _disconnected(self) -> str:
        connected = self._session.kueue.workloads.connected and all(each.connected for each in self._mirrors.values())
        return "" if connected else "the watches to reconnect"

    def _start(self, mirror: Mirror[_Seen], kind: Kind, namespaces: set[str]) -> None:
        if len(namespaces) > FEW_NAMESPACES:
            try:
                return mirror.skip_ahead(Selection(kind.resource))
            except ApiError as error:
                if not error.forbidden:
                    raise
        self._session.client.each(lambda namespace: mirror.skip_ahead(Selection(kind.resource, namespace)), namespaces)
        return None

    def _digest(self, kind: Kind, obj: Json) -> _Seen:
        state = state_of(kind, obj)
        if state in (State.FINISHED, State.ENDING) and not is_terminating(obj):
            # Remembered, since work that ended by itself may be deleted a moment later.
            self._finished.add(uid_of(obj))
        fault = "is terminating" if is_terminating(obj) else "is suspended" if state is State.SUSPENDED else ""
        return _Seen(uid_of(obj), kind.is_managed(labels_of(obj)), fault)

    def _is_unseen(self, member: Member) -> bool:
        items, key = self._mirrors[member.kind].items, (member.namespace, member.name)
        seen = items.get(key)
        return key not in items or (seen is not None and seen.uid == member.uid and not seen.managed)

    def _fault(self, task: Task, *, direct: bool) -> str:
        session, running = self._session, False
        for member in task.work.live:
            seen = self._look(member, direct=direct)
            if member.uid in self._finished:
                continue
            running = True
            who = f"its pod {member.name}" if task.work.is_group else "it"
            if seen is None or seen.uid != member.uid:
                return f"{who} is gone"
            if seen.fault or not seen.managed:
                return f"{who} {seen.fault or 'has lost its labels'}"
        mirror = session.kueue.workloads
        if direct:
            workload = session.fresh_workload(task.workload_key)
        else:
            workload = mirror.items.get(task.workload_key) if mirror.connected else None
        trouble = workload.trouble if workload else "gone"
        return f"its Workload is {trouble}" if trouble and running else ""

    def _look(self, member: Member, *, direct: bool) -> _Seen | None:
        if direct:
            obj = self._session.client.get(member.kind.resource, member.namespace, member.name)
            return self._digest(member.kind, obj) if obj else None
        mirror = self._mirrors[member.kind]
        return mirror.items.get((member.namespace, member.name)) if mirror.connected else None
