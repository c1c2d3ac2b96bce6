"""Names for the objects of a proposal."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Sequence


def names_for(texts: Sequence[str], taken: Collection[str]) -> dict[str, str]:
    """For each text, a valid object name that is not taken and that no other text gets."""
    names: dict[str, str] = {}
    used = set(taken)
    for text in texts:
        stem = re.sub(r"[^a-z0-9]+", "-", text.lower())[:56].strip("-") or "unnamed"
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        names[text] = next(name for name in itertools.chain([stem], numbered) if name not in used)
        used.add(names[text])
    return names
