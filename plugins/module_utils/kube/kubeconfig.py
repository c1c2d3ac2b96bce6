"""Finding and merging kubeconfig files by kubectl's rules.

The kubernetes library merges differently (its last `current-context` wins, kubectl's first), which
could send a run to another cluster than the one that `kubectl` shows.

Beyond what docs/connection.md lists, these are accepted although kubectl refuses them:

- A server certificate may name its host only in its subject.
- A line end after the token is dropped.
- An exec plugin is run even if its apiVersion or interactiveMode is missing or not supported.
- A valid id-token is sent even with no issuer or client.
- Beside an unknown provider, the other credentials are sent.
"""

from __future__ import annotations

import copy
import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from .errors import Failure
from .libraries import yaml_library
from .objects import Json, dig

DEFAULT_PATH = "~/.kube/config"

_SECTIONS = {"contexts": "context", "clusters": "cluster", "users": "user"}
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SHAPE_NAMES: dict[type, str] = {dict: "a map", list: "a list", str: "text"}
_SHAPES: dict[str, type] = {
    **dict.fromkeys(("exec", "auth-provider", "auth-provider.config", "as-user-extra"), dict),
    **dict.fromkeys(("exec.args", "exec.env", "as-groups", "extensions"), list),
    **dict.fromkeys(("exec.command", "proxy-url", "tls-server-name", *_PATH_FIELDS), str),
}


@dataclass(frozen=True, slots=True)
class Context:
    name: str
    # Where it comes from, in words for the user.
    source: str
    cluster: Json = field(default_factory=dict, repr=False)
    user: Json = field(default_factory=dict, repr=False)
    user_name: str = ""
    user_file: Path | None = None


@dataclass(slots=True)
class Kubeconfig:
    source: str
    current_context: str = ""
    contexts: dict[str, Json] = field(default_factory=dict)
    clusters: dict[str, Json] = field(default_factory=dict, repr=False)
    users: dict[str, Json] = field(default_factory=dict, repr=False)
    user_files: dict[str, Path | None] = field(default_factory=dict)

    def select(self, name: str | None) -> Context:
        """The named context, or the current one if none is named. It never falls back to another."""
        name = self.current_context if name is None else name
        if name not in self.contexts:
            known = ", ".join(sorted(self.contexts)[:10]) or "none"
            problem = f"Context {name!r} is not" if name else "No context is selected"
            raise Failure(f"{problem} in {self.source}. Name one of its contexts: {known}.")
        cluster_name, user_name = (str(self.contexts[name].get(key) or "") for key in ("cluster", "user"))
        if not dig(self.clusters, cluster_name, "server"):
            raise Failure(f"Context {name!r} names the cluster {cluster_name!r}, which has no server in {self.source}.")
        if user_name and user_name not in self.users:
            raise Failure(f"Context {name!r} names the user {user_name!r}, who is not in {self.source}. Log in again.")
        cluster, user = self.clusters[cluster_name], self.users.get(user_name, {})
        for entry in (cluster, user):
            _require_shapes(entry, f"In context {name!r} of {self.source}")
        return Context(name, self.source, cluster, user, user_name, self.user_files.get(user_name))


def load(kubeconfig: str | Json | None) -> Kubeconfig:
    """Read an inline kubeconfig, or paths joined by ":", or else what kubectl would read."""
    if isinstance(kubeconfig, dict):
        merged = Kubeconfig("the inline kubeconfig")
        _merge(merged, copy.deepcopy(kubeconfig), None)
        return merged
    if kubeconfig is not None and not (isinstance(kubeconfig, str) and kubeconfig.strip()):
        raise Failure("kubeconfig must be a path, paths joined by ':', or a dictionary, and not empty.")
    if kubeconfig and "\n" in kubeconfig:
        raise Failure("kubeconfig holds the text of a file. Give its path, or parse it with the from_yaml filter.")
    joined = kubeconfig or os.environ.get("KUBECONFIG") or DEFAULT_PATH
    paths = [Path(os.path.expanduser(part)) for part in joined.split(os.pathsep) if part]  # noqa: PTH111
    existing = [path for path in paths if os.path.exists(path)]  # noqa: PTH110 - False for any unusable path
    if not existing:
        raise Failure(f"No kubeconfig found at {joined}. Set k8s_kubeconfig, the kubeconfig option or KUBECONFIG.")
    merged = Kubeconfig(joined)
    for path in existing:
        _merge(merged, _read(path), path)
    return merged


