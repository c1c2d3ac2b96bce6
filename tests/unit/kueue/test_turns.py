"""How the steps of a plan share the holds of their queues."""

from collections import Counter

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.turns import split_into_turns


def turns(sizes, *, most_queues=32, stops_queues=True):
    """A step is the names of its queues. Returns how many steps of each sort each turn has."""
    steps = [names for names, size in sizes.items() for _ in range(size)]
    parts = split_into_turns(
        steps, lambda step: [("ns", name) for name in step], most_queues=most_queues, stops_queues=stops_queues
    )
    return [dict(Counter(part)) for part in parts]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({}, []),
        ({"b": 100, "a": 150}, [{"a": 150, "b": 100}]),
        ({"b": 101, "a": 150}, [{"a": 150}, {"b": 101}]),
        ({"a": 500}, [{"a": 500}]),
        ({"a": 1001, "b": 1}, [{"a": 500}, {"b": 1}, {"a": 500}, {"a": 1}]),
        ({"a": 20_000}, [{"a": 2000}] * 10),
    ],
)
def test_no_queue_is_on_hold_for_long(sizes, expected):
    assert turns(sizes) == expected


def test_a_lock_alone_takes_any_number_of_steps():
    assert turns({"a": 5000, "b": 5000}, stops_queues=False) == [{"a": 5000, "b": 5000}]


def test_a_queue_counts_once_towards_the_limit():
    assert turns({"ab": 1, "ba": 1, "bc": 1}, most_queues=2) == [{"ab": 1, "ba": 1}, {"bc": 1}]


def test_a_move_gets_both_its_queues_whatever_the_limit():
    assert turns({"ab": 1, "cd": 1}, most_queues=1) == [{"ab": 1}, {"cd": 1}]


def test_steps_without_a_queue_are_one_turn():
    assert turns({"": 3}, stops_queues=False) == [{"": 3}]
