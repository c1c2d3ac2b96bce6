import os
import signal
import time

import pytest

from sandbox.processes import wait_for
from sandbox.proxy import Reset, refusal
from tests.unit.volcano import builders as build

RESTART = {"state": "restarted", "token": "a"}


@pytest.fixture
def start(start_module, ns):
    def start(**args):
        target = {} if {"label_selector", "jobs"} & args.keys() else {"name": "train"}
        return start_module("volcano_job", **{"namespace": ns, "wait_timeout": 60, **target, **args})

    return start


@pytest.fixture
def run(start):
    return lambda **args: start(**args).result()


def await_looks(cluster, count=3):
    """Let the module poll a few times, so that it would have acted by now."""
    mark = cluster.audit_mark()
    wait_for(lambda: sum("/commands?" in r["requestURI"] for r in cluster.requests_since(mark)) >= count, "polls")


def claims(scene, job):
    return scene.api.fresh(job)["metadata"].get("annotations", {})


@pytest.mark.parametrize(
    ("args", "before", "action", "through", "end"),
    [
        ({"state": "suspended"}, "Running", "AbortJob", "Aborting", "Aborted"),
        ({"state": "running"}, "Aborted", "ResumeJob", "Pending", "Running"),
        (RESTART, "Running", "RestartJob", "Restarting", "Running"),
        ({"state": "terminated"}, "Pending", "TerminateJob", "Terminating", "Terminated"),
        ({"state": "completed"}, "Running", "CompleteJob", "Completing", "Completed"),
    ],
)
def test_plan_apply_and_no_second_write(cluster, scene, start, run, args, before, action, through, end):
    job, mark = scene.job(phase=before), cluster.audit_mark()
    planned = run(**args, check=True, diff=True)
    assert (planned["changed"], planned["report"]["changes"]) == (True, 1)
    assert cluster.writes_since(mark) == []

    module = start(**args, diff=True)
    assert scene.await_command()["target"]["uid"] == job["metadata"]["uid"]
    assert scene.consume() == action
    await_looks(cluster, 2)
    scene.set_phase(job, through, retryCount=int(end == "Running"))
    await_looks(cluster, 2)
    scene.set_phase(job, end)
    done = module.result()
    assert (done["failed"], done["changed"], done["report"]["objects"][0]["phase"]) == (False, True, end)
    assert (done["diff"], done["summary"]) == (planned["diff"], planned["summary"])
    written = [write.split("?")[0].split(f"{scene.ns}/")[1] for write in cluster.writes_since(mark)]
    assert written == (["jobs/train", "commands"] if args is RESTART else ["commands"])

    mark = cluster.audit_mark()
    assert [run(**args, check=check)["changed"] for check in (True, False)] == [False, False]
    assert cluster.writes_since(mark) == []


def test_an_equal_pending_command_is_enough_and_is_not_ours_to_withdraw(scene, run):
    scene.api.create(build.command(scene.job(), "AbortJob"))
    assert not run(state="suspended", wait=False)["changed"]
    assert "not ours" in run(state="suspended", wait_timeout=0)["msg"]
    assert "AbortJob is pending" in run(state="running")["msg"]
    assert scene.sent() == [("train", "AbortJob")]


def test_each_token_restarts_once(scene, run):
    job = scene.job(maxRetry=9)
    for count, token in enumerate("ab", 1):
        assert [run(state="restarted", token=token, wait=False)["changed"] for _ in range(2)] == [True, False]
        assert scene.consume() == "RestartJob"
        scene.set_phase(job, "Running", retryCount=count)
    assert not run(**RESTART)["changed"]
    assert scene.sent() == []


def test_racing_runs_restart_once(cluster, scene, start):
    scene.job()
    mark = cluster.audit_mark()
    results = [module.result() for module in [start(**RESTART, wait=False) for _ in range(4)]]
    assert sorted((result["failed"], result["changed"]) for result in results) == [(False, False)] * 3 + [(False, True)]
    assert sum(write.startswith("create") for write in cluster.writes_since(mark)) == 1


def test_the_last_retry_is_refused_and_force_does_not_call_failed_a_success(scene, start, run):
    job = scene.job(phase="Aborted", status={"retryCount": 2})
    assert "maxRetry (3" in run(state="running")["msg"]
    assert scene.sent() == []
    module = start(state="running", force=True)
    scene.consume()
    scene.set_phase(job, "Failed", retryCount=3)
    forced = module.result()
    assert (forced["failed"], forced["changed"]) == (True, True)
    assert "used up maxRetry" in forced["msg"]


def test_a_suspension_with_no_way_back_warns(scene, run):
    scene.job(status={"retryCount": 2})
    assert "cannot be resumed" in run(state="suspended", check=True)["report"]["warnings"][0]


