"""Run the benchmark and print each case as a Markdown table."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from .cases import CASES, IMPORTER
from .clusters import Clusters
from .measure import Measurement


def row(name: str, runs: list[Measurement]) -> str:
    times = [run.seconds for run in runs]
    cells = [
        name,
        f"{median(times):.2f} ({min(times):.2f} to {max(times):.2f})",
        f"{median(run.cpu_seconds for run in runs):.2f}",
        f"{max(run.megabytes for run in runs):.0f}",
        *(
            f"{max(getattr(run, field) for run in runs):,}"
            for field in ("reads", "writes", "dry_runs", "kilobytes", "lines")
        ),
        f"{max(run.longest_hold for run in runs):.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; the default is all")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"no case is named {min(unknown)}")
    if not IMPORTER:
        print("KUEUE_IMPORTER_BIN is not set, so Kueue's importer is left out.")
    with tempfile.TemporaryDirectory() as folder:
        clusters = Clusters(Path(folder))
        for case in (CASES[name] for name in arguments.cases or CASES):
            runs = defaultdict(list)
            for _ in range(arguments.rounds):
                for name, measurement in case(clusters):
                    print(f"{case.__name__}: {name}: {measurement}", file=sys.stderr, flush=True)
                    runs[name].append(measurement)
            print(f"\n{case.__doc__}\n")
            print("| | Seconds (range) | CPU s | Peak MB | Reads | Writes | Dry runs | KB | Lines | Longest hold, s |")
            print("|---" * 10 + "|")
            print("\n".join(row(name, each) for name, each in runs.items()), flush=True)


if __name__ == "__main__":
    main()
