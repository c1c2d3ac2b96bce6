"""Work that ran with no queues runs again under a survey's proposal, also when the queues are full.

The twins share their nodes, so here one follows the other: the control is the work as it runs before the survey.
"""

import os

import pytest
import yaml

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.module_process import ModuleProcess
from tests.support.queue_manifests import delete_declared
from tests.support.real_kueue import real_kueue
from tests.support.safety import QUEUE, is_admitted
from tests.support.seeded_clusters import SeededCluster
from tests.support.twins.twin import is_ready

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("real-proposals")]

SEEDS = range(int(os.environ.get("BATCHOPS_PROPOSAL_TWIN_RUNS", "10")))
COPIES = 5
_BACKGROUND = {"propagationPolicy": "Background"}


@pytest.fixture(scope="module")
def kueue(tmp_path_factory):
    plugins = ["ExtendedResourceToleration"]
    with real_kueue(tmp_path_factory.mktemp("proposals"), quick=True, admission_plugins=plugins) as manager:
        manager.kubelet.node = None
        manager.run_with_controllers(waitForPodsReady={"timeout": "30m"})
        manager.cluster.start_scheduler()
        yield manager


@pytest.fixture
def day(kueue, seed):
    day = Day(kueue, SeededCluster(seed, most_nodes=8))
    yield day
    day.clear()


def has_no_node(pod):
    conditions = pod["status"].get("conditions", [])
    return not pod["spec"].get("nodeName") and any(each.get("reason") == "Unschedulable" for each in conditions)


