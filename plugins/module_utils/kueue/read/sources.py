"""Reading Deployments, StatefulSets and CronJobs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ...kinds.controllers.base import Controller, Rolling
from ...kinds.controllers.statefulset import STATEFUL_SET
from ...kinds.registry import CONTROLLERS
from ...kube.client import Client, Selection
from ...kube.objects import Json, annotations_of, controller_of, dig, namespace_of
from ...kube.scope import scan_namespaces
from ..api import marks
from ..input.options import Options
from ..model.members import Member
from ..model.sources import Source, is_marked, is_marked_by_import, read_source
from .discovery import if_allowed

T = TypeVar("T")


def read_sources(
    client: Client, namespaces: Collection[str], members: Iterable[Member], options: Options
) -> dict[str, Source]:
    """Read the sources, by UID. Unless the options call for all, only in namespaces where an import left its mark."""
    grouped = set()
    for member in members:
        is_of_a_stateful_set = member.controller and member.controller.is_a(STATEFUL_SET.resource)
        if is_of_a_stateful_set and (member.in_a_made_group or member.born_under_a_controller):
            grouped.add(member.namespace)

    def marked_namespace(obj: Json) -> str | None:
        return namespace_of(obj) if is_marked_by_import(obj) else None

    def read(kind: Controller) -> list[Source]:
        digest = partial(read_source, kind, options=options)
        if options.future_work:
            return scan_namespaces(client, Selection(kind.resource), namespaces, digest)
        if options.reads_controllers:
            return _scan_if_allowed(client, Selection(kind.resource), namespaces, digest)
        if not isinstance(kind, Rolling):
            return []
        places = set(
            _scan_if_allowed(client, Selection(kind.resource, metadata_only=True), namespaces, marked_namespace)
        )
        if kind is STATEFUL_SET:
            places |= grouped
        return _scan_if_allowed(client, Selection(kind.resource), places, digest)

    return {source.work.lead.uid: source for found in client.each(read, CONTROLLERS) for source in found}


def with_history(client: Client, sources: Mapping[str, Source]) -> dict[str, Source]:
    """Return the sources with has_marked_history set: whether a rollback would bring Kueue's marks back."""

    def marked_owner(kind: Rolling, entry: Json) -> str | None:
        template = dig(entry, *kind.history_template) or {}
        if is_marked(template) or marks.FUTURE_WORK in annotations_of(entry):
            return dig(controller_of(entry), "uid") or None
        return None

    marked: set[str] = set()
    for kind in (kind for kind in CONTROLLERS if isinstance(kind, Rolling)):
        namespaces = {source.work.namespace for source in sources.values() if source.kind is kind}
        marked.update(_scan_if_allowed(client, Selection(kind.history), namespaces, partial(marked_owner, kind)))
    return {uid: replace(source, has_marked_history=uid in marked) for uid, source in sources.items()}


def _scan_if_allowed(
    client: Client, selection: Selection, namespaces: Collection[str], digest: Callable[[Json], T | None]
) -> list[T]:
    return if_allowed(lambda: scan_namespaces(client, selection, namespaces, digest)) or []
