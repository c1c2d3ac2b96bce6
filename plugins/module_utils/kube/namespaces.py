"""The namespaces of a run for which a mistyped one is an error."""

from __future__ import annotations

from collections.abc import Sequence

from .client import Client
from .errors import Failure
from .scope import missing_namespace, resolve_scope


def require_namespaces(client: Client, namespaces: Sequence[str] | None, selector: str | None = None) -> list[str]:
    """Return the sorted names of the listed and selected namespaces. Fail if a listed one does not exist."""
    scope = resolve_scope(client, namespaces, selector)
    if scope.missing:
        raise Failure(missing_namespace(scope.missing[0]))
    return scope.names
