"""Makes a client's watches late, each kind by its own time."""

import threading
import time

_REACTION_SECONDS = 1.5


class Lag:
    """Give `hold_back` to a Proxy. A change applies to the events that are already under way."""

    def __init__(self):
        self._seconds, self._paused, self._resumed_at = {}, False, 0
        self._changed = threading.Condition()

    def run_out(self):
        """End the lags, but not before the client has had time to act on what its other watches have shown."""
        *shorter, longest = sorted({0, *self._seconds.values()})
        time.sleep(min(longest, max(shorter, default=0) + _REACTION_SECONDS))
        self.set({})

    def set(self, seconds_by_kind):
        with self._changed:
            self._seconds = {f"{kind.lower()}s": seconds for kind, seconds in seconds_by_kind.items()}
            self._changed.notify_all()

    def pause(self):
        self._paused = True

    def resume(self):
        """The lags start again from now, as for a client that wakes to a backlog."""
        with self._changed:
            if self._paused:
                self._paused, self._resumed_at = False, time.monotonic()
                self._changed.notify_all()

    def hold_back(self, path, arrived):
        plural = path.partition("?")[0].rpartition("/")[2]
        with self._changed:
            while True:
                left = max(arrived, self._resumed_at) + self._seconds.get(plural, 0) - time.monotonic()
                if left <= 0 and not self._paused:
                    return
                self._changed.wait(None if self._paused else left)
