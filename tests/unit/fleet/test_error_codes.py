"""Each error that the controller puts into a report has a code."""

import json

import pytest
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.publish import _write_missing_role_reports
from ansible_collections.batchops.scheduling.plugins.plugin_utils.fleet.state import Cluster, Fleet, Run
from ansible_collections.batchops.scheduling.plugins.plugin_utils.reasons import ControllerError
from ansible_collections.batchops.scheduling.plugins.plugin_utils.role_report import add_error, combine


@pytest.mark.parametrize(
    ("state", "code", "words"),
    [
        ({"inventory_error": "Names {no} cluster.", "task_error": "Bad."}, "inventory_error", "Names {no} cluster."),
        ({"connection_error": "No reply.", "task_error": "Bad."}, "unreachable", "No reply."),
        ({"task_error": "Bad.", "tallies": {"run": {}}}, "task_failed", "Bad."),
        ({"tallies": {"run": {}}}, "unfinished", "ended without a report"),
        ({}, "not_run", "did not run"),
    ],
)
def test_a_role_that_gave_no_report_gets_one_that_says_why(tmp_path, state, code, words):
    cluster = Cluster("a", ["gang"], report_dir=str(tmp_path), **state)
    _write_missing_role_reports(Fleet(Run(["a"], ["gang"]), [cluster]))
    report = json.loads((tmp_path / "a/gang.json").read_text())
    (error,) = report["errors"]
    assert (report["role"], report["failed"], error["code"]) == ("gang", True, code)
    assert words in error["message"]


def test_a_crashed_module_and_an_unwritable_folder_are_errors_of_the_same_form():
    report, _lines = combine("gang", [{"failed": True, "msg": "Unsupported parameters."}], check_mode=False)
    add_error(report, ControllerError.REPORT_NOT_WRITTEN(path="reports", error="Not a directory"))
    crash, unwritable = report["errors"]
    assert crash == {"message": "Unsupported parameters.", "code": "task_failed", "occurrences": 1, "first_seen": ""}
    assert (unwritable.keys(), unwritable["code"]) == (crash.keys(), "report_not_written")
