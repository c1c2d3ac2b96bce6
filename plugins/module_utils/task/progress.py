"""Live progress. A module cannot print, so it appends to a file that its action plugin follows."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from pathlib import Path

from .text import printable

PROGRESS_FILE_VARIABLE = "BATCHOPS_PROGRESS_FILE"

_FIRST_PAUSE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60.0


class Progress:
    def __init__(self) -> None:
        self._file = os.environ.get(PROGRESS_FILE_VARIABLE)
        self._lock = threading.Lock()
        self._pause = _FIRST_PAUSE_SECONDS
        self._next = time.monotonic() + self._pause

    def say(self, message: str) -> None:
        if self._file:
            # The action plugin removes the file when Ansible exits, and a run must outlive that.
            with contextlib.suppress(OSError), Path(self._file).open("a", encoding="utf-8") as file:
                file.write(printable(message) + "\n")

    def tick(self, message: str) -> None:
        """Say it unless something was said just now. The pauses double, so a long run is not much longer to read."""
        with self._lock:
            if time.monotonic() < self._next:
                return
            self._pause = min(self._pause * 2, _LONGEST_PAUSE_SECONDS)
            self._next = time.monotonic() + self._pause
        self.say(message)
