import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.batchops.scheduling.plugins.filter.volcano_action import volcano_action

from tests.unit.volcano.builders import job, on, pod, task, with_metadata

ACTIONS = ("RestartJob", "RestartTask", "AbortJob", "TerminateJob", "CompleteJob", "ResumeJob", "SyncJob")


def effect(seen):
    return seen["deletes"], seen["next_phase"], seen["settles_in"], seen["spends_retry"]


def commanded(action, phase, spec=None, **status):
    return effect(volcano_action(job(phase=phase, status=status, **(spec or {})), "CommandIssued", action=action))


@pytest.mark.parametrize("phase", ["Pending", "Running", "", "Inqueue"])
@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("RestartJob", ("all", "Restarting", "Pending", True)),
        ("RestartTask", ("task", "Restarting", "Pending", True)),
        ("RestartPod", ("pod", "Restarting", "Pending", True)),
        ("RestartPartition", ("partition", "Restarting", "Pending", True)),
        ("AbortJob", ("unfinished", "Aborting", "Aborted", False)),
        ("TerminateJob", ("unfinished", "Terminating", "Terminated", False)),
        ("CompleteJob", ("unfinished", "Completing", "Completed", False)),
    ],
)
def test_an_active_job(phase, action, expected):
    owner = job(on("PodEvicted", action), phase=phase)
    assert (
        effect(volcano_action(owner, old=with_metadata(pod(owner), labels={"volcano.sh/partition-id": "0"})))
        == expected
    )


def test_a_targeted_restart_by_command_has_no_target():
    for action in ("RestartTask", "RestartPod"):
        assert commanded(action, "Running") == ("none", "Restarting", "Pending", True)
    assert commanded("RestartPartition", "Running") == ("none", "Running", "Running", False)


@pytest.mark.parametrize("action", ["ResumeJob", "SyncJob", "Nonsense"])
def test_other_actions_only_sync(action):
    assert commanded(action, "Running", running=2) == ("none", "Running", "Running", False)
    assert commanded(action, "Pending", running=1, pending=1) == ("none", "Pending", "Pending", False)
    assert commanded(action, "Pending", running=1, failed=1) == ("none", "Running", "Running", False)


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize(
    ("phase", "end"), [("Aborting", "Aborted"), ("Terminating", "Terminated"), ("Completing", "Completed")]
)
def test_a_stopping_job_waits_for_its_pods(action, phase, end):
    if (phase, action) == ("Aborting", "ResumeJob"):
        assert commanded(action, phase, running=1) == ("unfinished", "Restarting", "Pending", True)
        return
    for alive in ("pending", "running", "terminating"):
        assert commanded(action, phase, **{alive: 1}) == ("unfinished", phase, end, False)
    assert commanded(action, phase, succeeded=1, failed=1) == ("unfinished", end, end, False)


@pytest.mark.parametrize("action", ACTIONS)
@pytest.mark.parametrize("phase", ["Aborted", "Completed", "Terminated", "Failed"])
def test_a_stopped_job_stays(action, phase):
    resumes = (phase, action) == ("Aborted", "ResumeJob")
    expected = ("unfinished", "Restarting", "Pending", True) if resumes else ("unfinished", phase, phase, False)
    assert commanded(action, phase) == expected


@pytest.mark.parametrize(
    ("action", "status", "expected"),
    [
        ("AbortJob", {}, ("all", "Pending", "Pending", False)),
        ("AbortJob", {"running": 1}, ("all", "Restarting", "Pending", False)),
        ("RestartJob", {"terminating": 1}, ("all", "Restarting", "Pending", False)),
        ("SyncJob", {"terminating": 1, "minAvailable": 1}, ("none", "Pending", "Pending", False)),
        ("SyncJob", {"retryCount": 2}, ("none", "Pending", "Pending", False)),
        ("SyncJob", {"retryCount": 3, "terminating": 2}, ("none", "Failed", "Failed", False)),
        ("AbortJob", {"retryCount": 2, "failed": 1}, ("unfinished", "Pending", "Pending", False)),
    ],
)
def test_a_restarting_job_loses_every_action(action, status, expected):
    assert commanded(action, "Restarting", **status) == expected


def test_the_retry_that_reaches_max_retry_fails_the_job():
    assert commanded("RestartJob", "Running", retryCount=1) == ("all", "Restarting", "Pending", True)
    assert commanded("RestartJob", "Running", retryCount=2) == ("unfinished", "Restarting", "Failed", True)
    assert commanded("ResumeJob", "Aborted", retryCount=2)[2] == "Failed"
    assert commanded("ResumeJob", "Aborted", {"maxRetry": 4}, retryCount=2)[2] == "Pending"


