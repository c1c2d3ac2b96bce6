"""What can go wrong as a run tries its writes, makes them and cleans up."""

from __future__ import annotations

from ...kube.reasons import Code


class WriteRefusal(Code):
    """Why a write is refused or unsafe, as the plan or a dry run shows."""

    UNREADABLE_HOLD = "{queue}: {cause}"
    UNREADABLE_RECORD = (
        "The annotation {key} was edited, or written by a newer release.",
        "Upgrade batchops.scheduling, or put the annotation back as it was.",
    )
    HOLD_REQUIRED = (
        "hold_queues is false, but Kueue's webhooks are registered: either its manager runs, and would preempt work "
        "during the import, or it does not, and no Workload can be created.",
        "Set hold_queues to true.",
    )
    ALTERED = "A mutating webhook or policy{who} {what}.", "Exempt these writes from it, or leave this work out."
    LABEL_DIFFERS = "Its label {key} is {current!r}, not {wanted!r}.", "Change one of the two."
    ANNOTATIONS_FULL = (
        "Its annotations leave no room within Kubernetes' 256 KiB for the record that an undo needs.",
        "Remove one, or skip it with a rule.",
    )
    WEBHOOK_REFUSES = (
        "Kueue's webhook {hook} refuses to change the queue label of running work.",
        "Set kueue_import_webhook_exemption=true (webhook_exemption on the module) to exempt this run's own writes "
        "while it lasts. Or switch Kueue's {framework} integration off for a while, which takes two restarts of Kueue "
        "and leaves new work of that kind unqueued meanwhile.",
    )
    KUEUE_FORBIDS = "Kueue forbids it, and no exemption makes that safe: {detail}"
    OTHER_FIELDS_REFUSED = (
        "Kueue's webhook also objects to its {fields}, and no exemption makes that safe.{blame} Correct that, or skip "
        "it with a rule."
    )
    OPERATOR_REFUSES = (
        "It is older than Kueue's webhook, and Kueue could not resume it without an entry in {entries}. Its operator "
        "refuses that: {detail}"
    )
    OPERATOR_WEBHOOK_REFUSES = (
        "It is older than Kueue's webhook, and Kueue could not resume it without an entry in {entries}. The webhook "
        "{hook} refuses that.",
        "Set webhook_exemption.",
    )
    ENTRY_DROPPED = (
        "It is older than Kueue's webhook, and Kueue could not resume it without an entry in {entries}. The cluster "
        "drops that.",
        "Upgrade its operator.",
    )
    SENTINEL_REFUSED = (
        "A dry run was refused. {cause} The run needs such a Workload to learn what Kueue has seen; allow it."
    )
    WRITE_REFUSED = "A dry run was refused. {cause} Allow this write, or leave this work out with a rule."
    DRY_RUN_REFUSED = "A dry run was refused. {cause}"
    EXEMPTION_FORBIDDEN = (
        "The exemption needs to list and patch the ValidatingWebhookConfiguration that has {hook}.",
        "Grant this; examples/rbac has the role.",
    )


