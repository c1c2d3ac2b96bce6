"""The priority that Volcano's scheduler gives a job."""

from __future__ import annotations

from collections.abc import Sequence

from ..kube.objects import Json, name_of


class Priorities:
    def __init__(self, classes: Sequence[Json]) -> None:
        self._values = {name_of(entry): int(entry.get("value", 0)) for entry in classes}
        # The API server allows one default, but for a race. The scheduler then keeps the last that it sees.
        self._default = next((name_of(entry) for entry in reversed(classes) if entry.get("globalDefault")), None)

    def effective(self, class_name: str) -> tuple[str | None, int]:
        """The class that counts, and its value. One that is unset or missing gives way to the default."""
        name = class_name if class_name in self._values else self._default
        return name, self._values[name] if name else 0
