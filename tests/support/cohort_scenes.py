"""Seeded cohorts with work in them and one Workload that arrives, and the model's answer for each.

A scene is plain JSON. Its ClusterQueue `q0` gets the new Workload. A quota is a nominal quota, a borrowing limit and a
lending limit. All scenes share the flavors, and the scene's name prefixes the names of its other objects.
"""

import random
from fractions import Fraction

from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission import state
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.reasons import NotAdmitted
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.verdict import Outcome, judge
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.snapshot import Catalog

from sandbox import objects as make

GPU = "example.com/gpu"
_TAINT = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
FLAVORS = [
    make.flavor("scene-any"),
    make.flavor("scene-a", {"pool": "a"}),
    make.flavor("scene-b", {"pool": "b", "zone": "x"}),
    make.flavor("scene-spot", {"pool": "c"}, nodeTaints=[_TAINT]),
    make.flavor("scene-own", nodeTaints=[_TAINT], tolerations=[{"key": "spot", "operator": "Exists"}]),
]
# What Kueue's message says for each of the model's reasons.
_KUEUES_WORDS = {
    NotAdmitted.HELD: "is inactive",
    NotAdmitted.FLAVOR_MISSING: "is inactive",
    NotAdmitted.NAMESPACE_NOT_SELECTED: "namespace doesn't match",
    NotAdmitted.RESOURCE_NOT_COVERED: "resource {resource} unavailable",
    NotAdmitted.TAINT_NOT_TOLERATED: "in flavor {flavor}",
    NotAdmitted.OTHER_NODES_SELECTED: "flavor {flavor} doesn't match node affinity",
    NotAdmitted.NO_QUOTA: "insufficient quota for {resource} in flavor {flavor}",
    NotAdmitted.QUOTA_TOO_SMALL: "insufficient quota for {resource} in flavor {flavor}",
    NotAdmitted.QUOTA_IN_USE: "insufficient unused quota for {resource} in flavor {flavor}, {more} more needed",
}


def _in_kueues_words(reason):
    facts = dict(reason.facts)
    if "needed" in facts:
        facts["more"] = reason["needed"].value - reason["available"].value
    return _KUEUES_WORDS[reason.code].format_map(facts)


def seeded_scene(seed):
    rng = random.Random(seed)
    flavors = rng.sample([each["metadata"]["name"] for each in FLAVORS], rng.choice([1, 1, 2, 2, 3]))
    groups = [(["cpu", *rng.choice([[], [], [GPU], ["pods"]])], flavors)]
    if len(flavors) > 1 and rng.random() < 0.2:
        groups = [(["cpu"], flavors[:-1]), ([GPU], flavors[-1:])]
    parents = rng.choice([{}, {"top": ""}, {"top": ""}, *[{"top": "", "left": "top", "right": "top"}] * 3])
    cohorts = {}
    for name, parent in parents.items():
        cohorts[name] = {"parent": parent, "groups": _quotas(rng, groups, parent, 2) if rng.random() < 0.3 else []}
    queues = {}
    for index in range(rng.randint(2, 4) if cohorts else 1):
        parent = rng.choice(list(cohorts) or [""])
        queues[f"q{index}"] = {"parent": parent, "groups": _quotas(rng, groups, parent, 6)}
    scene = {"name": f"s{seed}", "cohorts": cohorts, "queues": queues, "spec": _policies(rng)}
    scene["running"] = _running(rng, queues, groups)
    pod_sets = [_pod_set(rng, groups) for _ in range(rng.choice([1, 1, 2]))]
    scene["new"] = {"priority": rng.randint(0, 3), "created": rng.choice([0, 1]), "pod_sets": pod_sets}
    if rng.random() < 0.02:
        queues["q0"]["groups"][0]["scene-missing"] = queues["q0"]["groups"][0][flavors[0]]
    return scene


def _quotas(rng, groups, parent, most):
    def quota():
        nominal = rng.randint(0, most)
        borrowing = rng.randint(0, 4) if parent and rng.random() < 0.2 else None
        lending = rng.randint(0, nominal) if parent and rng.random() < 0.2 else None
        return [nominal, borrowing, lending]

    return [{flavor: {name: quota() for name in resources} for flavor in flavors} for resources, flavors in groups]


def _policies(rng):
    preemption = {
        "withinClusterQueue": rng.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"]),
        "reclaimWithinCohort": rng.choice(["Never", "LowerPriority", "Any", "Any"]),
    }
    if preemption["reclaimWithinCohort"] != "Never" and rng.random() < 0.4:
        preemption["borrowWithinCohort"] = {"policy": "LowerPriority"} | rng.choice([{}, {"maxPriorityThreshold": 0}])
    fungibility = {name: rng.choice(["MayStopSearch", "TryNextFlavor"]) for name in ("whenCanBorrow", "whenCanPreempt")}
    if set(fungibility.values()) == {"TryNextFlavor"}:
        fungibility["preference"] = rng.choice(["BorrowingOverPreemption", "PreemptionOverBorrowing"])
    rare = rng.choice([{"stopPolicy": "Hold"}, {"namespaceSelector": {"matchLabels": {"no": "such"}}}, *[{}] * 48])
    return {"preemption": preemption, "flavorFungibility": fungibility, **rare}


