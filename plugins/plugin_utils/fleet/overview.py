"""A fleet's state and its roles' reports as one document, from which each format is drawn."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from ...module_utils.kube.objects import Json
from ...module_utils.kube.quantity import Amounts, add, parse_amounts
from ...module_utils.task.quota import is_accelerator, is_over, listed, split_quota
from ...module_utils.task.report import FAILED, NO_CHANGE, OUTSIDE, SKIPPED, Verdict
from ...module_utils.task.text import counted
from ..roles import ROLES
from . import effects
from .coverage import Coverage, coverage_of
from .effects import title_of
from .state import Cluster, Fleet, Status

_TROUBLE = (Status.FAILED, Status.UNREACHABLE)
_MOST_NAMED = 3


@dataclass(frozen=True)
class ClusterView:
    host: str
    status: Status
    context: str = ""
    server: str = ""
    wave: int | None = None
    error: str = ""
    # By role.
    reports: Mapping[str, Json] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.status.replace("_", " ")

    @property
    def changes(self) -> int:
        return sum(report["changes"] for report in self.reports.values())


@dataclass
class Problem:
    """One message, wherever in the fleet it came up."""

    message: str
    occurrences: int = 0
    hosts: list[str] = field(default_factory=list)
    # The first few objects that it is about.
    objects: list[str] = field(default_factory=list)
    # The accelerators that they hold, where that is known.
    holding: str = ""


@dataclass(frozen=True)
class Overview:
    headline: str
    failed: bool
    time: datetime
    clusters: list[ClusterView]
    # What the reader is to do next.
    advice: str = ""

    @property
    def by_urgency(self) -> list[ClusterView]:
        return sorted(self.clusters, key=lambda cluster: list(Status).index(cluster.status))

    @property
    def reports(self) -> list[tuple[str, Json]]:
        return [(cluster.host, report) for cluster in self.clusters for report in cluster.reports.values()]

    @cached_property
    def errors(self) -> list[Problem]:
        """Failed objects, and the errors of runs as a whole."""
        found = [(cluster.host, cluster.error, "") for cluster in self.clusters if cluster.error]
        failed = self._objects(FAILED)
        of_objects = {(host, reason) for host, reason, _name in failed}
        for host, report in self.reports:
            for error in report["errors"]:
                if (host, error["message"]) not in of_objects:
                    found += [(host, error["message"], error["first_seen"])] * error["occurrences"]
        return _grouped([*found, *failed])

    @cached_property
    def skipped(self) -> list[Problem]:
        return _grouped(self._objects(SKIPPED))

    @cached_property
    def outside(self) -> list[Problem]:
        """The work that is outside the queues once the run is over, with the most accelerators first."""
        found = []
        held: dict[str, Amounts] = defaultdict(dict)
        for host, report in self.reports:
            found += [(host, _words(entry), title_of(entry)) for entry in _left_outside(report)]
            for way in report.get("outside", []):
                scarce = {name: amount for name, amount in way["resources"].items() if is_accelerator(name)}
                held[_words(way)] = add(held[_words(way)], parse_amounts(scarce))
        problems = [replace(problem, holding=listed(held[problem.message])) for problem in _grouped(found)]
        return sorted(problems, key=lambda problem: -sum(held[problem.message].values()))

    @cached_property
    def stops(self) -> list[Problem]:
        return _grouped(effects.stops(self.reports))

    @cached_property
    def not_routed(self) -> list[Problem]:
        """The work that is under quota once the run is over, and whose like routing will leave outside."""
        found = []
        for host, report in self.reports:
            staying = set(map(title_of, _left_outside(report)))
            left = ((host, entry["reason"], title_of(entry)) for entry in report.get("not_routed", []))
            found += [each for each in left if each[2] not in staying]
        return _grouped(found)

    @property
    def leaks(self) -> int:
        return sum(len(report.get("leaks", [])) for _host, report in self.reports)

    def gist(self, quoted: Callable[[str], str] = str) -> dict[str, str]:
        """The run in a few labelled lines, the forecast first. `quoted` escapes text from a cluster."""
        lines = {
            "Under quota": self.coverage.gist(quoted),
            "Restarts": effects.restarts(self.reports),
            "Stays outside": self._staying_outside if self.coverage.fleet else "",
            "New work": effects.new_work(self.reports),
            "Waiting": effects.waiting(self.reports),
            "Total": counts_of(*(report for _host, report in self.reports)),
            "At risk": self.risks or "nothing",
            "To do": self.advice,
        }
        if lines["New work"] and (count := sum(problem.occurrences for problem in self.not_routed)):
            lines["New work"] += f", unless it resembles {_some(count, 'workload')} that routing would leave alone"
        return {label: text for label, text in lines.items() if text}

    @property
    def _staying_outside(self) -> str:
        count = sum(problem.occurrences for problem in self.outside)
        if not count:
            return "nothing"
        if not any("leaks" in report for _host, report in self.reports):
            return _some(count, "workload")
        return f"{_some(count, 'workload')}, of which {self.leaks or 'none'} leaked"

    @cached_property
    def waiting(self) -> list[Problem]:
        """The explained work that does not start, worst first."""
        problems = []
        for verdict in (each for each in Verdict if each is not Verdict.STARTS):
            problems += _grouped([(host, f"{verdict}: {why}", name) for host, why, name in self._objects(verdict)])
        return problems

    @cached_property
    def coverage(self) -> Coverage:
        return coverage_of(self.reports)

    @cached_property
    def warnings(self) -> list[Problem]:
        return _grouped([(host, warning, "") for host, report in self.reports for warning in report["warnings"]])

    @cached_property
    def quota(self) -> tuple[list[Json], list[Json]]:
        """The rows to show and those to fold, each with its `host`."""
        return split_quota({**row, "host": host} for host, report in self.reports for row in report.get("quota", []))

    @property
    def risks(self) -> str:
        counts = {
            "error": len(self.errors),
            "quota overrun": sum(map(is_over, self.quota[0])),
            "warning": len(self.warnings),
            "leak": self.leaks,
        }
        return ", ".join(_some(count, name) for name, count in counts.items() if count)

    def _objects(self, outcome: str) -> list[tuple[str, str, str]]:
        """The host, the reason and the title of each object with this outcome."""
        return [
            (host, _words(entry), title_of(entry))
            for host, report in self.reports
            for entry in report["objects"]
            if entry["outcome"] == outcome
        ]


def overview_of(fleet: Fleet, reports: Mapping[str, Mapping[str, Json]], time: datetime) -> Overview:
    """The overview of a fleet, from its state and its `reports` by host and then by role."""
    failed = bool(fleet.hosts_with(*_TROUBLE)) or fleet.all_left_out or any(c.drift_error for c in fleet.clusters)
    views = [_view(fleet, cluster, reports[cluster.host]) for cluster in fleet.clusters]
    advice = _advice(fleet)
    if any(report["warnings"] for view in views for report in view.reports.values()):
        advice = f"Read the warnings. {advice}".rstrip()
    return Overview(_headline(fleet), failed, time, views, advice)


def counts_of(*reports: Json) -> str:
    """The reports' outcomes, added up in one phrase with the changes first."""
    counts = Counter[tuple[str, bool]]()
    # A survey would count the work of the other roles once more.
    for report in [each for each in reports if "coverage" not in each] or reports:
        for outcome, count in report["summary"].items():
            is_planned = report["dry_run"] and outcome not in NO_CHANGE
            if outcome != "checked":
                counts[outcome, is_planned] += count
    occurring = [(key, count) for key, count in counts.items() if count > 0]
    ranked = sorted(occurring, key=lambda entry: entry[0][0] in NO_CHANGE)
    if ranked:
        return ", ".join(counted(outcome, count, dry_run=dry_run) for (outcome, dry_run), count in ranked)
    return "failed" if any(report["failed"] for report in reports) else "no objects"


