"""Why new work gets no queue, and why a route cannot be made."""

from __future__ import annotations

from ..kube.reasons import Code

_BY_HAND = "Give it the label kueue.x-k8s.io/queue-name yourself."


class LeftAlone(Code):
    """Why routing gives a new object no queue. A kind's own refusal, or a risk of the import, may be the reason too."""

    NO_ROUTES = "Its namespace has no routes.", "Add it to kueue_import_namespaces, and set kueue_routing_mode."
    HAS_QUEUE = "It names its own queue."
    KIND_NOT_ROUTED = "Its kind is not routed.", "Add it to kueue_import_kinds, and to Kueue's integrations."
    NOT_SELECTED = "The import's label_selector does not match it."
    PART_OF_A_JOB = "It is part of a {kind}, and is not queued by itself."
    CONTROLLERS_WORK = "A controller makes it, and only the mode route acts on that."
    KUEUE_MARK = "It has {key}, with which Kueue could refuse it or never start it.", _BY_HAND
    SUSPENDED_BY_OWNER = "It is created suspended, and Kueue would start it.", _BY_HAND
    NEVER_RESUMED = "If it had to wait for quota, its operator might never start it.", "Import it once it runs."
    NODE_NAME = "It sets nodeName, which Kueue's scheduling gate and flavors conflict with.", "Use a nodeSelector."
    DEVICE_CLAIMS = "It has resourceClaims, which Kueue may never admit.", _BY_HAND
    PODS_UNSEEN = "A policy cannot see all its pods.", _BY_HAND
    POD_SET_COUNT = "It has {count} pod sets, and a Workload holds from 1 to {most}."
    REPEATED_ENTRY = "A container repeats an entry of {field}, which a Workload may not.", "Remove the repeat."
    SKIPPED_BY_RULE = "A rule skips it."
    NAME_NOT_YET_KNOWN = "A rule asks how its name starts, and its generateName is too short to tell."
    OWNER_UNSEEN = (
        "It has no label {label}, and a policy cannot see whether its {kind} has.",
        "Put the label on the template, or run the routing again.",
    )
    NOT_MAPPED = "The mapping names no queue of its namespace for it.", "Add a rule."
    QUEUE_UNUSABLE = "LocalQueue {queue} could admit nothing when the routes were made.", "See the routing's warnings."
    CLASS_UNKNOWN = (
        "There was no WorkloadPriorityClass {name} when the routes were made.",
        "Create it, and route again.",
    )
    NOT_COVERED = "LocalQueue {queue} does not cover {resource}, so it would wait for ever.", "Give it quota of that."
    NO_FLAVOR = (
        "No flavor of LocalQueue {queue} suits its node selector, affinity and tolerations, so it would wait for ever.",
        "Add such a flavor.",
    )


class RouteProblem(Code):
    """What stands in the way of a route."""

    CANNOT_MUTATE = (
        "This cluster serves no MutatingAdmissionPolicy, which the mode route needs.",
        "Kubernetes 1.36 has it. On 1.34 and 1.35, start the API server with "
        "--feature-gates=MutatingAdmissionPolicy=true and --runtime-config=admissionregistration.k8s.io/v1beta1=true. "
        "The modes warn and deny, and kueue_import_future_work, work today.",
    )
    CANNOT_VALIDATE = "This cluster serves no ValidatingAdmissionPolicy.", "Upgrade it to Kubernetes 1.30 or later."
    WHERE_RULE = (
        "Rule {number} of the mapping has a where that a policy cannot evaluate.",
        "Match on labels, resources, priorityClassName, namespaces, namespaceLabels or ownerKinds instead. A where may "
        "read metadata.namespace alone, or be starts_with(metadata.name, '...').",
    )
    OWNER_LABELS_RULE = (
        "Rule {number} of the mapping has ownerLabels, and a policy cannot see the owner of a pod or Job.",
        "Put those labels on the owner's template, and match on labels instead.",
    )
    OWNER_KINDS_RULE = (
        "Rule {number} of the mapping has the owner kind {kind}, and a policy sees only the nearest controller.",
        "Match on labels instead, or add the kind to single_pod_owners if it makes its pods itself.",
    )
    ROUTES_TOO_LARGE = (
        "The routes of namespace {namespace} take {size:,} characters, and the limit is {most:,}.",
        "Use fewer rules, or limit them with match.namespaces.",
    )
    NOT_IN_FORCE = (
        "After {seconds:g} s, a dry run in namespace {namespace} still does not show its routes as they were written.",
        "Check that the API server runs its admission policy plugins, or raise wait_timeout.",
    )
    ROUTES_NOT_WRITTEN = (
        "The routes were not all written, because of the other errors.",
        "Correct those, and run again.",
    )
    SYSTEM_NAMESPACE = "It is a namespace of the system or of Kueue, which is never routed."
    NOT_MANAGED = "Kueue's managedJobsNamespaceSelector does not select it."
    NO_TARGET = "The mapping names no queue that could admit its work."
    NO_LONGER_ROUTED = "No namespace is routed in this way any more."
    NO_LOCAL_QUEUE = "it does not exist"
    NO_CLUSTER_QUEUE = "its ClusterQueue {name} does not exist"
    NAMESPACE_EXCLUDED = "the namespaceSelector of ClusterQueue {name} does not match the namespace"
    QUEUE_INACTIVE = "ClusterQueue {name} names {missing}, which does not exist"
    RUNS_ELSEWHERE = "ClusterQueue {name} sends its work to other clusters"
    DEFAULT_NOT_COVERED = "a LimitRange gives every pod {resource}, which ClusterQueue {name} does not cover"
