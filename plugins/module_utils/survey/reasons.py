"""Why work runs outside the queues."""

from __future__ import annotations

from ..kube.reasons import Code


class OutsideQueues(Code):
    """What the survey says where the import's plan has no reason of its own."""

    JOB_UNREADABLE = "Its job could not be read."
    NOT_IMPORTED = "It has not been imported."
    KIND_NOT_ASKED_FOR = "Its kind is imported only if asked for."
    NOT_SELECTED = "The import's settings do not select it."
    TAKEN_BACK = "The import is undone."
    AWAITS_ADMISSION = "It waits to be admitted again."
    LOW_COVERAGE = (
        "{percent:g}% of the {resource} in use {verb} under quota, and min_coverage is {least:g}%.",
        "Bring in the other {outside}.",
    )
    OPERATOR = "It is an operator's own controller, which must not wait behind the work that it starts."
    VOLCANO = "Volcano queues and schedules it, and Kueue cannot."
