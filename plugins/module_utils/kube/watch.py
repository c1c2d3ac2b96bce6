"""One watch connection, read as a stream of events."""

from __future__ import annotations

import contextlib
import json
import socket
from collections.abc import Iterator
from dataclasses import replace

from .client import Client, Selection
from .errors import TransportError, api_error
from .libraries import urllib3_library
from .objects import Json

_CHUNK_BYTES = 1 << 16


class Watch:
    """Yields (type, object) from a resource version on, until the server ends it after `seconds` or `close` is called.

    The types are ADDED, MODIFIED, DELETED and BOOKMARK. A cut connection is a TransportError, and a version
    that is too old an ExpiredError.
    """

    def __init__(self, client: Client, selection: Selection, resource_version: str, seconds: int = 60) -> None:
        request = selection.request(
            "watch", watch="true", resourceVersion=resource_version, allowWatchBookmarks="true", timeoutSeconds=seconds
        )
        self._selection = selection
        self._action = request.action
        self._closed = False
        self._response = client.transport.send(replace(request, stream_seconds=seconds + client.limits.request_timeout))

    def __iter__(self) -> Iterator[tuple[str, Json]]:
        pending = b""
        try:
            for chunk in self._response.stream(_CHUNK_BYTES):
                *lines, pending = (pending + chunk).split(b"\n")
                for line in lines:
                    event = json.loads(line)
                    obj = event["object"]
                    if event["type"] == "ERROR":
                        raise api_error(self._action, obj.get("code", 0), obj.get("message", ""))
                    yield event["type"], self._selection.typed(obj)
        except (urllib3_library().exceptions.HTTPError, OSError, ValueError) as error:
            if not self._closed:
                raise TransportError(f"Could not {self._action}: the connection was cut ({error}).") from None
        finally:
            self._response.close()

    def close(self) -> None:
        """End the stream, from any thread."""
        self._closed = True
        # Only a shutdown wakes a thread that is blocked on the socket.
        with (
            contextlib.suppress(OSError, AttributeError, ValueError),
            socket.fromfd(self._response.fileno(), socket.AF_INET, socket.SOCK_STREAM) as duplicate,
        ):
            duplicate.shutdown(socket.SHUT_RDWR)
