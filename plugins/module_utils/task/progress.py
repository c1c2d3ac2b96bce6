"""Live progress. A module cannot print, so it appends to a file that its action plugin follows."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

from .text import printable

PROGRESS_FILE_VARIABLE = "BATCHOPS_PROGRESS_FILE"
# Set in a fleet, where a line for each cluster would hide what matters.
BRIEF_VARIABLE = "BATCHOPS_BRIEF"
# A file of this suffix beside it says that Ansible has been stopped.
STOP_SUFFIX = ".stop"

_PAUSE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60.0
_MARKS = 10


class Progress:
    """Writes lines of progress. A short run writes none, and a large one no more than a middling one."""

    def __init__(self) -> None:
        self._file = os.environ.get(PROGRESS_FILE_VARIABLE)
        self._lock = threading.Lock()
        self._last_said, self._last_tick = time.monotonic(), ""
        self._tick_pause = _PAUSE_SECONDS

    @property
    def stopped(self) -> bool:
        """Whether the action plugin has signalled that Ansible was stopped."""
        return self._file is not None and Path(self._file).with_suffix(STOP_SUFFIX).exists()

    def introduce(self, message: str) -> None:
        """Write an opening line, unless brief output is asked for."""
        if not os.environ.get(BRIEF_VARIABLE):
            self.say(message)

    def say(self, message: str) -> None:
        self._last_said = time.monotonic()
        if self._file:
            # The action plugin removes the file when Ansible exits, and a run must outlive that.
            with contextlib.suppress(OSError), Path(self._file).open("a", encoding="utf-8") as file:
                file.write(printable(message) + "\n")

    def tick(self, message: str) -> None:
        """Report on work of unknown length. A new message is written only after a pause, which grows each time."""
        with self._lock:
            if message != self._last_tick and self._silent_for(self._tick_pause):
                self._last_tick, self._tick_pause = message, min(self._tick_pause * 2, _LONGEST_PAUSE_SECONDS)
                self.say(message)

    def meter(self, what: str, steps: int) -> Callable[[], None]:
        """Return a function to call at each step of work of known length. It reports at most each tenth of the way."""
        done = told = 0

        def step() -> None:
            nonlocal done, told
            with self._lock:
                done += 1
                mark = done * _MARKS // steps
                if told < mark < _MARKS and self._silent_for(_PAUSE_SECONDS):
                    told = mark
                    self.say(f"{what}: {done / steps:.0%}")

        return step

    def _silent_for(self, seconds: float) -> bool:
        return time.monotonic() - self._last_said >= seconds
