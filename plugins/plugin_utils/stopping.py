"""Showing a running module's progress, and letting it clean up when Ansible is stopped.

A signal goes down from ansible-playbook to its workers and on to their modules, and each waits for the next. Left to
themselves the first two exit at once, and a container ends with them.
"""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import NoReturn

from ..module_utils.task.progress import STOP_SUFFIX

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_POLL_SECONDS = 0.1


def wait_for_workers_when_stopped() -> None:
    """Have ansible-playbook's own process stop its workers on a signal, and wait for them.

    By itself it waits only on SIGINT, and no longer shows what they say.
    """

    def stop(number: int, _frame: FrameType | None) -> None:
        # A second Ctrl-C ends the wait.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # A worker that inherits this handler has no workers of its own.
        workers = multiprocessing.active_children()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()
        if number == signal.SIGINT:
            raise KeyboardInterrupt
        with suppress(OSError, RuntimeError):  # the signal may have come in the middle of a write
            sys.stdout.flush()
        _die_of(number)

    if multiprocessing.parent_process() is None and threading.current_thread() is threading.main_thread():
        for number in _STOP_SIGNALS:
            signal.signal(number, stop)


@contextmanager
def forwarding_signals_to_module(show: Callable[[str], None]) -> Iterator[Path]:
    """For a worker: yield the module's progress file, pass signals on to the module, and die of them after it."""
    received: list[int] = []

    def forward(number: int, _frame: FrameType | None) -> None:
        if not received:
            received.append(number)
            with suppress(OSError), path.open("a", encoding="utf-8") as file:
                # A module that has yet to start misses the signal, and finds this.
                path.with_suffix(STOP_SUFFIX).touch()
                file.write("stopping: finishing the writes in flight, and cleaning up\n")
            os.killpg(os.getpid(), number)

    # From ansible-core 2.19 a worker leads a process group already.
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    previous = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
    try:
        with _following(show) as path:
            for number in _STOP_SIGNALS:
                signal.signal(number, forward)
            yield path
    finally:
        if received:
            _die_of(received[0])
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def _following(show: Callable[[str], None]) -> Iterator[Path]:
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
                    _stop_if_orphaned()

        follower = threading.Thread(target=follow, daemon=True)
        follower.start()
        try:
            yield path
        finally:
            done.set()
            follower.join()


def _stop_if_orphaned() -> None:
    """Send this worker SIGTERM if Ansible has been killed, or it would go on writing unseen."""
    ansible = multiprocessing.parent_process()
    if ansible and os.getppid() != ansible.pid:
        os.kill(os.getpid(), signal.SIGTERM)


def _die_of(number: int) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    # The first process of a container survives any signal that it does not handle.
    os._exit(128 + number)
