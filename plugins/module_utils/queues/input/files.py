"""From the options `files` and `objects` to documents."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ...kube.errors import Failure
from ...kube.objects import Json
from ...task.yaml_text import Node, from_plain, parse_all

MOST_FILES = 5_000
MOST_BYTES = 8 << 20
_SUFFIXES = (".yml", ".yaml", ".json")


def load_documents(files: Iterable[str], objects: Iterable[Json]) -> list[Node]:
    documents, room = [], MOST_BYTES
    # A file may be named twice, by itself and by its folder.
    for path in {path.resolve(): path for name in files for path in manifest_files(Path(name))}.values():
        try:
            with path.open("rb") as file:
                content = file.read(room + 1)
        except OSError as error:
            raise Failure(f"Could not read {path}: {error.strerror}. Correct files.") from None
        if (room := room - len(content)) < 0:
            raise Failure(
                f"With {path} the manifests are larger than {MOST_BYTES >> 20} MiB. Check that it is the right file."
            )
        documents += parse_all(content, str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))
    return documents + list(from_plain(list(objects), "objects").value)


def manifest_files(path: Path) -> list[Path]:
    """The file itself, or the YAML and JSON files in a folder and below it."""
    if not path.is_dir():
        return [path]
    found = sorted(islice(_walk(path), MOST_FILES + 1))
    if len(found) > MOST_FILES:
        raise Failure(f"{path} holds more than {MOST_FILES} YAML and JSON files. Name the folder of the queues alone.")
    if not found:
        raise Failure(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}. Correct files.")
    return found


def _walk(top: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        # To pass over it would be to prune what it declares.
        raise Failure(f"Could not read {error.filename}: {error.strerror}. Correct files.")

    for folder, folders, names in os.walk(top, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        shown = (name for name in names if not name.startswith("."))
        yield from (Path(folder, name) for name in shown if name.lower().endswith(_SUFFIXES))
