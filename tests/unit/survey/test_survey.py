"""Coverage, quota beside the nodes, and the proposal."""

import random

import pytest
import yaml
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.input.options import is_system, survey_options
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.cluster import Cluster
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.nodes import read_node
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.running import running_pods
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.capacity import capacities, mismatches
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.coverage import (
    coverage,
    remedies_by_pod,
    shortfalls,
    uncounted,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.declaration import (
    import_params,
    manifests_of,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.proposal import propose
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.views.files import queues_text, vars_text

from sandbox import objects as make
from tests.support.paper import NS, Paper, verdicts
from tests.support.safety import QUEUE
from tests.support.scene import GPU

GKE, PRODUCT = "cloud.google.com/gke-accelerator", "nvidia.com/gpu.product"


@pytest.fixture
def paper():
    """With no flavor and no queue."""
    paper = Paper()
    paper.objects.clear()
    return paper


def node(paper, name, labels=None, gpus=0, taints=()):
    room = {"cpu": "10", "memory": "10Gi", GPU: str(gpus)}
    paper.add(make.node(name, labels) | {"spec": {"taints": list(taints)}, "status": {"allocatable": room}})


def surveyed(paper, team_label="", **params):
    options = paper.options(kinds=["all"], rules=[], queue_label=team_label, **params)
    snapshot = paper.snapshot(options)
    nodes = sorted(map(read_node, paper.all("Node")), key=lambda each: each.name)
    return Cluster(snapshot, nodes, running_pods(snapshot, options), {})


def proposed(paper, kind, team_label=""):
    documents = yaml.safe_load_all(queues_text(manifests_of(propose(surveyed(paper, team_label)), "v1beta2")))
    return {each["metadata"]["name"]: each.get("spec", {}) for each in documents if each and each["kind"] == kind}


def quota(spec, resource):
    flavors = spec["resourceGroups"][0]["flavors"]
    return {f["name"]: r["nominalQuota"] for f in flavors for r in f["resources"] if r["name"] == resource}


def test_coverage_counts_the_pods_on_nodes_by_the_workload_above_them(paper):
    node(paper, "node", gpus=8)
    job = paper.job("job")
    paper.workload("admitted", job, holds={GPU: "2"})
    paper.pod("in", owner=job, requests={GPU: "2"})
    driver = paper.pod("driver")
    paper.workload("for-the-driver", driver, holds={"cpu": "1"})
    paper.pod("out", owner=driver, requests={GPU: "1"})
    paper.pod("done", requests={GPU: "4"}, status={"phase": "Succeeded"})
    paper.pod("waiting", requests={GPU: "4"}, node=None)
    cluster = surveyed(paper)
    rows = coverage(cluster.pods, cluster.nodes)
    assert (rows[0].resource, rows[0].allocatable, rows[0].queued, rows[0].outside) == (GPU, 8, 2, 1)
    assert [list(shortfalls(rows, {GPU: least})) != [] for least in (66, 66.6, 67)] == [False, False, True]


def test_coverage_follows_the_pods_where_their_job_is_charged_less(paper):
    node(paper, "node", gpus=8)
    job = paper.job("job")
    paper.workload("admitted", job, holds={"cpu": "3", GPU: "3"})
    for name in "abc":
        paper.pod(name, owner=job, requests={"cpu": "3", GPU: "1"})
    rows = coverage(surveyed(paper).pods)
    assert [(row.resource, row.queued, row.outside) for row in rows] == [(GPU, 3, 0), ("cpu", 3, 6)]


def test_devices_from_claims_get_a_warning(paper):
    paper.pod("plain")
    assert list(uncounted(surveyed(paper).pods)) == []
    paper.pod("claims", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "gpu"}])
    (warning,) = uncounted(surveyed(paper).pods)
    assert warning.startswith("Pod ns/claims gets devices through resource claims.")


