"""Durations as Go writes them, such as 1h30m."""

from __future__ import annotations

import re

_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "\u03bcs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_WHOLE = re.compile(rf"[+-]?(?:0|(?:{_PART.pattern})+)")


def delay_seconds(text: str) -> float | None:
    """How long a timer set to this duration runs. None if it is no duration."""
    if not _WHOLE.fullmatch(text):
        return None
    if text.startswith("-"):
        return 0.0
    return float(sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text)))
