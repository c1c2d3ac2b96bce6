"""The one client through which all modules read and write a cluster.

Between retries the waits double from 0.1 s to 8 s, with jitter, on top of any Retry-After up to 30 s. The server is
given the same deadline as the client.

Lists come in pages of 500. One that expires starts again, and one that fails is an error, never a shorter list. A
module asks only about the API groups that it needs, so a broken aggregated API elsewhere does not affect it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

from .connection import Connection
from .errors import ConflictError, ExpiredError, Failure, NotFoundError
from .objects import FIELD_MANAGER, Json, dig, name_of, namespace_of, uid_of, version_of
from .resources import Resource
from .transport import JSON, Limits, Request, Transport, backoff

T = TypeVar("T")
R = TypeVar("R")

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"

_PAGE_SIZE = 500
_LIST_RESTARTS = 4
CONFLICT_RETRIES = 6


@dataclass(frozen=True, slots=True)
class Selection:
    """Which objects of a resource to list or watch."""

    resource: Resource
    namespace: str | None = None
    labels: str | None = None
    fields: str | None = None
    metadata_only: bool = False

    def request(self, verb: str, **query: Any) -> Request:
        where = f" in {self.namespace}" if self.namespace else ""
        abridged = METADATA if verb == "watch" else _METADATA_LIST
        return Request(
            "GET",
            self.resource.path(self.namespace),
            f"{verb} {self.resource.plural}{where}",
            {"labelSelector": self.labels, "fieldSelector": self.fields, **query},
            accept=abridged if self.metadata_only else JSON,
        )

    def typed(self, item: Json) -> Json:
        """Set the item's apiVersion and kind in place, and return it."""
        # Items of a built-in list carry no type, and partial ones carry the wrong one.
        item["apiVersion"], item["kind"] = self.resource.api_version, self.resource.kind
        return item


@dataclass(frozen=True, slots=True)
class Listing(Generic[T]):
    items: list[T]
    resource_version: str


