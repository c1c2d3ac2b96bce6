import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from sandbox.commands import sealed_environment
from sandbox.processes import wait_for
from sandbox.proxy import Reply, Reset, refusal
from tests.integration.volcano.listener import SOURCE, Listener
from tests.unit.volcano import builders as build
from tests.unit.volcano.builders import on, task

EXPIRED = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old resource version"}}


@pytest.fixture
def listen(scene, proxy):
    @contextmanager
    def listen(**args):
        with Listener(kubeconfig=str(proxy.kubeconfig), namespaces=[scene.ns], **args) as listener:
            wait_for(lambda: len(proxy.watches) == 4, "the watches")
            yield listener

    return listen


@contextmanager
def outage(proxy, *, expire, then=lambda call: call.forward()):
    """No watch runs inside the block. With `expire`, the server then has no history to replay."""
    over, listed = threading.Event(), threading.Event()

    def intercept(call):
        if not over.is_set():
            raise Reset
        if not call.is_watch:
            listed.set()
        elif expire and not listed.is_set():
            return Reply(200, json.dumps(EXPIRED).encode() + b"\n")
        return then(call)

    proxy.intercept = intercept
    proxy.cut_watches()
    wait_for(lambda: not proxy.watches, "the cut")
    yield
    over.set()
    # There may be more: the proxy notices that a client has left only when it next has something to pass on.
    wait_for(lambda: len(proxy.watches) >= 4 and (listed.is_set() or not expire), "new watches")


def brief(events):
    return [(event["event"], event["pod"], event["action"]) for event in events]


def test_each_event_with_its_action_and_none_for_the_first_list(api, scene, listen):
    policies = [on(137, "RestartJob"), on("PodEvicted", "AbortJob"), on("Unknown", "TerminateJob")]
    job = scene.job(*policies, tasks=[task("worker", 4), task("ps", 1, on("TaskCompleted", "CompleteJob"))])
    workers, [ps] = scene.pods(job, 4), scene.pods(job, 1, task="ps")
    scene.set_pod(workers[3], "Failed", 1)
    group = api.create(build.pod_group(job, "Running"))
    api.create(build.command(job, "ResumeJob", "earlier"))
    with listen() as listener:
        scene.set_pod(workers[0], "Failed", 137)
        api.delete(workers[1])
        scene.set_pod(workers[2], "Running", restarts=3)
        scene.set_pod(ps, "Succeeded", 0)
        api.patch(group, {"status": {"phase": "Unknown"}})
        api.create(build.command(job, "AbortJob"))
        events = listener.until("CommandIssued")
    assert brief(events) == [
        ("PodFailed", "train-worker-0", "RestartJob"),
        ("PodEvicted", "train-worker-1", "AbortJob"),
        ("TaskFailed", "train-worker-2", "SyncJob"),
        ("TaskCompleted", "train-ps-0", "CompleteJob"),
        ("Unknown", None, "TerminateJob"),
        ("CommandIssued", None, "AbortJob"),
    ]
    assert (events[0]["exit_code"], events[0]["next_phase"], events[0]["missed"]) == (137, "Restarting", False)


def test_out_of_sync_on_request_for_selected_jobs(scene, listen):
    other, job = scene.job(name="other"), scene.job(labels={"team": "a"})
    with listen(events=["OutOfSync"], label_selector="team=a") as listener:
        scene.set_phase(other, "Aborting")
        scene.set_phase(job, "Aborting")
        assert [(event["job"], event["phase"]) for event in listener.until("OutOfSync")] == [("train", "Aborting")]


@pytest.mark.parametrize("expire", [False, True])
def test_what_was_missed_comes_once(api, scene, proxy, listen, expire):
    job = scene.job(on("PodEvicted", "RestartJob"), tasks=[task(replicas=3)])
    pods = scene.pods(job, 3)
    with listen() as listener:
        scene.set_pod(pods[0], "Failed", 1)
        listener.until("PodFailed")
        with outage(proxy, expire=expire):
            api.delete(pods[1])
            scene.set_pod(pods[2], "Failed", 2)
        listener.until("PodFailed", 2)
        with outage(proxy, expire=expire):
            pass
        api.create(build.command(job, "AbortJob"))
        events = listener.until("CommandIssued")
    assert [(event["event"], event["exit_code"], event["missed"]) for event in events] == [
        ("PodFailed", 1, False),
        ("PodEvicted", None, expire),
        ("PodFailed", 2, expire),
        ("CommandIssued", None, False),
    ]


