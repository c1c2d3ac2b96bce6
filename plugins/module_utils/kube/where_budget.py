"""Evaluating JMESPath within a number of steps.

A short expression can double a value at each pipe, so its length says nothing of its cost.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .libraries import jmespath_library
from .objects import Json

STEPS = 100_000
STEPS_PER_VALUE = 100
_CHARACTERS_PER_STEP = 100
# These read their operands to the last leaf. All other nodes touch only the top level.
_DEEP_READERS = ("comparator", "function_expression")


class OverBudgetError(Exception):
    """The expression has used up its steps."""


class Evaluation:
    """The library's interpreter on one object. Each value is paid for before anything works on it."""

    def __init__(self, obj: Json) -> None:
        jmespath = jmespath_library()
        self._obj, self._left, self._extended = obj, STEPS, False
        self._parent = ""
        self._functions = jmespath.functions.Functions()
        interpreter = jmespath.visitor.TreeInterpreter(jmespath.Options(custom_functions=self))
        self._interpret, interpreter.visit = interpreter.visit, self.visit

    def visit(self, node: Json, value: Any) -> Any:
        parent, self._parent = self._parent, node["type"]
        result = self._interpret(node, value)
        self._parent = parent
        if parent in _DEEP_READERS and isinstance(result, list | dict):
            for part in _parts(result):
                self._spend(_steps(part))
        else:
            self._spend(_steps(result))
        return result

    def call_function(self, name: str, arguments: list[Any]) -> Any:
        match name, arguments:
            # The one function whose result can be as large as the product of its arguments.
            case "join", [str(separator), list(items)]:
                self._spend(_steps(separator) * len(items))
        return self._functions.call_function(name, arguments)

    def _spend(self, steps: int) -> None:
        self._left -= steps
        # Few expressions get this far, and only they pay for measuring the object.
        if self._left < 0 and not self._extended:
            self._extended = True
            self._left += STEPS_PER_VALUE * sum(1 for _part in _parts(self._obj))
        if self._left < 0:
            raise OverBudgetError


def _parts(value: Any) -> Iterator[Any]:
    """Yield the value, and every key and value within it. A shared one is yielded as often as it occurs."""
    pending = [value]
    while pending:
        part = pending.pop()
        yield part
        if isinstance(part, list | dict):
            pending += part
        if isinstance(part, dict):
            pending += part.values()


def _steps(value: Any) -> int:
    """The cost of a value's top level, in steps."""
    if isinstance(value, str):
        return 1 + len(value) // _CHARACTERS_PER_STEP
    if isinstance(value, int):
        return 1 + value.bit_length() // _CHARACTERS_PER_STEP
    return 1 + len(value) if isinstance(value, list | dict) else 1
