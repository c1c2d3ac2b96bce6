"""Our predictions against Volcano's own controller. The cases are those on which v1.7.0 and v1.15.1 agree."""

import shutil
import threading
from contextlib import suppress

import pytest
from ansible_collections.batchops.scheduling.plugins.filter.volcano_action import volcano_action

from sandbox.api import RefusedError
from sandbox.cluster import Cluster
from sandbox.processes import wait_for
from tests.integration.volcano.listener import Listener
from tests.integration.volcano.scene import JOB, POD_GROUP
from tests.support.volcano_controller import require_volcano_controller, volcano_controller
from tests.unit.volcano import builders as build
from tests.unit.volcano.builders import on, task


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_volcano_controller()
    with Cluster(tmp_path_factory.mktemp("volcano"), kueue=None) as started, volcano_controller(started):
        yield started
    shutil.rmtree(started.folder / "etcd")


class Stage:
    """One real job, with the test as its scheduler and kubelet."""

    def __init__(self, scene):
        self.scene, self.api, self.ns = scene, scene.api, scene.ns
        self.starts_pods = True

    def tend(self):
        for group in self.api.items(POD_GROUP, self.ns):
            if group.get("status", {}).get("phase", "Pending") == "Pending":
                self.api.patch(group, {"status": {"phase": "Inqueue"}})
        for pod in self.api.items("Pod", self.ns):
            if self.starts_pods and pod["status"]["phase"] == "Pending":
                self.scene.set_pod(pod, "Running")

    def launch(self, *policies, of_worker=(), **spec):
        tasks = [task("ps", 1, minAvailable=1), task("worker", 2, *of_worker, minAvailable=2)]
        self.scene.job(*policies, phase=None, tasks=tasks, **spec)
        return self.await_running()

    def await_running(self):
        wait_for(lambda: self.phase == "Running" and self.job["status"].get("running") == 3, "three running pods")
        return self.job

    @property
    def job(self):
        return self.api.get(JOB, self.ns, "train")

    @property
    def phase(self):
        return self.job.get("status", {}).get("state", {}).get("phase")

    def pod(self, name):
        return self.api.get("Pod", self.ns, f"train-{name}")

    def pod_uids(self):
        return {pod["metadata"]["uid"] for pod in self.api.items("Pod", self.ns)}

    def compare(self, predicted, cause, pods_after=()):
        """Cause the event, and check the job's next phase, where it settles, its retries and which pods are left."""
        self.starts_pods, before, uids = False, self.job, self.pod_uids()
        changes = self.api.watch(JOB, self.ns, before["metadata"]["resourceVersion"], seconds=60)
        cause()
        statuses = (change["object"]["status"] for change in changes)
        counted = ("state", "running", "failed", "succeeded", "version")
        first = next(s for s in statuses if any(s.get(key) != before["status"].get(key) for key in counted))
        if first["state"]["phase"] == before["status"]["state"]["phase"] != predicted["next_phase"]:
            first = next(s for s in statuses if s["state"]["phase"] != first["state"]["phase"])
        assert first["state"]["phase"] == predicted["next_phase"]
        wait_for(lambda: self.phase == predicted["settles_in"], predicted["settles_in"], 30)
        retries = self.job["status"].get("retryCount", 0) - before["status"].get("retryCount", 0)
        assert retries == predicted["spends_retry"]
        # In a final phase, the next sync deletes the pods that still run.
        spares_running = predicted["deletes"] == "none" and predicted["settles_in"] not in ("Completed", "Failed")
        survivors = sorted(
            p for p in pods_after if predicted["deletes"] != "all" and (spares_running or p != "Running")
        )
        wait_for(lambda: self.survivors(uids) == survivors, f"the surviving pods to be {survivors}", 30)

    def survivors(self, uids):
        pods = self.api.items("Pod", self.ns)
        return sorted(pod["status"]["phase"] for pod in pods if pod["metadata"]["uid"] in uids)


@pytest.fixture
def stage(scene):
    stage, over = Stage(scene), threading.Event()

    def tend():
        while not over.wait(0.05):
            with suppress(RefusedError):
                stage.tend()

    thread = threading.Thread(target=tend)
    thread.start()
    yield stage
    over.set()
    thread.join()


@pytest.fixture
def steer(run_module, ns):
    return lambda state, **args: run_module(
        "volcano_job", namespace=ns, name="train", state=state, wait_timeout=60, **args
    )


@pytest.mark.parametrize("state", ["suspended", "running", "restarted", "terminated", "completed"])
def test_each_state_ends_as_planned(stage, steer, state):
    stage.launch(on("PodEvicted", "TerminateJob") if state == "suspended" else on(1, "AbortJob"))
    uids = stage.pod_uids()
    if state == "running":
        steer("suspended")
    planned, done = steer(state, token="a", check=True, diff=True), steer(state, token="a", diff=True)
    assert (done["failed"], done["changed"], done["diff"]) == (False, True, planned["diff"])
    assert stage.phase == planned["report"]["objects"][0]["expected_phase"]
    assert not uids & stage.pod_uids()
    assert not steer(state, token="a")["changed"]


