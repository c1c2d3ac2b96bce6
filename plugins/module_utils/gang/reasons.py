"""Why a PodGroup, a budget or the link of a pod is not made, or is pruned."""

from __future__ import annotations

from ..kube.reasons import Code


class Grouping(Code):
    # The job, or the owner of ordinary pods.
    FINISHED = "The job has finished."
    SUSPENDED = "The job is suspended."
    NO_REPLICAS = "The job has no replicas."
    SCALED_TO_ZERO = "The owner is scaled to zero."
    SCALED_DOWN = "The job no longer has this group."
    OWNER_DELETED = "The owner was deleted."
    OWNER_TERMINATING = "The owner is being deleted, so the garbage collector will delete what it owns."
    ORPHANED = "The owner was deleted with its pods left running.", "Use state absent once they have ended."
    OWNER_ACTIVE = "The owner became active again during the run."
    PODS_REMAIN = "{why} It still has pods."
    NO_LIVE_POD = "There is no live pod to size the PodGroup from."
    MULTIKUEUE = "MultiKueue runs the job's pods on another cluster."
    PART_OF_JOB = "The job is part of another, whose objects cover its pods."
    ASSISTANT = "The Job only assists its {kind}, and is not a gang of its own."
    MPI_OPERATOR = "The MPI Operator keeps the job's PodGroup."
    GROUPED_BY_OTHERS = "The job has a PodGroup from its operator, or from its user."
    NAME_TOO_LONG = "The job's name does not fit in a label of its pods.", "Use at most 63 characters."
    SELECTOR_TOO_WIDE = (
        "The job's manual selector also matches pods that are not its own.",
        "Give it a selector of its own, or leave it out with label_selector.",
    )
    # The Volcano Queue.
    QUEUE_MISSING = "Queue {queue} does not exist.", "Create it (kind Queue in {api_version}), or name another."
    QUEUE_NOT_OPEN = "Queue {queue} is {state}.", "Open it (vcctl queue operate -a open -n {queue}), or name another."
    # An ordinary pod.
    OTHER_SCHEDULER = "The pod's scheduler is {scheduler}."
    OTHER_GROUP = "The pod is in another PodGroup."
    VOLCANO_JOB = "The pod belongs to a Volcano Job, which has a PodGroup of its own."
    OWNER_HAS_GROUP = "The pod's owner has a PodGroup of its own."
    GROUP_FAILED = "The pod's PodGroup could not be written.", "See the error of that PodGroup."
    GONE = "The pod was deleted during the run."
