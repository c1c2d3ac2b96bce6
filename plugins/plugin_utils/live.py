"""Showing a running module's progress."""

from __future__ import annotations

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_POLL_SECONDS = 0.1


@contextmanager
def following(show: Callable[[str], None], each_round: Callable[[], None]) -> Iterator[Path]:
    """Yield the path of a file, and show each line that is appended to it at once."""
    done = threading.Event()
    with tempfile.TemporaryDirectory(prefix="batchops-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "progress")
        path.touch()

        def follow() -> None:
            with path.open(encoding="utf-8", errors="replace") as file:
                while True:
                    last_round = done.wait(_POLL_SECONDS)
                    for line in file.readlines():
                        show(line.rstrip("\n"))
                    if last_round:
                        return
                    each_round()

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield path
        finally:
            done.set()
            follower.join()
