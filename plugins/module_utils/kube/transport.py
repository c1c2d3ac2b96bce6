"""HTTP to one API server: TLS, proxies, timeouts, the rate limit and retries."""

from __future__ import annotations

import contextlib
import json
import random
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode, urlsplit

from .connection import Connection
from .credentials import Credentials
from .errors import Failure, TransportError, Trouble, api_error
from .libraries import urllib3_library
from .objects import FIELD_MANAGER, Json
from .pools import Tls, open_pools

JSON = "application/json"

_CONNECT_SECONDS = 10
_LONGEST_BACKOFF_SECONDS = 8
_LONGEST_RETRY_AFTER_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Limits:
    workers: int = 8
    qps: float = 300
    burst: int = 500
    request_timeout: float = 60
    retries: int = 8


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    action: str  # completes "Could not ..."
    query: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    content_type: str = JSON
    accept: str = JSON
    # False for a write that must not be sent again after an attempt whose outcome is unknown.
    repeatable: bool = True
    # Asked after each wait, for a write that is safe only while something else holds.
    still_wanted: Callable[[], bool] | None = None
    # It counts against the rate limit, but does not wait behind other requests.
    urgent: bool = False
    # For a watch: the reply is returned unread, and may stay silent for this long.
    stream_seconds: float | None = None


def backoff(attempt: int) -> float:
    """The seconds to wait before a retry. They double with each attempt up to a limit, with jitter."""
    return min(_LONGEST_BACKOFF_SECONDS, 0.1 * 2.0**attempt) * random.uniform(0.5, 1)  # noqa: S311 - jitter