def test_a_max_retry_of_zero_is_three_only_before_the_webhook():
    stored = job(maxRetry=0)
    assert volcano_action(stored, "OutOfSync")["retries_left"] == 0
    assert volcano_action(with_metadata(stored, uid=""), "OutOfSync")["retries_left"] == 2


def test_a_job_that_is_being_deleted_is_left_alone():
    owner = with_metadata(job(), deletionTimestamp="2026-01-01T00:00:00Z")
    assert effect(volcano_action(owner, "CommandIssued", action="AbortJob")) == ("none", "Running", "Running", False)


PHASES = {"S": "Succeeded", "F": "Failed", "R": "Running", "P": "Pending"}


@pytest.mark.parametrize(
    ("ps", "workers", "spec", "phase"),
    [
        ("", "", {"minAvailable": 0}, "Running"),
        ("R", "SR", {"minSuccess": 1}, "Completed"),
        ("S", "SS", {}, "Completed"),
        ("S", "SF", {"minAvailable": 2}, "Completed"),
        ("F", "SS", {"minAvailable": 2}, "Failed"),
        ("F", "SF", {"minAvailable": 1}, "Completed"),
        ("F", "FF", {"minAvailable": 1}, "Failed"),
        ("S", "SF", {"minAvailable": 1, "minSuccess": 3}, "Failed"),
        ("R", "RF", {}, "Running"),
        ("R", "RP", {}, "Pending"),
        ("R", "RP", {"minAvailable": 2}, "Running"),
    ],
)
def test_a_running_job_on_sync(ps, workers, spec, phase):
    owner = job(tasks=[task("ps", len(ps)), task("worker", len(workers), minAvailable=1)], **spec)
    pods = [
        pod(owner, index, PHASES[letter], task=name)
        for name, letters in (("ps", ps), ("worker", workers))
        for index, letter in enumerate(letters)
    ]
    assert volcano_action(owner, "OutOfSync", pods=pods)["next_phase"] == phase


@pytest.mark.parametrize(("min_available", "phase"), [(2, "Pending"), (1, "Running")])
def test_an_evicted_pod_is_replaced_before_the_count(min_available, phase):
    owner = job(minAvailable=min_available, status={"running": 2})
    assert volcano_action(owner, old=pod(owner))["next_phase"] == phase


def partitioned(*policies, phase="Running", more=None, **partitions):
    """Six workers in three partitions, as a manifest that leaves minAvailable to Volcano's webhook."""
    policy = {"totalPartitions": 3, "partitionSize": 2, **partitions}
    return job(
        *policies, phase=phase, tasks=[task("worker", 6, partitionPolicy=policy, **(more or {}))], minAvailable=0
    )


@pytest.mark.parametrize(
    ("partitions", "workers", "phase"),
    [
        ({"minPartitions": 2}, "SSSSFF", "Completed"),
        ({"minPartitions": 2}, "SSSFFF", "Failed"),
        ({"minPartitions": 2}, "RRRRPP", "Running"),
        ({"minPartitions": 2}, "RRRPPP", "Pending"),
        ({"minPartitions": 0}, "SSSSSF", "Failed"),
        ({}, "RRRRRP", "Pending"),
        ({"more": {"minAvailable": 1}}, "SFFFFF", "Completed"),
    ],
)
def test_a_task_needs_the_pods_of_its_least_partitions(partitions, workers, phase):
    owner = with_metadata(partitioned(**partitions), uid="")
    pods = [pod(owner, index, PHASES[letter]) for index, letter in enumerate(workers)]
    assert volcano_action(owner, "OutOfSync", pods=pods)["next_phase"] == phase


@pytest.mark.parametrize(("min_available", "phase"), [(4, "Pending"), (5, "Restarting")])
def test_a_restarting_job_waits_for_a_whole_partition_to_go(min_available, phase):
    owner = partitioned(on("PodFailed", "RestartPartition"), phase="Restarting")
    owner["status"]["minAvailable"] = min_available
    pods = [pod(owner, index) for index in range(6)]
    assert volcano_action(owner, "PodFailed", partition="0", pods=pods)["next_phase"] == phase


def test_a_quoted_number_of_partitions_is_refused():
    with pytest.raises(AnsibleFilterError, match=r"spec.tasks\[0\].partitionPolicy.minPartitions is '2'"):
        volcano_action(partitioned(minPartitions="2"), "OutOfSync")
