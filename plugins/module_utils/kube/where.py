"""JMESPath conditions on objects."""

from __future__ import annotations

from contextlib import suppress

from .errors import Failure
from .libraries import jmespath_library
from .objects import Json
from .where_budget import STEPS, STEPS_PER_VALUE, Evaluation, OverBudgetError

_LONGEST = 4096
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

    def matches(self, obj: Json) -> bool:
        try:
            found = self._search(obj)
        except _EVALUATION_ERRORS as error:
            # The library's message for a wrong type quotes the value, which may be a pod's secret.
            cause = (
                f"{error.function_name}() got the wrong type" if hasattr(error, "function_name") else _first_line(error)
            )
            raise Failure(
                f"{self._name} failed ({cause}). Give a missing field a default, as in (field || '')."
            ) from None
        # In JMESPath 0 is true.
        return found is not None and found is not False and found not in ("", [], {})

    def _search(self, obj: Json) -> object:
        # The budget grows with the object, so the expression is at fault, and is not tried on thousands more.
        if not self._over_budget:
            try:
                return Evaluation(obj).visit(self._tree, obj)
            except OverBudgetError:
                self._over_budget = True
        raise Failure(
            f"{self._name} does too much work: the limit is {STEPS:,} steps on an object, and {STEPS_PER_VALUE} more "
            "for each key and value in it. Test the fields that you need, without building copies of them."
        )


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(":")
