"""The plan of an import: triage, admission, placement, risks and warnings, in that order."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...kube.errors import Failure
from ...kube.reasons import Reason
from ...task.report import FAILED, SKIPPED
from ..api.settings import WORKLOAD_HOOK, hooks_of
from ..api.versions import OLDEST_SUPPORTED, SUCCEEDED_PODS_ARE_READY
from ..input.options import Options
from ..model.snapshot import Snapshot
from ..model.work import Work
from ..model.workloads import Workload
from ..reasons.charging import ChargeProblem
from ..reasons.selection import NO_MAPPING
from ..reasons.writing import WriteRefusal
from .charging.admitter import Admitter
from .charging.forecast import forecast
from .charging.placement import place
from .charging.undercharge import about_undercharges, undercharges
from .future_work.leaks import about_leaks
from .future_work.pairing import kept_together
from .future_work.sources import with_future_work
from .plan import IMPORTED, Plan, Verdict
from .recovery import plan_recovery
from .risks.later import reclaimable_steps, risk_of_an_unready_group
from .risks.now import Risks
from .selection.compatibility import incompatibility
from .selection.mending import verdict_on_skipping
from .selection.moving import arrival_obstacle, departure
from .selection.other_kinds import about_operated, about_unasked
from .selection.triage import triage
from .steps import Candidate, Import, Move
from .warnings import warnings_about
from .writes.webhook import without_foreseen_refusals


def plan_import(snapshot: Snapshot, options: Options) -> Plan[Import]:
    version = snapshot.settings.version
    if version and version < OLDEST_SUPPORTED:
        raise Failure(
            f"Kueue {version} is older than {OLDEST_SUPPORTED}, and can stop the work that is imported. Upgrade it. "
            "If its image's tag is not Kueue's version, set kueue_version."
        )
    snapshot = _with_kueues_readiness(snapshot)
    admitter = Admitter(snapshot, options)
    decisions = [(work, _decide(work, snapshot, options, admitter)) for work in snapshot.works]
    plan = Plan.of(IMPORTED, decisions)
    claims = Counter(step.workload_key for step in plan.steps)
    plan = plan.without((step, ChargeProblem.NAME_CLASH()) for step in plan.steps if claims[step.workload_key] > 1)

    recovery = plan_recovery(snapshot, plan.kept)
    leaving = (*recovery.ended, *recovery.abandoned)
    in_hand = plan.kept | {workload.uid for workload in leaving}
    plan = place(plan, snapshot, options, leaving)
    plan = _without_risks(plan, snapshot, options, admitter, leaving, in_hand)
    plan = kept_together(without_foreseen_refusals(with_future_work(plan, snapshot, options), snapshot, options))
    if options.skip_unmapped:
        plan = _with_unmapped_skipped(plan)
    warnings = (
        *warnings_about(plan, forecast(snapshot, plan.steps, leaving), snapshot),
        *about_leaks(plan, snapshot, options.routing_mode),
        *about_undercharges(undercharges(snapshot, plan.steps, options)),
        *about_operated(plan.steps),
        *(() if options.named else about_unasked(plan.steps, snapshot)),
    )
    plan = replace(plan, warnings=warnings)
    registered = any(hook["name"] == WORKLOAD_HOOK for hook in hooks_of(snapshot.webhooks))
    return plan.blocked(WriteRefusal.HOLD_REQUIRED()) if plan.steps and registered and not options.hold_queues else plan


def _with_unmapped_skipped(plan: Plan[Import]) -> Plan[Import]:
    """Return the plan with work that has no mapping skipped. Kueue would stop work with its labels, so that fails."""
    verdicts = []
    for work, verdict in plan.verdicts:
        is_unmapped = verdict.outcome == FAILED and verdict.reason and verdict.reason.code in NO_MAPPING
        is_harmless = is_unmapped and not any(member.managed for member in work.members)
        verdicts.append((work, replace(verdict, outcome=SKIPPED) if is_harmless else verdict))
    return replace(plan, verdicts=tuple(verdicts))


def _without_risks(
    plan: Plan[Import],
    snapshot: Snapshot,
    options: Options,
    admitter: Admitter,
    leaving: Sequence[Workload],
    in_hand: set[str],
) -> Plan[Import]:
    """Take out the steps with a risk that is not accepted. Each check sees the quota of the steps that are left."""

    def skipping(plan: Plan[Import], reasons: Iterable[tuple[Import, Reason | None]]) -> Plan[Import]:
        return plan.deciding((step, verdict_on_skipping(step, reason, snapshot)) for step, reason in reasons if reason)

    moves = (step for step in plan.steps if isinstance(step, Move))
    plan = skipping(plan, ((move, arrival_obstacle(move, snapshot.catalog)) for move in moves))
    risks = Risks(snapshot, options, forecast(snapshot, plan.steps, leaving), in_hand)
    plan = plan.without((step, risks.objection(step)) for step in plan.steps)
    departures = ((step, departure(step, snapshot)) for step in plan.steps if isinstance(step, Move))
    plan = plan.without((step, risks.objection(old)) for step, old in departures if old)
    if "no_return" not in options.accepted:
        plan = skipping(plan, ((step, admitter.risk_of_no_return(step)) for step in _optional_steps(plan)))
    if "preemption" not in options.accepted:
        quotas = forecast(snapshot, plan.steps, leaving)
        plan = skipping(plan, reclaimable_steps(_optional_steps(plan), quotas, snapshot.catalog))
    return plan


def _optional_steps(plan: Plan[Import]) -> list[Import]:
    """The steps to skip for a later risk. Work that has Kueue's labels is lost without a Workload, which is worse."""
    return [step for step in plan.steps if isinstance(step, Move) or not step.work.lead.managed]


def _with_kueues_readiness(snapshot: Snapshot) -> Snapshot:
    """The snapshot with the succeeded pods of groups as ready, where this Kueue counts them so."""
    if not snapshot.settings.is_at_least(SUCCEEDED_PODS_ARE_READY):
        return snapshot
    works = []
    for work in snapshot.works:
        if work.is_group:
            members = (replace(pod, ready=True) if pod.succeeded else pod for pod in work.members)
            work = replace(work, members=tuple(members))
        works.append(work)
    return replace(snapshot, works=works)


def _decide(work: Work, snapshot: Snapshot, options: Options, admitter: Admitter) -> Import | Verdict | None:
    candidate = triage(work, snapshot, options)
    if not isinstance(candidate, Candidate):
        return candidate
    if not candidate.existing and (reason := incompatibility(work, snapshot.settings)):
        return Verdict(SKIPPED, reason, exposed=work.lead.managed)
    if not work.lead.managed and (reason := risk_of_an_unready_group(work, snapshot.settings, options)):
        return Verdict(SKIPPED, reason)
    try:
        return admitter.step(candidate)
    except Failure as failure:
        return Verdict(FAILED, failure.reason)
