"""The work of kueue_survey_info: read, propose queues, plan the import into them, and report."""

from __future__ import annotations

import posixpath
from contextlib import closing
from dataclasses import replace

from ..kube.errors import Failure
from ..kueue.input.options import import_options, with_defaults
from ..kueue.plan.charging.undercharge import about_undercharges, undercharges
from ..kueue.plan.importing import plan_import
from ..kueue.plan.warnings import about_selectors
from ..kueue.read.discovery import Kueue, planned_objects
from ..kueue.read.snapshot import with_catalog, with_other_namespaces
from ..routing.read import read_left_alone
from ..routing.view import report_left_alone
from ..task.module import Run
from ..task.text import some_of
from .input.options import reading_options, survey_options
from .plan.capacity import capacities, coming_mismatches, mismatches
from .plan.coverage import coverage, missing_device_mappings, uncounted
from .plan.declaration import manifests_of, quota_changes
from .plan.mapping import import_params, rematched
from .plan.outlook import judge_coverage, outlook_of, remedies_by_pod
from .plan.proposal import Proposal, propose
from .read.cluster import read_cluster, read_queues, survey_scope
from .read.folder import rollout_files
from .views.files import QUEUES_FILE, VARS_FILE, queues_text, vars_text
from .views.report import report_capacity, report_changes, report_coverage, report_device_mappings, report_outside


def survey(run: Run) -> None:
    params, report, client = run.params, run.report, run.client
    options = survey_options(params)
    shared = {name: params[name] for name in ("kueue_namespace", "kueue_version")}
    shared |= {"probe_writes": False, "webhook_exemption": True}
    scope, elsewhere = survey_scope(run)
    with closing(Kueue.discover(client, required=False)) as kueue:
        cluster = read_cluster(run, kueue, scope, elsewhere, reading_options(shared, options.team_label))
        edits = planned_objects(params["planned_queues"] or ())
        edited = read_queues(client, replace(kueue, planned=edits)) if edits else None
        try:
            proposal = propose(cluster)
            # An edit may take only idle quota, and other namespaces may use some.
            if cluster.snapshot.lacks_other_namespaces and manifests_of(proposal, cluster):
                whole = with_other_namespaces(kueue, cluster.snapshot)
                has_others = len(whole.workloads) > len(cluster.snapshot.workloads)
                cluster = replace(cluster, snapshot=whole)
                proposal = propose(cluster) if has_others else proposal
        except Failure as failure:
            report.warn(str(failure))
            proposal = Proposal()
        manifests, variables = manifests_of(proposal, cluster), import_params(proposal, cluster, options.team_label)
        importing = import_options(with_defaults(shared | variables))
        # The snapshot that the import would have, with the proposal's queues and its mapping.
        planned = replace(kueue, planned=planned_objects(manifest for _comment, manifest in manifests))
        matched = rematched(cluster.snapshot, importing.mapping, options.team_label)
        snapshot = with_catalog(client, planned, matched, importing)
    plan, device_mappings = plan_import(snapshot, importing), missing_device_mappings(cluster)
    rows, capacity = coverage(cluster.pods, cluster.nodes), capacities(cluster)
    outlook = outlook_of(cluster, remedies_by_pod(cluster.pods, plan), options)
    report_coverage(report, cluster, rows, outlook)
    report_left_alone(report, read_left_alone(client, scope, params["planned_routes"]))
    report_outside(report, cluster, outlook)
    report_capacity(report, capacity)
    report_changes(report, quota_changes(proposal.draft))
    report_device_mappings(report, device_mappings)
    today = list(mismatches(cluster, capacity))
    about_nodes = (*uncounted(cluster), *today, *(coming_mismatches(cluster, edited, today) if edited else ()))
    short = about_undercharges(undercharges(snapshot, plan.steps, importing))
    for warning in (*about_nodes, *short, *proposal.warnings, *about_selectors(plan.steps, snapshot)):
        report.warn(warning)
    if unknown := sorted(options.min_coverage.keys() - {row.resource for row in rows}):
        report.warn(
            f"min_coverage names {some_of(unknown)}, which no node has and no pod asks for. Check the spelling."
        )
    errors, warnings = judge_coverage(outlook, options)
    for error in errors:
        report.error(error)
    for warning in warnings:
        report.warn(warning)

    queues_file = posixpath.join(options.proposal_dir, QUEUES_FILE) if manifests else ""
    run.returns["proposal"] = {
        QUEUES_FILE: queues_text(manifests),
        VARS_FILE: vars_text(variables, queues_file, has_errors=plan.failed),
    }
    if options.proposal_dir:
        chief_resource = rows[0].resource if rows else "cpu"
        run.returns["proposal"] |= rollout_files(client, params, variables, chief_resource, has_queues=bool(manifests))
