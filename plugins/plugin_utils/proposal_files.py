"""Writing a survey's proposal beside files that someone may have edited."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..module_utils.survey.views.files import EMPTY_FILES
from .report_files import write_whole


def write_proposal(folder: Path, files: Mapping[str, str]) -> list[str]:
    """Write the files that are missing. One that differs is left as it is, and a note on it is returned."""
    notes = []
    for name, text in files.items():
        path = folder / name
        if not path.exists():
            write_whole(path, text)
        elif path.read_text(encoding="utf-8", errors="replace") == text:
            continue
        elif text == EMPTY_FILES[name]:
            notes.append(f"{name} is left as it is, since there is nothing to add.")
        else:
            write_whole(folder / f"{name}.new", text)
            notes.append(f"{name} differs, and is left as it is. Compare it with {name}.new.")
    return notes
