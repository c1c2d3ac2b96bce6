"""The proposal for a cluster that has no queues."""

import random

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.devices import Claims
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan import check
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.capacity import capacities, mismatches
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.coverage import missing_device_mappings
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.views.files import queues_text, vars_text

from sandbox import objects as make
from tests.support.paper import NS, Paper, verdicts
from tests.support.safety import QUEUE
from tests.support.scene import GPU
from tests.unit.survey.surveying import (
    A100,
    GPU_TAINT,
    H100,
    L4,
    PRODUCT,
    Survey,
    blank_paper,
    job,
    node,
    service,
)

SPOT, PROVISIONING, POOL, PREEMPTIBLE, PARTITION, SHARING = (
    f"cloud.google.com/gke-{name}"
    for name in ("spot", "provisioning", "nodepool", "preemptible", "gpu-partition-size", "gpu-sharing-strategy")
)
STANDARD, ON_SPOT = {PROVISIONING: "standard"}, {PROVISIONING: "spot", SPOT: "true"}
AMD, GAUDI = "amd.com/gpu", "habana.ai/gaudi"


@pytest.fixture
def paper():
    return blank_paper("a", "b")


def cron_job(paper, requests, **spec):
    template = {"spec": make.pod_spec(requests, restartPolicy="Never", **spec)}
    paper.add(make.controller("CronJob", "a", "nightly", jobTemplate={"spec": {"template": template}}))


@pytest.mark.parametrize(
    ("nodes", "quota"),
    [
        (
            [({"amd.com/gpu.product-name": "MI210"}, AMD, 4), ({"amd.com/gpu.product-name": "MI300X"}, AMD, 8)],
            {"mi210": 4, "mi300x": 8},
        ),
        ([({}, GAUDI, 8), ({}, GPU, 2)], {"gaudi": 8, "gpu": 2}),
        (
            [(A100, GPU, 1), (A100 | {SHARING: "time-sharing"}, GPU, 4), (A100 | {PARTITION: "1g.5gb"}, GPU, 7)],
            {"a100": 1, "a100-time-sharing": 4, "a100-1g-5gb": 7},
        ),
        ([(L4, GPU, 1), (L4 | {PREEMPTIBLE: "true"}, GPU, 2)], {"l4": 1, "l4-preemptible": 2}),
        ([(L4 | STANDARD, GPU, 1), (L4 | ON_SPOT, GPU, 2)], {"l4": 1, "l4-spot": 2}),
        ([(A100 | {PRODUCT: "40GB"}, GPU, 1), (A100 | {PRODUCT: "80GB"}, GPU, 2)], {"a100": 1, "a100-2": 2}),
        ([({"node.kubernetes.io/instance-type": "Standard_NC6"}, GPU, 1)], {"standard-nc6": 1}),
        ([({"pool": "network"}, "nvidia.com/mlnxnics", 4), ({}, "nvidia.com/hostdev", 4)], {"cpu": 8}),
    ],
)
def test_unlike_hardware_gets_flavors_of_its_own(paper, nodes, quota):
    for index, (labels, resource, count) in enumerate(nodes):
        node(paper, f"n{index}", labels, room={resource: str(count)})
    paper.pod("a", node="n0")
    survey, found = Survey(paper), dict.fromkeys(quota, 0)
    for resource in {resource for _, resource, _ in nodes}:
        for flavor, amount in survey.quota(resource)[NS].items():
            found[flavor] += int(amount)
    assert found == quota


def test_only_available_nodes_for_work_are_quota(paper):
    node(paper, "node", L4, 4)
    node(paper, "master", L4, 4, [{"key": "node-role.kubernetes.io/master", "effect": "NoSchedule"}])
    node(paper, "infra", L4 | {"node-role.kubernetes.io/infra": ""}, 4)
    node(paper, "lost", L4, 4, [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}])
    node(paper, "cordoned", A100, 4)["spec"]["unschedulable"] = True
    paper.pod("a")
    survey = Survey(paper)
    assert (survey.quota(GPU), survey.quota("cpu")) == ({NS: {"l4": "4"}}, {NS: {"cpu": "10"}})


