"""Finding and merging kubeconfig files by kubectl's rules.

The kubernetes library merges differently (its last `current-context` wins, kubectl's first), which
could send a run to another cluster than the one that `kubectl` shows.
"""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass, field
from pathlib import Path

from .errors import Failure
from .libraries import yaml_library
from .objects import Json, dig

_SECTIONS = {"contexts": "context", "clusters": "cluster", "users": "user"}
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True, slots=True)
class Context:
    name: str
    cluster: Json = field(repr=False)
    user: Json = field(repr=False)
    user_name: str
    user_file: Path | None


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
            problem = (
                f"Context {name!r} is not in {self.source}" if name else f"No context is selected in {self.source}"
            )
            raise Failure(f"{problem}. Name one of its contexts: {known}.")
        cluster_name, user_name = (self.contexts[name].get(key) or "" for key in ("cluster", "user"))
        if not dig(self.clusters, cluster_name, "server"):
            raise Failure(f"Context {name!r} names the cluster {cluster_name!r}, which has no server in {self.source}.")
        if user_name and user_name not in self.users:
            raise Failure(f"Context {name!r} names the user {user_name!r}, who is not in {self.source}.")
        user = self.users.get(user_name, {})
        return Context(name, self.clusters[cluster_name], user, user_name, self.user_files.get(user_name))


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
    joined = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    paths = [Path(os.path.expanduser(part)) for part in joined.split(os.pathsep) if part]  # noqa: PTH111
    existing = [path for path in paths if os.path.exists(path)]  # noqa: PTH110 - False for any unusable path
    if not existing:
        raise Failure(f"No kubeconfig found at {joined}. Set k8s_kubeconfig, the kubeconfig option or KUBECONFIG.")
    merged = Kubeconfig(joined)
    for path in existing:
        _merge(merged, _read(path), path)
    return merged


def save_user(context: Context) -> None:
    """Write a refreshed auth-provider token back to the file that defined the user."""
    if context.user_file is None:
        return
    document = _read(context.user_file)
    for entry in document["users"]:
        if entry["name"] == context.user_name:
            entry["user"]["auth-provider"] = context.user["auth-provider"]
    context.user_file.write_text(yaml_library().safe_dump(document), encoding="utf-8")


def _read(path: Path) -> Json:
    yaml = yaml_library()
    try:
        document = yaml.load(path.read_bytes(), Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)) or {}
    except OSError as error:
        raise Failure(f"Could not read the kubeconfig {path}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message may quote the line, and the line may hold a credential.
        mark = getattr(error, "problem_mark", None)
        raise Failure(
            f"The kubeconfig {path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}."
        ) from None
    if not isinstance(document, dict):
        raise Failure(f"{path} is not a kubeconfig: it holds no clusters, users or contexts.")
    return document


def _merge(merged: Kubeconfig, document: Json, path: Path | None) -> None:
    merged.current_context = merged.current_context or str(document.get("current-context") or "")
    for section, key in _SECTIONS.items():
        known: dict[str, Json] = getattr(merged, section)
        for entry in document.get(section) or []:
            if not (isinstance(entry, dict) and "name" in entry and isinstance(entry.get(key) or {}, dict)):
                raise Failure(f"In {path or merged.source}, each entry of {section} needs a name and a {key}.")
            name = str(entry["name"])
            if name not in known:
                known[name] = _anchor_paths(entry.get(key) or {}, path)
                if section == "users":
                    merged.user_files[name] = path


def _anchor_paths(entry: Json, path: Path | None) -> Json:
    """Paths in a kubeconfig are relative to the file that holds them."""
    folder = path.absolute().parent if path else Path.cwd()
    for key in _PATH_FIELDS:
        if entry.get(key):
            entry[key] = str(folder / entry[key])
    if os.sep in (dig(entry, "exec", "command") or ""):
        entry["exec"]["command"] = str(folder / entry["exec"]["command"])
    return entry
