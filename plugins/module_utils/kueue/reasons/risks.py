"""The risks that a user may accept."""

from __future__ import annotations

from ...kube.reasons import Code


class ImportRisk(Code):
    """Each code is the name of a risk in accept_risks."""

    UNREADY = "{danger} (risk unready)."
    DEADLINE = "{danger} (risk deadline)."
    PREEMPTION = "{danger}, or add preemption to accept_risks."
    ADMISSION_CHECKS = "{danger}, or add admission_checks to accept_risks."
    GITOPS_HOLD = "{danger}, or add gitops_hold to accept_risks."
    TOPOLOGY = "{danger}, or add topology to accept_risks."
    SPREAD = "{danger}, or add spread to accept_risks."
    FOREIGN_OWNER = "Its controller is a {owner}, whose parts could be preempted one by one (risk foreign_owner)."
    RESIZE = "{danger} (risk resize)."
    NO_RETURN = "After an eviction, ClusterQueue {name} would never admit it again: {obstacle} (risk no_return)."


class ImportDanger(Code):
    """The ways in which a risk comes about. The risk ends the last sentence."""

    NOT_READY = "It is not ready"
    PENDING = "It is pending or not ready, so waitForPodsReady could evict it"
    TIME_LIMIT = (
        "Kueue would stop it {seconds} s after its admission, for its label kueue.x-k8s.io/max-exec-time-seconds, "
        "which does nothing outside a queue"
    )
    UNLABELLED_REPLACEMENT = (
        "A pod that its {kind} makes in place of another has no queue label, so Kueue can take the group for unready, "
        "and waitForPodsReady evicts it.",
        "Set Kueue's recoveryTimeout to 0s",
    )
    FINISHED_POD = (
        "Once one of its pods has finished, Kueue before 0.20 takes the group for unready, and waitForPodsReady "
        "evicts the others.",
        "Upgrade Kueue, or set its recoveryTimeout to 0s",
    )
    BORROWS = (
        "It would make ClusterQueue {queue} borrow {resource} of {flavor}, which ClusterQueue {lender} takes back by "
        "preemption.",
        "Raise the quota",
    )
    CHECKS_WOULD_START = (
        "ClusterQueue {cluster_queue} has admission checks ({checks}), which would start on the imported work.",
        "Remove them for now",
    )
    RESERVATIONS_CANCELLED = (
        "A hold on {queue} would cancel quota reservations that await a check.",
        "Wait until they are admitted",
    )
    HOLD_REVERTED = "{owner} owns the stopPolicy of {queue} and would revert the hold.", "Set it to Hold in Git for now"
    RIVAL = "{rival} and could preempt {victim} at once.", "Wait until that is admitted"
    UNSEEN_RIVAL = "ClusterQueue {name} has pending Workloads that could preempt it.", "Allow listing all Workloads"
    RIVAL_FOR_FREED_QUOTA = (
        "{rival}, and with the quota that this gives back in {old} could preempt {victim}.",
        "Wait until that is admitted",
    )
    FIXED_ASSIGNMENT = (
        "It has a topology annotation, so its Workload must say where its pods are, and cannot steer the pods that "
        "replace them. Kueue would count those in the old place, and evicts all of it if one of its nodes is lost or "
        "cordoned and none is spare.",
        "Let it finish",
    )
    SEVERAL_FLAVORS = (
        "Its pods are spread over flavors, and a pod set can have only one: {errors}.",
        "Skip it with a rule",
    )
    TIME_LIMIT_OF_LATER_WORK = (
        "Kueue would stop its work for the label kueue.x-k8s.io/max-exec-time-seconds, which does nothing outside a "
        "queue"
    )
