"""The work of kueue_explain_info: read, judge and report. It writes nothing, not even a dry run."""

from __future__ import annotations

from contextlib import closing

from ..kube.errors import Failure
from ..kube.names import is_object_name
from ..kube.objects import Json
from ..kube.scope import resolve_scope
from ..kueue.input.options import Options, import_options, with_defaults
from ..kueue.read.discovery import Kueue
from ..queues.input.files import load_documents
from ..survey.read.cluster import survey_scope
from ..task.module import Run
from ..task.report import Report
from ..task.text import some_of
from .manifests import read_submissions
from .model.cluster import Cluster
from .model.explanation import Finding
from .plan.submitted import Submissions
from .plan.waiting import explain_waiting
from .read import read_cluster, read_without_workloads, with_nodes, with_parents, with_pending_pods, with_submissions
from .reasons import Explained
from .view import report_findings

_MOST_NAMES = 100


def explain(run: Run) -> None:
    params, report = run.params, run.report
    of_kueue = {name: params[name] for name in ("kueue_namespace", "kueue_version")}
    options = import_options(with_defaults(of_kueue | {"state": "absent"}))
    has_manifests = bool(params["files"] or params["objects"])
    findings = _of_manifests(run, options) if has_manifests else _of_waiting_work(run, options)
    report_findings(report, findings, is_submitted=not has_manifests)
    for finding in findings:
        verdict, reason = finding.explanation.verdict, finding.explanation.reason
        if verdict in params["fail_on"]:
            report.error(Explained.FAILS_ON(verdict=verdict, cause=reason), str(finding.subject))


def _of_manifests(run: Run, options: Options) -> list[Finding]:
    params, client = run.params, run.client
    namespaces = params["namespaces"] or []
    documents = load_documents(params["files"] or (), params["objects"] or ())
    submissions, ignored = read_submissions(documents, namespaces[0] if len(namespaces) == 1 else "")
    if ignored:
        run.report.details.append(f"  Not work, and left out: {some_of(ignored)}")
    scope = resolve_scope(client, [each.subject.namespace for each in submissions], None)
    with closing(Kueue.discover(client, required=False)) as kueue:
        cluster = with_submissions(client, kueue, read_cluster(client, kueue, scope, options), submissions)
    _warn_of_blind_spots(run.report, cluster, needs_nodes=True)
    return list(map(Submissions(cluster).explain, submissions))


def _of_waiting_work(run: Run, options: Options) -> list[Finding]:
    client, report, names = run.client, run.report, _names(run.params)
    scope, _elsewhere = survey_scope(run)
    with closing(Kueue.discover(client, required=False)) as kueue:
        cluster = read_cluster(client, kueue, scope, options)
        # Only admitted work can lack a node, but any pending pod may lead to a name that was asked for.
        unready = {each.subject.namespace for each in cluster.applicants if each.reservation and not each.ready}
        cluster = with_pending_pods(client, cluster, scope.names if names else unready & scope.labels.keys())
        if cluster.sees_queues and any(
            each.asks and each.subject.namespace in scope.labels for each in cluster.applicants
        ):
            cluster = with_nodes(client, cluster)  # to tell whether more quota would help
        if names:
            cluster = with_parents(client, cluster, scope.names)
        findings, unfound = [], set(names)
        for finding, matched in explain_waiting(cluster, scope.labels, names):
            findings.append(finding)
            unfound -= matched
        others = []
        if unfound or (cluster.has_kueue and not names):
            others = read_without_workloads(client, kueue, cluster, scope, unfound or None)
        if others:
            cluster = with_submissions(client, kueue, cluster, others)
            findings += map(Submissions(cluster).explain, others)
    for name in sorted(unfound - {each.subject.name for each in others}):
        report.warn(str(Explained.NOT_FOUND(name=name)))
    _warn_of_blind_spots(report, cluster, needs_nodes=False)
    return findings


def _names(params: Json) -> set[str]:
    names = {name.strip() for name in params["names"] or ()}
    if len(names) > _MOST_NAMES:
        raise Failure(f"names has more than {_MOST_NAMES} entries. Leave it out to explain all the work that waits.")
    for name in names:
        if not is_object_name(name):
            raise Failure(f"names has {name[:80]!r}, which cannot name an object. Give it with no kind or namespace.")
    return names


def _warn_of_blind_spots(report: Report, cluster: Cluster, *, needs_nodes: bool) -> None:
    if not cluster.has_kueue:
        report.warn(str(Explained.NO_KUEUE()))
        return
    hidden = sorted(f"{kind} objects" for kind in cluster.unread)
    if not cluster.sees_queues:
        hidden.append("the ClusterQueues")
    if not cluster.sees_all:
        hidden.append("the work of other namespaces")
    if needs_nodes and cluster.nodes is None:
        hidden.append("the nodes")
    if hidden:
        report.warn(f"This account may not read {', '.join(hidden)}, so it sees less. See examples/rbac/explain.yml.")
    if cluster.settings.unknown:
        report.warn(
            f"{cluster.settings.unknown}, so Kueue's defaults are assumed. Check kueue_namespace and the rights."
        )
