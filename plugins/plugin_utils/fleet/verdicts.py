"""What the explanations of a fleet's clusters say together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...module_utils.kube.objects import Json
from ...module_utils.task.report import Verdict


@dataclass
class Verdicts:
    # For each cluster whose waiting work was explained, how much of it has each verdict.
    waiting: dict[str, Counter[str]] = field(default_factory=dict)
    # For each manifest, by its title, the clusters on which it has each verdict.
    manifests: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    @property
    def rows(self) -> list[tuple[str, str, list[str]]]:
        """Each manifest's title with a verdict and the clusters that give it, those where it starts first."""
        best_first = list(reversed(Verdict))
        return [
            (title, verdict, hosts[verdict])
            for title, hosts in self.manifests.items()
            for verdict in sorted(hosts, key=lambda each: best_first.index(Verdict(each)))
        ]

    @property
    def gist(self) -> str:
        """The fleet's waiting work in one phrase, worst first."""
        total = sum(self.waiting.values(), Counter[str]())
        return ", ".join(f"{total[verdict]:,} {verdict}" for verdict in Verdict if total[verdict])


def verdicts_of(reports: Iterable[tuple[str, Json]]) -> Verdicts:
    found = Verdicts()
    for host, report in reports:
        if report.get("submitted"):
            found.waiting[host] = Counter(entry["verdict"] for entry in report["objects"])
        elif "submitted" in report:
            for entry in report["objects"]:
                title = f"{entry['kind']} {entry['namespace']}/{entry['name']}"
                found.manifests.setdefault(title, {}).setdefault(entry["verdict"], []).append(host)
    return found
