"""A proxy in front of a sandbox's API server that can delay, refuse, cut or lose any request."""

from __future__ import annotations

import contextlib
import http.client
import json
import queue
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import TracebackType
from typing import Any, Self

from .cluster import PRODUCT, Cluster

_RELAYED_HEADERS = ("Content-Type", "Content-Encoding", "Retry-After")


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: tuple[tuple[str, str], ...] = ()


class Reset(Exception):  # noqa: N818 - an instruction, not an error
    """Raise it in an interceptor to reset the client's connection."""


def refusal(status: int, retry_after: int | None = None) -> Reply:
    body = json.dumps({"kind": "Status", "code": status, "message": "injected by the proxy"}).encode()
    return Reply(status, body, () if retry_after is None else (("Retry-After", str(retry_after)),))


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes
    authorization: str
    # Sends it to the API server. A watch is relayed to the client as it comes, and gives None.
    forward: Callable[[], Reply | None]

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and "dryRun=" not in self.path and "/selfsubject" not in self.path

    @property
    def is_watch(self) -> bool:
        return "watch=true" in self.path


class Proxy(ThreadingHTTPServer):
    """Set `intercept` to a function that decides each call's fate. Point the product at `kubeconfig`."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, cluster: Cluster, user: str | None = None) -> None:
        """With `user`, every call is made as that user: Go clients send no token over plain HTTP."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.cluster = cluster
        self.credentials = {"Authorization": f"Bearer {cluster.tokens[user]}"} if user else {}
        self.tls = ssl.create_default_context(cafile=cluster.ca_file)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.kubeconfig = cluster.write_kubeconfig(f"proxy-{self.server_port}", cluster.tokens[PRODUCT], self.url)
        self.intercept: Callable[[Call], Reply | None] = lambda call: call.forward()
        # Given a watch's path and when a piece of it arrived, it returns when that piece may go on to the client.
        self.hold_back: Callable[[str, float], None] | None = None
        self.watches: set[socket.socket] = set()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.shutdown()
        self.cut_watches()
        self.server_close()

    def cut_watches(self) -> None:
        for upstream in list(self.watches):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(upstream, socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def handle(self) -> None:
        self._upstream = http.client.HTTPSConnection("127.0.0.1", self.server.cluster.port, context=self.server.tls)
        try:
            super().handle()
        except (Reset, OSError, http.client.HTTPException):
            with contextlib.suppress(OSError):
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        finally:
            self._upstream.close()

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, self.path, body, self.headers.get("Authorization", ""), lambda: self._forward(body))
        if reply := self.server.intercept(call):
            self._begin(reply.status, (*reply.headers, ("Content-Length", str(len(reply.body)))))
            self.wfile.write(reply.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815 - the base class's names

    def _begin(self, status: int, headers: tuple[tuple[str, str], ...]) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()

    def _forward(self, body: bytes) -> Reply | None:
        self._upstream.request(self.command, self.path, body, dict(self.headers) | self.server.credentials)
        upstream = self._upstream.sock
        response = self._upstream.getresponse()
        headers = tuple(header for header in response.getheaders() if header[0] in _RELAYED_HEADERS)
        if "watch=true" not in self.path or response.status != 200:
            return Reply(response.status, response.read(), headers)
        self.server.watches.add(upstream)
        try:
            self._begin(200, (*headers, ("Transfer-Encoding", "chunked")))
            for chunk in self._chunks(response, upstream):
                self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
        finally:
            self.server.watches.discard(upstream)
        return None

    def _chunks(self, response: http.client.HTTPResponse, upstream: socket.socket) -> Iterator[bytes]:
        chunks = iter(lambda: response.read1(1 << 16), b"")
        if not (hold_back := self.server.hold_back):
            yield from chunks
            return
        # Read ahead, so that the delays of successive pieces overlap and do not add up.
        arrivals: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

        def read() -> None:
            with contextlib.suppress(OSError, http.client.HTTPException):
                for chunk in chunks:
                    arrivals.put((time.monotonic(), chunk))
            arrivals.put((0, b""))

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            while (arrival := arrivals.get())[1]:
                hold_back(self.path, arrival[0])
                yield arrival[1]
        finally:
            if not response.isclosed():
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(upstream, socket.SHUT_RDWR)
            reader.join()

    def log_message(self, format: str, *args: Any) -> None:  # noqa: A002 - the base class's name
        """Stay quiet."""