def _left_outside(report: Json) -> list[Json]:
    return [entry for entry in report["objects"] if entry.get("after", entry["outcome"]) == OUTSIDE]


def _words(entry: Json) -> str:
    return f"{entry['reason']} {entry.get('how', '')}".strip()


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count > 1 else ''}"


def _view(fleet: Fleet, cluster: Cluster, reports: Mapping[str, Json]) -> ClusterView:
    named: Json = next((report["cluster"] for report in reports.values() if "cluster" in report), {})
    return ClusterView(
        cluster.host,
        fleet.status(cluster),
        cluster.context or named.get("context", ""),
        cluster.server or named.get("server", ""),
        fleet.wave_of(cluster.host),
        str(fleet.error_of(cluster) or ""),
        reports,
    )


def _headline(fleet: Fleet) -> str:
    if fleet.inventory_errors:
        return "Nothing ran: the inventory has errors"
    if fleet.all_left_out:
        return "Nothing was changed: every cluster was left out"
    left_out = fleet.hosts_with(Status.LEFT_OUT)
    return _progress(fleet) + (f"; {len(left_out)} left out" if left_out else "")


def _progress(fleet: Fleet) -> str:
    def share(hosts: list[str]) -> str:
        return f"{len(hosts)} of {len(fleet.clusters)} cluster{'s' if len(fleet.clusters) > 1 else ''}"

    begun = fleet.waves_begun
    if trouble := fleet.hosts_with(*_TROUBLE):
        if begun:
            return f"Stopped after wave {begun} of {len(fleet.waves)}: {share(trouble)} failed"
        if fleet.run.rollout:
            return f"Nothing was changed: the plan failed on {share(trouble)}"
        return f"{share(trouble)} failed"
    if drifted := [cluster.host for cluster in fleet.clusters if cluster.drift_error]:
        return f"Drift on {share(drifted)}"
    if fleet.between_waves:
        return f"Rolling out: wave {begun} of {len(fleet.waves)} is done"
    if changed := fleet.hosts_with(Status.CHANGED):
        return f"Done: {share(changed)} changed"
    if planned := fleet.hosts_with(Status.PLANNED):
        return f"Plan: {share(planned)} would change"
    return "Nothing to change"


