"""Timing one whole process, from outside."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from urllib3.exceptions import HTTPError

from sandbox.cluster import Cluster
from sandbox.commands import ROOT, sealed_environment


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float
    reads: int
    writes: int
    dry_runs: int
    lines: int
    # The longest that any LocalQueue was on hold.
    longest_hold: float
    # To and from the server, where a case counts them.
    kilobytes: int = 0


def measure(cluster: Cluster, command: Sequence[str], kubeconfig: Path | None = None) -> Measurement:
    mark, peak, ended = cluster.audit_mark(), 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        while not ended.wait(0.25):
            peak = max(peak, _tree_kilobytes(process.pid))

    holds = _watch_holds(cluster)
    with tempfile.TemporaryFile() as output:
        started = time.monotonic()
        environment = sealed_environment(kubeconfig or cluster.kubeconfig)
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        threading.Thread(target=sample, daemon=True).start()
        _pid, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - started
        ended.set()
        output.seek(0)
        lines = output.read().decode().splitlines()
    if process.returncode:
        raise SystemExit(f"{command[0]} failed:{os.linesep}{os.linesep.join(lines[-30:])}")

    requests, writes = cluster.requests_since(mark), len(cluster.writes_since(mark))
    reads = sum(event["verb"] in ("get", "list", "watch") for event in requests)
    cpu = usage.ru_utime + usage.ru_stime
    return Measurement(seconds, cpu, peak / 1024, reads, writes, len(requests) - reads - writes, len(lines), max(holds))


def _watch_holds(cluster: Cluster) -> list[float]:
    """It grows by the length of each hold, until the server stops."""
    holds = [0.0]
    since: dict[str, float] = {}

    def follow() -> None:
        with suppress(HTTPError):
            for event in cluster.api.watch("LocalQueue", None, seconds=3600):
                uid = event["object"]["metadata"].get("uid")
                if event["object"].get("spec", {}).get("stopPolicy") == "Hold":
                    since.setdefault(uid, time.monotonic())
                elif uid in since:
                    holds.append(time.monotonic() - since.pop(uid))

    threading.Thread(target=follow, daemon=True).start()
    return holds


def _tree_kilobytes(pid: int) -> int:
    """The proportional set size of a process and its descendants, so that pages shared by a fork count once."""
    total = 0
    with suppress(OSError, IndexError):
        total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        total += sum(
            _tree_kilobytes(int(child)) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        )
    return total