def test_the_third_resume_is_refused_and_would_indeed_fail_the_job(stage, steer):
    stage.launch()
    for _ in range(2):
        assert [steer(state)["failed"] for state in ("suspended", "running")] == [False, False]
    assert steer("suspended")["report"]["warnings"]
    assert "maxRetry" in steer("running")["msg"]
    assert stage.phase == "Aborted"
    assert steer("running", force=True, check=True)["report"]["objects"][0]["expected_phase"] == "Failed"
    assert steer("running", force=True)["failed"]
    assert stage.phase == "Failed"


@pytest.mark.parametrize(
    ("first", "action"),
    [
        *((None, action) for action in ("AbortJob", "RestartJob", "TerminateJob", "CompleteJob")),
        *(("suspended", action) for action in ("ResumeJob", "RestartJob", "TerminateJob")),
        ("terminated", "ResumeJob"),
    ],
)
def test_commands(stage, steer, first, action):
    stage.launch()
    if first:
        steer(first)
    command = build.command(stage.job, action)
    stage.compare(volcano_action(stage.job, new=command), lambda: stage.api.create(command))


@pytest.mark.parametrize(
    ("of_job", "of_worker", "spec", "pod", "exit_code", "action"),
    [
        ([on("PodFailed", "RestartJob")], [], {}, "worker-0", 1, "RestartJob"),
        ([on("PodFailed", "RestartJob")], [], {"maxRetry": 1}, "worker-0", 1, "RestartJob"),
        ([on("PodFailed", "RestartJob")], [on("PodFailed", "AbortJob")], {}, "worker-0", 1, "AbortJob"),
        ([on("PodFailed", "CompleteJob")], [on("PodFailed", "AbortJob")], {}, "ps-0", 1, "CompleteJob"),
        ([on(3, "TerminateJob"), on("PodFailed", "AbortJob")], [], {}, "worker-0", 3, "TerminateJob"),
        ([on("PodFailed", "AbortJob"), on(3, "TerminateJob")], [], {}, "worker-0", 3, "AbortJob"),
        ([on(3, "TerminateJob")], [], {}, "worker-0", 4, "SyncJob"),
        ([on("TaskCompleted", "CompleteJob")], [], {}, "ps-0", 0, "CompleteJob"),
        ([on("TaskCompleted", "CompleteJob")], [], {}, "worker-0", 0, "SyncJob"),
        ([on("*", "AbortJob")], [], {}, "ps-0", 0, "AbortJob"),
        ([], [], {"minSuccess": 1}, "worker-0", 0, "SyncJob"),
        ([on(["PodFailed", "PodEvicted"], "RestartJob")], [], {}, "worker-1", None, "RestartJob"),
        ([], [on("PodEvicted", "TerminateJob")], {}, "worker-1", None, "TerminateJob"),
        ([], [], {"minAvailable": 2}, "worker-1", None, "SyncJob"),
    ],
)
def test_what_if_comes_true(stage, run_module, of_job, of_worker, spec, pod, exit_code, action):
    stage.launch(*of_job, of_worker=of_worker, **spec)
    what_if = {"pod": f"train-{pod}", "exit_code": exit_code}
    [predicted] = run_module("volcano_job_info", namespace=stage.ns, what_if=what_if)["what_if"]
    assert predicted["action"] == action
    if exit_code is None:
        stage.compare(predicted, lambda: stage.api.delete(stage.pod(pod)), ["Running"] * 2)
    else:
        phase = "Failed" if exit_code else "Succeeded"
        stage.compare(
            predicted, lambda: stage.scene.set_pod(stage.pod(pod), phase, exit_code), ["Running", "Running", phase]
        )


@pytest.mark.parametrize("restarted", [False, True])
def test_unknown_matches_only_until_the_first_kill(stage, steer, restarted):
    stage.launch(on("Unknown", "AbortJob"))
    if restarted:
        steer("restarted", token="a")
    job, [group] = stage.await_running(), stage.api.items(POD_GROUP, stage.ns)
    predicted = volcano_action(job, "Unknown")
    assert predicted["action"] == ("SyncJob" if restarted else "AbortJob")

    def split():
        stage.api.patch(group, {"status": {"phase": "Unknown"}})
        if restarted:  # a sync alone writes nothing that could be waited for
            stage.scene.set_pod(stage.pod("worker-0"), "Succeeded", 0)

    stage.compare(predicted, split, ["Running", "Running", "Succeeded" if restarted else "Running"])


def test_the_stream_tells_the_cause_of_a_restart_from_its_victims(stage, proxy):
    stage.launch(on("PodFailed", "RestartJob"), on("PodEvicted", "RestartJob"), maxRetry=9)
    with Listener(kubeconfig=str(proxy.kubeconfig), namespaces=[stage.ns]) as listener:
        wait_for(lambda: len(proxy.watches) == 4, "the watches")
        stage.scene.set_pod(stage.pod("worker-0"), "Failed", 7)
        wait_for(lambda: stage.job["status"].get("retryCount"), "the restart")
        job = stage.await_running()
        stage.api.create(build.command(job, "SyncJob"))
        acted = [event for event in listener.until("CommandIssued") if event["action"] != "SyncJob"]
    assert [(event["event"], event["exit_code"], event["action"]) for event in acted] == [
        ("PodFailed", 7, "RestartJob")
    ]
    assert job["status"]["retryCount"] == 1
