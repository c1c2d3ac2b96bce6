"""Coverage, and quota beside the nodes."""

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.errors import Failure
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.input.options import is_system, survey_options
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.model.devices import Claims
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.capacity import capacities, mismatches
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.coverage import (
    coverage,
    shortfalls,
    uncounted,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.survey.plan.outlook import remedies_by_pod

from sandbox import objects as make
from tests.support.paper import Paper
from tests.support.scene import GPU
from tests.unit.survey.surveying import GKE, L4, Survey, blank_paper, node, surveyed

SPOT, PROVISIONING = (f"cloud.google.com/gke-{name}" for name in ("spot", "provisioning"))
INSTANCE, PRIORITY = "node.kubernetes.io/instance-type", "kubernetes.azure.com/scalesetpriority"
STANDARD, ON_SPOT = {PROVISIONING: "standard"}, {PROVISIONING: "spot", SPOT: "true"}


@pytest.fixture
def paper():
    return blank_paper()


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


def test_claimed_devices_count_if_their_template_says_how_many(paper):
    template = [{"exactly": {"deviceClassName": "gpu.nvidia.com", "count": 2}}, {"exactly": {"adminAccess": True}}]
    claims = Claims({("ns", "two"): template}, mappings={"gpu.nvidia.com": {"name": GPU}})
    paper.pod("counted", resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "two"}])
    cluster = surveyed(paper, claims=claims)
    assert [(row.resource, row.outside) for row in coverage(cluster.pods)] == [(GPU, 2), ("cpu", 1)]
    assert list(uncounted(cluster)) == []
    paper.pod("shares", resourceClaims=[{"name": "gpu", "resourceClaimName": "shared"}])
    (warning,) = uncounted(surveyed(paper, claims=claims))
    assert warning.startswith("Pod ns/shares gets devices through a claim")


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


def test_add_ons_are_no_teams():
    names = ["argocd", "cert-manager", "gpu-operator", "kubeflow-system", "kubeflow", "recommender-system"]
    assert [name for name in names if not is_system(name, "kueue-system")] == ["kubeflow", "recommender-system"]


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
    survey = Survey(paper).apply()
    assert survey.specs("ResourceFlavor")["l4-spot"].get("nodeTaints", []) == taints
    charged = paper.quota(GPU, **survey.params)
    assert {flavor: after for (_, flavor), (_, after) in charged.items() if after != "0"} == {"l4-spot": "2", "l4": "1"}
    cluster = surveyed(paper)
    assert list(mismatches(cluster, capacities(cluster))) == []
    counted = {row.flavor: (row.allocatable, row.nodes) for row in capacities(cluster) if row.resource == GPU}
    assert counted == {"l4": (4, 1), "l4-spot": (4, 1)}


@pytest.mark.parametrize("value", [101, -1, "most", None, "nan", [95]])
def test_min_coverage_is_a_percentage(value):
    with pytest.raises(Failure, match="Give a percentage"):
        survey_options({"team_label": None, "proposal_dir": None, "min_coverage": {GPU: value}})
