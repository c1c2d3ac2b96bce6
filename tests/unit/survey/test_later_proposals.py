"""The proposal for a cluster that has queues: the least edit for what has changed."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.capacity import capacities, mismatches
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.declaration import quota_changes

from sandbox import objects as make
from tests.support.safety import QUEUE
from tests.support.scene import GPU
from tests.unit.survey.surveying import A100, GPU_TAINT, H100, Survey, blank_paper, job, node, service, surveyed


@pytest.fixture
def paper():
    """Rolled out: team a has the 8 GPUs, and b runs on CPUs."""
    paper = blank_paper("a", "b", "c")
    node(paper, "plain")
    for index in range(2):
        node(paper, f"a100-{index}", A100, 4, [GPU_TAINT])
    job(paper, "a", "train", {"cpu": "1", GPU: "2"}, ["a100-0"])
    job(paper, "b", "prepare", {"cpu": "2"}, ["plain"])
    Survey(paper).roll_out()
    return paper


def edits(paper, resource=GPU):
    """The changes of one resource's quota. The proposal must pass the gate, and leave nothing for the next."""
    survey = Survey(paper)
    assert (survey.refused(), survey.proposal.warnings) == ({}, ())
    survey.roll_out()
    assert Survey(paper).manifests == []
    rows = (row for row in quota_changes(survey.proposal.draft) if row["resource"] == resource)
    return survey, {(row["cluster_queue"], row["flavor"]): (row["before"], row["after"]) for row in rows}


def gpu_entry(paper, queue):
    return paper.get("ClusterQueue", None, queue)["spec"]["resourceGroups"][1]["flavors"][0]["resources"][0]


@pytest.mark.parametrize("quota", ["8", "5", "20"])
def test_nothing_is_proposed_while_the_nodes_are_the_same(paper, quota):
    gpu_entry(paper, "a")["nominalQuota"] = quota
    job(paper, "a", "more", {"cpu": "1", GPU: "1"}, ["a100-1"])
    assert Survey(paper).manifests == []


@pytest.mark.parametrize("quota", ["8", "2", "20"])
def test_a_drain_changes_no_quota(paper, quota):
    gpu_entry(paper, "a")["nominalQuota"] = quota
    paper.get("Node", None, "a100-1")["spec"]["unschedulable"] = True
    assert Survey(paper).manifests == []


def test_a_new_pool_goes_to_the_teams_that_use_accelerators_and_not_to_a_new_one(paper):
    node(paper, "h100", H100, 8, [GPU_TAINT])
    job(paper, "c", "prepare", {"cpu": "1"}, ["plain"])
    survey, changes = edits(paper)
    assert changes == {("a", "h100"): ("none", "8"), ("b", "h100"): ("none", "0")}
    assert survey.quota(GPU)["c"] == {"a100": "0", "h100": "0"}
    assert f"{GPU} of h100: none -> 8" in survey.comment("a")


def test_a_job_on_a_new_pool_is_charged_to_its_flavor(paper):
    node(paper, "h100", H100, 8, [GPU_TAINT])
    job(paper, "a", "new", {"cpu": "1", GPU: "1"}, ["h100"])
    survey = Survey(paper).apply()
    assert paper.quota(GPU, **survey.params)["a", "h100"] == ("0", "1")


def test_shared_gpus_of_a_known_model_are_a_new_pool(paper):
    node(paper, "sliced", A100 | {"cloud.google.com/gke-gpu-partition-size": "1g.5gb"}, 7, [GPU_TAINT])
    assert edits(paper)[1] == {("a", "a100-1g-5gb"): ("none", "7"), ("b", "a100-1g-5gb"): ("none", "0")}


def test_a_pool_that_has_grown_or_shrunk_and_what_people_wrote(paper):
    queue = paper.get("ClusterQueue", None, "a")
    queue["metadata"]["labels"] = {"owner": "them"}
    queue["spec"] |= {"queueingStrategy": "StrictFIFO", "preemption": {"reclaimWithinCohort": "Any"}}
    gpu_entry(paper, "a")["lendingLimit"] = "6"
    added = node(paper, "a100-2", A100, 4, [GPU_TAINT])
    assert edits(paper)[1] == {("a", "a100"): ("8", "12")}
    for obj in (added, paper.get("Node", None, "a100-1")):
        paper.objects.remove(obj)
    assert edits(paper)[1] == {("a", "a100"): ("12", "4")}
    after = paper.get("ClusterQueue", None, "a")
    assert after["metadata"]["labels"] == {"owner": "them"}
    assert after["spec"] | {"resourceGroups": []} == queue["spec"] | {"resourceGroups": []}
    assert gpu_entry(paper, "a")["lendingLimit"] == "4"


def test_a_new_team_gets_what_it_uses_out_of_idle_quota(paper):
    job(paper, "c", "train", {"cpu": "1", GPU: "1"}, ["a100-1"])
    survey, changes = edits(paper)
    assert (changes, survey.quota(GPU)["c"]) == ({("a", "a100"): ("8", "7")}, {"a100": "1"})


