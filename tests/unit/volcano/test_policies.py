import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.batchops.scheduling.plugins.filter.volcano_action import volcano_action

from tests.unit.volcano.builders import command, job, on, pod, pod_group, task, with_metadata

ANY = on("*", "AbortJob")


@pytest.mark.parametrize(
    ("of_job", "of_task", "event", "details", "action", "decided_by"),
    [
        ([ANY], [], "CommandIssued", {"action": "Whatever", "job_version": 0}, "Whatever", "command"),
        ([ANY], [], "OutOfSync", {}, "SyncJob", "internal_event"),
        ([ANY], [], "PodRunning", {}, "SyncJob", "internal_event"),
        ([ANY], [], "PodFailed", {"job_version": 1}, "SyncJob", "stale_version"),
        ([ANY], [], "PodFailed", {"job_version": 3}, "AbortJob", "job_policy"),
        ([ANY], [], "Unknown", {}, "SyncJob", "stale_version"),
        ([ANY], [], "TaskCompleted", {}, "AbortJob", "job_policy"),
        ([ANY], [on("PodFailed", "RestartTask")], "PodFailed", {}, "RestartTask", "task_policy"),
        ([ANY], [on("PodEvicted", "RestartTask")], "PodFailed", {}, "AbortJob", "job_policy"),
        ([], [ANY], "PodFailed", {"task": "ps"}, "SyncJob", "no_policy"),
        ([on(["PodEvicted", "TaskFailed"], "RestartJob")], [], "TaskFailed", {}, "RestartJob", "job_policy"),
        ([on(["PodEvicted"], "RestartJob", event="PodFailed")], [], "PodFailed", {}, "RestartJob", "job_policy"),
        ([on(3, "CompleteJob"), ANY], [], "PodFailed", {"exit_code": 3}, "CompleteJob", "job_policy"),
        ([ANY, on(3, "CompleteJob")], [], "PodFailed", {"exit_code": 3}, "AbortJob", "job_policy"),
        ([on(3, "CompleteJob")], [], "PodFailed", {"exit_code": 4}, "SyncJob", "no_policy"),
        ([on("JobUpdated", "AbortJob")], [], "PodEvicted", {}, "SyncJob", "no_policy"),
        ([ANY], [on("PodPending", "RestartPod")], "PodPending", {}, "SyncJob", "no_policy"),
        ([], [on("PodPending", "RestartPod", timeout="0s")], "PodPending", {}, "RestartPod", "task_policy"),
    ],
)
def test_the_first_hit_wins(of_job, of_task, event, details, action, decided_by):
    owner = job(*of_job, tasks=[task("ps", 1), task("worker", 2, *of_task)], status={"version": 2})
    seen = volcano_action(owner, event, **{"task": "worker", **details})
    assert (seen["action"], seen["decided_by"]) == (action, decided_by)
    assert (seen["policy"] is not None) == decided_by.endswith(("task_policy", "job_policy"))


def test_the_policy_is_named_by_its_path():
    owner = job(tasks=[task("ps", 1), task("worker", 2, on(1, "AbortJob"), on(2, "RestartJob"))])
    policy = volcano_action(owner, "PodFailed", task="worker", exit_code=2)["policy"]
    assert (policy["path"], policy["exit_code"]) == ("spec.tasks[1].policies[1]", 2)


def test_the_pod_of_an_earlier_job_of_that_name_matches_nothing():
    seen = volcano_action(job(ANY), old=pod(with_metadata(job(), uid="earlier")))
    assert (seen["event"], seen["action"], seen["decided_by"]) == ("PodEvicted", "SyncJob", "foreign_pod")


def test_a_command_ignores_the_version_and_a_pod_group_does_not():
    fresh, killed = job(ANY), job(ANY, status={"version": 1})
    split = {"old": pod_group(fresh, "Running"), "new": pod_group(fresh, "Unknown")}
    assert volcano_action(killed, new=command(killed, "TerminateJob"))["action"] == "TerminateJob"
    assert [volcano_action(owner, **split)["action"] for owner in (fresh, killed)] == ["AbortJob", "SyncJob"]
    assert volcano_action(fresh, old=split["new"], new=split["old"])["action"] == "SyncJob"


@pytest.mark.parametrize(
    ("event", "timeout", "delay", "cancelled_by"),
    [
        ("PodPending", "1h30m", 5400, ["PodRunning", "PodFailed", "PodEvicted"]),
        ("PodFailed", "1.5s", 1.5, ["PodRunning"]),
        ("PodEvicted", "1m500ms", 60.5, ["PodRunning"]),
        ("TaskFailed", "10m0s", 600, []),
        ("PodFailed", "0", 0, []),
        ("PodFailed", "-5s", 0, []),
        ("PodFailed", "5", None, []),
    ],
)
def test_a_timeout_delays_the_action(event, timeout, delay, cancelled_by):
    seen = volcano_action(job(on(event, "AbortJob", timeout=timeout)), event)
    assert (seen["action"], seen["delay"], seen["cancelled_by"]) == ("AbortJob", delay, cancelled_by)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("train", {"event": "PodFailed"}, "not a whole object"),
        (job() | {"apiVersion": "batch/v1"}, {"event": "PodFailed"}, "not a Job of batch.volcano.sh"),
        (job() | {"spec": {"tasks": ["worker"]}}, {"event": "PodFailed"}, "not a well-formed Job"),
        (job(), {}, "not an event"),
        (job(), {"event": "JobUpdated"}, "not an event"),
        (job(), {"event": "PodFailed", "exit_code": "1"}, "whole number"),
        (job(), {"event": "PodFailed", "exitCode": 1}, "no option exitCode"),
        (job(), {"event": "PodFailed", "task": "wroker"}, "Give one of worker"),
        (job(), {"event": "CommandIssued"}, "go together"),
        (job(), {"event": "PodFailed", "old": pod(job())}, "either"),
        (job(), {"old": pod(job()), "new": job()}, "different kinds"),
        (job(), {"event": "PodFailed", "pods": {}}, "not a list"),
        (job(maxRetry="3"), {"event": "PodFailed"}, "spec.maxRetry is '3'"),
        (job(minAvailable=None), {"event": "PodFailed"}, "spec.minAvailable is None"),
        (job({"exitCode": "137", "action": "AbortJob"}), {"event": "PodFailed"}, "exitCode is '137'"),
        (job({"events": "PodFailed", "action": "AbortJob"}), {"event": "PodFailed"}, "Give a list"),
        (job(on("PodFailed", ["AbortJob"])), {"event": "PodFailed"}, r"action is \['AbortJob'\]"),
        (job(status={"version": "1"}), {"event": "PodFailed"}, "version is '1'"),
        (job(status={"retryCount": None}), {"event": "PodFailed"}, "retry_count is None"),
        (job(phase="Restarting", status={"terminating": "1"}), {"event": "PodFailed"}, "not a well-formed Job"),
        (job(), {"new": pod(job(), 0, ["Failed"])}, "new is not a well-formed Pod"),
    ],
)
def test_bad_input_is_named(given, options, message):
    with pytest.raises(AnsibleFilterError, match=message):
        volcano_action(given, **options)


@pytest.mark.parametrize(("uid", "phase"), [("", "Pending"), ("stored", "Running")])
def test_only_a_manifests_min_available_of_zero_means_all(uid, phase):
    given = job(phase=None, minAvailable=0)
    given["metadata"]["uid"] = uid
    assert volcano_action(given, "OutOfSync")["next_phase"] == phase
