"""The work of kueue_routing: read, plan, write, get proof and report."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..kube.errors import Failure, ForbiddenError
from ..kube.objects import Json
from ..kube.scope import SCOPE_ARGS, missing_namespace, resolve_scope
from ..kueue.input.options import IMPORT_ARGS, import_options, with_defaults
from ..kueue.run import OUTCOMES as IMPORT_OUTCOMES
from ..kueue.run import Preamble, import_many
from ..sync.plan import Step
from ..task.module import Run
from ..task.report import Report
from ..task.text import some_of
from .apply import await_in_force, write_steps
from .model import MODES, ROUTE, Routes
from .plan.routes import is_harmed_by_a_hold, plan_routes, queues_to_hold
from .plan.steps import Policies, changed_namespaces, plan_steps, rollout_of
from .read import read_policies, read_snapshot
from .reasons import RouteProblem
from .view import report_catch_up, report_plan, report_steps

_SHARED_WITH_THE_IMPORT = (
    *("label_selector", "kinds", "queue_label", "queue_mapping", "mapping_file", "rules", "planned_queues"),
    *("accept_risks", "single_pod_owners", "kueue_namespace", "kueue_version", "wait_timeout"),
)
ROUTING_ARGS: Json = {
    **SCOPE_ARGS,
    **{name: IMPORT_ARGS[name] for name in _SHARED_WITH_THE_IMPORT},
    "mode": {"type": "str", "choices": list(MODES)},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
    "catch_up": {"type": "bool", "default": False},
    "import_options": {"type": "dict", "default": {}},
}


def route_new_work(run: Run) -> None:
    """Run kueue_routing."""
    params = run.params
    scope = resolve_scope(run.client, params["namespaces"], params["namespace_selector"])
    if params["state"] == "absent":
        remove_routes(run, [*scope.names, *scope.missing], params["wait_timeout"])
        return
    if scope.missing:
        raise Failure(missing_namespace(scope.missing[0]))
    if not scope.labels:
        run.report.warn(f"No namespace matches {params['namespace_selector']}.")
    import_params = _import_params(params)
    options = import_options(import_params)
    policies = read_policies(run.client)
    policies.require_support(params["mode"])
    snapshot = read_snapshot(run.client, scope, options, (params["planned_queues"] or []) if run.dry_run else [])
    plan = plan_routes(snapshot, options, params["mode"])
    rollout = rollout_of(scope.names, policies.rollouts)
    namespaces = {*plan.routes, *rollout.bound}
    steps = plan_steps(policies, plan.routes, namespaces, rollout.name)
    changed = changed_namespaces(steps, plan.routes)
    report_plan(run.report, plan, changed)
    if dropped := sorted(rollout.bound.difference(scope.names)):
        run.report.warn(f"New work in {some_of(dropped)} is routed no more. To keep its routes, list it again.")
    run.report.sections["mode"] = params["mode"]
    if run.dry_run and changed:
        run.returns["planned"] = {namespace: routes.encode() for namespace, routes in plan.routes.items()}

    def write() -> None:
        _bring_into_force(run, policies, steps, plan.routes, namespaces, options.wait_timeout)

    left_on_hold = {key for key, queue in snapshot.queues.items() if key[0] in scope.labels and queue.awaits_import}
    if not (params["catch_up"] and (left_on_hold or (changed and params["mode"] == ROUTE))):
        write()
        return
    queues = queues_to_hold(plan, changed, snapshot) if options.hold_queues else []
    if spared := [queue for queue in queues if is_harmed_by_a_hold(queue, options)]:
        run.report.warn(
            f"A hold on {some_of(list(map(str, spared)))} would be reverted, or would cancel quota reservations. So "
            "new work may be admitted there before the work that arrives during the run is charged."
        )
    held = [queue.key for queue in queues if queue not in spared]
    count = len(left_on_hold.union(held))
    run.report.details += ["", f"  On hold until the routes are in force and late work is imported: {count} queue(s)"]
    if run.dry_run:
        write()
        return
    imported = Report(dry_run=False, outcomes=IMPORT_OUTCOMES)
    try:
        import_many(replace(run, params=import_params, report=imported), Preamble(held, write))
    finally:
        report_catch_up(run.report, imported)
    # Where the run has errors, they name the queues that are still on hold.
    if count and not imported.run_errors:
        run.report.details.append(f"  Released: {count} queue(s)")


def has_routes(run: Run, namespaces: Collection[str]) -> bool:
    return not read_policies(run.client).rollouts.keys().isdisjoint(namespaces)


def remove_routes(run: Run, namespaces: Collection[str], wait_timeout: float) -> None:
    """Delete the routes of these namespaces, and report that. Returns once dry runs show that they are out of force.

    Fails if that cannot be shown. In a dry run it only reports.
    """
    policies = read_policies(run.client)
    steps = plan_steps(policies, {}, namespaces)
    try:
        _bring_into_force(run, policies, steps, {}, namespaces, wait_timeout)
    except ForbiddenError:
        # An account that has never routed anything need not be allowed the dry runs.
        if any(steps.values()):
            raise


def _bring_into_force(
    run: Run,
    policies: Policies,
    steps: dict[str, list[Step]],
    routes: dict[str, Routes],
    namespaces: Collection[str],
    wait_timeout: float,
) -> None:
    """Write and report the steps, and wait until each of the namespaces has just its routes in force."""
    is_written = write_steps(run, policies, steps)
    report_steps(run.report, steps, diff=run.wants_diff)
    if not is_written:
        raise Failure(RouteProblem.ROUTES_NOT_WRITTEN())
    if not run.dry_run:
        # Also where nothing was written: a run that was killed a moment ago may have done it.
        await_in_force(run, routes, namespaces, wait_timeout)


def _import_params(params: Json) -> Json:
    """The options of the import that the routes stand for, and that catches up with late work."""
    others = {name: spec for name, spec in IMPORT_ARGS.items() if name not in _SHARED_WITH_THE_IMPORT}
    checked = ArgumentSpecValidator(others).validate(params["import_options"] or {})
    if checked.error_messages:
        raise Failure(f"import_options takes the other options of kueue_import: {'; '.join(checked.error_messages)}")
    shared = {name: params[name] for name in (*SCOPE_ARGS, *_SHARED_WITH_THE_IMPORT)}
    fixed = {"state": "present", "dry_run": False, "routing_mode": params["mode"]}
    return with_defaults(checked.validated_parameters | shared | fixed)