def test_a_cut_loses_neither_a_cause_nor_a_short_lived_command(api, scene, proxy, listen):
    job = scene.job(on("PodFailed", "RestartJob"))
    [pod] = scene.pods(job, 1)
    with listen(events=["PodFailed", "CommandIssued"]) as listener:
        with outage(proxy, expire=False):
            api.delete(scene.set_pod(pod, "Failed", 9))
            scene.set_phase(job, "Restarting", version=1)
            api.delete(api.create(build.command(job, "AbortJob")))
        events = listener.until("CommandIssued")
    assert [(event["action"], event["phase"]) for event in events] == [
        ("RestartJob", "Running"),
        ("AbortJob", "Restarting"),
    ]


def test_text_from_the_cluster_cannot_open_a_template(api, scene, listen):
    job = scene.job()
    with listen() as listener:
        api.create(build.command(job, "{{ 6 * 7 }}\n"))
        assert listener.until("CommandIssued")[0]["action"] == r"\x7b\x7b 6 * 7 }}\n"


@pytest.mark.parametrize(
    ("args", "message"),
    [({"events": ["PodLost"]}, "PodLost"), ({"namespaces": ["nowhere"]}, "does not exist"), ({}, "Could not watch")],
)
def test_it_stops_rather_than_stay_deaf(proxy, ns, args, message):
    proxy.intercept = lambda call: refusal(403) if call.is_watch else call.forward()
    with Listener(**{"kubeconfig": str(proxy.kubeconfig), "namespaces": [ns], **args}) as listener:
        assert message in str(wait_for(lambda: listener.error, "the error"))


def test_it_finds_its_code_with_no_collection_on_the_path(tmp_path):
    script = f"import asyncio, runpy; asyncio.run(runpy.run_path({str(SOURCE)!r})['main'](None, {{'colour': 1}}))"
    done = subprocess.run(
        [sys.executable, "-I", "-c", script], cwd=tmp_path, env=sealed_environment(), capture_output=True, text=True
    )
    assert "The options of volcano_jobs are not valid: colour" in done.stderr


@pytest.mark.parametrize("expire", [False, True])
def test_a_failure_is_not_lost_when_only_the_watch_of_jobs_breaks(scene, proxy, listen, expire):
    broken = []

    def break_once(call):
        if not call.is_watch or "/jobs?" not in call.path or broken:
            return call.forward()
        broken.append(call)
        time.sleep(0.5)  # the pod's changes are on their way by now
        return Reply(200, (json.dumps(EXPIRED).encode() if expire else b"cut off") + b"\n")

    with listen(events=["PodFailed"]) as listener:
        with outage(proxy, expire=False, then=break_once):
            [pod] = scene.pods(scene.job(on("PodFailed", "AbortJob")), 1)
            scene.set_pod(pod, "Failed", 1)
        assert [(event["action"], event["missed"]) for event in listener.until("PodFailed")] == [("AbortJob", expire)]
    assert broken


@pytest.mark.parametrize("status", [403, 503])
def test_a_server_that_is_starting_costs_no_event(api, scene, proxy, listen, status):
    job, refusals = scene.job(), [refusal(status)] * 4
    with listen() as listener:
        with outage(proxy, expire=False, then=lambda call: refusals.pop() if refusals else call.forward()):
            api.delete(api.create(build.command(job, "AbortJob")))
        assert [event["missed"] for event in listener.until("CommandIssued")] == [False]


def test_it_stops_once_a_permission_stays_lost(proxy, listen):
    with listen() as listener:
        proxy.intercept = lambda _call: refusal(403)
        proxy.cut_watches()
        assert "Could not watch" in str(wait_for(lambda: listener.error, "the error"))
