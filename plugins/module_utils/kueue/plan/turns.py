"""Splitting the steps of a plan into turns. The steps of a turn are written under one hold of their queues.

Small queues are held together, up to 32 queues and 250 objects at a time. A low `qps` means fewer queues.

A queue with over 500 objects is held in up to ten turns, and admits new work in between.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

Key = tuple[str, str]
T = TypeVar("T")

# Small queues share the waits for Kueue, but none waits long for the others' writes.
TURN_OBJECTS = 250
# A large queue is held several times, so that its new work never waits for the whole run.
_MOST_HOLDS = 10


def split_into_turns(
    steps: Sequence[T], queues_of: Callable[[T], Sequence[Key]], *, most_queues: float, stops_queues: bool
) -> list[list[T]]:
    """The steps of each turn, in the order in which the turns are taken.

    A queue that is only locked goes on admitting work, so then a turn can have any number of steps.
    """
    groups: dict[tuple[Key, ...], list[T]] = defaultdict(list)
    for step in steps:
        groups[tuple(queues_of(step))].append(step)
    if not stops_queues:
        return list(_pack(groups, math.inf, most_queues))

    rounds: list[dict[tuple[Key, ...], list[T]]] = [{} for _hold in range(_MOST_HOLDS)]
    for queues, group in groups.items():
        size = max(2 * TURN_OBJECTS, math.ceil(len(group) / _MOST_HOLDS))
        for index, start in enumerate(range(0, len(group), size)):
            rounds[index][queues] = group[start : start + size]
    return [turn for parts in rounds for turn in _pack(parts, TURN_OBJECTS, most_queues)]


def _pack(groups: dict[tuple[Key, ...], list[T]], most_steps: float, most_queues: float) -> Iterator[list[T]]:
    """Join groups of steps into turns within both limits. A group that is over a limit by itself goes alone."""
    turn: list[T] = []
    held: set[Key] = set()
    for queues in sorted(groups):
        group = groups[queues]
        if turn and (len(turn) + len(group) > most_steps or len(held.union(queues)) > most_queues):
            yield turn
            turn, held = [], set()
        turn += group
        held.update(queues)
    if turn:
        yield turn
