"""The model of admission against the real Kueue, on seeded cohorts that share one manager.

It compares the flavors, the victims and the reasons, with and without fair sharing, and whether the Workload starts
once the cohort is idle. Topologies, checks and partial admission are not in the scenes.

BATCHOPS_ADMISSION_SCENES is the number of scenes, and BATCHOPS_ADMISSION_RECORD names a folder that gets Kueue's
answers. CI replays tests/unit/admission/kueue_answers.jsonl, which has answers of Kueue at commit ff69552. To add a
scene, copy its line from the recorded classic.jsonl.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support.cohort_scenes import FLAVORS, disagreement, queue_objects, seeded_scene

pytestmark = pytest.mark.xdist_group("real-kueue")
SCENES = int(os.environ.get("BATCHOPS_ADMISSION_SCENES", "40"))
FAIR_SHARING = {"fairSharing": {"preemptionStrategies": ["LessThanOrEqualToFinalShare", "LessThanInitialShare"]}}


class Stage:
    """Plays many scenes at once, in one namespace."""

    def __init__(self, kueue, namespace, scenes):
        self.kueue, self.api, self.ns, self.scenes = kueue, kueue.cluster.api, namespace, scenes
        self.left = []

    def play(self):
        """What Kueue does in each scene, and then once the running work is gone."""
        api, scenes = self.api, self.scenes
        made = api.create_all([make.namespace(self.ns), *FLAVORS])[1:]
        made += api.create_all(obj for scene in scenes for obj in queue_objects(scene))
        new = api.create_all(self.new_workload(scene) for scene in scenes if scene["new"]["created"] == 0)
        self.await_next_second()
        running = api.create_all(obj for scene in scenes for obj in self.running_workloads(scene))
        self.await_next_second()
        new += api.create_all(self.new_workload(scene) for scene in scenes if scene["new"]["created"] == 1)
        self.kueue.catch_up()
        # Only now do the new Workloads reach their ClusterQueues.
        made += api.create_all(make.local_queue(self.ns, each["name"], f"{each['name']}-q0") for each in scenes)
        answers = self.settled_answers()
        # Kueue gives no new turn when work with no LocalQueue goes, so the new Workloads arrive again.
        self.delete([*new, *running])
        new = api.create_all(map(self.new_workload, scenes))
        for answer, idle in zip(answers, self.settled_answers(), strict=True):
            answer |= {"starts_when_idle": bool(idle["flavors"]), "message_when_idle": idle["message"]}
        self.left = [*new, *reversed(made)]
        return answers

    def clear(self):
        """A flavor goes last, since Kueue keeps it while a ClusterQueue names it."""
        self.delete(self.left)
        names = [each["metadata"]["name"] for each in FLAVORS]
        wait_for(lambda: not any(self.api.get("ResourceFlavor", None, name) for name in names), "the flavors to go")

    def await_next_second(self):
        """Kueue compares the ages of Workloads in whole seconds."""
        second = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        wait_for(lambda: datetime.now(UTC) >= second, "the next second")

    def delete(self, objects):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.api.delete, objects))

    def workload(self, name, queue, priority, pod_sets):
        spec = {"queueName": queue, "priority": priority, "podSets": []}
        for index, each in enumerate(pod_sets):
            requests = {resource: str(amount) for resource, amount in each["requests"].items() if resource != "pods"}
            template = {"spec": make.pod_spec(requests, **each["spec"])}
            spec["podSets"].append({"name": f"p{index}", "count": each["count"], "template": template})
        return {"kind": "Workload", "metadata": make.metadata(self.ns, name), "spec": spec}

    def new_workload(self, scene):
        return self.workload(scene["name"], scene["name"], scene["new"]["priority"], scene["new"]["pod_sets"])

    def running_workloads(self, scene):
        """They name no LocalQueue that exists, so none is admitted again."""
        start = datetime.now(UTC) - timedelta(minutes=2)
        for index, work in enumerate(scene["running"]):
            pod_set = {"count": 1, "requests": work["usage"], "spec": {}}
            flavors = dict.fromkeys(work["usage"], work["flavor"])
            assignment = {"name": "p0", "count": 1, "flavors": flavors, "resourceUsage": work["usage"]}
            admission = {"clusterQueue": f"{scene['name']}-{work['queue']}", "podSetAssignments": [assignment]}
            since = (start + timedelta(seconds=index)).strftime("%Y-%m-%dT%H:%M:%SZ")
            true = {"status": "True", "reason": "Test", "message": "", "lastTransitionTime": since}
            types = ["QuotaReserved", "Admitted", *(["Evicted"] if work["evicted"] else [])]
            status = {"admission": admission, "conditions": [{"type": name, **true} for name in types]}
            yield self.workload(f"{scene['name']}-{index}", "none", work["priority"], [pod_set]) | {"status": status}

    def settled_answers(self):
        """The answers, once a further round of Kueue's scheduler changes no admission and no preemption."""
        decided = None
        while True:
            self.kueue.catch_up()
            workloads = {each["metadata"]["name"]: each for each in self.api.items("Workload", self.ns)}
            answers = [_answer(scene, workloads) for scene in self.scenes]
            earlier, decided = decided, [(each["flavors"], each["preempted"]) for each in answers]
            if decided == earlier:
                return answers


def _answer(scene, workloads):
    new = workloads[scene["name"]]
    assignments = new.get("status", {}).get("admission", {}).get("podSetAssignments", [])
    running = (workloads.get(f"{scene['name']}-{index}", {}) for index in range(len(scene["running"])))
    return {
        "flavors": [each["flavors"] for each in assignments],
        "preempted": [index for index, each in enumerate(running) if _condition(each, "Preempted")],
        "message": "" if assignments else _condition(new, "QuotaReserved").get("message", ""),
    }


def _condition(workload, name):
    return next((each for each in workload.get("status", {}).get("conditions", []) if each["type"] == name), {})


@pytest.mark.parametrize("sharing", ["classic", "fair"])
def test_kueue_does_what_the_model_says(real_manager, sharing):
    if real_manager.cluster.kueue != "v1beta2":
        pytest.skip("the scenes are written in v1beta2")
    is_fair = sharing == "fair"
    real_manager.run(**(FAIR_SHARING if is_fair else {}))
    seeds = range(SCENES, SCENES + SCENES // 4) if is_fair else range(SCENES)
    scenes = [seeded_scene(seed) for seed in seeds]
    stage = Stage(real_manager, f"scenes-{sharing}", scenes)
    played = list(zip(scenes, stage.play(), strict=True))
    if folder := os.environ.get("BATCHOPS_ADMISSION_RECORD"):
        lines = (json.dumps({"scene": scene, "kueue": answer}, separators=(",", ":")) for scene, answer in played)
        Path(folder, f"{sharing}.jsonl").write_text("\n".join(lines) + "\n")
    stage.clear()
    differences = (disagreement(scene, answer, fair_sharing=is_fair) for scene, answer in played)
    assert list(filter(None, differences)) == []
