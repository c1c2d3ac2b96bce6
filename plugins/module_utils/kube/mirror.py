"""A digest of some objects, kept current by watches in the background."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from .client import Client, Listing, Selection
from .errors import ExpiredError, Failure
from .objects import Json, name_of, namespace_of, version_of
from .transport import backoff
from .watch import Watch

T = TypeVar("T")
Key = tuple[str, str]

# Short, so that a connection that has silently died is not trusted for long.
_WATCH_SECONDS = 10


def key_of(obj: Json) -> Key:
    return namespace_of(obj), name_of(obj)


class Mirror(Generic[T]):
    """A local copy of some objects, each reduced by `digest`.

    `items` maps namespace and name to the digest, or to None once the object is deleted.
    """

    def __init__(self, client: Client, digest: Callable[[Json], T]) -> None:
        self.items: dict[Key, T | None] = {}
        # Each is told of every digest that arrives, in the thread of the watch.
        self.observers: list[Callable[[T], None]] = []
        self._client = client
        self._digest = digest
        self._versions: dict[Selection, str] = {}
        self._followed: set[Selection] = set()
        self._watches: dict[Selection, Watch] = {}
        self._closed = threading.Event()

    def load(self, selection: Selection) -> None:
        """List what is there now."""
        listing: Listing[tuple[Key, T]] = self._client.scan(selection, lambda obj: (key_of(obj), self._observe(obj)))
        known = [key for key in list(self.items) if selection.namespace in (None, key[0])]
        self.items.update({**dict.fromkeys(known), **dict(listing.items)})
        if selection.namespace is None:
            # Its watch covers those of single namespaces.
            self._versions = {each: version for each, version in self._versions.items() if each in self._followed}
        self._versions[selection] = listing.resource_version

    def skip_ahead(self, selection: Selection) -> None:
        """Note the present resourceVersion without loading any object, so that a watch shows only later changes."""
        self._versions[selection] = version_of(self._client.transport.call(selection.request("list", limit=1)))

    def follow(self, namespaces: set[str]) -> None:
        """Start the watches that cover these namespaces. A refusal is raised here, not in the background."""
        for selection in self._versions.keys() - self._followed:
            if selection.namespace in (None, *namespaces):
                self._followed.add(selection)
                self._open(selection)
                threading.Thread(target=self._keep_up, args=(selection,), daemon=True).start()

    @property
    def connected(self) -> bool:
        """Whether every watch that was started is open now."""
        return len(self._watches) == len(self._followed)

    def present(self) -> list[T]:
        """The digests of the objects that have not been deleted."""
        return [item for item in list(self.items.values()) if item is not None]

    def close(self) -> None:
        self._closed.set()
        for watch in list(self._watches.values()):
            watch.close()

    def _observe(self, obj: Json) -> T:
        digest = self._digest(obj)
        for observer in list(self.observers):
            observer(digest)
        return digest

    def _open(self, selection: Selection) -> Watch:
        watch = self._watches[selection] = Watch(self._client, selection, self._versions[selection], _WATCH_SECONDS)
        return watch

    def _keep_up(self, selection: Selection) -> None:
        """Apply a watch's events until the mirror is closed. Reconnect as needed, and list again if it expires."""
        failures, expired = 0, False
        while not self._closed.is_set():
            try:
                if expired:
                    self.load(selection)
                    expired = False
                for event, obj in self._watches.get(selection) or self._open(selection):
                    failures = 0
                    if event != "BOOKMARK":
                        digest = self._observe(obj)
                        self.items[key_of(obj)] = None if event == "DELETED" else digest
                    self._versions[selection] = version_of(obj)
            except Failure as failure:
                # Whoever waits on the mirror has a timeout, so trying forever here hides nothing.
                expired = expired or isinstance(failure, ExpiredError)
                failures += 1
            finally:
                self._watches.pop(selection, None)
            if failures:
                self._closed.wait(backoff(min(failures, 4) - 1))
