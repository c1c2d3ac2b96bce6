"""Why each pod runs outside the queues, what would bring it in, and what the host's own import makes of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from ...kube.objects import Json
from ...kube.reasons import Reason
from ...kueue.model.work import Work
from ...kueue.plan.plan import IMPORTED, REMOVED, Plan
from ...kueue.plan.steps import Import
from ...kueue.reasons.risks import ImportRisk
from ...kueue.reasons.selection import NO_MAPPING, ImportSkip
from ...task.quota import is_accelerator
from ...task.report import FAILED, fields_of
from ..input.options import SurveyOptions
from ..model.cluster import Cluster
from ..model.running import RunningPod
from ..reasons import OutsideQueues
from .coverage import coverage, shortfalls


@dataclass(frozen=True, slots=True)
class Way:
    """Why work is outside the queues, and what would bring it in."""

    # As a report has them, since they may come from one.
    reason: str
    code: str
    # import, option, risk, change, rule or nothing.
    remedy: str
    how: str

    @classmethod
    def of(cls, reason: Reason, remedy: str, how: str) -> Way:
        return cls(**fields_of(reason), remedy=remedy, how=how)


_BY_IMPORT = Way.of(OutsideQueues.NOT_IMPORTED(), "import", "Run the import.")
_BY_ALL_KINDS = Way.of(OutsideQueues.KIND_NOT_ASKED_FOR(), "option", "Run the import with kueue_import_kinds: [all].")
_UNPLANNED = Way.of(OutsideQueues.JOB_UNREADABLE(), "change", "Allow listing that kind.")
_NOT_SELECTED = Way.of(
    OutsideQueues.NOT_SELECTED(),
    "option",
    "Widen its namespaces, kinds or label_selector. Skip with a rule what is to stay outside.",
)
_TAKEN_BACK = Way.of(OutsideQueues.TAKEN_BACK(), "rule", "It is left outside on purpose.")
_RISKS = {str(risk) for risk in ImportRisk}
# The remedy, and how to apply it, by the code of the import's reason.
_REMEDIES = {
    str(ImportSkip.SKIP_RULE): ("rule", "It is left outside on purpose."),
    str(ImportSkip.TOO_NEW): (
        "option",
        "Move kueue_import_created_before later. Routing queues such work as it comes.",
    ),
    str(ImportSkip.PART_OF_A_JOB): ("option", ""),
    str(ImportSkip.PLAN_HAS_ERRORS): ("change", "Correct the import's errors."),
    **dict.fromkeys(map(str, NO_MAPPING), ("change", "")),
}


def remedies_by_pod(pods: Iterable[RunningPod], plan: Plan[Import]) -> dict[str, Way]:
    """By the UID of each pod that is outside: what the import's plan says of the topmost work that it is part of."""
    ways: dict[str, Way] = {}
    for work, verdict in plan.verdicts:
        way = way_of({"outcome": verdict.outcome, **fields_of(verdict.reason)})
        ways |= dict.fromkeys((member.uid for member in work.members), way)
    ways |= {member.uid: _way_in(step.work) for step in plan.steps for member in step.work.members}
    found = {}
    for each in pods:
        if each.queued:
            continue
        known = [ways[uid] for uid in reversed(each.lineage) if uid in ways]
        fallback = known[0] if known else _UNPLANNED
        way = next((way for way in known if way.remedy in ("import", "option")), fallback)
        found[each.pod.uid] = Way.of(each.beyond_reach, "nothing", "Nothing.") if each.beyond_reach else way
    return found


def way_of(entry: Json) -> Way:
    """The way in for work of which an import's report has this entry."""
    reason, code = entry["reason"], entry.get("code", "")
    if entry["outcome"] == IMPORTED:
        return _BY_IMPORT
    if not reason:
        return Way.of(OutsideQueues.AWAITS_ADMISSION(), "nothing", "No option.")
    if code in _REMEDIES:
        return Way(reason, code, *_REMEDIES[code])
    if code in _RISKS:
        how = f"Add {code} to kueue_import_accept_risks"
        if code == str(ImportRisk.FOREIGN_OWNER):
            how += ", or if its pods are independent its kind to single_pod_owners"
        return Way(reason, code, "risk", f"{how}.")
    if entry["outcome"] == FAILED:
        return Way(reason, code, "change", "Correct what the reason names.")
    return Way(reason, code, "nothing", "No option.")