def test_each_pod_outside_has_a_way_in():
    paper = Paper()
    paper.pod("plain")
    paper.pod("unready", status={"phase": "Running"})
    paper.pod("argo", owner=paper.controller("Workflow", "w", apiVersion="argoproj.io/v1alpha1"))
    paper.pod("volcano", owner=paper.controller("Job", "v", apiVersion="batch.volcano.sh/v1alpha1"))
    paper.pod("daemon", owner=paper.controller("DaemonSet", "d"))
    paper.pod("odd", requests={"example.com/fpga": "1"})
    pods = surveyed(paper).pods
    ways = remedies_by_pod(pods, paper.plan(kinds=["all"]))
    remedies = {
        "plain": "import",
        "unready": "risk",
        "argo": "risk",
        "volcano": "nothing",
        "daemon": "nothing",
        "odd": "change",
    }
    assert {each.pod.name: ways[each.pod.uid].remedy for each in pods} == remedies


@pytest.mark.parametrize(
    ("labels", "selector", "flavor", "kept"),
    [
        ({GKE: "nvidia-l4", PRODUCT: "NVIDIA-L4"}, {}, "nvidia-l4", [GKE]),
        ({GKE: "l4", PRODUCT: "NVIDIA-L4-SHARED"}, {PRODUCT: "NVIDIA-L4-SHARED"}, "nvidia-l4-shared", [PRODUCT]),
        ({GKE: "l4", "cloud.google.com/gke-spot": "true"}, {}, "l4-spot", [GKE, "cloud.google.com/gke-spot"]),
        ({"karpenter.k8s.aws/instance-gpu-name": "a10g", "karpenter.sh/capacity-type": "spot"}, {}, "a10g-spot", None),
        (
            {"node.kubernetes.io/instance-type": "Standard_NC6", "kubernetes.azure.com/scalesetpriority": "spot"},
            {},
            "standard-nc6-spot",
            None,
        ),
        ({}, {}, "gpu", None),
    ],
)
def test_flavors_go_by_each_providers_labels(paper, labels, selector, flavor, kept):
    node(paper, "node", labels, gpus=1)
    paper.pod("a", nodeSelector=selector)
    flavors = proposed(paper, "ResourceFlavor")
    assert {name: spec.get("nodeLabels", {}) for name, spec in flavors.items()} == {
        flavor: {key: labels[key] for key in kept or labels}
    }


SPOT, PROVISIONING, NODEPOOL = (f"cloud.google.com/gke-{name}" for name in ("spot", "provisioning", "nodepool"))
INSTANCE, PRIORITY = "node.kubernetes.io/instance-type", "kubernetes.azure.com/scalesetpriority"
STANDARD, ON_SPOT = {PROVISIONING: "standard"}, {PROVISIONING: "spot", SPOT: "true"}
L4, A100 = {GKE: "l4"}, {GKE: "a100"}


def affinity(key, operator, *values):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }


def selecting(labels):
    return {"nodeSelector": labels}


POOLS = [A100 | {NODEPOOL: "a"}, L4 | {NODEPOOL: "b"}]
MANY = {f"key-{n}": "x" for n in range(8)}
# The nodes, what a pod on the first asks for, the flavors in their order, and the flavor that strands such work.
SELECTIONS = {
    "spot comes last": (
        [L4 | ON_SPOT, L4 | STANDARD],
        {},
        {"l4": L4 | STANDARD, "l4-spot": L4 | {PROVISIONING: "spot"}},
        None,
    ),
    "spot by a key that other nodes lack": (
        [L4 | ON_SPOT, L4 | STANDARD],
        selecting(L4 | {SPOT: "true"}),
        {"l4-spot": L4 | {SPOT: "true"}, "l4": L4},
        None,
    ),
    "no spot by that key": (
        [L4 | STANDARD, L4 | ON_SPOT],
        affinity(SPOT, "DoesNotExist"),
        {"l4": L4 | STANDARD, "l4-spot": L4 | {SPOT: "true"}},
        None,
    ),
    "spot, which one type lacks": (
        [L4 | ON_SPOT, A100 | STANDARD],
        selecting({SPOT: "true"}),
        {"l4-spot": L4 | {SPOT: "true"}, "a100": A100},
        "a100",
    ),
    "a node pool": (POOLS, selecting({NODEPOOL: "a"}), {"a100": POOLS[0], "l4": POOLS[1]}, None),
    "a node pool by affinity": (POOLS, affinity(NODEPOOL, "In", "a"), {"a100": POOLS[0], "l4": POOLS[1]}, None),
    "a node pool that varies": (
        [*POOLS, L4 | {NODEPOOL: "c"}],
        selecting({NODEPOOL: "a"}),
        {"a100": POOLS[0], "l4": L4},
        "l4",
    ),
    "what all nodes have": ([A100 | STANDARD, L4 | STANDARD], selecting(STANDARD), {"a100": A100, "l4": L4}, None),
    "a zone that each type is in": (
        [kind | {"zone": zone} for kind in (A100, L4) for zone in "ab"],
        selecting({"zone": "a"}),
        {"a100": A100, "l4": L4},
        None,
    ),
    "one node": (
        [A100 | {"kubernetes.io/hostname": "a"}, L4 | {"kubernetes.io/hostname": "b"}],
        selecting({"kubernetes.io/hostname": "a"}),
        {"a100": A100, "l4": L4},
        "l4",
    ),
    "more keys than Kueue takes": (
        [A100 | MANY, L4],
        selecting(MANY),
        {"a100": A100 | dict(list(MANY.items())[:7]), "l4": L4},
        "l4",
    ),
}


