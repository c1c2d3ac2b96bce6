"""Explanations against what the real Kueue then does, on seeded scenes that share one manager."""

import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support import explain_scenes as scenes
from tests.support.accounts import reader
from tests.support.module_process import ModuleProcess
from tests.support.safety import conditions

pytestmark = [pytest.mark.xdist_group("real-kueue"), pytest.mark.timeout(3600)]

SCENES = int(os.environ.get("BATCHOPS_EXPLAIN_SCENES", "50"))
AT_ONCE = 100
FAIR_SHARING = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}


class Stage:
    """Plays many scenes at once. The work that runs is in a namespace of its own, which a team may not read."""

    def __init__(self, kueue, ns, played):
        self.kueue, self.api, self.ns, self.scenes = kueue, kueue.cluster.api, ns, played
        self.elsewhere = f"{ns}-running"

    def set_up(self):
        """Returns the Workloads as they then are."""
        api, ns = self.api, self.ns
        api.create_all([make.namespace(ns), make.namespace(self.elsewhere)])
        queues = [obj for scene in self.scenes for obj in scenes.queues_of(scene, ns)]
        self.queues = api.create_all(obj for obj in queues if obj["kind"] != "LocalQueue")
        running = api.create_all(obj for scene in self.scenes for obj in scenes.running_of(scene, self.elsewhere))
        api.create_all(obj for scene in self.scenes for obj in scenes.waiting_of(scene, ns))
        self.kueue.catch_up()
        # A ClusterQueue's status counts work that Kueue has not admitted itself only once some of that changes.
        for workload in {each["status"]["admission"]["clusterQueue"]: each for each in running}.values():
            api.patch(workload, {"metadata": {"annotations": {"example.com/touched": "true"}}})
        self.queues += api.create_all(obj for obj in queues if obj["kind"] == "LocalQueue")
        # What the waiting work preempts stops, as its pods would.
        workloads = self.settled()
        while preempted := [each for each in workloads if "Preempted" in conditions(each)]:
            self.delete(preempted)
            workloads = self.settled()
        second = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        wait_for(lambda: datetime.now(UTC) >= second, "the next second, since Kueue compares ages in whole ones")
        return workloads

    def settled(self):
        """The Workloads, once a further round of Kueue's scheduler changes no admission and no preemption."""
        before = None
        while True:
            self.kueue.catch_up()
            workloads = [each for ns in (self.ns, self.elsewhere) for each in self.api.items("Workload", ns)]
            now = [(each["metadata"]["uid"], conditions(each)) for each in workloads]
            if now == before:
                return workloads
            before = now

    def explain(self, kubeconfig=None, **args):
        args = {"kubeconfig": str(kubeconfig or self.kueue.cluster.kubeconfig), "namespaces": [self.ns], **args}
        result = ModuleProcess("kueue_explain_info", args).result()
        assert not result["failed"], result["msg"]
        return {entry["name"]: entry for entry in result["report"]["objects"]}

    def answers(self):
        """What Kueue has done with each job and each waiting Workload, by name."""
        workloads, found = self.settled(), {}
        marks = {
            each["metadata"]["name"]: str(each.get("status", {}).get("conditions"))
            for each in workloads
            if "Preempted" in conditions(each)
        }
        for workload in (each for each in workloads if each["metadata"]["namespace"] == self.ns):
            owner = workload["metadata"].get("ownerReferences", [workload["metadata"]])[0]
            assignments = workload.get("status", {}).get("admission", {}).get("podSetAssignments", [])
            found[owner["name"]] = {
                "admitted": "Admitted" in conditions(workload),
                "flavors": [each["flavors"] for each in assignments],
                "preempted": sorted(name for name, mark in marks.items() if workload["metadata"]["uid"] in mark),
            }
        return found

    def starting_when_idle(self, names):
        """Of the work with these names, that which gets quota when it is alone and no queue is on hold."""
        self.clear_work()
        for queue in self.queues:
            if queue["spec"].get("stopPolicy") == "Hold":
                self.api.patch(queue, {"spec": {"stopPolicy": "None"}})
        work = [[scenes.manifest_of(s, self.ns), *scenes.waiting_of(s, self.ns, back_off=False)] for s in self.scenes]
        work = [[obj for obj in each if obj["metadata"]["name"] in names] for each in work]
        started = set()
        for turn in range(max(map(len, work))):
            self.api.create_all(each[turn] for each in work if turn < len(each))
            started |= {name for name, answer in self.answers().items() if answer["flavors"]}
            self.clear_work()
        return started

    def clear_work(self):
        def clear(kind, ns):
            self.api.request("DELETE", f"{self.api.path(kind, ns)}?propagationPolicy=Background")
            return not self.api.items(kind, ns)

        for kind, ns in (
            ("Job", self.ns),
            ("PyTorchJob", self.ns),
            ("Workload", self.ns),
            ("Workload", self.elsewhere),
        ):
            wait_for(partial(clear, kind, ns), "the work to go", 300, pause=0.5)

    def delete(self, objects):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.api.delete, objects))


