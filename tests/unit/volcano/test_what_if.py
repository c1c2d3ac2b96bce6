import pytest
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.model.job import Job, effective_priority
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.model.pod import Pod
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.predict.what_if import Scenario, forecast

from tests.unit.volcano.builders import job, on, pod, task

RESTART_POD = on("PodEvicted", "RestartPod")


@pytest.mark.parametrize(
    ("of_ps", "of_worker", "spec", "scenario", "expected"),
    [
        ([], [], {}, Scenario(node="a"), ("SyncJob", "Pending", 0, True)),
        ([], [], {"minAvailable": 2}, Scenario(node="b"), ("SyncJob", "Running", 0, True)),
        ([], [], {"minAvailable": 2}, Scenario(node="a"), ("SyncJob", "Pending", 0, True)),
        ([on("*", "AbortJob")], [on("*", "RestartJob")], {}, Scenario(node="a"), ("AbortJob", "Aborted", 1, False)),
        ([], [on("*", "RestartJob")], {}, Scenario(task="worker"), ("RestartJob", "Pending", 1, True)),
        ([], [on("*", "RestartTask")], {}, Scenario(task="worker"), ("RestartTask", "Pending", 1, True)),
        ([], [RESTART_POD], {}, Scenario(task="worker"), ("RestartPod", "Pending", 2, False)),
        ([], [RESTART_POD], {"maxRetry": 2}, Scenario(task="worker"), ("RestartPod", "Failed", 2, False)),
        ([], [RESTART_POD], {"maxRetry": 2}, Scenario(pod="train-worker-1"), ("RestartPod", "Pending", 1, True)),
        ([on("*", "AbortJob", timeout="5m")], [], {}, Scenario(task="ps"), ("AbortJob", "Aborted", 0, False)),
        ([], [on(137, "TerminateJob")], {}, Scenario(exit_code=137), ("TerminateJob", "Terminated", 0, False)),
        ([], [on(137, "TerminateJob")], {}, Scenario(exit_code=1), ("SyncJob", "Running", 0, True)),
        ([on("*", "CompleteJob")], [], {}, Scenario(task="ps", exit_code=0), ("CompleteJob", "Completed", 0, True)),
    ],
)
def test_the_worst_outcome(of_ps, of_worker, spec, scenario, expected):
    owner = job(tasks=[task("ps", 1, *of_ps), task("worker", 2, *of_worker)], **spec)
    pods = [pod(owner, task="ps", node="a"), pod(owner, 0, node="a"), pod(owner, 1, node="b")]
    seen = forecast(scenario, Job.parse(owner), [Pod.parse(entry) for entry in pods])
    assert (seen["action"], seen["settles_in"], seen["retries_spent"], seen["certain"]) == expected


@pytest.mark.parametrize(
    ("policies", "node", "expected", "survives"),
    [
        ([on("PodFailed", "TerminateJob")], "a", ("PodFailed", "Terminated", 0), False),
        ([on(137, "AbortJob"), on("PodEvicted", "RestartJob")], "a", ("PodFailed", "Aborted", 0), False),
        ([on("TaskCompleted", "CompleteJob")], "a", ("TaskCompleted", "Completed", 0), False),
        ([on("PodFailed", "RestartJob")], "a", ("PodFailed", "Pending", 1), True),
        ([on("PodFailed", "RestartPod")], "a", ("PodFailed", "Failed", 2), False),
        ([on("*", "RestartJob")], "a", None, True),
        ([on(3, "TerminateJob")], "a", None, True),
        ([on("PodFailed", "TerminateJob")], None, None, True),
    ],
)
def test_the_exit_of_an_evicted_pod_can_do_more_harm_than_its_deletion(policies, node, expected, survives):
    owner = job(*policies, maxRetry=2)
    pods = [Pod.parse(pod(owner, index, "Running" if node else "Pending", node=node)) for index in (0, 1)]
    seen = forecast(Scenario(task="worker"), Job.parse(owner), pods)
    worse = seen["on_shutdown"]
    assert (worse and (worse["event"], worse["settles_in"], worse["retries_spent"])) == expected
    assert (seen["event"], seen["survives"], seen["certain"]) == ("PodEvicted", survives, expected is None)


@pytest.mark.parametrize("phase", ["Completed", "Failed", "Aborted"])
def test_what_a_stopped_job_left_behind_does_not_block_a_drain(phase):
    owner = job(phase=phase)
    assert forecast(Scenario(node="node"), Job.parse(owner), [Pod.parse(pod(owner, 0, "Failed", 1))]) is None


def test_a_finished_pod_is_drained_but_cannot_exit():
    owner = job(on("*", "RestartJob"))
    pods = [Pod.parse(pod(owner, 0, "Succeeded", 0))]
    assert forecast(Scenario(node="node"), Job.parse(owner), pods)["action"] == "RestartJob"
    assert forecast(Scenario(exit_code=1), Job.parse(owner), pods) is None


def test_the_default_class_stands_in_for_an_unset_or_missing_one():
    high = {"metadata": {"name": "high"}, "value": 9}
    usual = {"metadata": {"name": "usual"}, "value": 5, "globalDefault": True}
    assert [effective_priority(name, [high, usual]) for name in ("high", "", "gone")] == [
        ("high", 9),
        ("usual", 5),
        ("usual", 5),
    ]
    assert effective_priority("gone", [high]) == (None, 0)
