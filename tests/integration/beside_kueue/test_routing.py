"""Routed work beside Kueue: it is queued, but is not admitted before the running work is charged."""

import os
import signal

import pytest

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for
from sandbox.proxy import refusal
from tests.support.kueue_scene import KueueScene
from tests.support.moments import holding
from tests.support.operators import is_suspended
from tests.support.routing import dry_run, queue_given, route, start_routing
from tests.support.routing_samples import samples, set_up
from tests.support.safety import IMPORTED, QUEUE, is_admitted, labels
from tests.support.scene import ROOMY, outcomes

CATCH_UP = {"catch_up": True, "import_options": {"webhook_exemption": True}}
TWO_CPUS = {"cpu": "2"}


@pytest.fixture
def tight(kueue):
    """A queue with room for the pod `late`, which runs outside it, or for one new Job, but not for both."""
    scene = KueueScene(kueue, quota=ROOMY | {"cpu": "3"})
    scene.pod("late", requests=TWO_CPUS)
    return scene


def admitted_by_kueue(scene):
    scene.kueue.catch_up()
    workloads = scene.api.items("Workload", scene.ns)
    return [each["metadata"]["name"] for each in workloads if is_admitted(each) and IMPORTED not in labels(each)]


def test_a_queue_that_could_not_be_held_is_not_called_released(tight, proxy):
    proxy.intercept = lambda call: refusal(403) if holding(call) else call.forward()
    result = start_routing(tight, kubeconfig=str(proxy.kubeconfig), **CATCH_UP).result()
    assert result["failed"]
    assert "Released" not in "\n".join(result["text"])
    assert tight.policies() == {"main": "None"}


def test_work_that_arrives_as_the_routes_come_into_force_waits_for_the_running_work(tight, proxy):
    submitted = []

    def submit_before_the_snapshot(call):
        if not submitted and call.method == "GET" and call.path.partition("?")[0].endswith("/pods"):
            submitted.append(tight.submit("new", requests=TWO_CPUS))
            tight.kueue.catch_up()
        return call.forward()

    proxy.intercept = submit_before_the_snapshot
    tight.pod("starting", node=None, status=None)
    result = route(tight, kubeconfig=str(proxy.kubeconfig), **CATCH_UP)

    assert (outcomes(result)["late"], outcomes(result)["starting"]) == ("imported", "skipped")
    assert labels(submitted[0])[QUEUE] == "main"
    assert "late work is imported: 1 queue(s)\n  Released: 1 queue(s)" in "\n".join(result["text"])
    assert admitted_by_kueue(tight) == []
    assert tight.stopped() == []
    tight.assert_nothing_left()

    tight.finish(tight.api.get("Pod", tight.ns, "late"))
    tight.await_running(submitted[0])


# The writes: the hold, the policy, its binding, the exemption, the Workload, its admission, and so on.
@pytest.mark.parametrize("nth_write", range(1, 13) if os.environ.get("BATCHOPS_ROUTING_RUNS") else [3])
def test_the_next_rollout_finishes_a_run_that_was_killed(tight, proxy, nth_write):
    started, writes = [], []

    def kill(call):
        reply = call.forward()
        if call.is_write:
            writes.append(call.path)
            if len(writes) == nth_write:
                os.kill(started[0].pid, signal.SIGKILL)
        return reply

    proxy.intercept = kill
    started.append(start_routing(tight, kubeconfig=str(proxy.kubeconfig), **CATCH_UP))
    assert started[0].result() is None or len(writes) < nth_write
    if any("policybindings" in path for path in writes):
        wait_for(lambda: queue_given(tight.api, make.job(tight.ns, "new")), "the route")
        tight.submit("new", requests=TWO_CPUS)
    tight.age_heartbeats()

    def let_kueue_act(call):
        """Kueue gets every chance to admit the new Job before the pod is charged."""
        if call.is_write and call.method == "POST" and "/workloads" in call.path:
            tight.kueue.catch_up()
        return call.forward()

    assert not tight.run_through(proxy, let_kueue_act)["failed"]
    route(tight, **CATCH_UP)
    assert tight.labelled() == {"late": "main"}
    assert admitted_by_kueue(tight) == []
    assert tight.stopped() == []
    tight.assert_nothing_left()


@pytest.mark.xdist_group("real-kueue")
def test_the_real_kueue_takes_each_kind_that_is_routed_and_refuses_none_of_the_rest(real_manager):
    real_manager.run_with_all_kinds()
    scene = set_up(KueueScene(real_manager))
    # Kueue's webhook refuses work whose owner does not exist, routed or not.
    work = {title: each for title, each in samples(scene.ns).items() if not each[0]["metadata"].get("ownerReferences")}
    before = {title: fate(scene.api, obj) for title, (obj, _code) in work.items()}
    route(scene, kinds=["all"])
    expected = before | {title: "waits" for title, (_obj, code) in work.items() if code is None}
    assert {title: fate(scene.api, obj) for title, (obj, _code) in work.items()} == expected
    assert {before[title] for title, (_obj, code) in work.items() if code is None} == {"runs"}


def fate(api, obj):
    try:
        stored = dry_run(api, obj)
    except RefusedError:
        return "refused"
    return "waits" if stored["spec"].get("schedulingGates") or is_suspended(stored) else "runs"
