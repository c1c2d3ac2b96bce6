"""Why volcano_job sends a job no Command, or does not get it to its state."""

from __future__ import annotations

from ..kube.reasons import Code


class Steering(Code):
    # The job is there, or on its way.
    IN_TRANSITION = "The job is {phase} already."
    NOT_SUSPENDED = "The job is not suspended, and waits for the scheduler."
    ALREADY_SENT = "An equal Command is pending."
    ALREADY_RESTARTED = "This token has restarted the job already."
    RESTART_CLAIMED = "Another run has just spent this token."
    # The plan refuses. Only a job that was named has `advice`: one that a selector matched is merely skipped.
    NOT_FOUND = "There is no such Volcano Job.", "Correct its name."
    ITEMS_DISAGREE = "Several items match the job, and differ in state or token.", "Let only one of them match it."
    PLAN_FAILED = "Another job failed the plan, so nothing was sent.", "See the errors, or set on_error to skip."
    TERMINATING = "The job is being deleted.", "{advice}"
    ENDED = "The job is {phase}, from where it cannot be {state}.", "{advice}"
    TOKEN_FAILED_JOB = "This token's restart used up maxRetry ({max_retry}) and failed the job.", "{advice}"
    SUSPENDED = (
        "The job is {phase}, where Volcano ignores {action}, so it cannot be {state}.",
        "Resume it first with state running, or delete it.",
    )
    OTHER_COMMAND = (
        "A Command {action} is pending for the job, and Volcano keeps no order among Commands.",
        "Let Volcano take it, or delete it, and run again.",
    )
    LAST_RETRY = (
        "{action} would use up maxRetry ({max_retry}, with retryCount at {count}), which fails the job for good.",
        "Submit it anew with a higher maxRetry, or set force.",
    )
    RESTART_LOST = (
        "An earlier run spent this token, but the job has not restarted: that run was killed, or its Command was lost.",
        "To restart it, use a new token.",
    )
    # The job did not arrive.
    DELETED = "The job was deleted during the run."
    RETRIES_USED_UP = "The job has used up maxRetry ({max_retry}) and is Failed for good.", "Submit it anew."
    WRONG_PHASE = "The job became {phase} instead.", "See its events for the cause."
    TIMED_OUT = "Timed out after {seconds:g} s. {standing}"
    ENDED_EARLY = "The run ended early. {standing}"
    # It did not arrive, and a Command or a token was outstanding. What became of those decides what to do next.
    COMMAND_WITHDRAWN = "{why} The Command was withdrawn."
    COMMAND_TAKEN = "{why} Its Command is gone, and may yet take effect."
    COMMAND_NOT_OURS = "{why} The pending Command is not ours, and stays."
    COMMAND_LEFT = "{why} Its Command may still fire; delete it. {error}"
    TOKEN_NOT_RELEASED = "{why} The token may stay spent.", "If so, use a new one."


class Standing(Code):
    """Where a job stands when the run stops waiting for it."""

    NOT_SENT = "The job is {phase}, and was sent no Command."
    NO_REPLY = "Its Command got no clear reply, and the job is still {phase}.", "If it stays so, {retry}."
    NOT_TAKEN = "The job is still {phase}.", "Check that Volcano's controller manager is running."
    UNSCHEDULED = "The job is Pending, and waits for the scheduler.", "Set accept_pending if that will do."
    UNDER_WAY = "The job is still {phase}.", "Look at its pods, or raise wait_timeout."
    NO_EFFECT = "The job is still {phase}, though no Command is pending.", "See its events for the cause."
