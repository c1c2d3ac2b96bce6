"""A run leaves the queues as it found them, and one odd object fails alone."""

import pytest

from sandbox import objects as make
from tests.support.kueue_scene import PREEMPTING, KueueScene
from tests.support.moments import Once, admitting
from tests.support.safety import HOLD, QUEUE
from tests.support.scene import ROOMY, outcomes

_MOST_ANNOTATION_BYTES = 256 * 1024


@pytest.mark.parametrize("keys", [[HOLD], [HOLD, f"{HOLD}-heartbeat"]], ids=["record", "record and heartbeat"])
def test_the_hold_is_released_though_someone_removes_its_annotation(kueue, proxy, keys):
    scene = KueueScene(kueue, preemption=PREEMPTING)
    scene.pods(3)

    def remove():
        for queue in (scene.queue, scene.cluster_queue):
            scene.api.patch(queue, {"metadata": {"annotations": dict.fromkeys(keys)}})

    removal = Once(admitting, remove)
    scene.run_through(proxy, removal)
    assert scene.stopped() == []
    assert removal.happened
    scene.assert_nothing_left()


@pytest.mark.parametrize("declared", [{}, {"stopPolicy": "None"}], ids=["defaulted", "declared"])
def test_the_owner_of_the_queues_can_still_apply_a_stop_policy(scene, declared):
    api, name = scene.api, f"{scene.ns}-applied"
    queues = [
        make.cluster_queue(name, {scene.ns: ROOMY}, preemption=PREEMPTING),
        make.local_queue(scene.ns, "applied", name),
    ]

    def apply(queue, spec):
        """Without force, so that a field that someone else owns is a conflict."""
        path = api.path(queue["kind"], queue["metadata"].get("namespace"), queue["metadata"]["name"])
        body = queue | {"apiVersion": api.api_version(queue["kind"]), "spec": queue["spec"] | spec}
        return api.request("PATCH", f"{path}?fieldManager=owner", body, "application/apply-patch+yaml")

    for queue in queues:
        scene.await_active(apply(queue, declared))
    scene.pod("a")
    assert scene.succeed(rules=[{"toLocalQueue": "applied"}])["summary"]["imported"] == 1
    assert [apply(queue, {"stopPolicy": "Hold"})["spec"]["stopPolicy"] for queue in queues] == ["Hold", "Hold"]


def test_heartbeats_do_not_starve_a_run_with_many_queues_and_few_requests(scene):
    names = [f"q{n}" for n in range(30)]
    for queue in scene.api.create_all(make.local_queue(scene.ns, name, scene.ns) for name in names):
        scene.await_active(queue)
    for name in names:
        scene.pods(2, f"{name}-", {"team": name})
    # Five requests a second, on a clock that runs four times as fast.
    faster = {"kueue.apply.protocol.lease.HEARTBEAT_SECONDS": 5 / 4, "kueue.api.local_queues.STALE_SECONDS": 30 / 4}
    mapping = {"queue_label": "team", "queue_mapping": {name: name for name in names}}
    result = scene.run(qps=5 * 4, burst=10, constants=faster, **mapping)
    assert scene.stopped() == []
    assert (result.get("msg"), result["summary"]["imported"]) == (None, 60)
    scene.assert_clean()


def test_new_work_gets_its_turn_between_the_holds_of_a_large_queue(scene, proxy):
    scene.pods(6)
    arrived, ran_before_the_end = [], []

    def intercept(call):
        if admitting(call) and not arrived:
            arrived.append(scene.submit("new", {QUEUE: "main"}))
        if admitting(call) and len(scene.labelled()) == 4:
            ran_before_the_end.append(not scene.api.fresh(arrived[0])["spec"]["suspend"])
        return call.forward()

    scene.run_through(proxy, intercept, workers=1, constants={"kueue.plan.turns.TURN_OBJECTS": 1})
    assert (len(scene.labelled()), scene.stopped(), ran_before_the_end[-1]) == (6, [], True)


def _full_of_annotations(scene):
    return scene.pod("a-full", annotations={"a": "x" * (_MOST_ANNOTATION_BYTES - 10)})


def _name_with_a_dot_at_the_cut(scene):
    # A Workload's name keeps 247 characters of "pod-" and the pod's name.
    return scene.pod("z" * 242 + "." + "z" * 10)


def _repeated_port(scene):
    ports = [{"containerPort": 80, "name": name} for name in ("web", "metrics")]
    return scene.pod("a-ports", containers=[make.pod_spec()["containers"][0] | {"ports": ports}])


@pytest.mark.parametrize("make_odd", [_full_of_annotations, _name_with_a_dot_at_the_cut, _repeated_port])
def test_an_odd_pod_fares_as_planned_and_spares_the_others(scene, make_odd):
    odd = make_odd(scene)["metadata"]["name"]
    scene.pods(3)
    plan, result = (scene.run(on_error="skip", dry_run=dry_run) for dry_run in (True, False))
    assert scene.stopped() == []
    assert outcomes(result) == dict.fromkeys(("p0", "p1", "p2"), "imported") | {odd: outcomes(plan)[odd]}
    assert not result["failed"]
    scene.assert_clean()