def test_a_new_resource_is_covered(paper):
    paper.get("Node", None, "plain")["status"]["allocatable"]["rdma/hca"] = "4"
    changes = edits(paper, "rdma/hca")[1]
    assert changes == {("a", "accelerator-hosts"): ("none", "0"), **{(team, "cpu"): ("none", "2") for team in "ab"}}


def test_a_teams_first_service_gets_quota_of_its_own(paper):
    service(paper, "b", "web", {"cpu": "1"}, ["plain"])
    assert edits(paper)[0].quota("cpu")["b-services"] == {"cpu": "2"}


def by_hand(quota="8"):
    paper = blank_paper("a")
    node(paper, "plain")
    node(paper, "a100", A100, 8)
    paper.add(make.flavor("plain"))
    paper.add(make.flavor("theirs", A100))
    paper.add(make.cluster_queue("cq", {"plain": {"cpu": "3", GPU: "0"}, "theirs": {"cpu": "999", GPU: quota}}))
    paper.add(make.local_queue("a", "theirs", "cq"))
    job(paper, "a", "train", {"cpu": "1", GPU: "2"}, ["a100"])
    service(paper, "a", "web", {"cpu": "1"}, ["plain"])
    return paper


def test_queues_that_people_wrote_are_left_alone():
    survey = Survey(by_hand())
    assert (survey.manifests, {rule["toLocalQueue"] for rule in survey.params["rules"]}) == ([], {"theirs"})


def test_a_queue_with_one_resource_group_gets_a_new_pool_there():
    paper = by_hand()
    node(paper, "h100", H100, 8)
    survey, changes = edits(paper, "cpu")
    assert (changes, survey.quota(GPU)["cq"]) == (
        {("cq", "h100"): ("none", "10")},
        {"plain": "0", "theirs": "8", "h100": "8"},
    )


def test_what_cannot_be_mended_without_changing_what_people_wrote_gets_a_warning():
    paper = by_hand()
    node(paper, "h100", H100, 8, [GPU_TAINT])
    job(paper, "a", "new", {"cpu": "1", GPU: "1"}, ["h100"])
    (warning,) = Survey(paper).proposal.warnings
    assert warning.startswith("ClusterQueue cq may give work like Deployment a/web the flavor h100.")


def test_the_first_accelerators_beside_labelled_cpu_flavors_get_no_label_of_those():
    paper, spot = blank_paper("a"), "karpenter.sh/capacity-type"
    node(paper, "spot", {spot: "spot"})
    node(paper, "plain", {spot: "on-demand"})
    job(paper, "a", "prepare", {"cpu": "1"}, ["plain"])
    Survey(paper).roll_out()
    node(paper, "h100", H100 | {spot: "spot"}, 8, [GPU_TAINT])
    survey, changes = edits(paper)
    assert changes == {("a", "cpu"): ("none", "0"), ("a", "cpu-spot"): ("none", "0"), ("a", "h100-spot"): ("none", "8")}
    assert survey.specs("ResourceFlavor")["h100-spot"]["nodeTaints"] == [GPU_TAINT]


def test_more_nodes_lower_no_quota_that_people_wrote():
    paper = by_hand()
    node(paper, "more", A100, 8)
    survey, changes = edits(paper)
    assert (changes, survey.quota("cpu")["cq"]) == ({("cq", "theirs"): ("8", "16")}, {"plain": "3", "theirs": "999"})


def test_a_cron_job_that_names_a_queue_makes_no_team():
    paper = by_hand()
    paper.import_all(rules=[{"toLocalQueue": "theirs"}])
    template = {"metadata": {"labels": {QUEUE: "theirs", "team": "x"}}, "spec": make.job("", "")["spec"]}
    paper.add(make.controller("CronJob", "a", "nightly", jobTemplate=template))
    assert Survey(paper, "team").manifests == []


def cron_job(paper, namespace, requests, **spec):
    template = {"spec": make.pod_spec(requests, restartPolicy="Never", **spec)}
    paper.add(make.controller("CronJob", namespace, "nightly", jobTemplate={"spec": {"template": template}}))


def warnings(paper):
    cluster = surveyed(paper)
    return list(mismatches(cluster, capacities(cluster)))


def test_more_nodes_do_not_lower_quota_that_was_raised_for_an_autoscaler(paper):
    gpu_entry(paper, "a")["nominalQuota"] = "64"
    node(paper, "a100-2", A100, 4, [GPU_TAINT])
    assert edits(paper)[1] == {}


