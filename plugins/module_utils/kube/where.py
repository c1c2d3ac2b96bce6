"""JMESPath conditions on objects, evaluated within a number of steps.

A short expression can double a value at each pipe, so its length says nothing of its cost.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .errors import Failure, Trouble
from .libraries import jmespath_library
from .objects import Json

_LONGEST = 4096
STEPS = 100_000
STEPS_PER_VALUE = 100
_CHARACTERS_PER_STEP = 100
# These read their operands to the last leaf. All other nodes touch only the top level.
_DEEP_READERS = ("comparator", "function_expression")
# These read nothing of the object but what their operands do.
_COMBINERS = (*_DEEP_READERS, "literal", "and_expression", "or_expression", "not_expression", "multi_select_list")
_EVALUATION_ERRORS = (ValueError, TypeError, ArithmeticError, RecursionError)


class Where:
    def __init__(self, expression: str, where: str) -> None:
        self._name = f"{where}: the JMESPath expression {expression[:200]!r}"
        if len(expression) > _LONGEST:
            raise Failure(f"{self._name} is longer than {_LONGEST} characters. Split it into several rules.")
        jmespath = jmespath_library()
        try:
            self._tree = jmespath.compile(expression).parsed
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise Failure(
                f"{self._name} is not valid ({_first_line(error)}). "
                "Text goes in 'single quotes', a key with dots in \"double quotes\", a number in `backticks`."
            ) from None
        self._over_budget = False
        # One that blows up on any object is refused before a cluster is read.
        with suppress(*_EVALUATION_ERRORS):
            self._search({})

    @property
    def reads_only_namespace(self) -> bool:
        """Whether its result depends on nothing but metadata.namespace."""
        return _reads_only_namespace(self._tree)

    @property
    def name_prefix(self) -> str:
        """The text, if the whole expression is starts_with(metadata.name, 'text'). Otherwise it is empty."""
        match self._tree:
            case {"value": "starts_with", "children": [subject, {"type": "literal", "value": str(prefix)}]}:
                return prefix if _is_path(subject, "metadata", "name") else ""
        return ""

    def matches(self, obj: Json) -> bool:
        try:
            found = self._search(obj)
        except _EVALUATION_ERRORS as error:
            # The library's message for a wrong type quotes the value, which may be a pod's secret.
            cause = (
                f"{error.function_name}() got the wrong type" if hasattr(error, "function_name") else _first_line(error)
            )
            raise Failure(Trouble.EXPRESSION_FAILED(expression=self._name, error=cause)) from None
        # In JMESPath 0 is true.
        return found is not None and found is not False and found not in ("", [], {})

    def _search(self, obj: Json) -> object:
        # The budget grows with the object, so the expression is at fault, and is not tried on thousands more.
        if not self._over_budget:
            try:
                return Evaluation(obj).visit(self._tree, obj)
            except OverBudgetError:
                self._over_budget = True
        raise Failure(Trouble.EXPRESSION_TOO_COSTLY(expression=self._name, steps=STEPS, per_value=STEPS_PER_VALUE))


def _is_path(node: Json, *path: str) -> bool:
    fields = [{"type": "field", "children": [], "value": name} for name in path]
    return bool(node["type"] == "subexpression" and node["children"] == fields)


def _reads_only_namespace(node: Json) -> bool:
    if _is_path(node, "metadata", "namespace"):
        return True
    return node["type"] in _COMBINERS and all(map(_reads_only_namespace, node["children"]))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(":")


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
    """Yield the value and all that is in it, to count against an expression's steps. A shared part counts each time."""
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