def test_restarting_is_waited_out_before_an_abort(cluster, scene, start):
    job = scene.job(phase="Restarting", status={"retryCount": 1})
    module = start(state="suspended", wait=False)
    await_looks(cluster)
    assert scene.sent() == []
    scene.set_phase(job, "Pending")
    assert module.result()["changed"]
    assert scene.sent() == [("train", "AbortJob")]


def test_a_timeout_withdraws_the_command_and_frees_the_token(scene, run):
    job = scene.job()
    result = run(**RESTART, wait_timeout=0)
    assert (result["failed"], result["changed"]) == (True, False)
    assert result["report"]["objects"][0]["code"] == "command_withdrawn"
    assert "Timed out after 0 s. The job is still Running." in result["msg"]
    assert (scene.sent(), claims(scene, job)) == ([], {})
    assert run(**RESTART, wait=False)["changed"]


def test_a_vanished_command_is_no_success_and_is_not_sent_again(cluster, scene, start, run):
    job, mark = scene.job(), cluster.audit_mark()
    module = start(**RESTART)
    scene.consume()
    await_looks(cluster)
    os.kill(module.pid, signal.SIGTERM)
    assert "no Command is pending" in module.result()["msg"]
    assert "use a new token" in run(**RESTART, constants={"volcano.plan.decisions.CLAIM_GRACE_SECONDS": -5})["msg"]
    assert len(claims(scene, job)) == sum(write.startswith("create") for write in cluster.writes_since(mark)) == 1


def test_an_interrupt_withdraws_the_command(scene, start):
    scene.job()
    module = start(state="terminated")
    scene.await_command()
    os.kill(module.pid, signal.SIGINT)
    assert "interrupted" in module.result()["msg"]
    assert scene.sent() == []


def test_the_next_run_cleans_up_after_a_killed_one(scene, start, run):
    job = scene.job()
    module = start(**RESTART)
    scene.await_command()
    os.kill(module.pid, signal.SIGKILL)
    assert module.result() is None
    assert "was withdrawn" in run(**RESTART, wait_timeout=0)["msg"]
    assert (scene.sent(), claims(scene, job)) == ([], {})


def test_a_command_is_not_left_for_a_new_job_of_the_same_name(scene, start):
    job = scene.job()
    module = start(state="terminated")
    scene.await_command()
    scene.api.delete(job)
    scene.job()
    assert "was deleted" in module.result()["msg"]
    assert scene.sent() == []


def test_a_long_batch_looks_again_before_it_sends(scene, proxy, run):
    scene.job(name="a")
    replaced = scene.job(name="b")

    def dawdle(call):
        if call.method == "POST":
            scene.api.delete(replaced)
            scene.job(name="b")
            time.sleep(0.3)
        return call.forward()

    proxy.intercept = dawdle
    slow = {"workers": 1, "kubeconfig": str(proxy.kubeconfig), "constants": {"volcano.volcano_job.FRESH_SECONDS": 0.2}}
    assert (
        "b: The job was deleted"
        in run(jobs=[{"name": "a"}, {"name": "b"}], state="terminated", wait=False, **slow)["msg"]
    )
    assert scene.sent() == [("a", "TerminateJob")]


@pytest.mark.parametrize("fate", ["consumed", "pending", "never landed"])
def test_a_lost_reply_is_never_followed_by_a_second_command(scene, proxy, run, fate):
    job, posts = scene.job(), []

    def lose(call):
        if call.method != "POST":
            return call.forward()
        posts.append(call)
        if fate != "never landed":
            call.forward()
        if fate == "consumed":
            scene.consume()
            scene.set_phase(job, "Aborting")
        raise Reset

    proxy.intercept = lose
    constants = {"volcano.apply.transition.UNSURE_SECONDS": 0}
    result = run(state="suspended", wait=False, kubeconfig=str(proxy.kubeconfig), constants=constants)
    assert (len(posts), result["failed"]) == (1, fate == "never landed")


def test_a_claim_whose_reply_is_lost_still_restarts_once(scene, proxy, run):
    scene.job()
    lost = []

    def lose(call):
        reply = call.forward()
        if call.method == "PATCH" and not lost:
            lost.append(call)
            raise Reset
        return reply

    proxy.intercept = lose
    assert run(**RESTART, wait=False, kubeconfig=str(proxy.kubeconfig))["changed"]
    assert (len(lost), scene.sent()) == (1, [("train", "RestartJob")])


def test_a_refused_command_frees_the_token(scene, proxy, run):
    job = scene.job()
    proxy.intercept = lambda call: refusal(403) if call.method == "POST" else call.forward()
    result = run(**RESTART, kubeconfig=str(proxy.kubeconfig))
    assert (result["failed"], result["changed"], claims(scene, job)) == (True, False, {})


