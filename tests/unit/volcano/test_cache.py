from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.model.job import Job, PodGroup
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.model.pod import Pod
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.predict.backlog import HOLD_SECONDS, Backlog
from ansible_collections.batchops.scheduling.plugins.module_utils.volcano.predict.cache import Change, ControllerCache

from tests.unit.volcano.builders import job, on, pod, pod_group, with_metadata

JOB = job(on("PodEvicted", "RestartJob"))


def at(version, obj):
    parse = {"Job": Job, "Pod": Pod, "PodGroup": PodGroup}[obj["kind"]].parse
    return parse(with_metadata(obj, resourceVersion=str(version)))


def missed(before, after):
    cache = ControllerCache()
    cache.load(before)
    events = [(p.event.name, p.event.pod) for p in cache.catch_up(after)]
    assert cache.catch_up(after) == []
    return [event for event in events if event[0] not in ("OutOfSync", "PodPending", "PodRunning")]


def test_a_pod_that_was_replaced_and_failed_gives_both_events():
    successor = at(3, with_metadata(pod(JOB, 0, "Failed", 1), uid="new"))
    assert missed([at(1, JOB), at(2, pod(JOB))], [successor, at(1, JOB)]) == [
        ("PodEvicted", "train-worker-0"),
        ("PodFailed", "train-worker-0"),
    ]


def test_a_task_completes_once():
    before, after = ([at(v, pod(JOB, i, phase)) for i in (0, 1)] for v, phase in ((2, "Running"), (3, "Succeeded")))
    assert missed([at(1, JOB), *before], [at(1, JOB), *after]) == [("TaskCompleted", "train-worker-1")]


def test_a_job_that_began_and_broke_in_the_gap():
    listed = [at(2, pod_group(JOB, "Unknown")), at(3, pod(JOB, restarts=3)), at(1, JOB)]
    assert missed([], listed) == [("Unknown", ""), ("TaskFailed", "train-worker-0")]


def test_the_pods_of_a_deleted_job_go_silently():
    assert missed([at(1, JOB), at(2, pod(JOB))], []) == []


def test_changes_leave_the_backlog_in_the_order_in_which_they_happened():
    backlog, effect, cause = Backlog(), Change(at(10, JOB)), Change(at(9, pod(JOB)))
    backlog.add(effect, 0)
    assert backlog.pop(HOLD_SECONDS / 2) is None
    backlog.add(cause, HOLD_SECONDS / 2)
    assert [backlog.pop(HOLD_SECONDS * 2) for _ in range(3)] == [cause, effect, None]


def test_a_kill_is_taken_out_of_turn_only_once_it_has_happened():
    backlog, counted, victim = Backlog(), Change(at(2, JOB)), Change(at(3, pod(JOB)), deleted=True)
    killed = Change(at(4, job(phase="Restarting", status={"version": 1})))
    for change in (counted, victim):
        backlog.add(change, 0)
    assert backlog.pop_kill(at(1, JOB)) == []
    backlog.add(killed, 0)
    assert backlog.pop_kill(at(1, JOB)) == [counted, killed]
    assert [backlog.pop(HOLD_SECONDS) for _ in range(2)] == [victim, None]
