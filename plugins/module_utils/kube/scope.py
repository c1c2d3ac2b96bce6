"""The namespaces that a run looks at, and listing across them in few requests."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from .client import Client, Selection
from .errors import Failure, ForbiddenError, Trouble
from .names import require_namespace_name
from .objects import Json, labels_of, name_of, namespace_of
from .reasons import Reason
from .resources import NAMESPACES
from .selectors import Selector

T = TypeVar("T")

SCOPE_ARGS: Json = {
    "namespaces": {"type": "list", "elements": "str"},
    "namespace_selector": {"type": "str"},
}

# Past this many namespaces, one list of the whole cluster is cheaper than one for each.
FEW_NAMESPACES = 10


@dataclass(frozen=True, slots=True)
class Scope:
    # The labels of each namespace that exists; None where we may not read the Namespace object.
    labels: dict[str, dict[str, str] | None]
    missing: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return sorted(self.labels)


def missing_namespace(name: str) -> Reason:
    return Trouble.MISSING_NAMESPACE(name=name)


def resolve_scope(client: Client, namespaces: Sequence[str] | None, namespace_selector: str | None) -> Scope:
    """The listed namespaces and those that the selector matches, together."""
    names = sorted({name.strip() for name in namespaces or []})
    if not names and not (namespace_selector or "").strip():
        raise Failure("Nowhere to look. Set namespaces or namespace_selector.")
    for name in names:
        require_namespace_name(name)
    selector = Selector.parse(namespace_selector) if (namespace_selector or "").strip() else None
    found: dict[str, dict[str, str] | None]
    try:
        if selector is None and len(names) <= FEW_NAMESPACES:
            objects = [obj for obj in client.each(lambda name: client.get(NAMESPACES, None, name), names) if obj]
        else:
            objects = client.list_all(Selection(NAMESPACES, metadata_only=True))
        found = {
            name_of(obj): labels_of(obj)
            for obj in objects
            if name_of(obj) in names or (selector is not None and selector.matches(labels_of(obj)))
        }
    except ForbiddenError:
        if selector is not None:
            raise
        found = dict.fromkeys(names)
    return Scope(found, tuple(name for name in names if name not in found))


def scan_namespaces(
    client: Client, selection: Selection, namespaces: Collection[str], digest: Callable[[Json], T | None]
) -> list[T]:
    """Return what `digest` makes of each object in these namespaces, without Nones.

    For many namespaces it lists the whole cluster once, if that is allowed.
    """
    wanted = frozenset(namespaces)
    if len(wanted) > FEW_NAMESPACES:
        with suppress(ForbiddenError):
            return client.scan(selection, lambda obj: digest(obj) if namespace_of(obj) in wanted else None).items
    listings = client.each(lambda name: client.scan(replace(selection, namespace=name), digest), sorted(wanted))
    return [item for listing in listings for item in listing.items]


def list_namespaces(client: Client, selection: Selection, namespaces: Collection[str]) -> list[Json]:
    return scan_namespaces(client, selection, namespaces, lambda obj: obj)
