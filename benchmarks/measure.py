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
from datetime import datetime
from pathlib import Path

from sandbox.cluster import Cluster
from sandbox.commands import ROOT, sealed_environment

from .clusters import SMALL_QUEUE


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    megabytes: float
    reads: int
    writes: int
    dry_runs: int
    lines: int
    small_queue_seconds: float


def measure(cluster: Cluster, command: Sequence[str], kubeconfig: Path | None = None) -> Measurement:
    mark, peak, ended = cluster.audit_mark(), 0, threading.Event()

    def sample() -> None:
        nonlocal peak
        while not ended.wait(0.25):
            peak = max(peak, _tree_kilobytes(process.pid))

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
    held = [
        datetime.fromisoformat(event["requestReceivedTimestamp"]).timestamp()
        for event in requests
        if f"/localqueues/{SMALL_QUEUE}?" in event["requestURI"] and "dryRun" not in event["requestURI"]
    ]
    span = max(held) - min(held) if held else 0
    cpu = usage.ru_utime + usage.ru_stime
    return Measurement(seconds, cpu, peak / 1024, reads, writes, len(requests) - reads - writes, len(lines), span)


def _tree_kilobytes(pid: int) -> int:
    """The proportional set size of a process and its descendants, so that pages shared by a fork count once."""
    total = 0
    with suppress(OSError, IndexError):
        total += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
        total += sum(
            _tree_kilobytes(int(child)) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        )
    return total
