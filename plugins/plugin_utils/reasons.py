"""The errors that the controller puts into a report."""

from __future__ import annotations

from ..module_utils.kube.reasons import Code


class ControllerError(Code):
    INVENTORY_ERROR = "{inventory_error}"
    UNREACHABLE = "{connection_error}"
    TASK_FAILED = "{message}"
    UNFINISHED = "The role ended without a report.", "Ansible's output has the cause."
    LEAK = (
        "Work has leaked out of the queues: {work}.",
        "The report says what brings it in. To leave it outside, skip it with a rule.",
    )
    NOT_RUN = "The role did not run, because of an earlier error."
    REPORT_NOT_WRITTEN = "Could not write the report at {path}: {error}.", "Check batchops_report_dir."
    PROPOSAL_NOT_WRITTEN = "Could not write the proposal at {path}: {error}.", "Check proposal_dir."
