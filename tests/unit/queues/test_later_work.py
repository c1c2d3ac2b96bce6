"""Edits that stop nothing now, but leave later work waiting for ever or admit more than the nodes hold."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.plan.snapshot import read_controller
from ansible_collections.batchops.scheduling.plugins.module_utils.queues.reasons import RISKS

from sandbox import objects as make
from tests.support.queue_manifests import admission_check, cohort, flavor, manifest, priority_class
from tests.support.queue_manifests import cluster_queue as cq
from tests.support.queue_manifests import local_queue as lq
from tests.support.safety import QUEUE
from tests.unit.queues.paper import active, key_of, ours, planned, refusals, running, waiting

C = {"cohortName": "c"}
RUN = [running("run")]
PROVISIONING, MULTI_KUEUE = "kueue.x-k8s.io/provisioning-request", "kueue.x-k8s.io/multikueue"
CONFIG = manifest("ProvisioningRequestConfig", "config", {"provisioningClassName": "any"})
PROVISIONED = admission_check("p", PROVISIONING, "config")
REMOTE = [active(admission_check(name, MULTI_KUEUE)) for name in ("m", "n")]


def checks(*names, **fields):
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": name, **fields} for name in names]}}


def quota(name="a", **by_flavor):
    return cq(name, resourceGroups=[make.resource_group(by_flavor)])


def cpus(**by_flavor):
    return quota(**{name: {"cpu": str(amount)} for name, amount in by_flavor.items()})


def selecting(team):
    return cq("a", namespaceSelector={"matchLabels": {"team": team}})


def controller(kind, labels=None, namespace="ns", status=None, **spec):
    metadata = {"namespace": namespace, "name": "app", "labels": labels}
    return read_controller({"kind": kind, "metadata": metadata, "spec": spec, "status": status})


def template(labels=None, **limits):
    return {"metadata": {"labels": labels}, "spec": {"containers": [{"resources": {"limits": limits}}]}}


WITH_MEMORY = quota(f={"cpu": "4", "memory": "4Gi"})
NEEDS_MEMORY = [waiting(requests=frozenset(["memory"]))]
FED_FROM_BOTH = [cq("a"), lq("a", namespace="other")]
REFUSED = {
    "leave out the selector": ([cq("a")], [cq("a", namespaceSelector=None)], [], "stranding", "no namespaceSelector"),
    "leave out the quota": ([cq("a")], [cq("a", resourceGroups=None)], [], "stranding", "no resourceGroups"),
    "select no namespace in use": ([cq("a")], [selecting("nobody")], [], "stranding", "nothing from ns,"),
    "drop a namespace with work": (FED_FROM_BOTH, [selecting("b")], RUN, "stranding", "Job ns/run"),
    "name a missing check": ([cq("a")], [cq("a", **checks("gone"))], [], "stranding", "AdmissionCheck gone"),
    "name an inactive check": (
        [cq("a"), admission_check("idle")],
        [cq("a", **checks("idle"))],
        [],
        "stranding",
        "idle is not active",
    ),
    "name a check that is new": (
        [cq("a")],
        [admission_check("new"), cq("a", **checks("new"))],
        [],
        "stranding",
        "Apply the check alone",
    ),
    "point a check at a missing config": (
        [CONFIG, active(PROVISIONED), cq("a", **checks("p"))],
        [admission_check("p", PROVISIONING, "gone")],
        [],
        "stranding",
        "names no ProvisioningRequestConfig",
    ),
    "name two MultiKueue checks": ([cq("a"), *REMOTE], [cq("a", **checks("m", "n"))], [], "stranding", "only one"),
    "leave the cohort that lends all": ([cq("a", 0, **C), cq("b", **C)], [cq("a", 0)], [], "stranding", "borrow none"),
    "take the only lender away": ([cq("a", 0, **C), cq("b", **C)], [cq("b")], [], "stranding", "ClusterQueue a would"),
    "empty the cohort": ([cq("a", 0, **C), cohort("c", cpus=4)], [cohort("c")], [], "stranding", "borrow none"),
    "drop a resource that waiting work needs": ([WITH_MEMORY], [cq("a")], NEEDS_MEMORY, "stranding", "requests memory"),
    "rename the flavor": (
        [cq("a")],
        [cq("a", flavor="g")],
        RUN,
        "overcommit",
        "could admit 8 cpu where the quota adds up to 4",
    ),
    "rename it and keep the old at 0": ([cq("a")], [cpus(f=0, g=4)], RUN, "overcommit", "under flavor g"),
    "add the successor a run later": (
        [cpus(g=0)],
        [cpus(g=4)],
        RUN,
        "overcommit",
        "could admit 8 cpu where the quota adds up to 4",
    ),
    "rename it in the cohort that lends it": (
        [cq("a", 0, **C), cohort("c", cpus=4)],
        [cq("a", 0, "g", **C), cohort("c", cpus=4, flavor="g")],
        RUN,
        "overcommit",
        "could admit 8 cpu",
    ),
    "a default queue that leads nowhere": ([], [lq("default", "gone")], [], "default_queue", "would admit none"),
    "a default queue that is not selected": ([selecting("b")], [lq("default", "a")], [], "default_queue", "admit none"),
}
ALLOWED = {
    "a quota of 0": ([cq("a")], [cq("a", 0)], RUN, "ClusterQueue a would admit nothing, since it has no quota"),
    "a hold": ([cq("a")], [cq("a", stopPolicy="Hold")], RUN, "ClusterQueue a would admit nothing until"),
    "a queue that nothing leads to": ([cq("z")], [cq("z", namespaceSelector=None)], [], "would admit nothing"),
    "drop an idle namespace": (FED_FROM_BOTH, [selecting("a")], RUN, "would admit nothing from other"),
    "drop an unused resource": ([WITH_MEMORY], [cq("a")], RUN, "nothing that requests memory"),
    "name an active check": ([cq("a")], [cq("a", **checks("check"))], [], ""),
    "name a check that Kueue activates": ([cq("a")], [CONFIG, PROVISIONED, cq("a", **checks("p"))], [], ""),
    "name one MultiKueue check": ([cq("a"), *REMOTE], [cq("a", **checks("m"))], [], ""),
    "rename an idle flavor": ([cq("a")], [cq("a", flavor="g")], [], ""),
    "add a flavor": ([cq("a")], [cpus(f=4, g=4)], RUN, ""),
    "move the free part": ([cq("a", 6)], [cpus(f=0, g=2)], RUN, "Nothing is stopped"),
    "raise another flavor while over quota": ([cpus(f=2, g=2)], [cpus(f=2, g=4)], RUN, ""),
    "raise quota in another tree than a dropped flavor's": ([cpus(g=4), cq("b", 1, "g")], [cq("b", 4, "g")], RUN, ""),
    "change to other nodes": (
        [flavor(nodeLabels={"gpu": "t4"}), flavor("g", nodeLabels={"gpu": "l4"}), cq("a")],
        [cq("a", flavor="g")],
        RUN,
        "Job ns/run runs on, but no longer shows in its usage",
    ),
    "give used quota to another team": (
        [cq("a"), cq("b")],
        [cq("a", 1), cq("b", 7)],
        RUN,
        "could admit 11 cpu where the quota adds up to 8",
    ),
}


@pytest.mark.parametrize(("live", "declared", "work", "risk", "words"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused_unless_that_risk_is_accepted(live, declared, work, risk, words):
    reason = refusals(planned(live, declared, work, accepted=frozenset(RISKS) - {risk}))[str(key_of(declared[-1]))]
    assert words in reason
    assert reason.endswith(f"or add {risk} to accept_risks.")

    accepted = planned(live, declared, work, accepted=frozenset([risk]))
    assert refusals(accepted) == {}
    assert words in str(accepted.warnings) or words == "Apply the check alone"
    again = planned(accepted.after.values(), declared, work)
    assert (again.stages, refusals(again)) == ((), {})


@pytest.mark.parametrize(("live", "declared", "work", "words"), ALLOWED.values(), ids=ALLOWED)
def test_a_deliberate_or_harmless_edit_is_made_and_what_it_does_is_said(live, declared, work, words):
    result = planned(live, declared, work)
    assert (refusals(result), bool(result.stages)) == ({}, True)
    assert words in str(result.warnings) if words else result.warnings == ()


def test_renaming_a_cluster_queue_in_use_is_refused_too():
    live, declared = [ours(cq("a")), ours(lq("a"))], [cq("z"), lq("z")]
    assert "could admit 8 cpu" in refusals(planned(live, declared, RUN, prune=True))["ClusterQueue z"]
    assert refusals(planned(live, declared, prune=True)) == {}


def test_a_resource_that_only_a_cron_job_needs_is_not_dropped():
    nightly = controller("CronJob", jobTemplate={"spec": {"template": template({QUEUE: "a"}, memory="1Gi", gpu="0")}})
    assert nightly.requests == {"memory"}
    assert planned([WITH_MEMORY], [cq("a")]).depends_on_controllers
    result = planned([WITH_MEMORY], [cq("a")], known={"controllers": [nightly]})
    assert "CronJob ns/app would wait for ever" in refusals(result)["ClusterQueue a"]


def test_an_ordinary_edit_needs_no_list_of_controllers():
    assert not planned([cq("a")], [cq("a", 9, stopPolicy="Hold"), lq("new", "a")], prune=True).depends_on_controllers


@pytest.mark.parametrize(
    ("known", "words"),
    [
        ({"controllers": [controller("Deployment", template=template())]}, "That concerns Deployment ns/app"),
        ({"controllers": [controller("StatefulSet", template=template())]}, "That concerns StatefulSet ns/app"),
        ({"unlisted": ["deployments"]}, "may not list deployments"),
        ({"controllers": [controller("Deployment", {QUEUE: "a"})]}, ""),
        ({"controllers": [controller("Deployment", namespace="other")]}, ""),
    ],
)
def test_a_default_queue_is_refused_where_it_would_block_edits(known, words):
    result = planned([cq("a")], [lq("default", "a")], known=known)
    assert (bool(refusals(result)), result.depends_on_controllers) == (bool(words), True)
    (message,) = refusals(result).values() or result.warnings
    assert all(each in message for each in (words, "refuses edits", "blocks the undo"))


NAMES = {QUEUE: "a", "kueue.x-k8s.io/priority-class": "p"}
OBSOLETE = [ours(lq("a")), ours(cq("a")), ours(priority_class("p", 1))]


def pruned(live, **known):
    result = planned(live, [flavor()], prune=True, known=known)
    return {key.kind for stage in result.stages for key in stage}, result


@pytest.mark.parametrize(
    "user",
    [
        controller("CronJob", jobTemplate={"metadata": {"labels": NAMES}}),
        controller("CronJob", jobTemplate={"spec": {"template": template(NAMES)}}),
        controller("Deployment", NAMES),
        controller("ReplicaSet", replicas=0, template=template(NAMES)),
        controller("LeaderWorkerSet", leaderWorkerTemplate={"workerTemplate": template(NAMES)}),
    ],
    ids=lambda user: user.title,
)
def test_what_a_template_names_is_not_pruned(user):
    kinds, result = pruned(OBSOLETE, controllers=[user])
    assert (kinds, result.depends_on_controllers) == (set(), True)
    assert str(result.steps[key_of(lq("a"))].reason).endswith(f"in use by {user.title}.")


def test_a_queue_of_the_same_name_elsewhere_and_a_finished_job_keep_nothing():
    assert controller("Job", NAMES, status={"conditions": [{"type": "Complete", "status": "True"}]}) is None
    elsewhere = controller("Deployment", {QUEUE: "a"}, namespace="other")
    assert pruned(OBSOLETE, controllers=[elsewhere])[0] == {"LocalQueue", "ClusterQueue", "WorkloadPriorityClass"}


def test_what_a_template_could_name_stays_if_templates_may_not_be_read():
    kinds, result = pruned([*OBSOLETE, ours(flavor("g"))], unlisted=["cronjobs"])
    assert kinds == {"ResourceFlavor"}
    assert "cronjobs that this account may not list" in str(result.steps[key_of(lq("a"))].reason)


def test_the_only_lender_of_an_idle_queue_is_not_pruned():
    assert pruned([cq("a", 0, **C), ours(cq("lender", **C))])[0] == set()
    assert pruned([cq("a", 1, **C), ours(cq("lender", **C))])[0] == {"ClusterQueue"}