class Client:
    def __init__(self, connection: Connection, limits: Limits | None = None) -> None:
        self.connection = connection
        self.limits = limits or Limits()
        self.transport = Transport(connection, self.limits)

    def now(self) -> datetime:
        return self.transport.now()

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Call `work` on every item in the worker threads. Results keep their order; the first exception is raised."""
        items = list(items)
        if len(items) <= 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(self.limits.workers) as pool:
            futures = [pool.submit(work, item) for item in items]
            # To wake for each result would take the interpreter from the workers every time.
            wait(futures, return_when=FIRST_EXCEPTION)
            pool.shutdown(cancel_futures=True)
        return [future.result() for future in futures]

    def discover(self, group: str, version: str | None = None) -> dict[str, Resource]:
        """The kinds that one API group serves at a version (by default its preferred one); empty if it is absent."""
        action = f"discover the API group {group}"
        try:
            if not version:
                version = self.transport.call(Request("GET", f"/apis/{group}", action))["preferredVersion"]["version"]
            path = f"/apis/{group}/{version}" if group else f"/api/{version}"
            served = self.transport.call(Request("GET", path, action))
        except NotFoundError:
            return {}
        return {
            entry["kind"]: Resource(group, str(version), entry["name"], entry["kind"], entry["namespaced"])
            for entry in served["resources"]
            if "/" not in entry["name"]
        }

    def get(self, resource: Resource, namespace: str | None, name: str) -> Json | None:
        """The object, or None if it does not exist."""
        try:
            action = f"get {resource.describe(namespace, name)}"
            return self.transport.call(Request("GET", resource.path(namespace, name), action))
        except NotFoundError:
            return None

    def list_all(self, selection: Selection) -> list[Json]:
        return self.scan(selection, lambda item: item).items

    def scan(self, selection: Selection, digest: Callable[[Json], T | None]) -> Listing[T]:
        """List the objects, and return what `digest` makes of each, without Nones. At most two pages are in memory.

        The result is whole or an error. If the list expires midway it starts again, so `digest` must be pure.
        """
        restarts = 0
        while True:
            try:
                return self._scan_once(selection, digest)
            except ExpiredError:
                if restarts == _LIST_RESTARTS:
                    raise
                restarts += 1

    def _scan_once(self, selection: Selection, digest: Callable[[Json], T | None]) -> Listing[T]:
        def fetch(token: str | None) -> Json:
            page = self.transport.call(selection.request("list", limit=_PAGE_SIZE, **{"continue": token}))
            if "items" not in page:
                raise Failure(
                    f"Could not list {selection.resource.plural}: the reply is no list. Check any proxy on the way."
                )
            return page

        items: list[T] = []
        page = fetch(None)
        with ThreadPoolExecutor(1) as ahead:
            while True:
                # The server makes the next page while this one is digested.
                token = page["metadata"].get("continue")
                following = ahead.submit(fetch, token) if token else None
                digests = (digest(selection.typed(item)) for item in page.pop("items") or [])
                items.extend(kept for kept in digests if kept is not None)
                if following is None:
                    return Listing(items, page["metadata"].get("resourceVersion", ""))
                page = following.result()

    def create(
        self,
        resource: Resource,
        obj: Json,
        *,
        field_manager: str = FIELD_MANAGER,
        dry_run: bool = False,
        repeatable: bool = True,
        metadata_only: bool = False,
        still_wanted: Callable[[], bool] | None = None,
    ) -> Json:
        """Create the object, and return it as the server stored it.

        After a lost reply the retry meets its own object, and raises a conflict whose `may_have_landed` is set.
        With `repeatable=False` there is no such retry, for objects that act once and vanish.
        """
        namespace = namespace_of(obj)
        action = f"create {resource.describe(namespace, dig(obj, 'metadata', 'name') or '')}"
        path = resource.path(namespace)
        request = Request("POST", path, action, body=obj, repeatable=repeatable, still_wanted=still_wanted)
        return self._write(request, field_manager, dry_run=dry_run, metadata_only=metadata_only)

    def patch(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        patch: Any,
        *,
        subresource: str | None = None,
        field_manager: str = FIELD_MANAGER,
        dry_run: bool = False,
        metadata_only: bool = False,
        still_wanted: Callable[[], bool] | None = None,
        urgent: bool = False,
    ) -> Json:
        """Patch an object and return the result. A dictionary is sent as a merge patch, a list as a JSON patch."""
        content_type = MERGE_PATCH if isinstance(patch, dict) else JSON_PATCH
        action = f"patch {resource.describe(namespace, name)}"
        path = resource.path(namespace, name, subresource)
        request = Request("PATCH", path, action, {}, patch, content_type, still_wanted=still_wanted, urgent=urgent)
        return self._write(request, field_manager, dry_run=dry_run, metadata_only=metadata_only)

    def apply_status(
        self,
        resource: Resource,
        obj: Json,
        *,
        field_manager: str = FIELD_MANAGER,
        dry_run: bool = False,
        metadata_only: bool = False,
        urgent: bool = False,
    ) -> Json:
        """A forced server-side apply of the status."""
        namespace, name = namespace_of(obj), name_of(obj)
        action = f"write the status of {resource.describe(namespace, name)}"
        path = resource.path(namespace, name, "status")
        request = Request("PATCH", path, action, {"force": "true"}, obj, "application/apply-patch+yaml", urgent=urgent)
        return self._write(request, field_manager, dry_run=dry_run, metadata_only=metadata_only)

    def update(
        self,
        resource: Resource,
        obj: Json,
        change: Callable[[Json], Json | None],
        *,
        field_manager: str = FIELD_MANAGER,
        metadata_only: bool = False,
        recheck: bool = False,
        dry_run: bool = False,
    ) -> Json | None:
        """Merge-patch `obj` with `change(obj)`, but only while it is as `change` saw it.

        On a conflict the object is read again and `change` decides anew; it returns None if nothing is left to do.
        The result is the object as it ends up, or None if it is gone or another has taken its name.
        With `recheck`, a request that had to wait is sent only if `change` still has no objection.
        """

        def still_wanted() -> bool:
            try:
                return not recheck or bool(change(obj))
            except Failure:
                return False

        namespace, name, uid = namespace_of(obj), name_of(obj), uid_of(obj)
        send = partial(self.patch, field_manager=field_manager, metadata_only=metadata_only, still_wanted=still_wanted)
        attempt = 0
        while patch := change(obj):
            patch = {**patch, "metadata": {**patch.get("metadata", {}), "resourceVersion": version_of(obj)}}
            try:
                return send(resource, namespace, name, patch, dry_run=dry_run)
            except NotFoundError:
                return None
            except ConflictError:
                if attempt == CONFLICT_RETRIES:
                    raise
            time.sleep(backoff(attempt - 1) if attempt else 0)
            attempt += 1
            fresh = self.get(resource, namespace, name)
            if fresh is None or uid_of(fresh) != uid:
                return None
            obj = fresh
        return obj

    def delete(
        self,
        resource: Resource,
        namespace: str | None,
        name: str,
        *,
        uid: str,
        resource_version: str | None = None,
        dry_run: bool = False,
    ) -> bool:
        """Delete the object with this UID and no other. False if it was gone already.

        With `resource_version`, a changed or replaced object is a conflict for the caller to look into.
        """
        preconditions = {"uid": uid}
        if resource_version:
            preconditions["resourceVersion"] = resource_version
        # By default a Job would leave what it owns behind.
        options = {
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": preconditions,
            "propagationPolicy": "Background",
        }
        if dry_run:
            options["dryRun"] = ["All"]
        action = f"delete {resource.describe(namespace, name)}"
        try:
            # The server goes by the body; the query is for whoever reads the audit log.
            query = {"dryRun": "All" if dry_run else None}
            self.transport.call(Request("DELETE", resource.path(namespace, name), action, query, options))
        except (NotFoundError, ConflictError) as error:
            if isinstance(error, ConflictError) and resource_version:
                raise
            return error.may_have_landed
        return True

    def _write(self, request: Request, field_manager: str, *, dry_run: bool, metadata_only: bool) -> Json:
        query = {**request.query, "fieldManager": field_manager, "dryRun": "All" if dry_run else None}
        return self.transport.call(replace(request, query=query, accept=METADATA if metadata_only else JSON))
