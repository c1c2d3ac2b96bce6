"""What reports say beyond their counts: what restarts or waits, where new work goes, what changes in quota and Git."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

from ...module_utils.kube.objects import Json
from ...module_utils.task.quota import is_accelerator
from ...module_utils.task.report import NO_CHANGE, Verdict

# Each with its host.
Reports = Sequence[tuple[str, Json]]

_NEW_WORK = {
    "route": "gets its queue",
    "deny": "is refused without a queue label",
    "warn": "gets a warning, but no queue",
    "": "is not routed",
}


def title_of(entry: Json) -> str:
    return f"{entry['kind']} {'/'.join(filter(None, (entry['namespace'], entry['name'])))}"


def stops(reports: Reports) -> list[tuple[str, str, str]]:
    """The host, the cause and the title of all work that the run stops or restarts, or may."""
    found = []
    for host, report in reports:
        for name in report.get("preempted_workloads", []):
            found.append((host, "Kueue has preempted it.", f"Workload {name}"))
        for entry in _changed(report):
            cause = f"The edit of {title_of(entry)} can stop it, which accept_risks allows."
            found += [(host, cause, title) for title in entry.get("at_risk", [])]
            if entry.get("action") and entry["state"] != "running":
                found.append((host, f"It is {entry['state']}, which deletes its pods.", title_of(entry)))
    return found


def restarts(reports: Reports) -> str:
    """What restarts, in one phrase. Empty for a run that changes nothing."""
    if count := len({(host, title) for host, _cause, title in stops(reports)}):
        return f"{count:,} running workload{'s' if count > 1 else ''} may stop or restart"
    changing = [report for _host, report in reports if report["changes"]]
    if risks := sorted({risk for report in changing for risk in report.get("accepted_risks", [])}):
        return f"nothing, unless an accepted risk comes about ({', '.join(risks)})"
    return "nothing" if changing else ""


def new_work(reports: Reports) -> str:
    """What becomes of new work with no queue label, on the clusters that import or route. Empty if there are none."""
    modes = {host: "" for host, report in reports if report.get("state") == "present" and "quota" in report}
    routed = ((host, report) for host, report in reports if report.get("routes") and not report["failed"])
    modes |= {host: report["mode"] for host, report in routed if "mode" in report}
    hosts = defaultdict(list)
    for host, mode in modes.items():
        hosts[mode].append(host)
    if len(hosts) == 1:
        return _NEW_WORK[next(iter(hosts))]
    shares = (
        f"{words} on {len(hosts[mode])} of {len(modes)} clusters" for mode, words in _NEW_WORK.items() if mode in hosts
    )
    return "; ".join(shares)


def quota_edits(reports: Reports) -> list[Json]:
    """Each quota or limit that changes, with its `host`. Accelerators come first, and of those what was set before."""
    rows = ({**row, "host": host} for host, report in reports for row in report.get("quota_edits", []))
    return sorted(rows, key=lambda row: (not is_accelerator(row["resource"]), row["before"] == "none"))


def git_lines(reports: Reports) -> list[Json]:
    """The lines to add to or remove from controllers' manifests, each once with the `hosts` that need it."""
    hosts = defaultdict(list)
    for host, report in reports:
        for entry in _changed(report):
            sign = "-" if entry["outcome"] == "removed" else "+"
            for path, labels in entry.get("git", {}).items():
                for key, value in labels.items():
                    hosts[title_of(entry), path, f"{sign} {key}: {value}"].append(host)
    return [
        {"object": title, "path": path, "line": line, "hosts": found} for (title, path, line), found in hosts.items()
    ]


def waiting_counts(reports: Reports) -> dict[str, Counter[str]]:
    """For each cluster whose waiting work was explained, how much of it has each verdict."""
    explained = ((host, report) for host, report in reports if report.get("submitted"))
    return {host: Counter(entry["verdict"] for entry in report["objects"]) for host, report in explained}


def waiting(reports: Reports) -> str:
    """The fleet's waiting work in one phrase, worst first."""
    total = sum(waiting_counts(reports).values(), Counter[str]())
    return ", ".join(f"{total[verdict]:,} {verdict}" for verdict in Verdict if total[verdict])


def verdict_rows(reports: Reports) -> list[tuple[str, str, list[str]]]:
    """Each explained manifest's title with a verdict and the clusters that give it, those where it starts first."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for host, report in reports:
        if report.get("submitted") is False:
            for entry in report["objects"]:
                found[title_of(entry)][entry["verdict"]].append(host)
    return [(title, each, hosts[each]) for title, hosts in found.items() for each in reversed(Verdict) if each in hosts]


def _changed(report: Json) -> list[Json]:
    return [entry for entry in report["objects"] if entry["outcome"] not in NO_CHANGE]
