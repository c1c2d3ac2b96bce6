"""The contexts of kubeconfig files, as the names and variables of inventory hosts."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from ..module_utils.kube import kubeconfig
from ..module_utils.kube.errors import Failure
from ..module_utils.kube.objects import dig
from ..module_utils.task.text import some_of
from .report_files import fingerprint, readable_name

_EKS_ARN = re.compile(r"arn:[\w-]+:eks:(?P<region>[\w-]+):(?P<account>\d+):cluster/(?P<name>.+)")
# These mean something else in a host pattern.
_RESERVED = frozenset({"all", "ungrouped", "clusters", "localhost", "127.0.0.1"})


def read_contexts(
    folder: Path, kubeconfigs: Sequence[str], include: Sequence[str], exclude: Sequence[str]
) -> list[dict[str, str]]:
    """The host variables of each chosen context: in the order of the files, and within each by name, like kubectl."""
    sources = [source for entry in kubeconfigs for source in _sources(folder, str(entry))]
    sources = sources or [_absolute(Path.cwd(), os.environ.get("KUBECONFIG") or "~/.kube/config")]
    loaded = [kubeconfig.load(source) for source in dict.fromkeys(sources)]
    chosen = []
    for config in loaded:
        for name in sorted(config.contexts):
            if _matches(name, include) and not _matches(name, exclude):
                chosen.append(_variables(config, name))
    if not chosen:
        names = some_of([name for config in loaded for name in config.contexts], 10) or "none"
        raise Failure(f"No context of {some_of(sources)} is left by include and exclude. The contexts are: {names}.")
    return chosen


def _sources(folder: Path, entry: str) -> list[str]:
    """The kubeconfigs that one entry of the option stands for: itself, or the files that its wildcards match."""
    joined = _absolute(folder, entry)
    if os.pathsep in entry or Path(joined).is_file():
        return [joined]
    found = sorted(glob.glob(os.path.expanduser(entry), root_dir=folder))  # noqa: PTH111, PTH207 - may be absolute
    files = [str(folder / name) for name in found if (folder / name).is_file()]
    if not files:
        raise Failure(f"No kubeconfig found at {joined}. Correct the kubeconfig option of the inventory.")
    return files


def _absolute(folder: Path, joined: str) -> str:
    """A list of paths, joined as in KUBECONFIG, with each made absolute. Modules do not run in the caller's folder."""
    return os.pathsep.join(str(folder / Path(part).expanduser()) for part in joined.split(os.pathsep) if part)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(name == str(pattern) or fnmatchcase(name, str(pattern)) for pattern in patterns)


def _variables(config: kubeconfig.Kubeconfig, name: str) -> dict[str, str]:
    context = config.contexts[name]
    cluster = str(context.get("cluster") or "")
    return {
        "k8s_kubeconfig": config.source,
        "k8s_context": name,
        "k8s_cluster": cluster,
        "k8s_server": _without_credentials(str(dig(config.clusters, cluster, "server") or "")),
        "k8s_namespace": str(context.get("namespace") or "default"),
    }


def _without_credentials(server: str) -> str:
    if not server:
        return ""
    try:
        url = urlsplit(server if "://" in server else f"https://{server}")
    except ValueError:
        return ""
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def host_names(names: Sequence[str]) -> list[str]:
    """Names that work in --limit and as folders. Different names stay different, whatever their order."""
    readable = {name: readable_name(_shortened(name)) for name in names}
    uses = Counter(readable.values())

    def distinct(name: str) -> str:
        short = readable[name]
        clashes = not short or short in _RESERVED or (uses[short] > 1 and short != name)
        return f"{short[:100] or 'cluster'}-{fingerprint(name)}" if clashes else short

    return [distinct(name) for name in names]


def _shortened(name: str) -> str:
    arn = _EKS_ARN.fullmatch(name)
    return arn.expand(r"\g<name>.\g<region>.\g<account>") if arn else name
