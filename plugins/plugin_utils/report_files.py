"""Where reports are kept, and how they get there."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

_LONGEST_NAME = 120


def safe_name(name: str) -> str:
    """The name itself if it is safe as one part of a path; else a readable stand-in that no other name gets."""
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "-", name).strip(".-")[:_LONGEST_NAME]
    return name if name and safe == name else f"{safe or 'cluster'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def report_path(directory: str, host: str, role: str) -> Path:
    return Path(directory).expanduser() / safe_name(host) / f"{safe_name(role)}.json"


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
