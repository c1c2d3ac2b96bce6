"""Kubernetes quantities as exact fractions."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any

from .errors import Failure, Trouble

Amounts = dict[str, Fraction]

_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50, "Ei": 2**60}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,64}(?:\.[0-9]{0,64})?|\.[0-9]{1,64}))(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]?))"
)
_NANO = 10**9


def parse_quantity(value: Any) -> Fraction:
    return _parse(str(value).strip())


@lru_cache(maxsize=4096)
def _parse(text: str) -> Fraction:
    found = _QUANTITY.fullmatch(text)
    if not found:
        raise Failure(Trouble.INVALID_QUANTITY(text=text[:80]))
    number, exponent, suffix = found.groups()
    scale = _BINARY.get(suffix) or Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])
    return _to_nanos(Fraction(number) * scale)


def _to_nanos(value: Fraction) -> Fraction:
    """Round to nine decimals and away from zero, as Kubernetes does."""
    nanos = math.ceil(abs(value) * _NANO)
    return Fraction(nanos if value >= 0 else -nanos, _NANO)


@lru_cache(maxsize=4096)
def format_quantity(value: Fraction, resource: str = "") -> str:
    """Spell a quantity in its canonical form. Bytes get a binary suffix where one divides them."""
    value = _to_nanos(value)
    if value == 0:
        return "0"
    if counts_bytes(resource) and value.denominator == 1:
        for suffix, unit in reversed(_BINARY.items()):
            if value.numerator % unit == 0:
                return f"{value.numerator // unit}{suffix}"
    scaled = ((value / Fraction(10) ** exponent, suffix) for suffix, exponent in reversed(_DECIMAL.items()))
    return next(f"{number}{suffix}" for number, suffix in scaled if number.denominator == 1)


def counts_bytes(resource: str) -> bool:
    name = resource.removeprefix("requests.").removeprefix("limits.")
    return name in ("memory", "ephemeral-storage") or name.startswith("hugepages-")


def parse_amounts(resources: Mapping[str, Any] | None) -> Amounts:
    return {name: parse_quantity(value) for name, value in (resources or {}).items()}


def format_amounts(amounts: Mapping[str, Fraction]) -> dict[str, str]:
    return {name: format_quantity(amounts[name], name) for name in sorted(amounts)}


def add(*amounts: Mapping[str, Fraction]) -> Amounts:
    total: Amounts = {}
    for each in amounts:
        for name, value in each.items():
            total[name] = total[name] + value if name in total else value
    return total


def larger(first: Mapping[str, Fraction], second: Mapping[str, Fraction]) -> Amounts:
    """The greater of the two amounts for each resource that either has."""
    return {**first, **{name: max(value, first.get(name, value)) for name, value in second.items()}}


def times(amounts: Mapping[str, Fraction], factor: int | Fraction) -> Amounts:
    return {name: value * factor for name, value in amounts.items()}