@pytest.mark.parametrize(("nodes", "asked", "flavors", "stranding"), SELECTIONS.values(), ids=SELECTIONS)
def test_flavors_make_no_selector_that_no_node_matches_without_a_warning(paper, nodes, asked, flavors, stranding):
    node(paper, "cpu", {key: value for key, value in STANDARD.items() if key in nodes[0]})
    for index, labels in enumerate(nodes):
        node(paper, f"n{index}", labels, gpus=4)
    paper.pod("a", node="n0", requests={GPU: "1"}, **asked)
    found = [(name, spec.get("nodeLabels")) for name, spec in proposed(paper, "ResourceFlavor").items()]
    assert found[1:] == list(flavors.items())
    warnings = propose(surveyed(paper)).warnings
    assert [f"flavor {stranding} cannot" in each for each in warnings] == ([True] if stranding else [])


@pytest.mark.parametrize(
    ("version", "pool", "waits"),
    [
        *((version, "b", True) for version in ("v0.14.8", "v0.17.5", "v0.18.1", None)),
        *((version, "b", False) for version in ("v0.17.6", "v0.18.2", "v0.19.0")),
        ("v0.14.8", "a", False),
    ],
)
def test_an_older_kueue_has_no_flavor_for_work_that_selects_by_another_flavors_key(paper, version, pool, waits):
    for labels in (*POOLS, L4 | {NODEPOOL: "c"}):
        node(paper, labels[NODEPOOL], labels, gpus=4)
    paper.pod("a", node=pool, requests={GPU: "1"}, **selecting({NODEPOOL: pool}))
    warnings = propose(surveyed(paper, kueue_version=version)).warnings
    assert sum(f"{NODEPOOL}, which the proposed flavor l4 lacks" in each for each in warnings) == waits


@pytest.mark.parametrize(
    ("spec", "reused"),
    [
        ({}, True),
        ({"nodeTaints": [{"key": "batch", "effect": "NoSchedule"}]}, True),
        ({"nodeTaints": [{"key": GPU, "effect": "NoSchedule"}]}, False),
        ({"topologyName": "racks"}, False),
    ],
)
def test_a_flavor_is_reused_only_if_it_asks_no_more_than_the_nodes_do(paper, spec, reused):
    node(paper, "node", L4, 4, [{"key": "batch", "effect": "NoSchedule"}])
    paper.pod("a")
    paper.add(make.flavor("theirs", L4, **spec))
    assert list(quota(proposed(paper, "ClusterQueue")[NS], GPU)) == ["theirs" if reused else "l4"]


@pytest.mark.parametrize("tolerated", [True, False])
def test_a_taint_is_kept_if_the_jobs_there_tolerate_it(paper, tolerated):
    taint = {"key": GPU, "value": "present", "effect": "NoSchedule"}
    node(paper, "node", {GKE: "l4"}, 1, [taint, {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}])
    job, toleration = paper.job("job"), [{"key": GPU, "operator": "Exists"}]
    job["spec"]["template"]["spec"]["tolerations"] = toleration * tolerated
    paper.pod("a", owner=job, tolerations=toleration)
    assert proposed(paper, "ResourceFlavor")["l4"].get("nodeTaints", []) == [taint] * tolerated


