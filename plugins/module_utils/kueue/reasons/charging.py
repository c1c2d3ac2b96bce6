"""Why work cannot be charged to its queue."""

from __future__ import annotations

from ...kube.reasons import Code


class ChargeProblem(Code):
    """Why work can have no Workload, or that no admission."""

    QUEUE_DRAINED = (
        "{queue} is on HoldAndDrain, so Kueue would stop the work at once.",
        "Set its stopPolicy to None or Hold.",
    )
    GROUP_TOTALS_DIFFER = (
        "Its pods must all have the same number in the annotation kueue.x-k8s.io/pod-group-total-count, not {found}."
    )
    GROUP_INCOMPLETE = (
        "The group has {count} of {total} pods, {ending} of them terminating.",
        "Run again when it is whole, or skip it with a rule.",
    )
    GROUP_PODS_DIFFER = "Its pods differ in {key}.", "Give them all the same."
    MULTIKUEUE = (
        "ClusterQueue {cluster_queue} has a MultiKueue check, which would stop the work to move it.",
        "Map it to another queue.",
    )
    OVER_QUOTA = "{overrun} Raise the quota, or set over_quota to warn."
    LOCAL_QUEUE_MISSING = "LocalQueue {namespace}/{name} does not exist.", "Create it, or correct the mapping."
    CLUSTER_QUEUE_MISSING = "ClusterQueue {name} does not exist.", "Create it, or correct {queue}."
    UNSUPPORTED_ANNOTATION = "Its annotation {key} {effect}.", "Remove the annotation, or skip it with a rule."
    GROUP_NOT_LABELLED = (
        "Its name is only in the annotation kueue.x-k8s.io/pod-group-name, which Kueue before 0.18 ignores, and would "
        "then delete the pods.",
        "Give them the label of that name too, or skip them with a rule.",
    )
    TOO_MANY_POD_SETS = "It has {count} pod sets; Kueue takes 1 to {most}.", "Skip it with a rule."
    REPEATED_PORT = (
        "Its {port} twice. A Workload may not, and Kueue would stop the work if the two differed.",
        "Skip it with a rule.",
    )
    NAME_TAKEN = "The name of its Workload, {name}, is taken by other work.", "Skip it with a rule."
    RESOURCE_NOT_COVERED = (
        "ClusterQueue {queue} does not cover {resources}.",
        "Add quota for it, or list it in exclude_resource_prefixes and in Kueue's configuration.",
    )
    SEVERAL_TOPOLOGIES = (
        "Its pod set {name} would have the topology-aware flavors {flavors}, and Kueue allows one.",
        "Put their resources in one resource group.",
    )
    NO_PLACEMENT_ASKED = (
        "Its pod set {name} needs a topology assignment on {flavor}, but its template has no required, preferred or "
        "unconstrained topology, so Kueue 0.20 would stop it.",
        "Skip it with a rule.",
    )
    POD_NOT_SCHEDULED = (
        "ResourceFlavor {flavor} is topology-aware, and a pod is on no node yet.",
        "Run again when all its pods run, or skip it with a rule.",
    )
    PODS_UNLIKE_POD_SETS = (
        "ResourceFlavor {flavor} is topology-aware, and its pods do not match its pod sets.",
        "Run again when all its pods run, or skip it with a rule.",
    )
    NODE_OUTSIDE_FLAVOR = (
        "Node {node} is not of the topology-aware flavor {flavor}, so no assignment can say where its pods are.",
        "Skip it with a rule.",
    )
    NODE_LACKS_LEVEL = (
        "Node {node} lacks the label {label}, a level of the topology-aware flavor {flavor}.",
        "Label it.",
    )
    NODE_MISNAMED = (
        "The label kubernetes.io/hostname of node {node} is not its name, so Kueue before 0.19.5 would take the node "
        "for lost, and evict the work.",
        "Make the two the same, upgrade Kueue, or skip it with a rule.",
    )
    PARTLY_ANNOTATED = (
        "Only some pods of its pod set {name} have a topology annotation, so Kueue cannot count each once.",
        "Give it to all or to none, or skip it with a rule.",
    )
    TOPOLOGIES_UNREADABLE = (
        "ResourceFlavor {flavor} is topology-aware, and Topologies may not be listed.",
        "Allow it; examples/rbac has the roles.",
    )
    TOPOLOGY_MISSING = "Topology {name} of the topology-aware flavor {flavor} does not exist.", "Create it."
    NO_RESOURCE_GROUPS = (
        "ClusterQueue {queue} has no resourceGroups, so nothing can be charged to it.",
        "Give it quota.",
    )
    FLAVOR_MISSING = "ResourceFlavor {flavors} of ClusterQueue {queue} {verb} not exist.", "Create {pronoun}."
    FLAVORS_NOT_COVERED = (
        "The option flavors names {resource}, which ClusterQueue {queue} does not cover.",
        "Correct it.",
    )
    FLAVORS_NOT_OFFERED = (
        "ClusterQueue {queue} takes one of {offered} for {resources} together, not {asked}.",
        "Correct flavors.",
    )
    NO_FLAVOR_FITS = (
        "No flavor of ClusterQueue {queue} ({offered}) fits {places}.",
        "Add a flavor with matching nodeLabels, or map it to another queue.",
    )
    WORKLOAD_CLASS_MISSING = "WorkloadPriorityClass {name} does not exist.", "Create it."
    PRIORITY_CLASS_MISSING = "PriorityClass {name} does not exist.", "Create it."
    CLAIMS_OFF = (
        "It has resourceClaims and the gate KueueDRAIntegration is off, so Kueue would never admit it again after an "
        "eviction.",
        "Turn it on, or skip it.",
    )
    DEVICE_CLASS_UNKNOWN = (
        "The DeviceClass {device_class} of its resourceClaims is unknown, since {unknown}. It must be in "
        "resources.deviceClassMappings of Kueue's configuration."
    )
    DEVICE_CLASS_UNMAPPED = (
        "The DeviceClass {device_class} of its resourceClaims is not mapped, so Kueue would never admit it again "
        "after an eviction. It must be in resources.deviceClassMappings of Kueue's configuration."
    )
    DEVICE_CHARGE_IN_DOUBT = (
        "Whether Kueue charges {resource} as {mapped} depends on its version.",
        "Set kueue_version.",
    )
    SHARED_CLAIM = (
        "Its resourceClaims name the claim {claim} and not a template, so Kueue would never admit it again after an "
        "eviction.",
        "Skip it with a rule.",
    )
    CLAIM_TEMPLATES_UNREADABLE = (
        "The templates of its resourceClaims may not be listed.",
        "Allow it; examples/rbac has the roles.",
    )
    CLAIM_TEMPLATE_MISSING = (
        "The template {name} of its resourceClaims does not exist, so Kueue would never admit it again after an "
        "eviction.",
        "Create it again.",
    )
    UNCOUNTABLE_CLAIM = (
        "The template {name} of its resourceClaims has {how}, so Kueue would never admit it again after an eviction.",
        "Skip it with a rule.",
    )
    DEVICE_COUNTERS = (
        "Kueue charges the DeviceClass {device_class} by counters or capacity, which the import cannot work out.",
        "Skip it with a rule.",
    )
    BAD_TOPOLOGY_ANNOTATION = (
        "Kueue could not make a topology request of its annotations {named}.",
        "Skip it with a rule.",
    )
    NAME_CLASH = "Other work wants the same name for its Workload.", "Skip one of them with a rule."
