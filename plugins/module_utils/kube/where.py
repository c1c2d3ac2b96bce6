"""JMESPath conditions on objects."""

from __future__ import annotations

from .errors import Failure
from .libraries import jmespath_library
from .objects import Json

_LONGEST = 4096


class Where:
    def __init__(self, expression: str, where: str) -> None:
        self._name = f"{where}: the JMESPath expression {expression[:200]!r}"
        if len(expression) > _LONGEST:
            raise Failure(f"{self._name} is longer than {_LONGEST} characters. Split it into several rules.")
        jmespath = jmespath_library()
        try:
            self._compiled = jmespath.compile(expression)
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            raise Failure(
                f"{self._name} is not valid ({_first_line(error)}). "
                "Text goes in 'single quotes', a key with dots in \"double quotes\", a number in `backticks`."
            ) from None

    def matches(self, obj: Json) -> bool:
        try:
            found = self._compiled.search(obj)
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            # The library's message for a wrong type quotes the value, which may be a pod's secret.
            cause = (
                f"{error.function_name}() got the wrong type" if hasattr(error, "function_name") else _first_line(error)
            )
            raise Failure(
                f"{self._name} failed ({cause}). Give a missing field a default, as in (field || '')."
            ) from None
        # In JMESPath 0 is true.
        return found is not None and found is not False and found not in ("", [], {})


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(":")
