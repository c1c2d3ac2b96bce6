"""etcd, the Kubernetes servers and kubectl, installed from conda-forge into a cache."""

from __future__ import annotations

import asyncio
import fcntl
import os
import sys
from pathlib import Path

KUBERNETES_VERSION = "1.34.3"


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "batchops-scheduling"
    return Path(os.environ.get("BATCHOPS_CACHE") or default)


def binary(name: str) -> Path:
    return (_kubectl() if name == "kubectl" else _servers()) / "bin" / name


def install() -> None:
    _servers()
    _kubectl()


def _servers() -> Path:
    return _installed("kubernetes", "etcd and the servers", 600, f"kubernetes-server={KUBERNETES_VERSION}", "etcd")


def _kubectl() -> Path:
    """Apart from the servers, since the demo does without it."""
    return _installed("kubectl", "kubectl", 130, f"kubernetes-client={KUBERNETES_VERSION}")


def _installed(name: str, what: str, megabytes: int, *packages: str) -> Path:
    prefix = cache_folder() / f"{name}-{KUBERNETES_VERSION}"
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with (cache_folder() / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Installing {what} into {prefix} ({megabytes} MB)", file=sys.stderr)
                asyncio.run(_install(prefix, packages))
                complete.touch()
    return prefix


async def _install(prefix: Path, packages: tuple[str, ...]) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=cache_folder() / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=cache_folder() / "packages", show_progress=False)