class Day:
    def __init__(self, kueue, seeded):
        self.kueue, self.api, self.seeded = kueue, kueue.cluster.api, seeded
        self.services = [work for work in seeded.work if work.kind == "Deployment"]
        self.batch = [work for work in seeded.work if work.kind != "Deployment"]

    def items(self, kind):
        return [obj for namespace in self.seeded.namespaces for obj in self.api.items(kind, namespace)]

    def pods(self, work, name=None):
        pods = self.api.items("Pod", work.namespace, f"app={name or work.name}")
        return [pod for pod in pods if "deletionTimestamp" not in pod["metadata"]]

    def runs(self, work, name=None):
        """Whether all its pods run, once the scheduler has placed each or found no node for it."""

        def is_decided(pod):
            return is_ready(pod) or has_no_node(pod)

        wait_for(lambda: sum(map(is_decided, self.pods(work, name))) == len(work.nodes), f"the pods of {work}", 60)
        return all(map(is_ready, self.pods(work, name)))

    def run_module(self, module, **args):
        result = ModuleProcess(module, {"kubeconfig": str(self.kueue.cluster.kubeconfig), **args}).result()
        assert not result["failed"], result.get("text", result)
        return result

    def start_the_control(self):
        """What the scheduler finds no room for, as it packs in its own way, is no part of the day."""
        self.api.create_all([*map(make.namespace, self.seeded.namespaces), *self.seeded.nodes])
        for work in self.seeded.work:
            obj = self.api.create(work.manifest())
            if work.kind != "CronJob" and not self.runs(work):
                self.api.request("DELETE", self.api.path(work.kind, work.namespace, work.name), _BACKGROUND)
                wait_for(lambda work=work: not self.pods(work), f"the pods of {obj['metadata']['name']} to go")
                (self.services if work.kind == "Deployment" else self.batch).remove(work)

    def survey(self):
        files = self.run_module("kueue_survey_info", namespaces=self.seeded.namespaces)["proposal"]
        return list(filter(None, yaml.safe_load_all(files["queues.yml"]))), yaml.safe_load(files["vars.yml"])

    def roll_out(self):
        objects, variables = self.survey()
        before = {pod["metadata"]["uid"] for pod in self.items("Pod") if is_ready(pod)}
        self.run_module("kueue_queues", objects=objects)
        self.kueue.catch_up()
        args = {name.removeprefix("kueue_import_"): value for name, value in variables.items() if "_import_" in name}
        args |= {"dry_run": False, "webhook_exemption": True, "future_work": True, "accept_risks": ["spread"]}
        self.run_module("kueue_import", **args | {"on_error": "stop"})
        assert before <= {pod["metadata"]["uid"] for pod in self.items("Pod") if is_ready(pod)}
        assert self.survey()[0] == []

    def fill_the_queues(self):
        """No Job that Kueue starts may be left without nodes that can run it."""
        copies = [(work, f"{work.name}-copy-{index}") for index in range(COPIES) for work in self.batch]
        jobs = [self.api.create(work.as_job(name, {QUEUE: "main"})) for work, name in copies]
        self.kueue.catch_up()
        specs = [self.api.fresh(job)["spec"] for job in jobs]
        for (work, name), spec in zip(copies, specs, strict=True):
            if not spec["suspend"]:
                selector = spec["template"]["spec"].get("nodeSelector", {})
                assert self.seeded.room_for(work, selector) >= len(work.nodes), f"{name} got {selector}"
        print(f"{sum(spec['suspend'] for spec in specs)} of {len(specs)} copies wait")

    def restart_the_services(self):
        """Kueue must admit each one's next pod although batch work waits."""
        for work in self.services:
            stamp = {"metadata": {"labels": {"restarted": "true"}}}
            self.api.patch(self.api.get(work.kind, work.namespace, work.name), {"spec": {"template": stamp}})

        def is_past_kueue(work):
            """Batch pods may have split up the room on the nodes, as they could before."""
            return self.has_rolled(work) or any(map(has_no_node, self.pods(work)))

        for work in self.able_to_roll():
            wait_for(lambda work=work: is_past_kueue(work), f"Kueue to admit the new pods of {work}", 60)
        print(f"{sum(map(self.has_rolled, self.able_to_roll()))} of {len(self.able_to_roll())} services have rolled")

    def able_to_roll(self):
        """Where services leave no room on a service's nodes, it could not roll before either."""
        pods = sum(len(work.nodes) + 1 for work in self.services)
        return [work for work in self.services if self.seeded.room_for(work) >= pods]

    def has_rolled(self, work):
        pods = self.pods(work)
        return len(pods) == len(work.nodes) and all(
            is_ready(p) and "restarted" in p["metadata"]["labels"] for p in pods
        )

    def end(self, kind):
        for namespace in self.seeded.namespaces:
            self.api.request("DELETE", self.api.path(kind, namespace), _BACKGROUND)
        owner = {"Deployment": "ReplicaSet"}.get(kind, kind)

        def is_left(obj):
            return any(ref["kind"] == owner for ref in obj["metadata"].get("ownerReferences", []))

        wait_for(
            lambda: not any(map(is_left, [*self.items("Pod"), *self.items("Workload")])), f"each {kind} to end", 90
        )

    def submit_again(self):
        """Each is admitted beside the services, and runs unless they are on its nodes and leave it no room."""
        for work in self.batch:
            name = f"{work.name}-again"
            job = self.api.create(work.as_job(name, {QUEUE: "main"}))
            wait_for(lambda job=job: not self.api.fresh(job)["spec"]["suspend"], f"{work} to be admitted", 60)
            selector = self.api.fresh(job)["spec"]["template"]["spec"].get("nodeSelector", {})
            assert self.seeded.room_for(work, selector) >= len(work.nodes), f"{work} got {selector}"
            shared = {pod["spec"].get("nodeName") for each in self.services for pod in self.pods(each)}
            if not self.runs(work, name) and shared.isdisjoint(self.seeded.nodes_for(work, selector)):
                # The scheduler may have judged it before it saw the last Job's pods go.
                wait_for(lambda work=work, name=name: self.runs(work, name), f"{work} to run", 60)
            print(f"{name} {'runs' if self.runs(work, name) else 'waits for room that services have'}")
            self.end("Job")

    def add_a_pool(self):
        """The edit for it passes the gate of kueue_queues, and is the last. There is none if no queue may list it."""
        self.api.create(self.seeded.node_of_a_new_pool())
        if objects := self.survey()[0]:
            self.run_module("kueue_queues", objects=objects)
        print(f"{len(objects)} objects change for a new pool")
        assert self.survey()[0] == []

    def clear(self):
        for kind in ("CronJob", "Job", "Deployment"):
            self.end(kind)
        wait_for(lambda: not any(map(is_admitted, self.items("Workload"))), "the Workloads to go", 60)
        delete_declared(self.api)
        declared = "scheduling.batchops.io/created-by"
        wait_for(lambda: not self.api.items("ResourceFlavor", selector=declared), "the queues to go", 60)
        for node in self.seeded.nodes:
            self.api.delete(node)


@pytest.mark.parametrize("seed", SEEDS)
def test_work_that_ran_before_runs_after(day):
    day.start_the_control()
    day.roll_out()
    day.fill_the_queues()
    day.restart_the_services()
    day.end("Job")
    for work in day.able_to_roll():
        wait_for(lambda work=work: day.has_rolled(work), f"{work} to roll", 60)
    day.submit_again()
    day.add_a_pool()
