"""The steps at which Kueue stops work that it manages, by design and whatever the policies of its queues.

This is the only list of them. The plan names them, docs/import.md shows them, and the twin test excuses no other stop.
"""

from __future__ import annotations

from dataclasses import dataclass

SINGLE_PODS, POD_GROUPS, JOBS = "single pods", "pod groups", "jobs"


@dataclass(frozen=True, slots=True)
class Stop:
    code: str
    # What someone does, or what happens.
    step: str
    # The sorts of work that Kueue then stops.
    concerns: tuple[str, ...]


STOPS = (
    Stop("pod_edit", "the pod is resized in place, or is given another image in place", (SINGLE_PODS,)),
    Stop(
        "pod_set_edit",
        "the job's number of pods or its containers are edited, also through a TrainJob's runtime",
        (JOBS,),
    ),
    Stop(
        "group_excess",
        "a pod joins the group while that is whole, as before the one it replaces has ended",
        (POD_GROUPS,),
    ),
    Stop("group_replacement", "one of its pods is replaced by a pod without the queue label", (POD_GROUPS,)),
    Stop(
        "readiness_timeout",
        "a pod is missing or not ready for longer than waitForPodsReady in Kueue's configuration allows",
        (SINGLE_PODS, POD_GROUPS, JOBS),
    ),
)