def test_a_conflict_from_admission_is_not_taken_for_an_equal_command(scene, proxy, run):
    scene.job()
    proxy.intercept = lambda call: refusal(409) if call.method == "POST" else call.forward()
    result = run(state="suspended", wait=False, kubeconfig=str(proxy.kubeconfig))
    assert (result["failed"], result["changed"]) == (True, False)


def test_an_equal_command_that_wins_the_race_is_enough(scene, proxy, run):
    scene.job()

    def lose_the_race(call):
        if call.method == "POST":
            call.forward()
        return call.forward()

    proxy.intercept = lose_the_race
    result = run(state="suspended", wait=False, kubeconfig=str(proxy.kubeconfig))
    assert (result["failed"], result["changed"], scene.sent()) == (False, False, [("train", "AbortJob")])


def test_a_later_runs_command_of_the_same_name_does_not_free_the_token(scene, proxy, run):
    job = scene.job()

    def overtake(call):
        reply = call.forward()
        if call.method == "POST":
            name = scene.await_command()["metadata"]["name"]
            scene.consume()
            later = build.command(job, "RestartJob", name)
            scene.api.create(build.with_metadata(later, annotations={"scheduling.batchops.io/run": "later"}))
        return reply

    proxy.intercept = overtake
    assert "may yet take effect" in run(**RESTART, wait_timeout=0, kubeconfig=str(proxy.kubeconfig))["msg"]
    assert (len(claims(scene, job)), scene.sent()) == (1, [("train", "RestartJob")])


def test_a_restart_that_has_yet_to_show_counts_against_max_retry(cluster, scene, start, run):
    job = scene.job(status={"retryCount": 1})
    run(**RESTART, wait=False)
    scene.consume()
    second = start(state="restarted", token="b", wait=False)
    await_looks(cluster)
    scene.set_phase(job, "Pending", retryCount=2)
    assert "maxRetry (3" in second.result()["msg"]
    assert scene.sent() == []


def test_a_withdrawal_that_volcano_may_have_beaten_keeps_the_token(scene, proxy, run):
    job = scene.job()

    def beat(call):
        if call.method == "DELETE" and scene.commands():
            scene.consume()
            raise Reset
        return call.forward()

    proxy.intercept = beat
    assert "may yet take effect" in run(**RESTART, wait_timeout=0, kubeconfig=str(proxy.kubeconfig))["msg"]
    assert len(claims(scene, job)) == 1


def test_a_withdrawal_that_fails_says_so(scene, proxy, run):
    scene.job()
    proxy.intercept = lambda call: refusal(403) if call.method == "DELETE" else call.forward()
    result = run(state="suspended", wait_timeout=0, kubeconfig=str(proxy.kubeconfig))
    assert (result["failed"], result["changed"]) == (True, True)
    assert "may still fire" in result["msg"]


def test_one_refusal_stops_all_unless_skipped(scene, run):
    for name, phase, retries in (("a", "Aborted", 0), ("b", "Aborted", 2), ("c", "Completed", 0)):
        scene.job(name=name, phase=phase, labels={"tier": "low"}, status={"retryCount": retries})
    scene.job(name="other", phase="Aborted")
    args = {"label_selector": "tier=low", "state": "running", "wait": False}
    for check in (True, False):
        stopped = run(**args, check=check)
        assert (stopped["failed"], stopped["report"]["changes"], scene.sent()) == (True, 0, [])
    assert run(**args, on_error="skip")["summary"] == {
        "checked": 3,
        "changed": 1,
        "unchanged": 0,
        "skipped": 2,
        "failed": 0,
    }
    assert scene.sent() == [("a", "ResumeJob")]


def test_reads_and_output_do_not_grow_with_the_jobs(cluster, scene, run):
    scene.api.create_all(build.job(ns=scene.ns, name=f"j{index}", labels={"a": "b"}) for index in range(40))
    mark = cluster.audit_mark()
    result = run(
        label_selector="a", state="suspended", wait=False, constants={"volcano.volcano_job.FRESH_SECONDS": 999}
    )
    assert len(scene.sent()) == 40
    assert len(cluster.requests_since(mark)) == 40 + 3
    assert len(result["text"]) < 20


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"name": "trian"}, "no such Volcano Job"),
        ({"namespace": "nowhere"}, "Namespace nowhere does not exist"),
        ({"wait_timeout": "nan"}, "0 or more"),
    ],
)
def test_bad_input_sends_nothing(scene, run, args, message):
    scene.job()
    assert message in run(**{"state": "suspended", **args})["msg"]
    assert scene.sent() == []


def test_a_cluster_without_volcano_is_named(proxy, run):
    proxy.intercept = lambda call: refusal(404) if "volcano.sh" in call.path else call.forward()
    assert "Volcano is not installed" in run(state="suspended", kubeconfig=str(proxy.kubeconfig))["msg"]