def two_teams(paper):
    node(paper, "cpu")
    node(paper, "node", {GKE: "l4"}, gpus=8)
    paper.pod("a", {"team": "Team_A"}, requests={GPU: "3", "cpu": "1500m"})
    paper.pod("b", {"team": "default"}, requests={GPU: "1"})
    paper.pod("nobodys", node="cpu")
    paper.pod(
        "volcano", owner=paper.controller("Job", "v", apiVersion="batch.volcano.sh/v1alpha1"), requests={GPU: "2"}
    )


def test_quota_covers_what_is_used_and_adds_up_to_what_is_left(paper):
    two_teams(paper)
    queues = proposed(paper, "ClusterQueue", "team")
    assert {name: quota(spec, GPU) for name, spec in queues.items()} == {
        "default-2": {"cpu": "0", "l4": "2"},
        NS: {"cpu": "0", "l4": "0"},
        "team-a": {"cpu": "0", "l4": "4"},
    }
    assert sum(int(quota(spec, "cpu")["l4"]) for spec in queues.values()) == 10
    assert {(spec["cohortName"], spec.get("preemption")) for spec in queues.values()} == {("teams", None)}


@pytest.mark.parametrize(
    ("requests", "queued", "shares"),
    [
        ({GPU: "1"}, False, {"a": "8", "b": "0"}),
        ({"cpu": "1"}, False, {"a": "4", "b": "4"}),
        ({GPU: "1"}, True, {"b": "0"}),
    ],
)
def test_spare_accelerators_go_to_the_teams_that_use_some_if_any_do(paper, requests, queued, shares):
    node(paper, "node", L4, gpus=8)
    pod = paper.pod("a", {"team": "a"}, requests=requests)
    paper.pod("b", {"team": "b"})
    if queued:
        paper.workload("admitted", pod, holds=requests)
    assert {name: quota(spec, GPU)["l4"] for name, spec in proposed(paper, "ClusterQueue", "team").items()} == shares


def test_add_ons_are_no_teams():
    names = ["argocd", "cert-manager", "gpu-operator", "karpenter", "kubeflow", "recommender-system"]
    assert [name for name in names if not is_system(name, "kueue-system")] == ["kubeflow", "recommender-system"]


def test_the_proposed_variables_import_each_team_into_its_queue_and_the_order_of_objects_is_of_no_account(paper):
    two_teams(paper)
    proposal = propose(surveyed(paper, "team"))
    random.Random(1).shuffle(paper.objects)
    manifests = manifests_of(proposal, "v1beta2")
    assert queues_text(manifests_of(propose(surveyed(paper, "team")), "v1beta2")) == queues_text(manifests)
    for _, manifest in manifests:
        paper.add(manifest)
    plan = paper.plan(**import_params(proposal, "team"))
    assert {step.work.lead.name: step.cluster_queue for step in plan.steps} == {
        "a": "team-a",
        "b": "default-2",
        "nobodys": NS,
    }
    assert verdicts(plan)["volcano"].startswith("skipped")


def test_the_variables_say_how_to_move_queued_work_and_that_works():
    paper = Paper()
    paper.add(make.local_queue(NS, "other", "cq"))
    paper.pod("a")
    params = import_params(propose(surveyed(paper)), "")
    assert f"take {QUEUE} out of" in vars_text(params, "", has_errors=False)
    paper.import_all(**params)
    (rule,) = params["rules"]
    rule["toLocalQueue"] = "other"
    assert paper.plan(move=True, **params).steps == ()
    del rule["match"]["labels"][QUEUE]
    assert [step.queue for step in paper.plan(move=True, **params).steps] == ["other"]