def play(kueue, ns, seeds):
    """Yield each explanation that was given, with the account and the question, and with what Kueue did."""
    stage = Stage(kueue, ns, [scenes.explain_scene(seed) for seed in seeds])
    before = {each["metadata"]["name"]: conditions(each) for each in stage.set_up()}
    evicted = {name for scene in stage.scenes for name in scenes.evicted_in(scene)}
    accounts = {"all": None, "queues": reader(kueue.cluster, ns, queues=True), "namespace": reader(kueue.cluster, ns)}
    manifests = [scenes.manifest_of(scene, ns) for scene in stage.scenes]
    said = {(account, "manifest"): stage.explain(config, objects=manifests) for account, config in accounts.items()}
    stage.api.create_all(manifests)
    answers = stage.answers()
    said |= {(account, "waiting"): stage.explain(config) for account, config in accounts.items()}
    # Admitted work that a new job has preempted waits too, once its pods have stopped.
    stopping = {name for answer in answers.values() for name in answer["preempted"]} & answers.keys()
    for account in accounts:
        assert {said[account, "waiting"].pop(name)["code"] for name in stopping} <= {"evicted"}
    assert (
        said["all", "waiting"].keys() == {name for name, answer in answers.items() if not answer["admitted"]} - stopping
    )
    when_idle = stage.starting_when_idle({name for name, answer in answers.items() if not answer["flavors"]})
    stage.delete(reversed(stage.queues))
    for name, answer in answers.items():
        answer["starts_when_idle"] = name in when_idle
    for question, entries in said.items():
        for name, entry in entries.items():
            yield question, entry, scenes.is_right(entry, answers[name], evicted), answers[name]
    record(stage.scenes, before, answers)


def record(played, before, answers):
    """Keep Kueue's answers for the scenes that it left as they were set up, and which can so be made again."""
    if folder := os.environ.get("BATCHOPS_EXPLAIN_RECORD"):
        with Path(folder, "scenes.jsonl").open("a") as file:
            for scene in played:
                running = [f"{scene['name']}-r{n}" in before for n in range(len(scene["running"]))]
                waiting = [
                    "QuotaReserved" not in before.get(f"{scene['name']}-w{n}", {"QuotaReserved"})
                    for n in range(len(scene["waiting"]))
                ]
                if all(running) and all(waiting):
                    print(
                        json.dumps({"scene": scene, "kueue": answers[scene["name"]]}, separators=(",", ":")), file=file
                    )


@pytest.mark.parametrize("sharing", ["classic", "fair"])
def test_no_verdict_is_wrong(real_manager, sharing):
    if real_manager.cluster.kueue != "v1beta2":
        pytest.skip("the scenes are written in v1beta2")
    real_manager.run(**(FAIR_SHARING if sharing == "fair" else {}))
    api = real_manager.cluster.api
    shared = api.create_all(scenes.SHARED)
    seeds = range(SCENES, SCENES + max(SCENES // 10, 20)) if sharing == "fair" else range(SCENES)
    counts, wrong = Counter(), []
    for first in range(0, len(seeds), AT_ONCE):
        for question, entry, is_right, answer in play(real_manager, f"{sharing}-{first}", seeds[first:][:AT_ONCE]):
            counts[*question, entry["verdict"]] += 1
            if not is_right:
                wrong.append(f"{question}: {entry}, but Kueue did {answer}")
                print(wrong[-1])
    for obj in shared:
        api.delete(obj)
    wait_for(
        lambda: not any(api.get(obj["kind"], None, obj["metadata"]["name"]) for obj in shared), "the flavors to go"
    )
    print(sorted(counts.items()))
    assert wrong == []
    with_all_rights = {key: count for key, count in counts.items() if key[0] == "all"}
    unknown = sum(count for key, count in with_all_rights.items() if key[2] == "unknown")
    assert sharing == "fair" or unknown <= 0.05 * sum(with_all_rights.values())