def test_cpu_work_gets_no_gpu_flavor_and_cannot_use_up_the_cpus_of_gpu_work(paper):
    node(paper, "plain")
    node(paper, "gpu", L4, 4, [GPU_TAINT], {"cpu": "32"})
    job(paper, "a", "train", {"cpu": "1", GPU: "1"}, ["gpu"], tolerations=[{"key": GPU, "operator": "Exists"}])
    job(paper, "b", "prepare", {"cpu": "6"}, ["plain"])
    survey = Survey(paper)
    assert survey.specs("ResourceFlavor") == {"l4": {"nodeLabels": L4}, "accelerator-hosts": {}, "cpu": {}}
    assert survey.quota("cpu") == {"a": {"accelerator-hosts": "32", "cpu": "2"}, "b": {"cpu": "8"}}
    job(paper, "a", "prepare", {"cpu": "1"}, ["plain"])
    survey = Survey(paper)
    assert survey.quota("cpu") == {"a": {"accelerator-hosts": "1M"}, "b": {"cpu": "10"}}
    assert survey.quota("cpu", "lendingLimit")["a"] == {"accelerator-hosts": "0"}


@pytest.mark.parametrize(
    ("strategy", "batch", "quota"),
    [
        ({}, 1, ("3", "5")),
        ({"rollingUpdate": {"maxSurge": "100%"}}, 1, ("4", "4")),
        ({"type": "Recreate"}, 1, ("2", "6")),
        ({}, 6, ("3", "5")),
    ],
)
def test_services_keep_their_quota_with_room_to_roll(paper, strategy, batch, quota):
    node(paper, "node", L4, 8)
    service(paper, "a", "web", {GPU: "1"}, ["node"] * 2, strategy=strategy)
    for index in range(batch):
        job(paper, "a", f"train{index}", {GPU: "1"}, ["node"])
    survey = Survey(paper).apply()
    assert survey.quota(GPU) == {"a-services": {"l4": quota[0]}, "a": {"l4": quota[1]}}
    assert survey.quota(GPU, "lendingLimit") == {"a-services": {"l4": "0"}, "a": {}}
    routes = {(step.work.lead.name[:3], step.queue) for step in paper.plan(**survey.params).steps}
    assert routes == {("web", "services"), ("tra", "main")}


@pytest.mark.parametrize(("small_pods", "flavors"), [(0, ["a100", "l4"]), (7, ["a100", "l4"]), (8, ["gpu"])])
def test_a_large_pod_cannot_get_the_flavor_of_small_nodes(paper, small_pods, flavors):
    node(paper, "large", A100, 8)
    for index in range(6):
        node(paper, f"small{index}", L4, 2)
    job(paper, "a", "large", {GPU: "8"}, ["large"])
    for index in range(small_pods):
        job(paper, "a", f"small{index}", {GPU: "1"}, [f"small{index // 2}"])
    survey = Survey(paper)
    assert sorted(survey.quota(GPU)["a"]) == flavors
    if "l4" in flavors:
        assert (survey.quota(GPU)["a"]["l4"], survey.quota(GPU, "borrowingLimit")["a"]) == ("7", {"l4": "0"})


def test_a_small_cluster_keeps_its_spare_quota_and_its_hugepages(paper):
    node(paper, "node", room={"cpu": "1930m", "hugepages-2Mi": "512Mi"})
    for team in "ab":
        job(paper, team, "work", {"cpu": "250m"}, ["node"])
    survey = Survey(paper)
    assert survey.quota("cpu") == {"a": {"cpu": "1"}, "b": {"cpu": "900m"}}
    assert survey.quota("hugepages-2Mi") == {team: {"cpu": "256Mi"} for team in "ab"}


@pytest.mark.parametrize("selector", [{}, H100])
def test_work_for_a_pool_that_is_scaled_to_zero_has_quota(paper, selector):
    node(paper, "node")
    cron_job(paper, {"cpu": "1", GPU: "2"}, nodeSelector=selector)
    survey = Survey(paper)
    ((name, amount),) = survey.quota(GPU)["a"].items()
    assert (survey.labels()[name], amount, survey.proposal.warnings) == (selector, "2", ())
    survey.roll_out()
    assert Survey(paper).manifests == []


@pytest.mark.parametrize("version", ["v0.14.8", "v0.19.2"])
def test_flavors_have_the_keys_that_a_cron_job_selects_by(paper, version):
    for pool, labels in (("a", A100), ("b", L4), ("c", L4)):
        node(paper, pool, labels | {POOL: pool}, 4)
    cron_job(paper, {GPU: "1"}, nodeSelector={POOL: "b"})
    assert [labels.get(POOL) for labels in Survey(paper, kueue_version=version).labels().values()] == [*"abc", None]