class StoredProvider:
    """A user's auth provider as its file has it now."""

    def __init__(self, context: Context, file: IO[bytes] | None) -> None:
        self._file, self._path = file, context.user_file
        self._document = _parse(file.read(), self._path) if file else {}
        users = (entry for entry in self._document.get("users") or [] if str(dig(entry, "name")) == context.user_name)
        self._provider = dig(next(users, None), "user", "auth-provider")
        self.config: Json | None = dig(self._provider, "config")

    def save(self, config: Json) -> str:
        """Write the provider's config to the kubeconfig file. Returns why that failed, or an empty string."""
        if not (self._file and self._provider):
            return "the user is not in a file"
        if not self._file.writable():
            return f"{self._path} is read-only"
        self._provider["config"] = config
        content = yaml_library().safe_dump(self._document, sort_keys=False, encoding="utf-8")
        try:
            # In place, so that its owner, its mode and any link or mount stay as they are.
            self._file.seek(0)
            self._file.write(content)
            self._file.truncate()
        except OSError as error:
            return f"{self._path} could not be written ({error.strerror})"
        return ""


@contextmanager
def stored_provider(context: Context) -> Iterator[StoredProvider]:
    """Yield the user's auth provider from its file, which is locked against our other runs meanwhile."""
    with ExitStack() as stack:
        file: IO[bytes] | None = None
        with suppress(OSError):
            if (path := context.user_file) and path.is_file():
                file = stack.enter_context(path.open("r+b" if os.access(path, os.W_OK) else "rb"))
                _lock(file, fcntl.LOCK_EX)
        yield StoredProvider(context, file)


def _lock(file: IO[bytes], mode: int) -> None:
    with suppress(OSError):  # some file systems have no locks
        fcntl.flock(file, mode)


def _read(path: Path) -> Json:
    try:
        with path.open("rb") as file:
            _lock(file, fcntl.LOCK_SH)
            return _parse(file.read(), path)
    except OSError as error:
        raise Failure(f"Could not read the kubeconfig {path}: {error.strerror}. Check its path and mode.") from None


def _parse(content: bytes, path: Path | None) -> Json:
    yaml = yaml_library()
    try:
        # kubectl reads the first document and ignores the rest.
        document = next(yaml.load_all(content, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)), None) or {}
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message may quote the line, and the line may hold a credential.
        mark = getattr(error, "problem_mark", None)
        at_line = f" at line {mark.line + 1}" if mark else ""
        raise Failure(
            f"The kubeconfig {path} is not valid YAML{at_line}. Look for a tab, a no-break space or an open quote."
        ) from None
    if not isinstance(document, dict):
        raise Failure(f"{path} is not a kubeconfig: it holds no clusters, users or contexts. Check the path.")
    return document


def _merge(merged: Kubeconfig, document: Json, path: Path | None) -> None:
    """Add one kubeconfig document to `merged`. The first entry of each name wins."""
    merged.current_context = merged.current_context or str(document.get("current-context") or "")
    for section, key in _SECTIONS.items():
        known: dict[str, Json] = getattr(merged, section)
        entries = document.get(section) or []
        if not isinstance(entries, list):
            raise Failure(f"In {path or merged.source}, {section} is not a list. Make it one.")
        for entry in entries:
            if not (isinstance(entry, dict) and "name" in entry and isinstance(entry.get(key) or {}, dict)):
                raise Failure(f"In {path or merged.source}, each entry of {section} needs a name and a {key}.")
            name = str(entry["name"])
            if name not in known:
                known[name] = _anchor_paths(entry.get(key) or {}, path)
                if section == "users":
                    merged.user_files[name] = path


def _anchor_paths(entry: Json, path: Path | None) -> Json:
    """Make the entry's paths absolute, in place. In a kubeconfig they are relative to the file that holds them."""
    folder = path.absolute().parent if path else Path.cwd()
    command = dig(entry, "exec", "command")
    holders: list[tuple[Any, str]] = [(entry, key) for key in _PATH_FIELDS]
    if isinstance(command, str) and os.sep in command:
        holders.append((entry["exec"], "command"))
    for holder, key in holders:
        if holder.get(key) and isinstance(holder[key], str):
            # As in kubectl, ".." leaves the folder as it was named, even if that is a link.
            holder[key] = os.path.normpath(folder / holder[key])
    return entry


def _require_shapes(entry: Json, place: str) -> None:
    """Fail if a field of a cluster or user has the wrong type. Text for a list would be read letter by letter."""
    found = [(name, dig(entry, *name.split(".")), shape) for name, shape in _SHAPES.items()]
    if isinstance(extra := entry.get("as-user-extra"), dict):
        found += [(f"as-user-extra.{key}", values, list) for key, values in extra.items()]
    for name, value, shape in found:
        if value and not isinstance(value, shape):
            raise Failure(f"{place}, {name} is not {_SHAPE_NAMES[shape]}. Make it one.")
    if not all(dig(variable, "name") for variable in dig(entry, "exec", "env") or []):
        raise Failure(f"{place}, an entry of exec.env has no name. Give each a name and a value.")
