"""What both evaluators of routes, the policy and `decision.route_of`, know of controllers and marks."""

from __future__ import annotations

from ..kinds.leaderworkerset import LEADER_WORKER_SET
from ..kinds.rayservice import RAY_SERVICE
from ..kinds.registry import IMPORTABLE

# Controllers are named "kind.group", in lower case. These make pods or Jobs that do not depend on each other.
INDEPENDENT_CONTROLLERS = {"Pod": ["replicaset.apps", "statefulset.apps"], "Job": ["cronjob.batch"]}
# What these make is queued with them, or not at all. So is the work of a DaemonSet of any group.
JOB_CONTROLLERS = [*(f"{kind.name.lower()}.{kind.resource.group}" for kind in IMPORTABLE), "node."]
# The labels that give away a part of a job whose nearest controller does not, with that job's kind.
PART_LABELS = {
    LEADER_WORKER_SET.name_label: LEADER_WORKER_SET.name,
    "workload.codeflare.dev/appwrapper": "AppWrapper",
    "sparkoperator.k8s.io/app-name": "SparkApplication",
}
TEMPLATE_HASH = "pod-template-hash"
# The API server cuts a longer generateName.
LONGEST_GENERATE_NAME = 58
# An AppWrapper names its pod sets "<name>-<number>", and has at most this many.
WRAPPER_NAME, MOST_WRAPPED = "[a-z0-9][-a-z0-9]{0,54}", 8
# Kueue suspends these until they are admitted, and their operator may never resume them.
NEVER_RESUMED = [RAY_SERVICE.name]
