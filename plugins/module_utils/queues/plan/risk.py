"""What an edit of the queues would do to work."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..kinds import Key
from .snapshot import Controller, Work


@dataclass(frozen=True, slots=True)
class Risk:
    # As in accept_risks. Empty if it stops and strands nothing, and is only worth a warning.
    name: str
    # The objects whose edits bring it about.
    causes: frozenset[Key]
    work: tuple[str, ...]
    effect: str
    remedy: str = ""


def titles(work: Iterable[Work | Controller]) -> tuple[str, ...]:
    return tuple(sorted({each.title for each in work}))
