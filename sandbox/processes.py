"""Starting servers on loopback, and waiting for them."""

from __future__ import annotations

import random
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def free_port() -> int:
    """A port below the ephemeral range, so that no outgoing connection takes it before its server does."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


def wait_for(check: Callable[[], T | None], what: str, seconds: float = 60, pause: float = 0.05) -> T:
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {what}")
        time.sleep(pause)
    return value


class Server:
    def __init__(self, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None) -> None:
        self.log = log
        with log.open("ab") as output:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env)

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.log.stem} exited:\n{self.log.read_text(errors='replace')[-2000:]}")

    def stop(self) -> None:
        # Nothing here is worth keeping, and an API server with open watches takes a minute to stop politely.
        self.process.kill()
        self.process.wait()
