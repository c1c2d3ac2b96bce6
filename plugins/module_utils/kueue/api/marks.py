"""The labels and annotations that Kueue reads, and those that an import leaves behind."""

from __future__ import annotations

from ...kube.objects import PREFIX

GROUP = "kueue.x-k8s.io"
KUEUE = f"{GROUP}/"
QUEUE = f"{KUEUE}queue-name"
MANAGED = f"{KUEUE}managed"
JOB_UID = f"{KUEUE}job-uid"
PRIORITY_CLASS = f"{KUEUE}priority-class"
PREBUILT_WORKLOAD = f"{KUEUE}prebuilt-workload-name"
MAX_EXEC_TIME = f"{KUEUE}max-exec-time-seconds"
GROUP_NAME = f"{KUEUE}pod-group-name"
GROUP_TOTAL = f"{KUEUE}pod-group-total-count"
GROUP_SERVING = f"{KUEUE}pod-group-serving"
ROLE_HASH = f"{KUEUE}role-hash"
IS_GROUP_WORKLOAD = f"{KUEUE}is-group-workload"
ADMISSION_GATE = f"{KUEUE}admission"
GATED_BY = f"{KUEUE}admission-gated-by"
SUSPENDING_PARENT = f"{KUEUE}pod-suspending-parent"
GROUP_FAST_ADMISSION = f"{KUEUE}pod-group-fast-admission"
GROUP_INDEX_LABEL = f"{KUEUE}pod-group-pod-index-label"
WORKLOAD = f"{KUEUE}workload"
ELASTIC = f"{KUEUE}elastic-job"
TOPOLOGY_GATE = f"{KUEUE}topology"
# Kueue writes these into a job's pod templates when it starts the job. It cannot start one that has other values.
LOCAL_QUEUE, CLUSTER_QUEUE = f"{KUEUE}local-queue-name", f"{KUEUE}cluster-queue-name"
OF_AN_ADMISSION = {"labels": (LOCAL_QUEUE, CLUSTER_QUEUE, f"{KUEUE}podset"), "annotations": (WORKLOAD,)}
# Kueue's webhook refuses to change these on running work.
IMMUTABLE = (QUEUE, PRIORITY_CLASS, GROUP_NAME, PREBUILT_WORKLOAD)
PROVISIONING = f"provreq.{KUEUE}"

# These are stored on clusters, so every later release must understand them. docs/import-internals.md has the formats.
IMPORTED = f"{PREFIX}imported"
RELEASED = f"{PREFIX}released"
ADDED = f"{PREFIX}added"
HOLD = f"{PREFIX}hold"
HEARTBEAT = f"{PREFIX}hold-heartbeat"
EXEMPTION = f"{PREFIX}exempt-"
SENTINEL = f"{PREFIX}sentinel"
# On a pod with a topology assignment: it was we who gave it the annotation WORKLOAD.
ASSIGNED = f"{PREFIX}assigned"
FENCE = f"{PREFIX}fence"
# A label and an annotation of a Workload that is between two queues.
MOVING = f"{PREFIX}moving"
FUTURE_WORK = f"{PREFIX}future-work"
# On work that a route has given its queue, and on the policy that holds a namespace's routes.
ROUTED, ROUTES = f"{PREFIX}routed", f"{PREFIX}routes"
# On work that has lost Kueue's labels, and is still to be resumed or to lose Kueue's gates.
LEAVING = f"{PREFIX}leaving"
# On a proposed ResourceFlavor: what its nodes had when its quota was proposed.
SURVEYED = f"{PREFIX}surveyed"
# The reason of the condition Finished, on a Workload that we have ended but not yet deleted.
RETIRED = "ImportUndone"
# The priority of a new Workload until it is admitted, so that it can preempt nothing while it is pending.
LOWEST_PRIORITY = -(2**31)
