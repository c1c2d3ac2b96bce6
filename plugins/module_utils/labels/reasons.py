"""Why pod_labels does not change a pod."""

from __future__ import annotations

from ..kube.reasons import Code


class Labelling(Code):
    SELECTIONS_DISAGREE = "Two selections want different values for {key}.", "Narrow one of them."
    VALUE_DIFFERS = "{key} is already {current!r}, not {value!r}.", "Set overwrite to replace it."
    KUEUE_KEY = (
        "{key} is Kueue's, and Kueue deletes a running pod that does not match an admitted Workload.",
        "Use kueue_import, which hands a pod over, or takes it back, safely.",
    )
    PLAN_FAILED = "Another pod failed the plan, so nothing was written.", "See the errors, and run again."
    NO_LONGER_SELECTED = "The pod changed during the run, and no longer matches."
    GONE = "The pod was deleted during the run."