def test_the_flavor_of_on_demand_nodes_does_not_contradict_work_that_asks_for_spot(paper):
    node(paper, "spot", L4 | ON_SPOT, 4)
    node(paper, "standard", L4 | STANDARD, 4)
    job(paper, "a", "train", {GPU: "1"}, ["spot"], nodeSelector={SPOT: "true"})
    survey = Survey(paper)
    assert [survey.labels()[name] for name in survey.quota(GPU)["a"]] == [L4 | {SPOT: "true"}, L4]


def test_no_flavor_pins_work_to_a_zone(paper):
    zone = "topology.kubernetes.io/zone"
    for name in "xy":
        node(paper, name, L4 | {zone: name}, 4)
    job(paper, "a", "train", {GPU: "1"}, ["x"], nodeSelector={zone: "x"})
    assert Survey(paper).labels() == {"l4": L4, "cpu": {}}


@pytest.mark.parametrize(
    ("spec", "reused"),
    [
        ({"nodeTaints": [{"key": "batch", "effect": "NoSchedule"}]}, True),
        ({"nodeTaints": [{"key": GPU, "effect": "NoSchedule"}]}, False),
        ({"topologyName": "racks"}, False),
    ],
)
def test_a_flavor_is_reused_only_if_it_asks_no_more_than_the_nodes_do(paper, spec, reused):
    node(paper, "node", L4, 4, [{"key": "batch", "effect": "NoSchedule"}])
    paper.pod("a", tolerations=[{"operator": "Exists"}])
    paper.add(make.flavor("theirs", L4, **spec))
    assert list(Survey(paper).quota(GPU)[NS]) == ["theirs" if reused else "l4"]


def test_claimed_devices_get_quota_and_a_mapping(paper):
    def device_class(name, cel):
        return {"metadata": {"name": name}, "spec": {"selectors": [{"cel": {"expression": cel}}]}}

    gpu, channel = "gpu.nvidia.com", "compute-domain-default-channel.nvidia.com"
    classes = {gpu: device_class(gpu, f"device.driver == '{gpu}' && device.attributes['{gpu}'].type == 'gpu'")}
    claims = Claims({(NS, "t"): [{"exactly": {"deviceClassName": name}} for name in (gpu, channel)]}, classes)
    devices = [{"attributes": {"type": {"string": kind}}} for kind in ("gpu", "gpu", "mig")]
    on_nodes = claims.on_nodes(
        [{"spec": {"driver": gpu, "nodeName": "node", "pool": {"name": "p"}, "devices": devices}}]
    )
    node(paper, "node", L4, room=on_nodes["node"])
    paper.pod("a", resourceClaims=[{"name": "c", "resourceClaimTemplateName": "t"}])
    survey = Survey(paper, claims=claims)
    assert (survey.quota(gpu), survey.quota(channel)) == ({NS: {"l4": "2"}}, {NS: {"cpu": "1M"}})
    assert missing_device_mappings(survey.cluster) == [{"name": n, "deviceClassNames": [n]} for n in (channel, gpu)]


@pytest.mark.parametrize(
    ("obj", "source"),
    [
        (
            {"kind": "ResourceQuota", "metadata": make.metadata("a", "q"), "spec": {"hard": {f"requests.{GPU}": "6"}}},
            "ResourceQuota a/q",
        ),
        ({"kind": "Queue", "metadata": {"name": "a"}, "spec": {"capability": {GPU: 6}}}, "Volcano Queue a"),
    ],
)
def test_a_share_that_the_cluster_states_is_kept(paper, obj, source):
    node(paper, "node", L4, 8)
    paper.add(obj)
    for team in "ab":
        job(paper, team, "train", {GPU: "1"}, ["node"])
    survey = Survey(paper)
    assert survey.quota(GPU) == {"a": {"l4": "6"}, "b": {"l4": "2"}}
    assert source in survey.comment("a")


