"""Why a plan leaves work as it is."""

from __future__ import annotations

from ...kube.reasons import Code
from ..api import marks


class ImportSkip(Code):
    """Why work is not imported."""

    FINISHED = "It has finished."
    TERMINATING = "It is terminating."
    STATIC_POD = "It is a static pod."
    DAEMON_SET = "It belongs to a DaemonSet."
    SUSPENDED = "It is suspended."
    ALREADY_QUEUED = "Kueue already queues it."
    CONTROLLER_QUEUED = "Kueue already queues its {kind}."
    PART_QUEUED = "Its {kind} {name} is queued by itself, and it would be charged twice.", "Undo that import first."
    PODS_IMPORTED = "Its pods were imported one by one, and it would be charged twice.", "Undo their import first."
    PODS_GROUPED = "Its pods are a pod group, which is imported in its place."
    TOO_NEW = "It is newer than created_before."
    PART_OF_A_JOB = "It is part of a {kind}, which must be imported in its place.", "Add that to kinds."
    MADE_GROUP = "An earlier import made its pods a group."
    KEEPS_PRIORITY = "It keeps the priority that it was imported with.", "To change that, undo it and import it again."
    POD_SETS_NOT_SANITIZED = (
        "One of its {field} repeats an env name, and Kueue would stop it.",
        "Turn its gate SanitizePodSets on.",
    )
    REPEATED_ENV = "One of its {field} repeats an env name, and Kueue before {version} would stop it.", "{remedy}"
    SKIP_RULE = "The rule at {place} says to skip it."
    KUEUE_TOO_OLD = "Kueue manages this kind only from {since} on. This is {release}; upgrade it."
    UNDERIVABLE = "Its pod sets cannot be told, and a wrong one would suspend it: {clause}."
    RELEASE_UNKNOWN = "How Kueue {release} sizes and resumes this kind is not known.", "Upgrade Kueue."
    POD_SETS_IN_DOUBT = "{why}, and a wrong pod set would suspend it.", "{remedy}"
    PLAN_HAS_ERRORS = "It is left as it is, because the plan has errors (on_error: stop)."
    RULES_UNKNOWN = "Kueue derives its pod sets by rules that are not known here.", "Upgrade batchops.scheduling."
    COPY_IGNORED = (
        "{why}. Kueue cannot confirm its pod sets: it is not watching the kind, or the operator has no managedBy.",
        "Switch the integration {framework} on, or upgrade the operator.{remedy}",
    )
    COPY_REFUSED = (
        "{why}.",
        "To confirm its pod sets, Kueue must be shown a suspended copy of it. Allow creating and deleting "
        "{plural}.{remedy}{cause}",
    )


class MappingProblem(Code):
    """Why the mapping gives work no queue that it can have."""

    OTHER_QUEUE = "It is already set to the queue {current}, not {wanted}.", "Map it there, or skip it."
    SEVERAL_QUEUES = "Its pods map to different queues: {queues}.", "Map them all to one."
    SEVERAL_CLASSES = "Its pods map to different priority classes.", "Map them all to one."
    UNMAPPED_VALUE = "No mapping for {label}={value}.", "Add it to queue_mapping, or add a rule."
    UNMAPPED = "No mapping: it {lacks}matches no rule.{hint} Add a rule with toLocalQueue, or with skip: true."
    LABELS_UNREADABLE = "A rule asks for the labels of its {whose}, which may not be read.", "Allow listing it."
    OTHER_CLASS = (
        "Its label kueue.x-k8s.io/priority-class is {labelled}, but a rule says {ruled}.",
        "Change one of the two.",
    )
    MOVE_NOT_SET = "It is already set to the queue {current}, not {wanted}.", "Map it there, or set move."


# The mapping says nothing of the work, as opposed to something that cannot be.
NO_MAPPING = (MappingProblem.UNMAPPED, MappingProblem.UNMAPPED_VALUE)


