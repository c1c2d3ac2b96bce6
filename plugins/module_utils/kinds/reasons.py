"""What the kinds have to say against their own objects."""

from __future__ import annotations

from ..kube.reasons import Code


class KindRefusal(Code):
    """What in an object's own spec or status keeps Kueue from managing it."""

    BAD_POD_SET_NAME = "Kueue would name a pod set {name}. Each needs its own name of at most 63 of a-z, 0-9 and '-'."
    NO_PODS = "It has no pods that Kueue would count."
    POD_SETS_NOT_LISTED = (
        "Its operator has not yet listed its pod sets in status.componentStatus.",
        "Run again once it has.",
    )
    UNREADABLE_TEMPLATE = "Kueue cannot read the resources of one of its templates. {cause}"
    PARTITIONED = "Its updates are partitioned, so its pods could restart.", "Run again when that is over."
    RAY_AUTOSCALING = (
        "Kueue allows enableInTreeAutoscaling only for an elastic job, which a running one cannot become.",
        "Let it finish, or skip it with a rule.",
    )
    RESERVED_GROUP_NAME = "Kueue forbids a worker group named head: that name is reserved for the head group."
    CLUSTER_SELECTOR = (
        "It has a clusterSelector, and Kueue leaves such a job alone.",
        "Import the RayCluster that it uses.",
    )
    NO_SHUTDOWN = "Kueue requires shutdownAfterJobFinishes: a job that it manages must delete its cluster at the end."
    UPGRADING = "It is being upgraded, and runs two clusters where Kueue counts one.", "Run again when that is over."
    CLIENT_MODE = "Kueue supports only mode: cluster.", "Let it finish, and submit the next one in that mode."
    DYNAMIC_ALLOCATION = (
        "Kueue allows dynamicAllocation only for an elastic job, which a running one cannot become.",
        "Let it finish, or skip it with a rule.",
    )
    UNREADABLE_RESOURCES = "Kueue cannot read the {role}'s cores or memory. It knows 2g, 2gb and 2Gi, but not 2G."
    RUNTIME_MISSING = "Its {kind} {name} does not exist, so Kueue cannot size it.", "Restore the runtime."
    OLD_OVERRIDES = (
        "It has overrides of a Trainer older than v2.2, which Kueue would drop when it resumes the job.",
        "Let it finish.",
    )


class Resizing(Code):
    """How a job changes size while it runs, and what Kueue then does. Each is a part of the risk `resize`."""

    ELASTIC = "It is elastic, and Kueue would stop all its workers whenever their number changed"
    SECOND_CLUSTER = "An edit of its cluster starts a second one, so Kueue would suspend it, and it would not come back"
    DYNAMIC_EXECUTORS = (
        "Spark changes its number of executors, and with fewer Kueue would take it for unready and evict it"
    )
