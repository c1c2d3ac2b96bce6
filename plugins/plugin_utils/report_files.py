"""Where reports are kept, and how they get there."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

SUMMARY, PAGE, METRICS = "summary.md", "index.html", "metrics.prom"

_LONGEST_NAME = 120


def readable_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", name)[:_LONGEST_NAME].strip(".-")


def fingerprint(name: str) -> str:
    return hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:8]


def safe_name(name: str) -> str:
    """The name itself if it is safe as one part of a path; else a readable stand-in that no other name gets."""
    safe = readable_name(name)
    if name and safe == name and name not in (SUMMARY, PAGE, METRICS):
        return name
    return f"{safe or 'cluster'}-{fingerprint(name)}"


def report_path(directory: str, host: str, role: str) -> Path:
    return Path(directory).expanduser() / safe_name(host) / f"{safe_name(role)}.json"


def write_whole(path: Path, text: str) -> None:
    """Write a file atomically, so that a reader sees the old one or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    draft.replace(path)
