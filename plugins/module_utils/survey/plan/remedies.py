"""Why each pod runs outside the queues, and what would bring it in."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...kube.objects import Json
from ...kube.reasons import Reason
from ...kueue.model.work import Work
from ...kueue.plan.plan import IMPORTED, Plan
from ...kueue.plan.steps import Import
from ...kueue.reasons.risks import ImportRisk
from ...kueue.reasons.selection import NO_MAPPING, ImportSkip
from ...task.report import FAILED, fields_of
from ..model.running import RunningPod
from ..reasons import OutsideQueues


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