def _advice(fleet: Fleet) -> str:
    if fleet.hosts_with(*_TROUBLE, Status.LEFT_OUT):
        return "Correct the errors, and run it again."
    planned = []
    for cluster in fleet.clusters:
        for role, tally in cluster.latest.items():
            if tally["dry_run"] and tally["changes"] and role in cluster.plan_only:
                planned.append(role)
    switches = [f"with {name}=false" for name in dict.fromkeys(ROLES[role].dry_run for role in planned) if name]
    if fleet.run.check and any(tally["changes"] for cluster in fleet.clusters for tally in cluster.latest.values()):
        switches.insert(0, "without --check")
    advice = [f"To make these changes, run it {' and '.join(switches)}."] if switches else []
    if any(cluster.leak and cluster.drift_error for cluster in fleet.clusters):
        advice.append("Bring in the work that has leaked, or skip it with a rule.")
    return " ".join(advice)


def _grouped(found: list[tuple[str, str, str]]) -> list[Problem]:
    """One Problem for each message among (host, message, object) entries, the most widespread first."""
    groups: dict[str, Problem] = {}
    for host, message, name in found:
        group = groups.setdefault(message, Problem(message))
        group.occurrences += 1
        if host not in group.hosts:
            group.hosts.append(host)
        if name and name not in group.objects and len(group.objects) < _MOST_NAMED:
            group.objects.append(name)
    return sorted(groups.values(), key=lambda group: (-len(group.hosts), -group.occurrences))
