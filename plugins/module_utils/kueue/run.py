"""One run of kueue_import or kueue_workload: read, then import or undo, and clean up whatever happens."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing

from ..kube.errors import Failure
from ..kube.objects import Json
from ..kube.scope import missing_namespace, resolve_scope
from ..task.module import Run
from ..task.report import FAILED, SKIPPED, UNCHANGED
from .batch import Ended
from .exemption import Exemption
from .handover import IMPORTED
from .hold import wait_until_free
from .importing import Importing
from .marking import Marker
from .options import Options, import_options, workload_options
from .recovery import left_on_hold, release_left_holds
from .session import Session
from .settings import read_webhook_configurations
from .survey import Kueue, load_everywhere, take_survey
from .undoing import Undoing

OUTCOMES = (IMPORTED, UNCHANGED, SKIPPED, FAILED)


def import_many(run: Run) -> None:
    run.report.failures_are_fatal = run.params["on_error"] == "stop"
    _run(run, import_options, run.params["namespaces"], run.params["namespace_selector"])


def import_one(run: Run) -> None:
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
    run: Run, parse: Callable[[Json], Options], namespaces: list[str] | None, namespace_selector: str | None
) -> None:
    client, report, state = run.client, run.report, run.params["state"]
    report.sections |= {"state": state, "quota": []}
    options = Options(hold_queues=run.params["hold_queues"])
    try:
        options = options if state == "recovered" else parse(run.params)
    except Failure as failure:
        if run.dry_run:
            raise
        # Go on with nothing selected: a mistake in the options must not keep a killed run's queues on hold.
        report.error(str(failure))

    scope = resolve_scope(client, namespaces, namespace_selector)
    for name in scope.missing:
        report.error(missing_namespace(name), name)
    if not scope.labels and not scope.missing:
        report.warn(f"No namespace matches {namespace_selector}.")

    with closing(Kueue.discover(client)) as kueue:
        session = Session(run, kueue, options, scope.labels)
        load_everywhere(client, kueue.queues, session.queues, scope)
        if not run.dry_run:
            # First, since whatever that run does would outdate our plan.
            wait_until_free(session, [queue.key for queue in left_on_hold(session)])
        marker = Marker(session, Exemption(session, []))
        try:
            marker.exemption.configurations = read_webhook_configurations(client)
            survey = take_survey(run, kueue, scope, options)
        except Failure as failure:
            report.error(str(failure))
            if not (run.dry_run or run.stop.is_set()):
                release_left_holds(marker, [], Ended())
        else:
            (Undoing if state == "absent" else Importing)(marker, survey).carry_out()