class WorkloadDrift(Code):
    """What is wrong with work that is imported already."""

    DRIFT = "Drift: its Workload {drift}."
    FLAW_NOT_SELECTED = "{flaw} Run an import whose kinds and label_selector include it, which mends that."
    IMPORTED_AT_RISK = "It is imported already. {risk} Undo its import, or accept that risk."
    OTHER_TOPOLOGY_REQUEST = (
        "Its Workload has another topologyRequest than Kueue derives, so Kueue 0.20 and later would stop it."
    )
    NO_RANK_LABELS = (
        "Its Workload has no rank labels in its topologyRequest, so after an eviction Kueue 0.20 and later would stop "
        "it once more."
    )
    STALE_QUEUE_NAME = "Its Workload's pod template names another queue, so it would fail to start after an eviction."
    NOT_MENDED = (
        "{flaw} It cannot be mended in place. {obstacle} Or undo its import and import it again, which restarts "
        "nothing, or let it finish."
    )
    MOVE_SKIPPED = "{flaw} Its move is skipped, so run once without move, which mends it."
    MISPLACED = "Drift: its Workload {where}."


class MoveObstacle(Code):
    """Why work cannot be moved, or its Workload mended."""

    UNREQUESTED_ASSIGNMENT = "Its pods have a topology assignment that its template does not ask for."
    CHECKS_WOULD_RESTART = "ClusterQueue {cluster_queue} has admission checks, which would start again."
    BEING_MOVED = "Another run has begun to move it."
    NOT_MOVED = "It stays in the queue {queue}. {obstacle}"
    NO_SENTINEL = "Kueue cannot be asked whether it has let go of this kind, and would stop the work if it had not."
    LABEL_COPIED = "Its operator copies its queue label to its cluster, which Kueue would suspend meanwhile."
    NOT_RUNNING = "It is suspended or terminating."
    HOLD_NEEDED = "A move or a mend needs a running Kueue, and hold_queues."
    BOUND_BY_CONTROLLER = (
        "Its controller names that queue. If future_work queued the controller, set future_work to move both."
    )
    DRIFTED = "Its Workload {drift}."
    OLD_QUEUE_DRAINED = "That queue is on HoldAndDrain.", "Set its stopPolicy to None or Hold."
    TOPOLOGY_AWARE = "Its admission is topology-aware."
    TARGET_TOPOLOGY_AWARE = "Its admission in {queue} would be topology-aware."
    TARGET_HAS_CHECKS = "ClusterQueue {cluster_queue} has admission checks."
    NOT_WATCHED = (
        "Kueue is not watching it, so cannot prove that it has let go.",
        "Switch its integration on, or undo it and import it again.",
    )
    WRITE_NOT_ALLOWED = "{cause} Allow that."


class FutureObstacle(Code):
    """Why a controller's later work is not queued."""

    NEVER_ADMITTED = (
        "ClusterQueue {name} would never admit its new work: {obstacle}.",
        "Correct that, map it to another queue, or skip it with a rule.",
    )
    PODS_NOT_IMPORTED = "It waits until all its pods are imported."
    STILL_FROZEN = (
        "An earlier run has frozen it (paused its rollouts), and it could not be thawed.",
        "Correct what the run's errors name, and run again.",
    )
    EDITED_WHILE_FROZEN = (
        "Its pod template was edited while it was frozen, so thawing it starts a rollout.",
        "To allow that, set its spec to {spec}, and run again.",
    )
    STATEFUL_SET = (
        "Kueue would stop all the pods of a queued StatefulSet when it was scaled, so they are imported one by one, "
        "and its later pods by later imports."
    )
    PAUSED = "It is paused, so its pods could restart.", "Run again when that is over."
    IN_A_ROLLOUT = "It is in a rollout, or being scaled, so its pods could restart.", "Run again when that is over."
    FREEZE_REVERTED = "{owner} would revert its {field}, and its pods would restart.", "Take that out of Git for now."
    SETTINGS_UNKNOWN = "{unknown}, so it is not known whether Kueue manages this kind.", "Set kueue_namespace."
    KIND_NOT_MANAGED = "Kueue does not manage this kind here. With the label, its pods would restart once it does."
    TEMPLATE_QUEUED = "Its pod template has the queue label, so Kueue already queues its pods."
    WORK_QUEUED = "Kueue already queues its work."
    WOULD_OUTRANK = (
        "Its new work would have the priority {value} of {name}, and could preempt what runs now at {lowest}.",
        "Undo the import of its running work, see that this names no other priority class, and run again.",
    )