class WriteProblem(Code):
    """What has come in the way of a write, or has happened to the work after it."""

    CHARGE_CHANGED = "ClusterQueue {cluster_queue} was changed, and would charge it otherwise.", "Run again."
    PREEMPTION_TURNED_ON = "Preemption was turned on for ClusterQueue {cluster_queue}.", "Run again."
    WORKLOAD_UNSOUND = (
        "Its Workload is {fault}, so labelling it would have stopped it.",
        "Look at the Workload's events, and run again.",
    )
    WORKLOAD_DELETED = "Its Workload was deleted during the run.", "Run again."
    ENDED = "It ended during the run, and its Workload went with it."
    WORKLOAD_TAKEN_OVER = "Something else has made or changed its Workload during the run.", "Run again."
    POD_GONE = "One of its pods went during the run, so its place is no longer as planned.", "Run again."
    CHILD_NOT_LABELLED = "It was imported, but its cluster did not get the label. {cause}"
    NEW_POD = "One of its pods is new, and not imported yet.", "Run again soon."
    DELETED = "It was deleted during the run."
    PODS_REPLACED = (
        "Its pod {pods} went during the run. Someone may have written to it while it was frozen.",
        "Look at its events.",
    )
    ROLLOUT_BEGAN = (
        "It began a rollout during the run, which replaces its pods. Someone may have written to it while it was "
        "frozen.",
        "Look at its events.",
    )
    LABEL_CHANGED = (
        "Its queue label is not as this run left it. Someone may have written to it while it was frozen.",
        "Look at its events.",
    )
    POD_OUTSIDE = (
        "It is queued, but made the pod {pods} just before that, which is outside the queue.",
        "Run again when that is ready, to import it.",
    )
    FAULT_AFTER_IMPORT = "It was imported, but now {fault}.", "Look at its events, and at its Workload's conditions."
    STATE_CHANGED = "It became {state} during the run."
    EDITED = "It was changed during the run, and no longer matches the plan.", "Run again."
    RUNTIME_EDITED = "It or its runtime was changed during the run, and may no longer match the plan.", "Run again."
    FAULT_AFTER_MOVE = "Its Workload was admitted anew, but now {fault}.", "Look at its events."
    WORKLOAD_CHANGED = "Its Workload was changed during the run.", "Run again."
    WORKLOAD_GONE = "Its Workload was deleted during the run."
    WORKLOAD_BUSY = "Its Workload keeps changing.", "Run again."
    MOVE_NOT_UNDER_WAY = "Its move has not begun, or has ended."
    LEFT_DETACHED = (
        "Its Workload is {fault}, so it runs on outside Kueue.",
        "Look at the Workload's events, and run again.",
    )
    MEND_NOT_PROVED = (
        "Kueue did not prove that it had let go of it, so it stays in its queue.",
        "Check that Kueue is running. It runs on outside Kueue until a run has mended its Workload.",
    )
    NOT_PROVED = (
        "Kueue did not prove that it had let go of it, so it stays in its queue.",
        "Check that Kueue is running.",
    )
    FAULT_AFTER_UNDO = "Its labels were taken off, but {fault}.", "Look at its events."
    WORKLOAD_KEPT = "Its labels are off, but its Workload had to stay.", "Run again."
    OLD_WORKLOAD = "An earlier run has left it a Workload that could not be deleted yet.", "Run again."
    UNSAFE_SINCE_PLAN = "This came about after the plan. {objection}"
    QUEUE_GONE = "LocalQueue {queue} was deleted during the run.", "Create it again."
    QUEUE_TAKEN = "Other runs keep taking {queue}.", "Run again when they have finished."
    QUEUE_BUSY = "{queue} keeps changing.", "Run again when it is quiet."
    QUEUE_DELETED = "{name} was deleted, so the run stopped early.", "Create it again."
    HOLD_LAPSED = (
        "This run could not renew its hold on {name} in time, so it stopped early.",
        "Check the connection to the API server, and run again.",
    )
    HOLD_LIFTED = (
        "Someone has lifted the hold on {name}, so the run stopped early.",
        "Keep others from changing its {what}, and run again.",
    )
    NO_ANSWER = (
        "Kueue has not answered.",
        "Check that the Kueue manager is running; if it is stopped on purpose, set hold_queues to false.",
    )
    SERVER_FAILING = "The API server keeps failing, so the run stopped early.", "Run again to finish."
    UNLIKE_DRY_RUN = (
        "A write had another result than its dry run, so the run stopped early.",
        "Look at the failed work.",
    )
    OTHERS_PREEMPTED = (
        "Kueue has preempted {names} for a Workload of this run, while the hold was lifted. That work starts again "
        "when there is quota.",
        "Keep others from changing the LocalQueue's stopPolicy.",
    )
    TIMED_OUT = "Waited {seconds:g} s for {awaited}.", "{remedy}"
    NOT_REACHED = "The run ended before it was finished.", "Run again."


class CleanupProblem(Code):
    """What a run could not clear away or check."""

    HISTORY_MARKED = (
        "{kind} {namespace}/{name} is taken back, but a rollback would restore Kueue's marks.",
        "Allow listing, patching, creating and deleting {plural}, and undo it again.",
    )
    MOVE_UNFINISHED = "Workload {workload}: {cause}"
    LATE_WORK_FAILED = "{kind} {title}, which came during the run: {cause}"
    NOT_CHECKED = "Whether the work still runs could not be checked. {cause}"
    NOT_DELETED = "Workload {workload} keeps changing, and was not deleted.", "Run again."
    UNKNOWN_OWNER = "Workload {workload} is owned by a {kind}.", "Upgrade batchops.scheduling."
    EXEMPTION_LEFT = (
        "{cause} A webhook exemption is left. It is harmless, and the next run that has the permission removes it."
    )
    RELEASE_FAILED = "{cause} The queue may still be on hold; run again to release it."
    RELEASE_UNSAFE = "{cause} See that no drain or urgent job would stop the work that was labelled."
    QUEUES_KEPT_ON_HOLD = "{cause} The queues stay on hold; run again to release them."
    WORKLOAD_STAYS = "Workload {names} has to stay for now. {cause}"
    CLEANUP_FAILED = "{cause} LocalQueue {queue} is not released; run again to clean up and release it."
    HELD_FOR_A_MOVE = "LocalQueue {queue} stays on hold for an unfinished move.", "Run again."
    HELD_WITHOUT_PROOF = (
        "{cause} LocalQueue {names} stays on hold, since Kueue could still preempt for a Workload that is gone.",
        "Run again to release it.",
    )
    NOT_FINISHED = "Workload {workload} keeps changing, and was not finished.", "Run again."
    THAW_FAILED = "{kind} {title}: {cause}"
