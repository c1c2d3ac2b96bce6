"""Other people's mutating webhooks change what a run writes."""

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from tests.support import mutators
from tests.support.kueue_scene import complaints
from tests.support.moments import Once, holding
from tests.support.mutators import mutating_webhook
from tests.support.routing import route
from tests.support.safety import conditions
from tests.support.scene import outcomes


def test_one_that_rewrites_images_fails_the_plan(scene):
    scene.pods(10)
    with mutating_webhook(scene, "Pod", mutators.mirror_images):
        result = scene.run()
    assert scene.stopped() == []
    assert (result["failed"], result["summary"]["imported"], scene.labelled()) == (True, 0, {})
    assert "image" in complaints(result)
    scene.assert_nothing_left()


def test_one_that_gives_queued_jobs_a_time_limit(scene):
    scene.jobs(4)
    with mutating_webhook(scene, "Job", mutators.limit_time):
        result = scene.run()
    assert scene.stopped() == []
    assert (result["failed"], result["summary"]["imported"], scene.labelled("Job")) == (True, 0, {})
    assert "max-exec-time-seconds" in complaints(result)
    scene.assert_nothing_left()


def test_one_that_picks_a_single_pod_costs_only_that_import(scene, token):
    scene.pods(10)
    scene.act_as(token)
    with mutating_webhook(scene, "Pod", mutators.mirror_images, only={"p6"}):
        result = scene.run(on_error="skip")
    assert scene.stopped() == []
    assert outcomes(result) == {f"p{n}": "failed" if n == 6 else "imported" for n in range(10)}
    scene.assert_nothing_left()


@pytest.mark.parametrize("workers", [1, 4])
def test_labelling_stops_at_the_first_victim_of_one_that_no_dry_run_shows(scene, workers):
    scene.pods(12)
    with mutating_webhook(scene, "Pod", mutators.mirror_images, on_dry_runs=False):
        result = scene.run(workers=workers, on_error="skip")
    stopped = scene.stopped()
    assert len(stopped) <= workers
    assert result["failed"]
    assert {outcomes(result)[name] for name in stopped} <= {"failed"}
    assert "imported" not in outcomes(result).values()
    scene.assert_nothing_left()


@pytest.mark.parametrize(
    ("kind", "prefix"),
    [
        ("Pod", "scheduling.batchops.io/"),
        ("Pod", "kueue.x-k8s.io/"),
        ("Workload", "scheduling.batchops.io/"),
        ("LocalQueue", "scheduling.batchops.io/"),
    ],
)
def test_one_that_strips_our_marks_is_named(scene, kind, prefix):
    scene.pods(3)
    with mutating_webhook(scene, kind, mutators.remove_marks(prefix)):
        result = scene.run(wait_timeout=10)
    assert scene.stopped() == []
    assert result["failed"]
    assert mutators.NAME in complaints(result)
    assert (scene.labelled(), scene.api.items("Workload", scene.ns)) == ({}, [])
    scene.assert_nothing_left()


@pytest.mark.parametrize("on_dry_runs", [True, False])
def test_one_that_puts_removed_labels_back_is_named(scene, on_dry_runs):
    scene.pods(4)
    scene.succeed()
    with mutating_webhook(scene, "Pod", mutators.put_labels_back, on_dry_runs=on_dry_runs):
        result = scene.run(state="absent")
    assert scene.stopped() == []
    assert (result["failed"], result["summary"]["removed"]) == (True, 0)
    assert mutators.NAME in complaints(result)
    assert len(scene.labelled()) == 4
    scene.assert_clean()


def test_a_harmless_one_is_no_obstacle(scene):
    scene.pods(3)
    with mutating_webhook(scene, "Pod", mutators.note_the_team):
        assert scene.succeed()["summary"]["imported"] == 3
        assert scene.succeed(state="absent")["summary"]["removed"] == 3
    assert scene.stopped() == []


def test_the_final_check_knows_a_job_that_was_stopped_and_came_back(scene, proxy):
    job, _ = scene.jobs(2)

    def released(call):
        return holding(call) and scene.labelled("Job") and scene.stop_policies() == ["None", "None"]

    def stop_and_resume():
        workload = scene.workloads()["j0"]
        scene.api.patch(workload, {"spec": {"active": False}})
        wait_for(lambda: "QuotaReserved" not in conditions(scene.api.fresh(workload)), "the eviction")
        scene.api.patch(workload, {"spec": {"active": True}})
        wait_for(lambda: not scene.api.fresh(job)["spec"]["suspend"] and scene.when_ready(job), "the Job to run again")

    result = scene.run_through(proxy, Once(released, stop_and_resume, landed=True))
    assert scene.stopped() == ["j0"]
    assert (result["failed"], outcomes(result)) == (True, {"j0": "failed", "j1": "imported"})


@pytest.mark.parametrize("mode", [None, "route", "deny"])
def test_a_job_keeps_its_label_while_new_jobs_without_one_are_suspended_whatever_the_config_map_says(scene, mode):
    scene.job("job")
    scene.succeed()
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", scene.ns)))
    if mode:
        route(scene, mode=mode)
    with mutating_webhook(scene, "Job", mutators.suspend, on_creation=True):
        scene.refuse("manageJobsWithoutQueueName", state="absent")
        scene.refuse("manageJobsWithoutQueueName", move=True, rules=[{"toLocalQueue": "other"}])
    assert outcomes(scene.succeed(state="absent")) == {"job": "removed"}
    assert scene.stopped() == []
