"""On seeded clusters, work like today's starts on the right nodes once there is room outside the services' share."""

import math
import os

import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.kube.quantity import parse_amounts
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.quota import quotas_of
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.state import (
    PodSetRequest,
    Queues,
    Request,
)
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.admission.verdict import Outcome, judge
from ansible_collections.batchops.scheduling.plugins.module_utils.kueue.model.snapshot import Catalog

from tests.support.scene import GPU
from tests.support.seeded_clusters import SeededCluster
from tests.unit.survey.surveying import Survey, blank_paper, run

SEEDS = range(int(os.environ.get("BATCHOPS_PROPOSAL_RUNS", "200")))
# Later ones that have shown a fault.
HARD_SEEDS = (254, 335, 337, 605, 967, 1055)


class Admission:
    """The proposed queues, with the services' pods in them as an import charges them."""

    def __init__(self, cluster, survey):
        objects = {(obj["kind"], obj["metadata"]["name"]): obj for _, obj in survey.manifests}
        queues = {name: obj for (kind, name), obj in objects.items() if kind == "ClusterQueue"}
        flavors = {name: obj for (kind, name), obj in objects.items() if kind == "ResourceFlavor"}
        self.catalog, self._cluster, self._labels = Catalog(queues, flavors), cluster, survey.labels()
        self._services = []

    def note_import(self, steps):
        for step in (step for step in steps if step.queue == "services"):
            (each,) = step.assignments
            for name, amount in parse_amounts(each.usage).items():
                self._services.append((step.cluster_queue, (each.flavors[name], name), amount))

    def with_services(self):
        queues = Queues(self.catalog, ())
        for charge in self._services:
            queues.trees.charge(*charge)
        return queues

    def submit(self, queues, work):
        """The flavor of each resource, which must leave the work nodes to run on. None if it is not admitted."""
        count = 1 if work.kind == "Deployment" else len(work.nodes)
        one_pod = parse_amounts(work.pod_spec["containers"][0]["resources"]["requests"])
        labels = {"kubernetes.io/metadata.name": work.namespace}
        request = Request(queue_of(work), work.namespace, labels, 0, 0, (PodSetRequest(count, one_pod, work.pod_spec),))
        verdict = judge(queues, request)
        if verdict.outcome is not Outcome.STARTS:
            return None
        (flavors,) = verdict.flavors
        room = self._cluster.room_for(work, *(self._labels[name] for name in flavors.values()))
        assert room >= count, f"{work} gets {flavors}"
        return flavors


def queue_of(work):
    return f"{work.namespace}-services" if work.kind == "Deployment" else work.namespace


def fill(queues, queue, pool, most=math.inf):
    queues.trees.charge(queue, pool, min(queues.free(queue, pool), most))


def assert_batch_work_starts(admission, batch):
    """As one flavor after another fills up, none that it gets is wrong."""
    for work in batch:
        for resource in work.size.keys() - {"memory"}:
            queues = admission.with_services()
            assert admission.submit(queues, work), work
            while flavors := admission.submit(queues, work):
                fill(queues, queue_of(work), (flavors[resource], resource))


def assert_waiting_cpu_work_keeps_no_gpu_work_out(cluster, admission, batch):
    far_too_many = 10 * sum(size["cpu"] for size in cluster.sizes.values())
    for work in (work for work in batch if GPU in work.size):
        queues, nodes = admission.with_services(), set(cluster.nodes_for(work))
        for other in (each for each in batch if GPU not in each.size and nodes.isdisjoint(cluster.nodes_for(each))):
            for pool in quotas_of(admission.catalog.cluster_queues[queue_of(other)]):
                if pool[1] == "cpu":
                    fill(queues, queue_of(other), pool, far_too_many)
        assert admission.submit(queues, work), work


def assert_services_can_roll(cluster, admission, services):
    """With all that batch work can reach in use, each has room for one more pod, unless services fill its nodes."""
    queues = admission.with_services()
    for name in cluster.namespaces:
        for pool in quotas_of(admission.catalog.cluster_queues.get(name)):
            fill(queues, name, pool)
    most_pods = sum(len(work.nodes) + 1 for work in services)
    for work in services:
        if all(cluster.sizes[node][name] >= most_pods * n for node in work.nodes[:1] for name, n in work.size.items()):
            assert admission.submit(queues, work), work


def assert_a_later_survey_proposes_what_has_changed(cluster, first):
    paper = first.paper
    paper.import_all(**first.params)
    assert Survey(paper).manifests == []
    paper.add(cluster.node_of_a_new_pool())
    later = Survey(paper)
    if later.manifests:
        assert later.refused() == {}
    else:
        assert all("b200" in later.proposal.draft.limits.left_out[name] for name in first.specs("ClusterQueue"))
    assert Survey(later.apply().paper).manifests == []


@pytest.mark.parametrize("seed", sorted({*SEEDS, *HARD_SEEDS}))
def test_work_like_todays_starts_on_the_right_nodes(seed):
    cluster = SeededCluster(seed)
    paper = blank_paper(*cluster.namespaces)
    for obj in (*cluster.nodes, *(work.manifest() for work in cluster.work if work.kind == "CronJob")):
        paper.add(obj)
    for work in (work for work in cluster.work if work.kind != "CronJob"):
        run(paper, work.manifest(), work.nodes)
    survey = Survey(paper, kueue_version="v0.14.8" if seed % 3 == 0 else "v0.19.2")
    assert survey.proposal.warnings == ()
    # A job may run on two types of node.
    survey.params["accept_risks"] = ["spread"]
    plan, admission = survey.apply().paper.plan(**survey.params), Admission(cluster, survey)
    assert len(plan.steps) == sum({"Job": 1, "CronJob": 0}.get(work.kind, len(work.nodes)) for work in cluster.work)
    admission.note_import(plan.steps)

    batch = [work for work in cluster.work if work.kind != "Deployment"]
    assert_batch_work_starts(admission, batch)
    extra = survey.proposal.draft.limits.extra
    # Some work needs more than the services leave, and so has no room of its own to keep.
    if not extra:
        assert_waiting_cpu_work_keeps_no_gpu_work_out(cluster, admission, batch)
    assert_services_can_roll(cluster, admission, [work for work in cluster.work if work not in batch])
    gpus = sum(int(amount) for quota in survey.quota(GPU).values() for amount in quota.values())
    gpus -= sum(amount for key, amount in extra.items() if key[2] == GPU)
    assert gpus <= sum(size.get(GPU, 0) for size in cluster.sizes.values())
    if seed % 7 < 2 or seed in HARD_SEEDS:
        assert_a_later_survey_proposes_what_has_changed(cluster, survey)
