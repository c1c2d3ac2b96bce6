"""The survey beside the host's own import: remedies, the forecast, leaks and min_coverage."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.outcomes import Outcomes
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.plan.recovery import Recovery
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.views.report import report_outcomes
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.input.options import SurveyOptions
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.coverage import coverage
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.outlook import (
    judge_coverage,
    outlook_of,
    remedies_by_pod,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.views.report import (
    report_coverage,
    report_outside,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.task.report import Report

from tests.support.paper import Paper
from tests.support.scene import GPU
from tests.unit.survey.surveying import surveyed

RULES = [
    {"match": {"labels": {"is": "notebook"}}, "skip": True},
    {"match": {"labels": {"is": "mapped"}}, "toLocalQueue": "main"},
]
CUT_OVER = "2090-01-01T00:00:00Z"
SETTINGS = {"rules": RULES, "created_before": CUT_OVER, "on_unmapped": "skip", "label_selector": "!elsewhere"}


@pytest.fixture
def paper():
    return Paper({"cpu": "100", GPU: "100"})


def gpu_pod(paper, name, labels=None, *, late=False, **options):
    pod = paper.pod(name, {"is": "mapped"} if labels is None else labels, requests={GPU: "1"}, **options)
    if late:
        pod["metadata"]["creationTimestamp"] = CUT_OVER


def import_report(paper, **params):
    plan, outcomes = paper.plan(**SETTINGS | params), Outcomes()
    outcomes.foresee(plan, Recovery())
    report = Report(True, (), sections={"state": params.get("state", "present")})
    report_outcomes(report, plan, outcomes)
    return report.as_json()


def survey(paper, report, **options):
    cluster, options = surveyed(paper), SurveyOptions(import_report=report, **options)
    outlook = outlook_of(cluster, remedies_by_pod(cluster.pods, paper.plan(kinds=["all"])), options)
    written = Report(True, ())
    report_coverage(written, cluster, coverage(cluster.pods), outlook)
    report_outside(written, cluster, outlook)
    return written.as_json(), *judge_coverage(outlook, options)


def test_remedies_follow_the_hosts_settings_and_only_what_could_come_in_leaks(paper):
    gpu_pod(paper, "mapped")
    gpu_pod(paper, "notebook", {"is": "notebook"}, late=True)
    gpu_pod(paper, "late", late=True)
    gpu_pod(paper, "unmapped", {})
    gpu_pod(paper, "unready", status={"phase": "Running"})
    gpu_pod(paper, "unselected", {"elsewhere": "yes"})
    paper.pod("small-and-unselected", {"elsewhere": "yes"})
    gpu_pod(paper, "daemon", owner=paper.controller("DaemonSet", "daemon"))
    gpu_pod(paper, "volcano", owner=paper.controller("Job", "volcano", apiVersion="batch.volcano.sh/v1alpha1"))
    gpu_pod(paper, "done", late=True, status={"phase": "Succeeded"})
    report, _errors, _warnings = survey(paper, import_report(paper))
    assert {each["name"]: (each["code"], each["remedy"], each["after"]) for each in report["objects"]} == {
        "mapped": ("not_imported", "import", "queued"),
        "notebook": ("skip_rule", "rule", "outside"),
        "late": ("too_new", "option", "outside"),
        "unmapped": ("unmapped", "change", "outside"),
        "unready": ("unready", "risk", "outside"),
        "unselected": ("not_selected", "option", "outside"),
        "small-and-unselected": ("not_selected", "option", "outside"),
        "daemon": ("daemon_set", "nothing", "outside"),
        "volcano": ("volcano", "nothing", "outside"),
    }
    assert [leak["name"] for leak in report["leaks"]] == ["late", "unmapped", "unready", "unselected"]
    assert report["forecast"][0] == {"resource": GPU, "queued": "1", "outside": "7"}


def test_min_coverage_judges_the_forecast_only_where_the_import_is_to_come(paper):
    job = paper.job("job", {"is": "mapped"}, requests={GPU: "1"})
    gpu_pod(paper, "of-the-job", owner=job)
    least, planned = {"min_coverage": {GPU: 100}}, import_report(paper)
    assert survey(paper, planned, **least)[1:] == ([], [])
    alone, [error], _warnings = survey(paper, planned, forecast=False, **least)
    assert str(error).startswith(f"0% of the {GPU} in use is under quota")
    assert ("forecast" in alone, [leak["name"] for leak in alone["leaks"]]) == (False, ["job"])
    gpu_pod(paper, "unmapped", {})
    [error] = survey(paper, import_report(paper), allow_late_work=True, **least)[1]
    assert str(error).startswith(f"50% of the {GPU} in use would be under quota")


@pytest.mark.parametrize(("on_time", "allowed", "counts"), [(1, True, (0, 1)), (1, False, (1, 0)), (0, True, (1, 0))])
def test_late_work_holds_up_no_merge_unless_all_work_is_late(paper, on_time, allowed, counts):
    gpu_pod(paper, "late", late=True)
    if on_time:
        gpu_pod(paper, "early")
    _report, errors, warnings = survey(paper, import_report(paper), min_coverage={GPU: 100}, allow_late_work=allowed)
    assert (len(errors), len(warnings)) == counts


def test_the_forecast_of_an_undo(paper):
    gpu_pod(paper, "pod")
    paper.import_all()
    report, _errors, _warnings = survey(paper, import_report(paper, state="absent"))
    assert (report["coverage"][0]["queued"], report["forecast"][0]["queued"], "leaks" in report) == ("1", "0", False)


@pytest.mark.parametrize("report", [None, {"dry_run": True, "failed": True, "objects": []}])
def test_without_settings_to_go_by_nothing_is_forecast_or_called_a_leak(paper, report):
    gpu_pod(paper, "pod")
    found, _errors, _warnings = survey(paper, report)
    assert (found["objects"][0]["remedy"], {"leaks", "forecast"} & found.keys()) == ("import", set())
