"""The work of kueue_backout: remove the routes, and then take the work out of Kueue."""

from __future__ import annotations

from dataclasses import replace

from ..kinds.registry import ALL
from ..kube.objects import Json
from ..kube.scope import SCOPE_ARGS, resolve_scope
from ..kueue.input.options import IMPORT_ARGS, with_defaults
from ..kueue.plan.plan import REMOVED
from ..kueue.run import dequeue_all
from ..routing.run import has_routes, remove_routes
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, Report

OUTCOMES = (REMOVED, SKIPPED, FAILED)
_SHARED_WITH_THE_IMPORT = (
    *("dry_run", "probe_writes", "on_error", "hold_queues", "webhook_exemption"),
    *("kueue_namespace", "kueue_version", "wait_timeout"),
)
BACKOUT_ARGS: Json = {**SCOPE_ARGS, **{name: IMPORT_ARGS[name] for name in _SHARED_WITH_THE_IMPORT}}


def back_out(run: Run) -> None:
    """Run kueue_backout. The routes go first, so that no work is queued after the run has listed it."""
    params = run.params
    scope = resolve_scope(run.client, params["namespaces"], params["namespace_selector"])
    namespaces = [*scope.names, *scope.missing]
    undo = replace(run, params=with_defaults(params) | {"state": "absent", "kinds": [ALL]})
    if run.dry_run:
        dequeue_all(undo)
        if not _is_refused(run.report):
            remove_routes(run, namespaces, params["wait_timeout"])
    elif not has_routes(run, namespaces) or _passes_its_plan(undo):
        remove_routes(run, namespaces, params["wait_timeout"])
        dequeue_all(undo)


def _passes_its_plan(run: Run) -> bool:
    """Plan, and report the errors if that is refused. The routes then stay, or new work would escape the queues."""
    plan = Report(dry_run=True, outcomes=OUTCOMES)
    # A real run that may exempt itself tries its writes in any case.
    probes = run.params["probe_writes"] or run.params["webhook_exemption"]
    dequeue_all(replace(run, params=run.params | {"dry_run": True, "probe_writes": probes}, report=plan))
    if not _is_refused(plan):
        return True
    run.report.objects |= plan.objects
    run.report.run_errors += plan.run_errors
    run.report.warnings += plan.warnings
    run.report.sections |= plan.sections
    return False


def _is_refused(plan: Report) -> bool:
    """Whether the plan has failed, and no work would leave."""
    return plan.failed and not plan.count(REMOVED)