def _running(rng, queues, groups):
    """About as much work as there is quota, but spread with no regard to whose the quota is, as after an import."""
    running = []
    for position, (resources, flavors) in enumerate(groups):
        for flavor in flavors:
            quota = sum(queue["groups"][position][flavor][resources[0]][0] for queue in queues.values())
            left = quota + rng.choice([-2, -1, 0, 0, 1])
            while left > 0:
                usage = {name: 1 if name == "pods" else rng.randint(1, 3) for name in resources}
                left -= usage[resources[0]]
                work = {"queue": rng.choice(list(queues)), "flavor": flavor, "usage": usage}
                running.append(work | {"priority": rng.randint(0, 2), "evicted": rng.random() < 0.05})
    rng.shuffle(running)
    return running


def _pod_set(rng, groups):
    requests = {"cpu": rng.randint(1, 2)}
    if rng.random() < (0.6 if any(GPU in resources for resources, _ in groups) else 0.03):
        requests[GPU] = rng.randint(0, 2)
    spec = {"tolerations": [_TAINT]} if rng.random() < 0.6 else {}
    if rng.random() < 0.15:
        spec["nodeSelector"] = rng.choice([{"pool": "a"}, {"zone": "y"}, {"disk": "ssd"}])
    if rng.random() < 0.15:
        term = {"matchExpressions": [{"key": "pool", "operator": rng.choice(["In", "NotIn"]), "values": ["a", "c"]}]}
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
        spec["affinity"] = {"nodeAffinity": required}
    return {"count": rng.choice([1, 1, 2]), "requests": requests, "spec": spec}


def queue_objects(scene):
    """The scene's Cohorts and ClusterQueues."""
    objects = []
    for kind, field, members in (("Cohort", "parentName", "cohorts"), ("ClusterQueue", "cohortName", "queues")):
        for name, member in scene[members].items():
            spec = {"resourceGroups": [_resource_group(group) for group in member["groups"]]}
            if member["parent"]:
                spec[field] = f"{scene['name']}-{member['parent']}"
            if kind == "ClusterQueue":
                spec["namespaceSelector"] = {}
            if name == "q0":
                spec |= scene["spec"]
            objects.append({"kind": kind, "metadata": make.metadata(None, f"{scene['name']}-{name}"), "spec": spec})
    return objects


def _resource_group(group):
    flavors = []
    for flavor, quotas in group.items():
        resources = []
        for name, amounts in quotas.items():
            fields = zip(("nominalQuota", "borrowingLimit", "lendingLimit"), amounts, strict=True)
            resources.append({"name": name} | {field: str(amount) for field, amount in fields if amount is not None})
        flavors.append({"name": flavor, "resources": resources})
    return {"coveredResources": [each["name"] for each in flavors[0]["resources"]], "flavors": flavors}


def model_of(scene, *, fair_sharing=False):
    """The queues and the request. Running work got its quota in the order of its list, and was created at time 0.5."""
    by_kind = {"Cohort": {}, "ClusterQueue": {}, "ResourceFlavor": {}}
    for obj in (*queue_objects(scene), *FLAVORS):
        by_kind[obj["kind"]][obj["metadata"]["name"]] = obj
    catalog = Catalog(by_kind["ClusterQueue"], by_kind["ResourceFlavor"], by_kind["Cohort"])
    reservations = []
    for index, work in enumerate(scene["running"]):
        usage = {(work["flavor"], name): Fraction(amount) for name, amount in work["usage"].items()}
        queue = f"{scene['name']}-{work['queue']}"
        reservations.append(state.Reservation(str(index), queue, work["priority"], usage, 0.5, index, work["evicted"]))
    new, pod_sets = scene["new"], []
    for each in new["pod_sets"]:
        one_pod = {name: Fraction(amount) for name, amount in each["requests"].items()}
        pod_sets.append(state.PodSetRequest(each["count"], one_pod, each["spec"]))
    request = state.Request(f"{scene['name']}-q0", "ns", {}, new["priority"], new["created"], tuple(pod_sets))
    return state.Queues(catalog, reservations, fair_sharing=fair_sharing), request


def disagreement(scene, kueue, *, fair_sharing=False):
    """How the model's verdict differs from what Kueue did in the scene. Empty if it does not, or cannot tell."""
    verdict = judge(*model_of(scene, fair_sharing=fair_sharing))
    if verdict.outcome is Outcome.UNKNOWN:
        return ""
    expected = {
        "flavors": list(verdict.flavors) if verdict.outcome is Outcome.STARTS else [],
        # Kueue does not mark a victim that is evicted already.
        "preempted": sorted(int(victim.uid) for victim in verdict.victims if not victim.evicted),
        "starts_when_idle": verdict.outcome is not Outcome.NEVER and "stopPolicy" not in scene["spec"],
    }
    if expected != {field: kueue[field] for field in expected}:
        return f"{scene['name']}: the model expects {expected} ({verdict.outcome.value}), and Kueue did {kueue}"
    if verdict.outcome is Outcome.PREEMPTS:
        # While it waits for its victims, Kueue starts its turns anew, and the first may not be the one that preempts.
        if kueue["preempted"] and "preemption of" not in kueue["message"]:
            return ""
        words = [f"preemption of {len(verdict.victims)} workload"]
    else:
        words = [_in_kueues_words(each) for each in verdict.reasons]
    message = kueue["message_when_idle" if verdict.outcome is Outcome.NEVER else "message"]
    # Kueue gives the reasons of its last turn, and only for the first resource group that fails.
    if verdict.outcome is not Outcome.STARTS and not any(each in message for each in words):
        return f"{scene['name']}: the model expects one of {words}, and Kueue says {message!r}"
    return ""
