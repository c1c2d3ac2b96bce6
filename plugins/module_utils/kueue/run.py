"""One run of an import, an undo or a back-out: read, plan, try, apply and report. It cleans up whatever happens.

A real run first finishes a killed run's moves, and what it has half taken back. It then reads the cluster again, since
that changes what there is to plan.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic

from ..kube.client import Client
from ..kube.errors import Failure
from ..kube.mirror import Key
from ..kube.objects import Json
from ..kube.reasons import Reason
from ..kube.scope import Scope, missing_namespace, resolve_scope
from ..task.module import Interrupted, Run
from ..task.report import FAILED, SKIPPED, UNCHANGED
from .api.local_queues import LocalQueue
from .apply.directions.future_work import try_future_work
from .apply.plans import apply_backout, apply_import, apply_undo
from .apply.protocol.holding import held
from .apply.protocol.labeller import Labeller
from .apply.protocol.lease import wait_until_free
from .apply.recovery import recover, sweep
from .apply.session import Session
from .apply.trial.confirmation import confirmed, contradicted_steps
from .apply.trial.refusals import try_import, try_labels, try_undo
from .apply.unfinished_moves import finish_moves
from .input.options import Options, import_options, recovery_options, workload_options
from .model.snapshot import Snapshot
from .plan.backout import plan_backout
from .plan.future_work.pairing import kept_together, without_sources
from .plan.importing import plan_import
from .plan.outcomes import Outcomes
from .plan.plan import IMPORTED, REMOVED, Plan
from .plan.recovery import Recovery, plan_recovery
from .plan.selection.made_groups import about_made_groups
from .plan.steps import S, Undo
from .plan.undo import plan_left_over, plan_undo
from .read.discovery import Kueue, load_everywhere, planned_objects
from .read.snapshot import read_for_import, read_for_undo, take_snapshot, with_other_namespaces
from .views.future import report_future_work
from .views.report import recovery_warnings, report_import, report_outcomes, report_recovery, report_undo

OUTCOMES = (IMPORTED, UNCHANGED, SKIPPED, FAILED)


@dataclass(frozen=True, slots=True)
class _State(Generic[S]):
    """What differs between an import and an undo. A recovery alone is an import with nothing selected."""

    outcome: str
    read: Callable[[Client, Kueue, Snapshot, Options], Snapshot]
    plan: Callable[[Snapshot, Options], Plan[S]]
    try_out: Callable[[Session, Snapshot, Sequence[S]], list[tuple[S, Reason]]]
    apply: Callable[[Labeller, Snapshot, Plan[S]], None]
    report: Callable[..., None]


_IMPORT = _State(IMPORTED, read_for_import, plan_import, try_import, apply_import, report_import)
_UNDO = _State(
    REMOVED,
    read_for_undo,
    plan_undo,
    try_undo,
    lambda labeller, _snapshot, plan: apply_undo(labeller, plan),
    report_undo,
)
_BACKOUT = replace(_UNDO, plan=plan_backout, apply=lambda labeller, _snapshot, plan: apply_backout(labeller, plan))


@dataclass(frozen=True, slots=True)
class Preamble:
    """Writes that send new work to some queues, which must not admit it until the running work is charged."""

    queues: Sequence[Key]
    write: Callable[[], None]


def import_many(run: Run, preamble: Preamble | None = None) -> None:
    """Run kueue_import on the selected namespaces. A preamble comes first, and its queues are held to the end."""
    _run(run, import_options, run.params["namespaces"], run.params["namespace_selector"], preamble)


def dequeue_all(run: Run) -> None:
    """Take all work in the selected namespaces out of Kueue. The run has the options of an undo."""
    _run(run, import_options, run.params["namespaces"], run.params["namespace_selector"], absent=_BACKOUT)


def import_one(run: Run) -> None:
    """Run kueue_workload on the one object that it names."""
    params, report = run.params, run.report
    _run(run, workload_options, [params["namespace"]], None)
    if not report.objects and params["state"] == "present" and not report.failed:
        raise Failure(
            f"{params['kind']} {params['namespace']}/{params['name']} does not exist. Check its kind and name."
        )
    for entry in report.objects.values():
        if entry["outcome"] == SKIPPED:
            report.warn(f"{entry['namespace']}/{entry['name']} was skipped. {entry['reason']}")


def _run(
    run: Run,
    parse: Callable[[Json], Options],
    namespaces: list[str] | None,
    namespace_selector: str | None,
    preamble: Preamble | None = None,
    absent: _State[Undo] = _UNDO,
) -> None:
    client, report, state = run.client, run.report, run.params["state"]
    report.sections |= {"state": state, "quota": []}
    options = recovery_options(run.params)
    report.failures_are_fatal = options.stop_on_error
    try:
        if state != "recovered":
            options = parse(run.params)
    except Failure as failure:
        if run.dry_run:
            raise
        # Go on with nothing selected: a mistake in the options must not keep a killed run's queues on hold.
        report.error(failure.reason)

    scope = resolve_scope(client, namespaces, namespace_selector)
    for name in scope.missing:
        report.error(missing_namespace(name), name)
    if not scope.labels and not scope.missing:
        report.warn(f"No namespace matches {namespace_selector}.")

    outcomes = Outcomes()
    with ExitStack() as watches:
        labeller, snapshot = _read(run, watches, scope, options, outcomes, preamble)
        if snapshot and not run.dry_run and _finish_killed_runs(run, labeller.session, snapshot):
            # That has relabelled work and changed or deleted Workloads. A plan from the first reading could charge
            # the wrong queue or count on a Workload that is gone, so everything is read again.
            watches.close()
            labeller, snapshot = _read(run, watches, scope, options, outcomes)
        if snapshot and state == "absent":
            _carry_out(run, labeller, snapshot, absent)
        elif snapshot:
            _carry_out(run, labeller, snapshot, _IMPORT)


def _finish_killed_runs(run: Run, session: Session, snapshot: Snapshot) -> bool:
    """Finish the moves of killed runs, and take back what they have left half done. Returns whether there were any."""
    moving = [each for each in snapshot.workloads.values() if each.moving and each.namespace in snapshot.namespaces]
    left_over = plan_left_over(snapshot)
    try:
        if moving or left_over.steps:
            snapshot = with_other_namespaces(session.kueue, snapshot)
        if moving:
            finish_moves(session, snapshot, moving)
        if left_over.steps:
            _undo_left_over(run, replace(session, outcomes=Outcomes()), snapshot, left_over)
    except Failure as failure:
        session.outcomes.errors.append(failure.reason)
    return bool(moving or left_over.steps)


def _undo_left_over(run: Run, session: Session, snapshot: Snapshot, plan: Plan[Undo]) -> None:
    """Try, apply and report the undo of the work that killed runs have left half done."""
    labeller = Labeller(session)
    try:
        plan = _try_plan(run, labeller, plan, partial(try_undo, session, snapshot))
        apply_undo(labeller, plan)
    finally:
        labeller.exemption.remove(())
        report_outcomes(run.report, plan, session.outcomes)


def _read(
    run: Run, watches: ExitStack, scope: Scope, options: Options, outcomes: Outcomes, preamble: Preamble | None = None
) -> tuple[Labeller, Snapshot | None]:
    """Begin a session, and take a snapshot once no other run holds a queue.

    If there can be no snapshot, release the holds of killed runs and report why.
    """
    planned = planned_objects(run.params.get("planned_queues") or ()) if run.dry_run else {}
    kueue = watches.enter_context(closing(replace(Kueue.discover(run.client), planned=planned)))
    session = Session(run.client, run.progress, run.stop, kueue, options, scope.labels, outcomes)
    labeller = Labeller(session)

    def taken() -> tuple[LocalQueue, ...]:
        return tuple(queue for queue in session.kueue.queues.present() if queue.key[0] in scope.labels and queue.hold)

    load_everywhere(run.client, session.kueue.queues, session.queues, scope)
    if not run.dry_run:
        # First, since whatever that run does would outdate our plan.
        wait_until_free(session, [queue.key for queue in taken()])
        watches.enter_context(_held_throughout(run, session, taken(), preamble))
    try:
        return labeller, take_snapshot(run, kueue, scope, options)
    except Failure as failure:
        try:
            if not (run.dry_run or run.stop.is_set()):
                recover(labeller, Recovery(held=taken()), ())
        finally:
            report_outcomes(run.report, Plan(IMPORTED, errors=(failure.reason,)), outcomes)
        return labeller, None


@contextmanager
def _held_throughout(
    run: Run, session: Session, taken: Sequence[LocalQueue], preamble: Preamble | None
) -> Iterator[None]:
    """Hold the queues of the preamble, or of a killed run's, for as long as the block lasts. Write the preamble.

    The block's own turns find these queues held by their run, and leave them so.
    """
    keys = {queue.key for queue in taken if queue.awaits_import}
    keys.update(preamble.queues if preamble else ())
    session.held_throughout.update(keys)
    # The release comes after the block has written its report.
    own = replace(session, outcomes=Outcomes())
    try:
        with ExitStack() as holds:
            if keys:
                holds.enter_context(held(Labeller(own), sorted(keys), stop=bool(preamble)))
            try:
                if preamble:
                    preamble.write()
            except Interrupted:
                raise
            except Failure as failure:  # some of it may have been written, so the import is needed all the same
                own.outcomes.errors.append(failure.reason)
            yield
    finally:
        run.report.changes += own.outcomes.other_changes
        for error in own.outcomes.errors:
            run.report.error(error)


def _carry_out(run: Run, labeller: Labeller, snapshot: Snapshot, state: _State[S]) -> None:
    """Plan the import or undo, try it and, unless this is a dry run, apply it. The report is written in any case."""
    session = labeller.session
    report, outcomes, options = run.report, session.outcomes, session.options
    report.sections["accepted_risks"] = sorted(options.accepted)
    plan: Plan[S] = Plan(state.outcome)
    recovery = Recovery()
    try:
        try:
            if options.kinds:
                snapshot = state.read(run.client, session.kueue, snapshot, options)
                snapshot, plan = _make_plan(run, session, snapshot, state)
                plan = _try_plan(run, labeller, plan, partial(state.try_out, session, snapshot))
        except Interrupted:
            raise
        except Failure as failure:
            plan = plan.blocked(failure.reason)  # no step is left, but the recovery goes ahead
        recovery = plan_recovery(snapshot, plan.kept)
        if state.outcome == IMPORTED:
            outcomes.warnings += about_made_groups(snapshot)
        if run.dry_run:
            outcomes.foresee(plan, recovery)
            outcomes.warnings += recovery_warnings(recovery, snapshot.now)
            return
        recover(labeller, recovery, {member.uid for step in plan.steps for member in step.work.members})
        state.apply(labeller, snapshot, plan)
        sweep(session, recovery.ended)
    finally:
        if not run.dry_run:
            labeller.exemption.remove(recovery.exemptions)
        gone = outcomes.deleted | outcomes.finished
        freed = [each for each in (*recovery.ended, *recovery.abandoned) if each.key in gone]
        state.report(report, snapshot, report_outcomes(report, plan, outcomes), freed, diff=run.wants_diff)
        report_future_work(report, plan, outcomes, diff=run.wants_diff)
        report_recovery(report, recovery, outcomes)


def _make_plan(run: Run, session: Session, snapshot: Snapshot, state: _State[S]) -> tuple[Snapshot, Plan[S]]:
    """Make the plan, having Kueue confirm the pod sets in doubt. Returns the snapshot that it is made from too."""
    options = session.options
    plan = state.plan(snapshot, options)
    if plan.all_steps and snapshot.lacks_other_namespaces:  # as for a mend, which needs no catalog
        snapshot = with_other_namespaces(session.kueue, snapshot)
        plan = state.plan(snapshot, options)
    # A plan that is going to be refused writes nothing, not even a copy.
    only_tries = run.dry_run or (options.stop_on_error and (plan.failed or bool(run.report.run_errors)))
    if plan.doubtful and (options.probe_writes or not run.dry_run):
        snapshot = confirmed(session, snapshot, plan.doubtful, dry_run=only_tries)
        plan = state.plan(snapshot, options)
    if snapshot.settings.is_newer_than_known and not only_tries:
        plan = plan.without(contradicted_steps(session, plan.steps), SKIPPED)
    return snapshot, plan


def _try_plan(
    run: Run, labeller: Labeller, plan: Plan[S], try_out: Callable[[Sequence[S]], list[tuple[S, Reason]]]
) -> Plan[S]:
    """Return the plan less the steps that a server-side dry run refuses. A real run gets the exemption it needs."""
    session, options, exemption = labeller.session, labeller.session.options, labeller.exemption

    def blocked_on_errors(plan: Plan[S]) -> Plan[S]:
        plan = kept_together(plan)
        if options.stop_on_error and (plan.failed or run.report.run_errors):
            return plan.blocked()
        return plan

    # Without trying, a real run could not tell which hooks it needs an exemption from.
    if not plan.all_steps or not (options.probe_writes or (options.webhook_exemption and not run.dry_run)):
        return blocked_on_errors(plan)
    session.load_mutators()
    plan = try_labels(labeller, plan, each=run.dry_run, exempted=False)
    refused = try_future_work(labeller, plan.future)
    plan = without_sources(plan, refused)
    if exemption.needs:
        exemption.add(dry_run=True)
    plan = blocked_on_errors(plan.without(try_out(plan.steps)))
    session.outcomes.exempted = tuple(sorted(exemption.needs)) if plan.all_steps else ()
    if run.dry_run:
        return plan
    if session.outcomes.exempted:
        exemption.add()
    # Kueue's refusal may have hidden another, and has hidden the replies.
    return blocked_on_errors(try_labels(labeller, plan, each=True, exempted=True))
