"""The work of kueue_queues: read, plan, try, write, report."""

from __future__ import annotations

from dataclasses import replace

from ..kube.errors import ConflictError, Failure, NotFoundError, RefusedError, Trouble
from ..kube.objects import Json
from ..kube.reasons import Reason
from ..kube.resources import Resource
from ..sync.apply.engine import apply
from ..sync.desired import merge_patch
from ..sync.plan import CHANGES, CREATED, DELETED, UPDATED, Step
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, unnamed
from .input.manifests import load_declaration
from .kinds import Key
from .plan.claims import changed_since_plan, rules_for
from .plan.plan import Plan, plan
from .plan.view import as_planned, show
from .read import read_again_with_work, read_snapshot, with_controllers
from .reasons import QueueReason


def declare_queues(run: Run) -> None:
    declaration = load_declaration(run.params)
    options = {"prune": run.params["prune"], "accepted": run.params["accept_risks"] or ()}
    snapshot = read_snapshot(run.client, {manifest.version for manifest in declaration.manifests})
    draft = planned = plan(declaration, snapshot, **options)

    def plan_with_work() -> Plan:
        known = with_controllers(run.client, snapshot) if draft.depends_on_controllers else snapshot
        return plan(declaration, read_again_with_work(run.client, known), **options)

    steps = dict(draft.steps)
    # A refusal must name the work that it is about, too.
    if draft.stages or draft.risks:
        # The dry runs come first, so that little time passes between the look at the work and the writes.
        tried = [key for key, step in steps.items() if step.outcome in (CREATED, UPDATED)]
        refusals = run.client.each(lambda key: _try_out(run, snapshot.resources[key.kind], draft.steps[key]), tried)
        planned = plan_with_work()
        steps = dict(planned.steps)
        for key, reason in zip(tried, refusals, strict=True):
            if reason and steps[key].outcome in CHANGES:
                steps[key] = draft.steps[key].instead(FAILED, reason)

    stages_left = [] if run.dry_run else list(planned.stages)
    try:
        while stages_left and not any(step.outcome == FAILED for step in steps.values()):
            run.check_stop()
            stage = {key: steps[key] for key in stages_left[0]}
            if any(step.after is None for step in stage.values()):
                # Work may have come to use them while the others were written.
                fresh = plan_with_work().steps
                for key in stages_left[0]:
                    if key in fresh and fresh[key].outcome != DELETED:
                        steps[key] = fresh[key]
                        del stage[key]
            steps |= _write_stage(run, snapshot.resources[stages_left[0][0].kind], stage)
            del stages_left[0]
    except Failure as failure:
        run.report.error(failure.reason)
    for key in (key for stage in stages_left for key in stage if steps[key].outcome in CHANGES):
        steps[key] = steps[key].instead(SKIPPED, QueueReason.NOT_WRITTEN())
    if run.dry_run:
        run.returns["planned"] = as_planned(steps.values())
    show(run.report, planned, steps, diff=run.wants_diff)


def _try_out(run: Run, resource: Resource, step: Step) -> Reason | None:
    """Why the server refuses the step as a dry run; None if it does not, or if that cannot be told."""
    run.check_stop()
    try:
        if step.before is None:
            run.client.create(resource, step.after or {}, dry_run=True)
        else:
            run.client.patch(resource, *step.claim.key, merge_patch(step.before, step.after), dry_run=True)
    except RefusedError as error:
        if isinstance(error, ConflictError) or (isinstance(error, NotFoundError) and step.before):
            return None  # The second read will show what has changed.
        if not (run.dry_run and error.reason.code is Trouble.FORBIDDEN):
            return unnamed(error.reason, step.claim.name)
        run.report.warn(
            "This account may not try the writes as dry runs, so the server may yet refuse what the plan allows."
        )
    return None


def _write_stage(run: Run, resource: Resource, stage: dict[Key, Step]) -> dict[Key, Step]:
    """Write the steps of one stage, and return them as they ended."""
    if not stage:
        return {}

    def objection(before: Json | None, after: Json | None) -> Reason | None:
        """Why not to try a write again after a conflict."""
        metadata = (after or {})["metadata"]
        planned = stage[Key(resource.kind, metadata["name"], metadata.get("namespace", ""))].before
        return QueueReason.CHANGED_AFTER_PLAN() if changed_since_plan(planned, before) else None

    rules = replace(rules_for(resource), objection=objection)
    taken = apply(run, rules, list(stage.values()), CHANGES, lambda _client, _claim: None)
    return {Key(resource.kind, step.claim.name, step.claim.namespace): step for step in taken}