@pytest.mark.parametrize(
    ("selector", "quota", "changes"),
    [
        (H100, "64", {}),
        ({}, "64", {("a", "h100"): ("none", "8")}),
        ({}, "2", {("a", "h100"): ("none", "8"), ("a", "gpu-scaled-to-zero"): ("2", "0")}),
    ],
)
def test_a_pool_comes_up_from_zero(selector, quota, changes):
    paper = blank_paper("a")
    node(paper, "plain")
    cron_job(paper, "a", {"cpu": "1", GPU: "2"}, nodeSelector=selector)
    Survey(paper).roll_out()
    gpu_entry(paper, "a")["nominalQuota"] = quota
    node(paper, "h100", H100, 8, [GPU_TAINT])
    assert edits(paper)[1] == changes


def test_a_queue_of_gpu_work_that_gains_cpu_work_is_limited_by_its_gpus_alone(paper):
    job(paper, "c", "train", {"cpu": "1", GPU: "1"}, ["a100-1"])
    edits(paper)
    job(paper, "a", "prepare", {"cpu": "1"}, ["plain"])
    survey, changes = edits(paper, "cpu")
    assert changes == {("a", "accelerator-hosts"): ("19", "1M"), ("c", "accelerator-hosts"): ("1", "20")}
    assert survey.quota("cpu", "lendingLimit")["a"] == {"accelerator-hosts": "0"}
    assert warnings(paper) == []


@pytest.mark.parametrize("share", [{}, {"cpu": "25"}])
def test_quota_that_stands_apart_is_not_set_beside_the_nodes(share):
    paper = blank_paper("a")
    node(paper, "plain")
    node(paper, "a100", A100, 4, [GPU_TAINT])
    job(paper, "a", "train", {"cpu": "1", GPU: "1"}, ["a100"])
    job(paper, "a", "prepare", {"cpu": "1"}, ["plain"])
    paper.add({"kind": "ResourceQuota", "metadata": make.metadata("a", "q"), "spec": {"hard": share}})
    Survey(paper).roll_out()
    assert ([row.resource for row in capacities(surveyed(paper))], warnings(paper)) == ([GPU], [])


def with_one_flavor(quota, **spec):
    paper = blank_paper("a", "c")
    node(paper, "node", A100, 8 if GPU in quota else 0)
    paper.add(make.flavor("any"))
    paper.add(make.cluster_queue("a", {"any": quota}, **spec))
    paper.add(make.local_queue("a", "main", "a"))
    return paper


def test_a_flavor_with_no_limit_covers_its_nodes():
    assert warnings(with_one_flavor({"cpu": "1M", GPU: "8"})) == []


def test_millions_of_a_device_are_a_limit():
    paper, memory = blank_paper("a", "c"), "volcano.sh/vgpu-memory"
    node(paper, "node", A100, room={memory: "2M"})
    job(paper, "a", "train", {memory: "1k"}, ["node"])
    Survey(paper).roll_out()
    job(paper, "c", "train", {memory: "1k"}, ["node"])
    assert edits(paper, memory)[1] == {("a", "a100"): ("2M", "1999k")}


@pytest.mark.parametrize(("largest", "changes"), [("1", {("a", "any"): ("8", "6")}), ("8", {})])
def test_a_new_team_that_cannot_borrow_gets_idle_quota_for_its_largest_work(largest, changes):
    paper = with_one_flavor({"cpu": "10", GPU: "8"})
    cron_job(paper, "a", {GPU: largest})
    cron_job(paper, "c", {GPU: "2"})
    survey, found = edits(paper)
    assert (found, survey.quota(GPU)["c"]) == (changes, {"any": "2"})


@pytest.mark.parametrize(("cohort", "quota"), [("teams", {"a": {"any": "20"}}), ("theirs", {})])
def test_a_cpu_flavor_of_release_1_1_0_follows_its_nodes(cohort, quota):
    paper = with_one_flavor({"cpu": "10", "memory": "10Gi", "ephemeral-storage": "0"}, cohortName=cohort)
    job(paper, "a", "prepare", {"cpu": "1"}, ["node"])
    assert Survey(paper).manifests == []
    node(paper, "more")
    assert Survey(paper).apply().quota("cpu") == quota
    assert Survey(paper).manifests == []


def test_a_team_that_is_named_like_anothers_services_gets_a_queue_of_its_own(paper):
    service(paper, "b", "web", {"cpu": "1"}, ["plain"])
    edits(paper)
    paper.namespaces["b-services"] = {"kubernetes.io/metadata.name": "b-services"}
    job(paper, "b-services", "prepare", {"cpu": "1"}, ["plain"])
    assert edits(paper)[0].specs("LocalQueue") == {"main": {"clusterQueue": "b-services-2"}}


@pytest.mark.parametrize(("team", "requests"), [("x" * 60, {"cpu": "1"}), ("x", {"cpu": "0"})])
def test_services_get_no_part_of_a_new_node(team, requests):
    paper = blank_paper(team)
    node(paper, "node")
    service(paper, team, "web", requests, ["node"])
    Survey(paper).roll_out()
    node(paper, "more")
    assert list(edits(paper, "cpu")[1]) == [(team[:56], "cpu")]
