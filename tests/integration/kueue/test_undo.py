from tests.support.safety import MANAGED, QUEUE, labels
from tests.support.scene import outcomes


def test_only_what_we_added_is_removed(scene):
    api = scene.api
    pod = scene.pod("a", {QUEUE: "main", "same": "x"})
    kueues = scene.pod("kueues", {QUEUE: "main", MANAGED: "true"}, node=None, status=None)
    workload = scene.set_condition(scene.workload("theirs", kueues), "Evicted")
    scene.succeed(add_labels={"same": "x", "ours": "1", "edited": "1"})
    api.patch(pod, {"metadata": {"labels": {"edited": "2", "later": "1"}}})
    assert outcomes(scene.succeed(state="absent")) == {"a": "removed", "kueues": "unchanged"}
    assert labels(api.fresh(pod)) == {QUEUE: "main", "same": "x", "edited": "2", "later": "1"}
    assert [api.fresh(kueues), *api.items("Workload", scene.ns)] == [kueues, workload]


def test_the_selector_narrows_an_undo_and_no_queue_is_stopped(scene, proxy):
    scene.pod("goes", {"pick": "1"})
    scene.pod("stays")
    scene.succeed()
    seen = set()
    scene.run_with(proxy, lambda *_: seen.add(scene.policies()["main"]), state="absent", label_selector="pick")
    assert seen == {"None*", "None"}
    assert list(scene.labelled()) == list(scene.workloads()) == ["stays"]


def test_a_job_that_is_suspended_after_all_is_reported(scene, proxy):
    job = scene.job("job")
    scene.succeed()

    def suspend(call, _):
        if call.method == "DELETE":
            scene.api.patch(job, {"spec": {"suspend": True}})

    assert "has been suspended since" in scene.run_with(proxy, suspend, state="absent")["msg"]
