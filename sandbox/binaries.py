"""etcd and the Kubernetes servers, installed from conda-forge into a cache."""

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
    return install() / "bin" / name


def install() -> Path:
    prefix = cache_folder() / f"kubernetes-{KUBERNETES_VERSION}"
    complete = prefix / ".complete"
    if not complete.exists():
        prefix.mkdir(parents=True, exist_ok=True)
        with (cache_folder() / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                print(f"Installing Kubernetes {KUBERNETES_VERSION} and etcd into {prefix} (600 MB)", file=sys.stderr)
                asyncio.run(_install(prefix))
                complete.touch()
    return prefix


async def _install(prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [f"kubernetes-server={KUBERNETES_VERSION}", "etcd"],
        gateway=rattler.Gateway(cache_dir=cache_folder() / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, target_prefix=prefix, cache_dir=cache_folder() / "packages", show_progress=False)