class Transport:
    def __init__(self, connection: Connection, limits: Limits) -> None:
        self._urllib3 = urllib3_library()
        self._connection = connection
        self._limits = limits
        self._bucket = TokenBucket(limits.qps, limits.burst)
        # A proxy must be given the whole URL. Without one, leaving out the server saves parsing it for each request.
        self._prefix = connection.public_server if connection.proxy else urlsplit(connection.public_server).path
        self._pools: dict[Tls, Any] = {}
        self._lock = threading.Lock()
        self._skew: timedelta | None = None

    def now(self) -> datetime:
        """The time by the server's clock, which all runs on a cluster can agree on."""
        return datetime.now(UTC) + (self._skew or timedelta())

    def call(self, request: Request) -> Json:
        """Send a request, and return its reply as JSON."""
        response = self.send(request)
        try:
            reply = json.loads(response.data)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            server = self._connection.public_server
            raise TransportError(
                f"Could not {request.action}: the reply is not Kubernetes JSON. Is {server} the API server?"
            )
        return reply

    def send(self, request: Request) -> Any:
        """The first successful response, after as many retries as the limits allow."""
        credentials, renewed, unsure = self._connection.credentials(), False, False
        attempt = 0
        failure = Failure(Trouble.NO_LONGER_SAFE(action=request.action))
        while True:
            waited = self._await_turn(request) or attempt
            if waited and request.still_wanted and not request.still_wanted():
                raise failure
            try:
                response = self._attempt(request, credentials)
            except (self._urllib3.exceptions.HTTPError, OSError) as error:
                unsure |= not isinstance(error, self._urllib3.exceptions.ConnectTimeoutError)
                failure, pause = self._unreachable(request, error), backoff(attempt)
                if _is_permanent(error):
                    raise failure from None
            else:
                if response.status < HTTPStatus.MULTIPLE_CHOICES:
                    return response
                if response.status == HTTPStatus.UNAUTHORIZED and not renewed:
                    response.drain_conn()
                    credentials, renewed = self._connection.credentials(rejected=credentials), True
                    continue
                server_fault = response.status >= HTTPStatus.INTERNAL_SERVER_ERROR
                unsure |= server_fault
                failure = api_error(request.action, response.status, _detail(response), may_have_landed=unsure)
                if not server_fault and response.status != HTTPStatus.TOO_MANY_REQUESTS:
                    raise failure
                pause = _retry_after(response) + backoff(attempt)
            if attempt >= self._limits.retries or (unsure and not request.repeatable):
                raise failure
            attempt += 1
            time.sleep(pause)
            credentials, renewed = self._connection.credentials(), False

    def _await_turn(self, request: Request) -> bool:
        """Wait for the rate limit, and return whether there was a wait.

        As in client-go, watches are free: renewing them must not use up a low limit.
        """
        pause = self._bucket.reserve() if request.stream_seconds is None else 0
        waits = bool(pause) and not request.urgent
        if waits:
            time.sleep(pause)
        return waits

    def _attempt(self, request: Request, credentials: Credentials) -> Any:
        seconds = self._limits.request_timeout
        headers = self._urllib3._collections.HTTPHeaderDict(self._connection.impersonation)  # noqa: SLF001 - public from 2.0
        headers.update({"Accept": request.accept, "User-Agent": FIELD_MANAGER, "Content-Type": request.content_type})
        if credentials.authorization:
            headers["Authorization"] = credentials.authorization
        query = {key: value for key, value in request.query.items() if value}
        if request.stream_seconds is None:
            # The server gives up when we do, so that an abandoned write cannot land much later.
            query["timeout"] = f"{seconds:g}s"
            if request.method == "GET":
                headers["Accept-Encoding"] = "gzip"
        body = None
        if request.body is not None:
            body = json.dumps(request.body, separators=(",", ":"), ensure_ascii=False).encode()
        timeout = self._urllib3.Timeout(connect=min(_CONNECT_SECONDS, seconds), read=request.stream_seconds or seconds)
        response = self._pool(credentials.tls).urlopen(
            request.method,
            f"{self._prefix}{request.path}?{urlencode(query)}",
            body=body,
            headers=headers,
            timeout=timeout,
            retries=False,
            redirect=False,
            preload_content=request.stream_seconds is None,
        )
        if self._skew is None:
            with contextlib.suppress(KeyError, ValueError):
                # The header is cut to whole seconds; half a second is the best guess at the rest.
                stated = parsedate_to_datetime(response.headers["Date"]).replace(tzinfo=UTC)
                self._skew = stated + timedelta(seconds=0.5) - datetime.now(UTC)
        return response

    def _pool(self, tls: Tls) -> Any:
        server, proxy = self._connection.public_server, self._connection.proxy
        with self._lock:
            if tls not in self._pools:
                # Watches and heartbeats need connections beside the workers'.
                pools = open_pools(server, tls, proxy, self._connection.proxy_headers, self._limits.workers + 16)
                self._pools[tls] = pools if proxy else pools.connection_from_url(server)
            return self._pools[tls]

    def _unreachable(self, request: Request, error: Exception) -> TransportError:
        cause = error.__cause__ or error
        remedy = "Check the cluster's CA certificate." if _is_permanent(error) else "Check the network and the server."
        return TransportError(
            f"Could not {request.action}: no reply from {self._connection.public_server} ({cause}). {remedy}"
        )


def _is_permanent(error: Exception) -> bool:
    return any(isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args)


def _detail(response: Any) -> str:
    try:
        return str(json.loads(response.data)["message"])
    except Exception:  # noqa: BLE001 - whatever went wrong with the body, the status still tells the story
        return str(response.reason)


def _retry_after(response: Any) -> float:
    header = response.headers.get("Retry-After", "")
    return min(int(header), _LONGEST_RETRY_AFTER_SECONDS) if header.isdecimal() else 0


class TokenBucket:
    """The qps and burst limit, shared by all threads of a client."""

    def __init__(self, qps: float, burst: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._qps = qps
        self._burst = self._tokens = float(burst)
        self._clock = clock
        self._updated = clock()
        self._lock = threading.Lock()

    def reserve(self) -> float:
        """Take a token, and return the seconds to wait before using it. A qps of 0 is no limit."""
        if not self._qps:
            return 0.0
        with self._lock:
            now = self._clock()
            self._tokens = min(self._burst, self._tokens + (now - self._updated) * self._qps) - 1
            self._updated = now
            return max(0.0, -self._tokens / self._qps)
