"""Reading the pods and jobs in scope, with one list for each kind."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, partial

from ...kinds.abilities import Derived, Queueable
from ...kinds.base import Kind, Reference, Referred
from ...kinds.read.jobs import read_served, scan_jobs
from ...kinds.registry import IMPORTABLE
from ...kube.client import Client, Selection
from ...kube.errors import ForbiddenError, NotFoundError
from ...kube.objects import Json, name_of, namespace_of
from ...kube.scope import Scope, scan_namespaces
from ...task.module import Run
from ..api import marks
from ..api.settings import Settings
from ..input.options import Options
from ..model.members import Member, State, read_member
from ..model.operated import Context


class MemberReader:
    def __init__(self, run: Run, scope: Scope, options: Options, read_settings: Callable[[], Settings]) -> None:
        """`read_settings` is called only if there is a job whose pod sets depend on Kueue's version."""
        self.members: list[Member] = []
        self.settings: Settings | None = None
        # The kinds that may not be listed.
        self.unread: set[str] = set()
        self._run, self._scope, self._options, self._read_settings = run, scope, options, cache(read_settings)
        self._tried: set[Kind] = set()
        self._sets: dict[Reference, Json] = {}

    def read(self, kinds: Iterable[Kind]) -> None:
        """Add the objects of these kinds, and of the kinds they pass labels to, to `members`. Each is read once."""
        wanted = {name for kind in kinds for name in (kind.name, *_children(kind))}
        # The sets of groups come first, since their pods are read in their light. Then children before their parents,
        # so that the job of every pod is in the lists that follow.
        untried = [kind for kind in IMPORTABLE if kind.name in wanted and kind not in self._tried]
        self._tried.update(untried)
        served, unknown = read_served(self._run.client, sorted(untried, key=lambda kind: isinstance(kind, Queueable)))
        for kind in untried:
            is_expected = kind.name in unknown or kind.name in self._options.named
            if kind not in served and is_expected and not _is_default(kind):
                versions = f"only in {', '.join(unknown[kind.name])}" if kind.name in unknown else "in no version"
                self._leave_out(kind, f"The cluster serves them {versions}, and Kueue needs {kind.resource.version}.")
        for kind in served:
            try:
                self._scan(kind)
            except ForbiddenError as error:
                needing = (each for each in IMPORTABLE if kind.name in (each.name, *_children(each)))
                if _is_default(kind) or any(each.name in self._options.named for each in needing):
                    raise
                self.unread.add(kind.name)
                self._leave_out(kind, str(error))

    def _scan(self, kind: Kind) -> None:
        run, names = self._run, self._scope.names
        if not isinstance(kind, Queueable):
            for obj in scan_jobs(run.client, kind, names, lambda obj, _: obj):
                self._sets[kind.resource, namespace_of(obj), name_of(obj)] = obj
            return
        if hidden := self.unread.intersection(kind.passes_labels_to):
            self.unread.add(kind.name)
            self._leave_out(kind, f"Their {min(hidden)}s may not be listed.")
            return
        for_pods = Context(self._sets)

        def digest(obj: Json, referred: Referred) -> Member:
            run.check_stop()
            run.progress.tick(f"reading {kind.resource.plural}")
            context = for_pods if kind.is_pod else Context(referred)
            if isinstance(kind, Derived):
                self.settings = self._read_settings()
                context = Context(referred, self.settings.release, self.settings.version)
            return read_member(kind, obj, self._options, context)

        self.members += scan_jobs(run.client, kind, names, digest)

    def _leave_out(self, kind: Kind, why: str) -> None:
        self._run.report.warn(f"{kind.name}s were left out. {why}")


def _children(kind: Kind) -> tuple[str, ...]:
    return kind.passes_labels_to if isinstance(kind, Queueable) else ()


def _is_default(kind: Kind) -> bool:
    return isinstance(kind, Queueable) and kind.imported_by_default


def read_waiting(
    client: Client, kinds: Iterable[Queueable], namespaces: Collection[str], options: Options
) -> dict[Queueable, list[Member]]:
    """List the queued jobs that are suspended and pods that are gated. Kinds not served or allowed are left out.

    A Kueue that lags may not have made their Workloads yet.
    """

    def digest(kind: Queueable, obj: Json) -> Member | None:
        member = read_member(kind, obj, options)
        return member if member.state is State.SUSPENDED or marks.ADMISSION_GATE in member.gates else None

    waiting = {}
    for kind in kinds:
        selection = Selection(kind.resource, labels=marks.QUEUE, fields="spec.nodeName=" if kind.is_pod else None)
        with suppress(NotFoundError, ForbiddenError):
            waiting[kind] = scan_namespaces(client, selection, namespaces, partial(digest, kind))
    return waiting