class UndoObstacle(Code):
    """Why work is not taken back from Kueue."""

    CONTROLLER_STILL_QUEUED = "Its controller is still queued, and must be taken back first."
    PODS_STAY = (
        "Its pods cannot be taken back, and would stay Kueue's as a group that is evicted when one of them is "
        "replaced.",
        "Correct what the report says of its pods, and run again.",
    )
    STOPPED_BY_KUEUE = (
        "Kueue has suspended it, and nothing would resume it.",
        "Run again when it has been admitted, or delete it.",
    )
    WOULD_BE_SUSPENDED = (
        "Kueue runs with manageJobsWithoutQueueName, and would suspend it once its label went.",
        "Unset that, and restart Kueue.",
    )
    GATED_TEMPLATE = (
        "Kueue has started it on a topology-aware flavor, so its pod template has a scheduling gate that only Kueue "
        "removes, and a pod that replaced one of its own would never run. It stays in its queue; let it finish there."
    )
    STOPPED_ON_PURPOSE = (
        "Someone has stopped it on purpose, so it stays in its queue.",
        "If it is to run, resume it or activate its Workload, and run again.",
    )
    STARTING_OR_STOPPING = "Kueue is just starting or stopping it.", "Run again in a moment."
    FOREIGN_LABELS = (
        "It has Kueue's labels from something other than this import, so Kueue would stop it if its Workload went.",
        "Leave it out with label_selector, or set on_error to skip.",
    )
    RUNS_ELSEWHERE = "MultiKueue runs it on another cluster, and nothing here would.", "Let it finish."
    ELASTIC = (
        "It is an elastic job, whose new pods have a scheduling gate that only Kueue removes.",
        "Let it finish.",
    )
    ADMISSION_CHECK = (
        "An admission check may have found it nodes or a cluster, which would go with its Workload.",
        "Let it finish.",
    )
    MAY_BE_SUSPENDED = (
        "{unknown}, and manageJobsWithoutQueueName, under which Kueue would suspend it, cannot be ruled out.",
        "Set kueue_namespace, or allow reading the ConfigMap.",
    )


class StaysQueued(Code):
    """Why a back-out leaves work in Kueue, where an undo would not have looked at it."""

    MANIFEST_NAMES_QUEUE = (
        "Its own manifest names its queue, as {manager} has sent it. The next sync would put the label back, and "
        "Kueue would refuse that or restart it.",
        f"Take the label {marks.QUEUE} out of the manifest, so that it is next created without it.",
    )
    LABEL_OF_UNKNOWN_ORIGIN = (
        "It does not show who gave it its queue label, so its own manifest may name the queue.",
        f"See that the manifest has no label {marks.QUEUE}, so that it is next created without it.",
    )
    RECORD_DROPPED = (
        "An import queued it, but a replace or a rollback has since dropped the record, so its manifest may name the "
        "queue.",
        f"See that the manifest has no label {marks.QUEUE}, and take it back with kueue_import_state=absent.",
    )
    CONTROLLER_STAYS = "Its controller stays queued.", "See what the report says of that, or of its manifest."
    CHILD_NAMES_QUEUE = (
        "Its {kind} has a queue label of its own, and Kueue would stop that.",
        "Take the label out of the template, so that it is next created without it.",
    )
    QUEUE_DRAINED = (
        "It waits in a queue that someone has drained, so it may be meant not to run.",
        "If it is to run, take stopPolicy: HoldAndDrain off the LocalQueue and its ClusterQueue, and run again.",
    )
