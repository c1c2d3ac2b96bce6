"""Why kueue_queues refuses, keeps or deletes an object."""

from __future__ import annotations

from ..kube.reasons import Code


class QueueRisk(Code):
    """The ways in which an edit can stop or strand work, by their names in accept_risks."""

    PREEMPTION = "{effect}.", "{remedy}, or add preemption to accept_risks."
    DRAIN = "{effect}.", "{remedy}, or add drain to accept_risks."
    ADMISSION_CHECKS = "{effect}.", "{remedy}, or add admission_checks to accept_risks."
    STRANDING = "{effect}.", "{remedy}, or add stranding to accept_risks."
    OVERCOMMIT = "{effect}.", "{remedy}, or add overcommit to accept_risks."
    DEFAULT_QUEUE = "{effect}.", "{remedy}, or add default_queue to accept_risks."


RISKS = tuple(map(str, QueueRisk))


class QueueReason(Code):
    """All other reasons. `place` is the file and line of the manifest."""

    KIND_NOT_SERVED = "{place}: this cluster's Kueue serves no {kind}.", "Upgrade Kueue, or leave the manifest out."
    INVALID_FIELD = "{place}: {path} {problem}."
    MISSING_NAMESPACE = "{place}: Namespace {namespace} does not exist, or is being deleted.", "Create it first."
    MISSING_REFERENCE = (
        "{place}: It names {missing}, which the cluster would not have, so it would admit nothing.",
        "Declare that too.",
    )
    IMMUTABLE_FIELD = "{place}: {fields} of a {kind} is immutable.", "Declare the new one under another name."
    IMMUTABLE_LEVELS = (
        "{place}: spec.levels of a Topology can change only while kubernetes.io/hostname is the last level.",
        "Unless it is last both before and after, declare the new Topology under another name.",
    )
    COHORT_CYCLE = (
        "{place}: The cohorts form a cycle ({cycle}), which hangs Kueue so that no Job can be created.",
        "Remove one parentName.",
    )
    LIMIT_WITHOUT_COHORT = "{place}: It has a {limit} but is in no cohort.", "Remove the limit, or name the cohort."
    CHANGED_AFTER_PLAN = "Someone changed it after the plan was made.", "Run again."
    NOT_WRITTEN = "Not written, because of the errors.", "Correct them, and run again."
    UNDECLARED = "It is no longer declared."
    PRUNE_OFF = "It is no longer declared, but stays since prune is off."
    IN_USE = "It is no longer declared, but stays while it is in use by {users}."
