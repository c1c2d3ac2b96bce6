"""A run goes on only with proof that Kueue has seen its writes, however late Kueue is."""

import os
import signal

from sandbox.processes import wait_for
from tests.support.kueue_scene import complaints
from tests.support.moments import Once, asking_for_proof, creating, unlabelling
from tests.support.safety import conditions

FOR_EVER = 3600
NO_LAG = {"kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 0}


def imported(scene, pods, jobs):
    scene.pods(pods)
    scene.jobs(jobs)
    assert scene.succeed()["summary"]["imported"] == pods + jobs
    scene.kueue.catch_up()


def assert_undone(scene):
    assert (scene.labelled(), scene.labelled("Job")) == ({}, {})
    scene.assert_nothing_left()


def test_an_undo_while_the_watches_of_pods_and_jobs_are_late(scene, token, proxy):
    imported(scene, 30, 3)
    scene.act_as(token)
    # Later than any sleep, on a machine of any speed. Only a run that asks gets an answer, five seconds late.
    scene.kueue.lag(Pod=FOR_EVER, Job=FOR_EVER)
    result = scene.run_through(proxy, Once(asking_for_proof, lambda: scene.kueue.lag(Pod=5, Job=5)), state="absent")
    assert scene.stopped() == []
    assert (result["failed"], result["summary"]["removed"]) == (False, 33)
    assert_undone(scene)


def test_an_undo_without_proof_finishes_the_workloads_and_a_later_run_deletes_them(scene, token):
    imported(scene, 3, 1)
    scene.act_as(token)
    scene.kueue.lag(Pod=FOR_EVER, Job=FOR_EVER)
    result = scene.run(state="absent", wait_timeout=2)
    # That a run comes later is no proof either.
    scene.run(state="recovered", wait_timeout=2)
    left = scene.workloads()
    assert scene.stopped() == []
    assert ["Finished" in conditions(workload) for workload in left.values()] == [True] * 4
    assert "finished" in complaints(result).lower()
    assert_undone(scene)

    scene.kueue.catch_up()
    scene.succeed(state="recovered", constants=NO_LAG)
    assert (scene.stopped(), scene.workloads()) == ([], {})


def test_an_undo_while_the_manager_is_frozen_in_a_busy_cluster(scene, token, proxy):
    imported(scene, 10, 1)
    scene.act_as(token)
    # It wakes to a backlog of pods.
    scene.kueue.lag(Pod=2, Job=2)
    freeze = Once(unlabelling, scene.kueue.freeze)
    ended = scene.run_through(proxy, freeze, state="absent", wait_timeout=2, request_timeout=3, retries=0, workers=16)
    assert scene.stopped() == []
    assert freeze.happened, ended["msg"]
    scene.age_heartbeats()
    scene.succeed(state="absent")
    assert scene.stopped() == []
    assert_undone(scene)


def test_an_undo_that_is_told_to_stop_while_kueue_is_late(scene, proxy):
    imported(scene, 6, 1)
    scene.kueue.lag(Pod=FOR_EVER, Job=FOR_EVER)
    started = []
    proxy.intercept = Once(unlabelling, lambda: os.kill(started[0].pid, signal.SIGTERM), landed=True)
    started.append(scene.start(state="absent", kubeconfig=str(proxy.kubeconfig), wait_timeout=2, workers=2))
    result = started[0].result()
    assert scene.stopped() == []
    assert "interrupted" in result["msg"]
    scene.assert_nothing_left()


def test_an_import_while_as_many_earlier_imports_finish(scene, proxy):
    earlier = scene.pods(10, "earlier")
    scene.succeed()
    scene.kueue.catch_up()
    scene.pods(10)

    def all_finished():
        return all("Finished" in conditions(workload) for workload in scene.workloads().values())

    def finish_unseen():
        """The queue's count stays at ten, which is also the right count once the new ten are admitted."""
        scene.kueue.lag(Workload=FOR_EVER)
        for pod in earlier:
            scene.finish(pod)
        wait_for(all_finished, "Kueue to finish the Workloads")

    finish = Once(creating, finish_unseen)
    one_second_late = Once(
        lambda call: finish.happened and asking_for_proof(call), lambda: scene.kueue.lag(Workload=1), then=finish
    )
    result = scene.run_through(proxy, one_second_late)
    assert scene.stopped() == []
    assert finish.happened
    assert (result["failed"], result["summary"]["imported"]) == (False, 10)
    scene.assert_nothing_left()
