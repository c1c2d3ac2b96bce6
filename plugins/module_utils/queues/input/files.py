"""From the options `files` and `objects` to documents."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ...kube.errors import Failure
from ...kube.objects import Json
from ...task.yaml_text import Budget, Node, from_plain, parse_all, read_bytes

MOST_FILES = 5_000
MOST_ENTRIES = 50_000
MOST_BYTES = 8 << 20
MOST_VALUES = 1_000_000
# The output of kustomize or Helm may hold CRDs, which are deep.
MOST_DEPTH = 64
_SUFFIXES = (".yml", ".yaml", ".json")
# The files by which Argo CD and Flux know that a folder must be built, and the command that builds it.
_BUILD_COMMANDS = {
    "kustomization.yaml": "kubectl kustomize",
    "kustomization.yml": "kubectl kustomize",
    "Kustomization": "kubectl kustomize",
    "Chart.yaml": "helm template",
}


def load_documents(files: Iterable[str], objects: Iterable[Json]) -> list[Node]:
    documents: list[Node] = []
    room = MOST_BYTES
    budget = Budget(depth=MOST_DEPTH, values=MOST_VALUES, characters=2 * MOST_BYTES)
    for path in manifest_files(map(Path, files)):
        try:
            content = read_bytes(path, room)
        except OSError as error:
            raise _unreadable(path, error) from None
        room -= len(content)
        if room < 0:
            raise Failure(
                f"With {path} the manifests are larger than {MOST_BYTES >> 20} MiB. Check that it is the right file."
            )
        shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
        documents += parse_all(content, str(shown), budget)
    return documents + list(from_plain(list(objects), "objects").value)


def manifest_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and the YAML and JSON files in and below the folders named. Each comes once."""
    by_real_path: dict[str, Path] = {}
    for path in paths:
        _require_no_build(path)
        for file in _files_in(path) if os.path.isdir(path) else [path]:  # noqa: PTH112 - pathlib may raise
            by_real_path.setdefault(os.path.realpath(file), file)
    return list(by_real_path.values())


def _files_in(folder: Path) -> list[Path]:
    found = []
    try:
        for count, path in enumerate(_walk(folder), start=1):
            _require_no_build(path)
            if path.name.lower().endswith(_SUFFIXES) and not path.is_dir():
                found.append(path)
            if len(found) > MOST_FILES or count > MOST_ENTRIES:
                raise Failure(
                    f"{folder} holds more than {MOST_FILES} YAML and JSON files, or {MOST_ENTRIES} of any kind. "
                    "Name the folder of the manifests alone."
                )
    except OSError as error:
        # To pass over it would be to prune what it declares.
        raise _unreadable(error.filename, error) from None
    if not found:
        raise Failure(f"{folder} holds no file that ends in {', '.join(_SUFFIXES)}. Correct files.")
    return sorted(found)


def _walk(top: Path) -> Iterator[Path]:
    """Every file and folder below `top` that is not hidden. Links are followed, but no folder is entered twice."""
    entered: set[Path] = set()
    # Each folder that is still to be listed, with the real paths of those through which it was reached.
    waiting: list[tuple[Path, frozenset[Path]]] = [(top, frozenset())]
    while waiting:
        folder, above = waiting.pop()
        real = folder.resolve()
        if any(each.is_relative_to(real) for each in above):
            raise Failure(f"{folder} is a symbolic link to a folder that holds it, which makes a loop. Remove it.")
        if real in entered:
            continue
        entered.add(real)
        for path in sorted(folder.iterdir(), reverse=True):
            if path.name.startswith("."):
                continue
            path.stat()  # raises for a link that leads nowhere, or only to other links
            yield path
            if path.is_dir():
                waiting.append((path, above | {real}))


def _require_no_build(path: Path) -> None:
    """Fail if the file marks its folder as one that kustomize or Helm must build first."""
    if path.name in _BUILD_COMMANDS:
        raise Failure(
            f"{path} says that its folder is built before it is applied, so the files there may not be what reaches "
            f"the cluster. Run `{_BUILD_COMMANDS[path.name]} {path.parent} > built.yml`, and give built.yml in files."
        )


def _unreadable(path: Path | str, error: OSError) -> Failure:
    return Failure(f"Could not read {path}: {error.strerror}. Correct files, or remove it from the folder.")
