"""The floor of a second run: list each namespace's pods and Workloads from a thread pool, and check nothing."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from .bare_loop import connect


def main(kubeconfig: Path, workers: int) -> None:
    api = connect(kubeconfig)
    namespaces = [each["metadata"]["name"] for each in api.items("Namespace", selector="batch=true")]
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda place: len(api.items(*place)), product(("Workload", "Pod"), namespaces)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
