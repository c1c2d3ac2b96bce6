"""Splitting clusters into the waves of a rollout."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ...module_utils.kube.errors import Failure

DEFAULT_SERIAL = ("1", "25%", "100%")

_SIZE = re.compile(r"[1-9][0-9]{0,5}|([1-9][0-9]?|100)%")


def parse_serial(value: Any) -> list[str]:
    """The sizes of the waves, from a list, one size, or the text that `-e batchops_serial=1,25%` gives.

    Ansible's own `serial` takes 0 and -1 for all hosts at once, which is no way to read a slip.
    """
    items = value if isinstance(value, list | tuple) else str(value).strip("[] ").split(",")
    sizes = [str(item).strip("'\" ") for item in items]
    if not sizes or not all(_SIZE.fullmatch(size) for size in sizes):
        raise Failure(
            f'batchops_serial is {value!r}. Give numbers from 1 or percentages up to 100%, such as [1, "25%", "100%"].'
        )
    return sizes


def split(hosts: Sequence[str], serial: Sequence[str]) -> list[list[str]]:
    """Split hosts into waves like Ansible's `serial`: a percentage is of all, rounded down; the last size repeats."""
    waves: list[list[str]] = []
    rest = list(hosts)
    while rest:
        size = serial[min(len(waves), len(serial) - 1)]
        count = max(1, len(hosts) * int(size[:-1]) // 100) if size.endswith("%") else int(size)
        waves.append(rest[:count])
        del rest[:count]
    return waves
