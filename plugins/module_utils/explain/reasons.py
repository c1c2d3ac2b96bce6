"""Why work waits, or would. A remedy is the smallest change that would let it start."""

from __future__ import annotations

from ..kube.reasons import Code


class Explained(Code):
    # Kueue admits it, or has. `nodes` is empty, or says that the nodes of its flavor have too little for it.
    HAS_ROOM = "ClusterQueue {queue} has room for it{flavors}.{nodes}"
    PREEMPTS = "ClusterQueue {queue} would make room for it{flavors} by preempting {victims}.{nodes}"
    ADMITTED = "ClusterQueue {queue} has admitted it."

    # Quota.
    QUOTA_IN_USE = "In ClusterQueue {queue} it needs {figures}.{nodes}", "Wait for other work to end, or {raises}."
    BORROWING_LIMIT = (
        "In ClusterQueue {queue} it needs {figures}: the borrowingLimit of {holder} keeps it from the cohort's quota."
        "{nodes}",
        "Raise that limit by {lacking}.",
    )
    LENDING_LIMIT = (
        "In ClusterQueue {queue} it needs {figures}: the lendingLimit of {holder} keeps idle quota from it.{nodes}",
        "Raise that limit by {lacking}.",
    )
    QUOTA_TOO_SMALL = "In ClusterQueue {queue} it needs {figures}.{nodes}", "Ask for less, or {raises}."
    RESOURCE_NOT_COVERED = (
        "ClusterQueue {queue} does not cover {resource}, which it requests.",
        "Give the queue quota of that, or do not request it.",
    )
    NO_FLAVOR = (
        "ClusterQueue {queue} has no flavor for it: {objections}.",
        "Change its tolerations, node selector or topology to suit one of them.",
    )
    TOO_MANY_REPLICAS = (
        "LocalQueue {queue} has room for only {fitting} of its {replicas} replicas, even if nothing else runs.",
        "Lower its replicas, or raise the quota as far as the nodes can back it.",
    )
    SOME_REPLICAS = "Only {started} of its {replicas} replicas would start. The next would not: {next}"

    # What is ahead of it.
    STRICT_FIFO = (
        "ClusterQueue {queue} is StrictFIFO, and {head} is ahead of it and cannot start.",
        "Let that start or deactivate it, give this work a higher priority, or set queueingStrategy: BestEffortFIFO.",
    )
    TAKEN_FIRST = "It has room now, but {winner} is ahead of it. After that: {then}"
    OTHERS_NOT_READY = (
        "Kueue admits nothing until the pods of {unready} are ready (waitForPodsReady.blockAdmission).",
        "Find out why those are not, or delete that work.",
    )

    # Its queues.
    NO_LOCAL_QUEUE = "LocalQueue {queue} does not exist.", "Create it, or name another in the queue label."
    NO_CLUSTER_QUEUE = "ClusterQueue {queue} does not exist, or is being deleted.", "Create it."
    FLAVOR_MISSING = "ClusterQueue {queue} admits nothing, since its flavor {flavor} does not exist.", "Create that."
    CHECK_INACTIVE = (
        "ClusterQueue {queue} admits nothing, since its admission check {check} is missing or not active.",
        "Mend the check, or take it out of the queue.",
    )
    COHORT_CYCLE = "ClusterQueue {queue} admits nothing, since Cohort {cohort} is in a cycle.", "Change its parent."
    MISCONFIGURED = "Kueue finds it or its ClusterQueue misconfigured.", "Read the Workload's conditions."
    QUEUE_INACTIVE = "ClusterQueue {queue} admits nothing. Kueue says: {message}"
    NAMESPACE_NOT_SELECTED = (
        "The namespaceSelector of ClusterQueue {queue} does not match the namespace {namespace}.",
        "Widen it, or label the namespace.",
    )
    HELD = "{queue} is on hold.", "Set its stopPolicy to None."
    HELD_BY_A_RUN = (
        "{queue} is on hold for a run of this collection.",
        "Let that end, or run it again if it was killed.",
    )

    # The work itself.
    DEACTIVATED = "Its Workload is deactivated.", "Set spec.active of the Workload to true."
    BACKED_OFF = "It was evicted, and Kueue will not queue it again before {time}.", "Wait until then."
    EVICTED = "It is evicted, and is queued again once its pods have stopped."
    NOT_REQUEUED = "It was evicted, and Kueue has not queued it again yet."
    GATED = "{gates} holds it back from admission.", "Have that remove its name from the annotation {annotation}."
    OUTSIDE_LIMIT_RANGE = "{problem}, so Kueue does not admit it.", "Correct its resources."
    REFUSED = "It would be refused. {cause}"
    NO_WORKLOAD = "Kueue makes no Workload for it. {cause}"
    NO_NAMESPACE = "The namespace {namespace} does not exist.", "Create it."
    KIND_NOT_SERVED = "The cluster has no kind {kind}.", "Install its operator."
    DENIED = "It names no queue, and routing would refuse it.", "Give it the label {label}: {queue}."
    GATED_ON_A_NODE = "Kueue would gate its pod, and the server refuses that with a nodeName.", "Use a nodeSelector."
    NO_QUEUE_NAME = "It names no queue, and Kueue suspends such jobs here.", "Give it the label {label}."

    # Nodes.
    NO_NODE = "No node can run its pods. {cause}", "Change its requests or selectors, or add such a node."
    NO_RUNTIME_CLASS = "Its RuntimeClass {name} does not exist, so its pods are refused.", "Create it, or name another."
    NO_ROOM_ON_NODES = (
        "It has its quota, but no node has room for its pods. The scheduler says: {message}",
        "Free a node or add one, and check that the quota is not more than the nodes have.",
    )

    # Kueue does not manage it.
    NO_QUEUE_LABEL = "It names no queue, and no route gives it one.", "To queue it, put the label {label} in {where}."
    NOT_ROUTED = "It names no queue, and routing would leave it alone. {cause}"
    NO_KUEUE = "Kueue is not installed."
    KIND_NOT_MANAGED = "Kueue's integration {framework} is off.", "To queue it, add that to Kueue's configuration."
    NAMESPACE_NOT_MANAGED = "Kueue's managedJobsNamespaceSelector leaves out the namespace {namespace}."

    # It cannot be told.
    NOT_MODELLED = "Quota alone does not tell, since {decider}."
    AWAITS_CHECK = "It has its quota, and the admission check {check} decides."
    CONTESTED = "Other work is about to take quota that ClusterQueue {queue} can use, and Kueue decides who is first."
    KEPT_FOR_ANOTHER = "It has room, unless Kueue keeps that for {head}, which waits at the head of a StrictFIFO queue."
    ORDER_UNKNOWN = "It has room, but whether it is its turn depends on {decider}."
    NOT_VISIBLE = "It depends on {what}, which may not be read.", "Run this with more rights."
    PART_OF_A_JOB = "It is part of {kind} {name}.", "Ask about that."
    UNCOUNTABLE = "What Kueue charges for it cannot be told. {cause}"

    # Of the run.
    NOT_FOUND = "No job, pod or Workload that has not finished is named {name}.", "Check the name and the namespaces."
    FAILS_ON = "Its verdict is {verdict}, which is in fail_on. {cause}"