def test_an_operators_controller_is_not_queued(paper):
    node(paper, "node")
    service(paper, "a", "operator", {"cpu": "1"}, ["node"], {"control-plane": "kubeflow-training-operator"})
    service(paper, "b", "kuberay", {"cpu": "1"}, ["node"], {"app.kubernetes.io/name": "kuberay-operator"})
    job(paper, "a", "train", {"cpu": "1"}, ["node"])
    survey = Survey(paper).apply()
    assert (survey.params["namespaces"], survey.quota("cpu")) == (["a"], {"a": {"cpu": "8"}})
    assert verdicts(paper.plan(**survey.params))["operator-0"].startswith("skipped: The rule")


def labelled_teams(paper):
    node(paper, "cpu")
    node(paper, "node", L4, gpus=8)
    paper.pod("a", {"team": "Team_A"}, requests={GPU: "3", "cpu": "1500m"})
    paper.pod("b", {"team": "default"}, requests={GPU: "1"})
    paper.pod("nobodys", node="cpu")
    service(paper, NS, "web", {"cpu": "1"}, ["cpu"], {"team": "Team_A"})
    volcano = paper.controller("Job", "v", apiVersion="batch.volcano.sh/v1alpha1")
    paper.pod("volcano", owner=volcano, requests={GPU: "2"})


def test_quota_covers_what_is_used_and_spare_accelerators_go_to_the_teams_that_use_some(paper):
    labelled_teams(paper)
    quota = {name: flavors["l4"] for name, flavors in Survey(paper, "team").quota(GPU).items()}
    assert quota == {"default-2": "2", NS: "0", "team-a": "4", "team-a-services": "0"}


@pytest.mark.parametrize("on_the_owner", [False, True])
def test_the_variables_import_each_team_into_its_queue_whatever_the_order_of_objects(paper, on_the_owner):
    labelled_teams(paper)
    if on_the_owner:
        paper.get("Deployment", NS, "web")["metadata"]["labels"] = paper.get("Pod", NS, "web-0")["metadata"].pop(
            "labels"
        )
    survey = Survey(paper, "team")
    random.Random(1).shuffle(paper.objects)
    assert queues_text(Survey(paper, "team").manifests) == queues_text(survey.manifests)
    assert ("ownerLabels" in str(survey.params)) == on_the_owner
    plan = survey.apply().paper.plan(**survey.params)
    routes = {step.work.lead.name: step.cluster_queue for step in plan.steps}
    assert routes == {"a": "team-a", "b": "default-2", "nobodys": NS, "web-0": "team-a-services"}


def test_the_variables_say_how_to_move_queued_work_and_that_works():
    paper = Paper()
    paper.add(make.local_queue(NS, "other", "cq"))
    paper.pod("a")
    params = Survey(paper).params
    assert f"take {QUEUE} out of" in vars_text(params, "", has_errors=False)
    paper.import_all(**params)
    (rule,) = params["rules"]
    rule["toLocalQueue"] = "other"
    assert paper.plan(move=True, **params).steps == ()
    del rule["match"]["labels"][QUEUE]
    assert [step.queue for step in paper.plan(move=True, **params).steps] == ["other"]


def test_work_that_names_its_node_is_tried_on_that_node_alone(paper, monkeypatch):
    tried, why_no_node = [], check.why_no_node
    monkeypatch.setattr(check, "why_no_node", lambda nodes, *rest: tried.extend(nodes) or why_no_node(nodes, *rest))
    for name in "xyz":
        node(paper, name, {"kubernetes.io/hostname": name})
    job(paper, "a", "pinned", {"cpu": "1"}, ["z"], nodeSelector={"kubernetes.io/hostname": "z"})
    assert Survey(paper).quota("cpu") == {"a": {"cpu": "30"}}
    assert {each.name for each in tried} == {"z"}


def test_work_for_larger_nodes_that_are_scaled_to_zero_has_quota_but_a_pod_that_only_waits_has_none(paper):
    node(paper, "small", L4, 1)
    job(paper, "a", "small", {GPU: "1"}, ["small"])
    paper.add(make.pod("a", "mistyped", node=None, requests={GPU: "80"}))
    cron_job(paper, {"cpu": "1", GPU: "8"})
    survey = Survey(paper)
    assert (survey.quota(GPU), survey.proposal.warnings) == ({"a": {"l4": "1", "gpu-scaled-to-zero": "8"}}, ())
    survey.roll_out()
    later = Survey(paper)
    assert (later.manifests, list(mismatches(later.cluster, capacities(later.cluster)))) == ([], [])
