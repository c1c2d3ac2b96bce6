"""The work of kueue_backout: remove the routes, and then take the work out of Kueue."""

from __future__ import annotations

from dataclasses import replace

from ..kinds.registry import ALL
from ..kube.objects import Json
from ..kube.scope import SCOPE_ARGS, resolve_scope
from ..kueue.input.options import IMPORT_ARGS, with_defaults
from ..kueue.plan.plan import REMOVED
from ..kueue.run import dequeue_all
from ..routing.run import remove_routes
from ..task.module import Run
from ..task.report import FAILED, SKIPPED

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
    remove_routes(run, [*scope.names, *scope.missing], params["wait_timeout"])
    dequeue_all(replace(run, params=with_defaults(params) | {"state": "absent", "kinds": [ALL]}))
