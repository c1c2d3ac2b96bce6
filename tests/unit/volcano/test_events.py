import pytest
from ansible_collections.batchops.scheduling.plugins.filter.volcano_action import volcano_action

from tests.unit.volcano.builders import command, job, on, pod, pod_group, task, with_metadata

JOB = job()
RUNNING = pod(JOB)
KILLED = {"volcano.sh/controller-out-of-sync": "true"}
LEAVING = with_metadata(RUNNING, deletionTimestamp="2026-01-01T00:00:00Z")


@pytest.mark.parametrize(
    ("old", "new", "event"),
    [
        (None, RUNNING, "PodPending"),
        (None, pod(JOB, 0, "Failed", 1), "PodPending"),
        (RUNNING, pod(JOB, 0, "Pending"), "PodPending"),
        (pod(JOB, 0, "Pending"), RUNNING, "PodRunning"),
        (RUNNING, pod(JOB, 0, "Failed", 1), "PodFailed"),
        (pod(JOB, 0, "Failed", 1), pod(JOB, 0, "Failed", 1), "OutOfSync"),
        (RUNNING, pod(JOB, 0, "Unknown"), "OutOfSync"),
        (RUNNING, RUNNING, "OutOfSync"),
        (RUNNING, LEAVING, "OutOfSync"),
        (LEAVING, None, "PodEvicted"),
        (pod(JOB, 0, "Succeeded", 0), None, "PodEvicted"),
        (None, pod(JOB, marks=KILLED), "OutOfSync"),
        (RUNNING, pod(JOB, 0, "Failed", 137, marks=KILLED), "OutOfSync"),
        (pod(JOB, marks=KILLED), None, "OutOfSync"),
        (with_metadata(RUNNING, resourceVersion="7"), with_metadata(pod(JOB, 0, "Failed"), resourceVersion="7"), None),
        (None, JOB, "OutOfSync"),
        (JOB, job(phase="Aborting"), "OutOfSync"),
        (JOB, job(minAvailable=1), "OutOfSync"),
        (JOB, job(labels={"a": "b"}, status={"running": 2}), None),
        (JOB, None, None),
        (pod_group(JOB, "Running"), pod_group(JOB, "Unknown"), "Unknown"),
        (pod_group(JOB, "Pending"), pod_group(JOB, "Inqueue"), ""),
        (pod_group(JOB, "Unknown"), pod_group(JOB, "Unknown"), None),
        (None, pod_group(JOB, "Unknown"), None),
        (pod_group(JOB, "Running"), None, None),
        (None, command(JOB, "AbortJob"), "CommandIssued"),
        (command(JOB, "AbortJob"), command(JOB, "ResumeJob"), None),
        (command(JOB, "AbortJob"), None, None),
        (None, command(with_metadata(JOB, uid="another"), "AbortJob"), "CommandIssued"),
        (None, command({**JOB, "kind": "Queue"}, "OpenQueue"), None),
        (None, command(job(name="other"), "AbortJob"), None),
    ],
)
def test_the_event_of_a_change(old, new, event):
    assert volcano_action(JOB, old=old, new=new)["event"] == event


def test_a_legacy_pod_group_is_found_by_its_name():
    old, new = (with_metadata(pod_group(JOB, p), name="train", ownerReferences=[]) for p in ("Running", "Unknown"))
    assert volcano_action(JOB, old=old, new=new)["event"] == "Unknown"


@pytest.mark.parametrize(("codes", "expected"), [((137,), 137), ((0, 9), 0), ((), 0)])
def test_only_the_first_container_gives_the_exit_code(codes, expected):
    seen = volcano_action(JOB, old=RUNNING, new=pod(JOB, 0, "Failed", *codes, version=4))
    assert (seen["exit_code"], seen["task"], seen["job_version"]) == (expected, "worker", 4)


def without(key):
    return with_metadata(RUNNING, annotations={k: v for k, v in RUNNING["metadata"]["annotations"].items() if k != key})


@pytest.mark.parametrize(
    "stranger",
    [
        with_metadata(RUNNING, ownerReferences=[]),
        with_metadata(RUNNING, ownerReferences=[RUNNING["metadata"]["ownerReferences"][0] | {"controller": False}]),
        pod({**JOB, "apiVersion": "batch/v1"}),
        pod(job(name="other")),
        pod(job(ns="other")),
        *(without(f"volcano.sh/{key}") for key in ("job-name", "task-spec", "job-version")),
        *(pod(JOB, version=text) for text in ("", "one", "1.0", " 1", "1_0", 2**31)),
    ],
)
def test_a_pod_that_does_not_count_gives_no_event(stranger):
    seen = volcano_action(job(on("*", "AbortJob")), old=stranger)
    assert (seen["event"], seen["action"], seen["next_phase"]) == (None, None, "Running")


@pytest.mark.parametrize(
    ("replicas", "sibling", "event"),
    [
        (2, pod(JOB, 1, "Succeeded", 0), "TaskCompleted"),
        (2, pod(JOB, 1, "Running"), "OutOfSync"),
        (2, pod(JOB, 1, "Succeeded", 0, task="ps"), "OutOfSync"),
        (1, pod(JOB, 1, "Running"), "TaskCompleted"),
        (0, pod(JOB, 1, "Succeeded", 0), "OutOfSync"),
    ],
)
def test_a_task_completes_with_its_last_pod(replicas, sibling, event):
    owner = job(tasks=[task("worker", replicas)])
    assert volcano_action(owner, old=RUNNING, new=pod(JOB, 0, "Succeeded"), pods=[RUNNING, sibling])["event"] == event


def test_without_pods_the_status_gives_the_counts():
    counts = {"running": 1, "succeeded": 1, "taskStatusCount": {"worker": {"phase": {"Running": 1, "Succeeded": 1}}}}
    seen = volcano_action(job(status=counts), old=RUNNING, new=pod(JOB, 0, "Succeeded"))
    assert (seen["event"], seen["next_phase"]) == ("TaskCompleted", "Completed")


@pytest.mark.parametrize(
    ("spec", "new", "sibling", "event"),
    [
        ({}, pod(JOB, restarts=2), pod(JOB, 1), "OutOfSync"),
        ({}, pod(JOB, restarts=3), pod(JOB, 1), "TaskFailed"),
        ({"maxRetry": 0}, pod(JOB, restarts=2), pod(JOB, 1), "OutOfSync"),
        ({}, pod(JOB, restarts=1, init_restarts=1), pod(JOB, 1, "Pending", restarts=1), "TaskFailed"),
        ({}, pod(JOB, restarts=1), pod(JOB, 1, "Failed", 1, restarts=5), "OutOfSync"),
        ({"maxRetry": 1}, pod(JOB, restarts=1), pod(JOB, 1), "TaskFailed"),
        ({"maxRetry": -1}, pod(JOB, restarts=99), pod(JOB, 1), "OutOfSync"),
        ({"replicas": 0}, pod(JOB, restarts=99), pod(JOB, 1), "OutOfSync"),
        ({}, pod(JOB, 0, "Pending", restarts=9), pod(JOB, 1), "PodPending"),
    ],
)
def test_a_task_fails_by_its_summed_restarts(spec, new, sibling, event):
    assert volcano_action(job(tasks=[task() | spec]), old=RUNNING, new=new, pods=[sibling])["event"] == event
