"""Writing CEL, the language of admission policies."""

from __future__ import annotations

import json


def literal(value: object) -> str:
    """A CEL literal for plain data. A JSON string is a CEL string, so text stays text.

    The API server wants all entries of a list or map to have one type, which `dyn` gives them.
    """
    if isinstance(value, dict):
        entries = (f"{literal(key)}: dyn({literal(each)})" for key, each in sorted(value.items()))
        return f"{{{', '.join(entries)}}}"
    if isinstance(value, list) and not all(isinstance(each, str) for each in value):
        return f"[{', '.join(f'dyn({literal(each)})' for each in value)}]"
    return json.dumps(value, ensure_ascii=False)


def switch(subject: str, cases: dict[str, str], otherwise: str) -> str:
    """The expression of the case that equals `subject`."""
    branches = (f"{subject} == {literal(case)} ? dyn({expression}) :" for case, expression in cases.items())
    return f"({' '.join(branches)} dyn({otherwise}))"


def has_repeats(items: str) -> str:
    """Whether a list has an entry twice."""
    return f"[{items}].exists(items, items.exists(one, items.filter(other, other == one).size() > 1))"


def meets(requirement: str, labels: str) -> str:
    """Whether labels meet a selector's requirement. `labels` is a list of maps; the first with the key counts."""
    return f"""[{labels}.filter(m, {requirement}.key in m).map(m, string(m[{requirement}.key]))].all(found,
        {requirement}.operator == "Exists" ? found.size() > 0 :
        {requirement}.operator == "DoesNotExist" ? found.size() == 0 :
        {requirement}.operator == "In" ? found.size() > 0 && found[0] in {requirement}.values :
        {requirement}.operator == "NotIn" ? !(found.size() > 0 && found[0] in {requirement}.values) :
        found.size() > 0 && found[0].matches("^[+-]?[0-9]{{1,18}}$") && ({requirement}.operator == "Gt"
            ? int(found[0]) > int({requirement}.values[0]) : int(found[0]) < int({requirement}.values[0])))"""
