"""The qps and burst limit, shared by all threads of a client."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable


class TokenBucket:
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