def _way_in(work: Work) -> Way:
    return _BY_IMPORT if work.kind.imported_by_default and not work.lead.set_owner else _BY_ALL_KINDS


@dataclass(frozen=True, slots=True)
class Outlook:
    # The pods as the run leaves them.
    pods: list[RunningPod]
    # By the UID of each pod that is outside, now or afterwards.
    ways: dict[str, Way]
    # Whether `pods` has the changes of an import that is only planned so far.
    is_forecast: bool = False
    # The UIDs of the pods that stay outside, although they could come in and no rule skips them. None if there are no
    # settings to go by.
    leaks: set[str] | None = None


def outlook_of(cluster: Cluster, proposed: Mapping[str, Way], options: SurveyOptions) -> Outlook:
    """Follow the report of the host's import. Without one, the ways are those of the `proposed` import."""
    report = options.import_report
    # An import that has failed as a whole, as it does before Kueue is installed, says nothing of any work.
    if not report or report.get("state") == "recovered" or (report["failed"] and not report["objects"]):
        return Outlook(cluster.pods, dict(proposed))
    is_forecast, is_undo = options.forecast and report["dry_run"], report.get("state") == "absent"
    by_subject = {(entry["kind"], entry["namespace"], entry["name"]): entry for entry in report["objects"]}
    works = (work for work in cluster.snapshot.works if work.subject in by_subject)
    entries = {member.uid: by_subject[work.subject] for work in works for member in work.members}
    pods, ways, leaks = [], dict(proposed), set()
    for each in cluster.pods:
        uid, said = each.pod.uid, [entries[uid] for uid in reversed(each.lineage) if uid in entries]
        queued = each.queued
        if queued and is_forecast and any(entry["outcome"] == REMOVED for entry in said):
            queued, ways[uid] = False, _TAKEN_BACK
        elif not (queued or is_undo):
            ways[uid] = _own_way(each, said, proposed[uid])
            queued = is_forecast and ways[uid].remedy == "import"
            if not queued and _is_leak(each, ways[uid]):
                leaks.add(uid)
        pods.append(each if queued == each.queued else replace(each, queued=queued))
    return Outlook(pods, ways, is_forecast, None if is_undo else leaks)


def judge_coverage(outlook: Outlook, options: SurveyOptions) -> tuple[list[Reason], list[str]]:
    """The errors and the warnings of min_coverage."""
    least, planned = options.min_coverage, outlook.is_forecast
    short = shortfalls(coverage(outlook.pods), least, planned=planned)
    if not (short and options.allow_late_work):
        return list(short.values()), []
    late = str(ImportSkip.TOO_NEW)
    on_time = coverage([each for each in outlook.pods if each.queued or outlook.ways[each.pod.uid].code != late])
    # If all the work is late, it is the cut-over time that is wrong.
    excused = {row.resource for row in on_time if row.queued} - shortfalls(on_time, least).keys()
    errors = [reason for resource, reason in short.items() if resource not in excused]
    warnings = [
        f"{reason.cause} Work that is newer than created_before makes the difference, so only a drift check fails."
        for resource, reason in short.items()
        if resource in excused
    ]
    return errors, warnings


def _own_way(pod: RunningPod, said: list[Json], proposed: Way) -> Way:
    """The way in for a pod that is outside. `said` has the report's entries for it and its owners, topmost first."""
    ways = [way_of(entry) for entry in said]
    if pod.pod.controller and pod.pod.controller.kind == pod.pod.kind.name:
        ways = ways[-1:]  # the Workload of a pod that has started others is for itself alone
    if imported := next((way for way in ways if way.remedy == "import"), None):
        return imported
    if pod.beyond_reach or not ways:
        return proposed if proposed.remedy == "nothing" else _NOT_SELECTED
    way = next((way for way in ways if way.remedy != "nothing"), ways[0])
    # To import the whole job is safer than to accept the risk of importing its pods.
    return proposed if way.code == str(ImportRisk.FOREIGN_OWNER) and proposed.remedy == "option" else way


def _is_leak(pod: RunningPod, way: Way) -> bool:
    if way == _NOT_SELECTED:
        # Any cluster has small services outside its batch namespaces.
        return any(map(is_accelerator, pod.requests))
    return way.remedy not in ("rule", "nothing")
