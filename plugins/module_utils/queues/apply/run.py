"""The work of kueue_queues: read, plan, try, write, report."""

from __future__ import annotations

from dataclasses import replace

from ...kube.errors import Failure
from ...sync.plan import CHANGES
from ...task.module import Run
from ...task.report import FAILED, SKIPPED
from ..input.manifests import load_declaration
from ..input.options import Options
from ..plan.plan import Plan, plan
from ..plan.view import as_planned, show
from ..read.cluster import read_again_with_work, read_snapshot
from ..read.controllers import with_controllers
from .writes import Writer


def declare_queues(run: Run) -> None:
    params = run.params
    declaration = load_declaration(params)
    options = Options(params["prune"], frozenset(params["accept_risks"] or ()))
    snapshot = read_snapshot(run.client, {manifest.version for manifest in declaration.manifests})
    writer = Writer(run, snapshot.resources)
    draft = planned = plan(declaration, snapshot, options)

    def plan_with_work() -> Plan:
        known = with_controllers(run.client, snapshot) if draft.depends_on_controllers else snapshot
        return plan(declaration, read_again_with_work(run.client, known), options)

    # A refusal must name the work that it is about, too.
    if draft.stages or draft.risks:
        # The dry runs come first, so that little time passes between the look at the work and the writes.
        refusals = writer.try_out(planned)
        planned = plan_with_work()
        standing = {key: step for key, step in refusals.items() if planned.steps[key].outcome in CHANGES}
        planned = replace(planned, steps={**planned.steps, **standing})

    steps = dict(planned.steps)
    stages_left = [] if run.dry_run else list(planned.stages)
    try:
        while stages_left and not any(step.outcome == FAILED for step in steps.values()):
            run.check_stop()
            stage = {key: steps[key] for key in stages_left[0]}
            if any(step.after is None for step in stage.values()):
                # Work may have come to use them while the others were written.
                stage = writer.prune(stage, plan_with_work())
            else:
                stage = writer.write(stage)
            steps |= stage
            del stages_left[0]
    except Failure as failure:
        run.report.error(str(failure))
    for key in (key for stage in stages_left for key in stage if steps[key].outcome in CHANGES):
        steps[key] = steps[key].instead(SKIPPED, "Not written, because of the errors.")
    if run.dry_run:
        run.returns["planned"] = as_planned(steps.values())
    show(run.report, planned, steps, diff=run.wants_diff)
