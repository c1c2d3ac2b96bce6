"""Staying with a running module: showing its progress, and letting it clean up when Ansible is stopped."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_POLL_SECONDS = 0.1
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def following(show: Callable[[str], None]) -> Iterator[str]:
    """Yield the path of a file, and show each line that is appended to it at once."""
    done, parent = threading.Event(), os.getppid()
    with tempfile.TemporaryDirectory(prefix="batchops-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "progress")
        path.touch()

        def follow() -> None:
            nonlocal parent
            with path.open(encoding="utf-8", errors="replace") as file:
                while True:
                    last_round = done.wait(_POLL_SECONDS)
                    for line in file.readlines():
                        show(line.rstrip("\n"))
                    if last_round:
                        return
                    if os.getppid() != parent:
                        # Ansible was killed; its workers would otherwise go on writing unseen.
                        parent = os.getppid()
                        os.kill(os.getpid(), signal.SIGTERM)

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield str(path)
        finally:
            done.set()
            follower.join()


@contextmanager
def outlasting_signals() -> Iterator[None]:
    """Pass SIGINT and SIGTERM on to the module, and die of them only once it has ended.

    A worker would exit at once, and Ansible with it, while the module is still releasing queues.
    """
    received: list[int] = []

    def forward(number: int, _frame: FrameType | None) -> None:
        if not received:
            received.append(number)
            # From ansible-core 2.19 a worker leads its own process group, which the terminal's signal misses.
            if os.getpgrp() == os.getpid():
                os.killpg(os.getpid(), number)

    previous = {number: signal.signal(number, forward) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:
            with suppress(OSError):
                signal.signal(received[0], signal.SIG_DFL)
                os.kill(os.getpid(), received[0])