def test_what_exists_is_kept_and_its_quota_is_not_given_out_again(paper):
    two_teams(paper)
    paper.add(make.flavor("theirs", {GKE: "l4"}))
    paper.add(make.cluster_queue("old", {"theirs": {GPU: "4", "cpu": "5"}}))
    paper.add(make.local_queue(NS, "team-a", "old"))
    assert list(proposed(paper, "ResourceFlavor", "team")) == ["cpu"]
    queues = proposed(paper, "ClusterQueue", "team")
    assert {name: quota(spec, GPU)["theirs"] for name, spec in queues.items()} == {"default-2": "2"}
    assert proposed(paper, "ClusterQueue") == {}


@pytest.mark.parametrize(
    ("flavors", "words"),
    [
        ({"a": ({GKE: "l4"}, 8)}, None),
        ({"a": ({GKE: "l4"}, 9)}, "is 9, but its nodes have only 8"),
        ({"a": ({GKE: "l4"}, 0)}, f"No flavor with quota of {GPU} covers the node node"),
        ({"a": ({GKE: "l4"}, 8), "b": ({GKE: "t4"}, 8)}, "ResourceFlavor b matches no node"),
        ({"a": ({GKE: "l4"}, 5), "b": ({}, 4)}, "The flavors a and b overlap"),
        ({"a": ({GKE: "l4"}, 4), "b": ({}, 4)}, None),
        ({"a": ({GKE: "l4"}, 8), "b": ({}, 0)}, None),
    ],
)
def test_quota_beside_the_nodes(paper, flavors, words):
    node(paper, "node", {GKE: "l4"}, gpus=8)
    for name, (labels, _) in flavors.items():
        paper.add(make.flavor(name, labels))
    paper.add(make.cluster_queue("cq", {name: {"cpu": "1", GPU: str(gpus)} for name, (_, gpus) in flavors.items()}))
    cluster = surveyed(paper)
    assert [words in each for each in mismatches(cluster, capacities(cluster))] == ([True] if words else [])


def test_flavors_that_cut_across_each_other_overlap_whatever_their_quota(paper):
    node(paper, "node", L4 | {"zone": "a"}, gpus=8)
    paper.add(make.flavor("a", L4))
    paper.add(make.flavor("b", {"zone": "a"}))
    paper.add(make.cluster_queue("cq", {name: {"cpu": "1", GPU: "1"} for name in "ab"}))
    cluster = surveyed(paper)
    assert ["a and b overlap" in each for each in mismatches(cluster, capacities(cluster))] == [True, True]


@pytest.mark.parametrize(
    ("kind", "regular", "spot", "taints"),
    [
        (L4, STANDARD, ON_SPOT, []),
        ({INSTANCE: "l4"}, {}, {PRIORITY: "spot"}, [{"key": PRIORITY, "value": "spot", "effect": "NoSchedule"}]),
    ],
    ids=["GKE", "AKS"],
)
def test_spot_work_is_charged_to_spot_and_the_next_survey_is_content(paper, kind, regular, spot, taints):
    for name, labels, gpus in (("cpu", {}, 0), ("gpu", kind, 4)):
        node(paper, name, labels | regular, gpus)
        node(paper, f"{name}-spot", labels | spot, gpus, taints)
    paper.pod(
        "a", node="gpu-spot", requests={"cpu": "1", GPU: "2"}, tolerations=[{"key": PRIORITY, "operator": "Exists"}]
    )
    paper.pod("b", node="gpu", requests={"cpu": "1", GPU: "1"})
    assert proposed(paper, "ResourceFlavor")["l4-spot"].get("nodeTaints", []) == taints
    proposal = propose(surveyed(paper))
    for _, manifest in manifests_of(proposal, "v1beta2"):
        paper.add(manifest)
    charged = paper.quota(GPU, **import_params(proposal, ""))
    assert {flavor: after for (_, flavor), (_, after) in charged.items() if after != "0"} == {"l4-spot": "2", "l4": "1"}
    cluster = surveyed(paper)
    assert list(mismatches(cluster, capacities(cluster))) == []


@pytest.mark.parametrize("value", [101, -1, "most", None, "nan", [95]])
def test_min_coverage_is_a_percentage(value):
    with pytest.raises(Failure, match="Give a percentage"):
        survey_options({"team_label": None, "proposal_dir": None, "min_coverage": {GPU: value}})
