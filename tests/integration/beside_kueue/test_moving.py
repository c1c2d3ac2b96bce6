"""Running work goes to another queue, and neither it nor anyone else's stops."""

import itertools
import json
import os
import random
import threading
from functools import partial

import pytest

from sandbox import objects as make
from sandbox.processes import wait_for
from sandbox.proxy import Reset
from tests.support.accounts import new_token
from tests.support.kueue_scene import PREEMPTING, KueueScene, complaints
from tests.support.moments import Once, admitting, asking_for_proof, kill_points, labelling
from tests.support.safety import QUEUE, conditions, is_admitted
from tests.support.scene import ROOMY, outcomes
from tests.support.storm import Storm, small_pages

MOVING = "scheduling.batchops.io/moving"
MOVABLE = ("AppWrapper", "JobSet", "MPIJob", "RayCluster", "TrainJob")
NAMES = ("pod", "ring", "job", "theirs", "their-pod")


class MovingScene(KueueScene):
    """Work of each kind in `main`, and a full queue `other` in which any of it would preempt a bystander."""

    def __init__(self, kueue):
        super().__init__(kueue)
        name, high = f"{self.ns}-other", self.priority(1000)
        self.other = self.api.create(make.cluster_queue(name, {self.ns: ROOMY | {"cpu": "1"}}, preemption=PREEMPTING))
        self.await_active(self.api.create(make.local_queue(self.ns, "other", name)))
        self.bystanders(1, "other")
        # The pod group is larger than all the quota of `other`.
        self.defaults["accept_risks"] = ["no_return"]
        self.pod("pod", high)
        self.group("ring", ["1", "2"])
        self.job("job", high)
        self.succeed()
        self.job("theirs", {QUEUE: "main", **high})
        born = self.pod("their-pod", {QUEUE: "main"}, node=None, status=None)
        wait_for(lambda: not self.api.fresh(born)["spec"].get("schedulingGates"), "Kueue to admit the pod")
        self.api.patch(born, {"status": make.RUNNING}, "status")

    def to(self, queue):
        bystander = {"match": {"where": "starts_with(metadata.name, 'bystander')"}, "skip": True}
        return {"move": True, "rules": [bystander, {"toLocalQueue": queue}]}

    def assert_in(self, queue):
        assert self.stopped() == []
        labelled = self.labelled() | self.labelled("Job")
        assert labelled == dict.fromkeys({*NAMES, "ring-0", "ring-1"} - {"ring"}, queue) | {"bystander0": "other"}
        workloads = [w for w in self.api.items("Workload", self.ns) if "bystander" not in w["metadata"]["name"]]
        places = [
            (w["spec"]["queueName"], is_admitted(w) and w["status"]["admission"]["clusterQueue"]) for w in workloads
        ]
        assert places == [(queue, self.ns if queue == "main" else f"{self.ns}-other")] * len(NAMES)
        assert self.api.items("Workload", self.ns, MOVING) == []
        assert set(self.policies().values()) == {"None"}


@pytest.fixture
def scene(kueue):
    return MovingScene(kueue)


def test_each_kind_moves_and_is_kueues_as_before(scene):
    scene.refuse("already set to the queue main", **scene.to("other") | {"move": False})
    plan = scene.assert_settled(dry_run=True, **scene.to("other"))
    cpus = {
        row["cluster_queue"]: (row["before"], row["after"])
        for row in plan["report"]["quota"]
        if row["resource"] == "cpu"
    }
    assert cpus == {scene.ns: ("7", "0"), f"{scene.ns}-other": ("1", "8")}
    scene.kueue.lag(Pod=1, Job=1, Workload=0.5)
    result = scene.succeed(**scene.to("other"))
    assert outcomes(result) == outcomes(plan) == dict.fromkeys(NAMES, "moved") | {"bystander0": "skipped"}
    scene.assert_in("other")
    scene.assert_settled(**scene.to("other"))
    scene.succeed(**scene.to("main"))
    scene.assert_in("main")

    theirs = next(w for w in scene.api.items("Workload", scene.ns) if "theirs" in w["metadata"]["name"])
    job = scene.api.get("Job", scene.ns, "theirs")
    scene.api.patch(theirs, {"spec": {"active": False}})
    wait_for(lambda: "QuotaReserved" not in conditions(scene.api.fresh(theirs)), "the eviction")
    scene.api.patch(theirs, {"spec": {"active": True}})
    wait_for(lambda: not scene.api.fresh(job)["spec"]["suspend"] and scene.when_ready(job), "the Job to run again")
    assert scene.succeed(state="absent")["summary"]["removed"] == 3
    assert scene.stopped() == ["theirs"]


def test_it_stays_when_kueue_does_not_prove_that_it_has_let_go(scene):
    scene.kueue.lag(Pod=3600, Job=3600)
    assert "did not prove" in complaints(scene.run(wait_timeout=4, **scene.to("other")))
    scene.assert_in("main")


@pytest.mark.parametrize("moment", [asking_for_proof, admitting])
def test_it_goes_back_when_the_new_queue_begins_to_drain(scene, proxy, moment):
    bystander = scene.api.get("Job", scene.ns, "bystander0")
    scene.excuse(bystander)
    drain = Once(moment, lambda: scene.api.patch(scene.other, {"spec": {"stopPolicy": "HoldAndDrain"}}))
    assert "HoldAndDrain" in complaints(scene.run_through(proxy, drain, **scene.to("other")))
    scene.assert_in("main")


def test_the_queues_stay_on_hold_when_the_new_one_begins_to_drain_as_the_labels_go_on(scene, proxy):
    def drain():
        scene.kueue.lag(ClusterQueue=3600)
        scene.api.patch(scene.other, {"spec": {"stopPolicy": "HoldAndDrain"}})

    said = complaints(scene.run_through(proxy, Once(labelling, drain), **scene.to("other")))
    assert "HoldAndDrain" in said
    assert "stay on hold" in said
    assert (scene.stopped_so_far(), set(scene.policies().values())) == ([], {"Hold*"})


def test_it_stays_when_its_quota_would_let_a_rival_preempt_a_bystander(kueue):
    scene = KueueScene(kueue, quota=ROOMY | {"cpu": "2"}, preemption=PREEMPTING)
    scene.api.create(make.cluster_queue(f"{scene.ns}-other", {scene.ns: ROOMY}))
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", f"{scene.ns}-other")))
    scene.job("high", {QUEUE: "main", **scene.priority(1000)})
    scene.job("low", {QUEUE: "main"})
    scene.submit("rival", {QUEUE: "main", **scene.priority(500)}, requests={"cpu": "2"})
    kueue.catch_up()
    move = {"move": True, "rules": [{"match": {"where": "metadata.name == 'high'"}, "toLocalQueue": "other"}]}
    scene.refuse(f"could preempt Workload {scene.ns}/job-low", **move)
    assert scene.stopped() == []
    scene.run(accept_risks=["preemption"], **move)
    wait_for(lambda: scene.stopped_so_far() == ["low"], "the risk to come true")


def test_a_write_that_lands_after_the_run_has_given_it_up(scene, proxy):
    late, its_connection = [], threading.Lock()

    def intercept(call):
        if not late and "/status" in call.path and b"Moved between queues" in call.body:
            late.append(call)
            raise Reset
        if late and call.is_write and b'moving":null' in call.body.replace(b" ", b""):
            with its_connection:
                late.append(late[0].forward().status)
        return call.forward()

    assert scene.run_through(proxy, intercept, retries=0, **scene.to("other"))["failed"]
    assert set(late[1:]) == {409}
    scene.assert_in("main")


@pytest.mark.timeout(1800)
@pytest.mark.long
def test_a_kill_at_each_write(kueue, proxy):
    scene = MovingScene(kueue)
    only_the_job = {"kinds": ["Job"], "label_selector": "batch.kubernetes.io/job-name=theirs", "workers": 1}
    for nth, queue in zip(kill_points(kueue), itertools.cycle(("other", "main"))):
        survived = scene.signal_at(proxy, nth, **only_the_job, **scene.to(queue))
        assert scene.stopped() == []
        scene.age_heartbeats()
        scene.succeed(**only_the_job, **scene.to(queue))
        assert scene.labelled("Job")["theirs"] == queue
        if survived:
            break
    assert nth > 15
    scene.succeed(**scene.to("main"))
    scene.assert_in("main")


def test_the_kinds_of_operators_move_where_kueue_can_prove_that_it_has_let_go(kueue):
    kueue.run_with_all_kinds()
    scene = KueueScene(kueue)
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", scene.ns)))
    for kind in kueue.operated:
        scene.operated(kind, kind.lower())
    scene.succeed(kinds=["all"], accept_risks=["resize"])
    kueue.lag(**dict.fromkeys(kueue.operated, 1))
    result = scene.succeed(kinds=["all"], move=True, rules=[{"toLocalQueue": "other"}])
    assert scene.stopped() == []
    moved = {name for name, outcome in outcomes(result).items() if outcome == "moved"}
    assert moved == {kind.lower() for kind in MOVABLE if kind in kueue.operated}
    assert {name for name, each in scene.workloads().items() if each["spec"]["queueName"] == "other"} == moved
    assert all(map(is_admitted, scene.workloads().values()))


@pytest.mark.xdist_group("real-kueue")
def test_so_do_those_that_kueue_has_admitted(real_manager):
    real_manager.run_with_all_kinds()
    scene, kinds = KueueScene(real_manager), [kind for kind in MOVABLE if kind in real_manager.operated]
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", scene.ns)))
    for kind in kinds:
        scene.operated(kind, kind.lower(), {QUEUE: "main"}, queued=True)
    real_manager.lag(**dict.fromkeys(kinds, 1))
    result = scene.succeed(kinds=["all"], move=True, rules=[{"toLocalQueue": "other"}])
    assert scene.stopped() == []
    moved = {name for name, outcome in outcomes(result).items() if outcome == "moved"}
    assert moved == set(map(str.lower, kinds)), result["text"]
    places = [(each["spec"]["queueName"], is_admitted(each)) for each in scene.api.items("Workload", scene.ns)]
    assert places == [("other", True)] * len(kinds)


@pytest.mark.timeout(900)
@pytest.mark.parametrize("seed", range(int(os.environ.get("BATCHOPS_MOVE_RUNS", "1"))))
def test_seeded_faults(scene, proxy, seed):
    chance = random.Random(seed)
    storm = Storm(proxy, seed, [new_token(scene.cluster, "admin") for _ in range(2)], rate=0.05, writes=55)
    scene.kueue.lag(**{kind: chance.choice([0, 0.3, 1]) for kind in ("Pod", "Job", "Workload", "LocalQueue")})
    storm.run(
        partial(scene.start, constants=small_pages(scene.api), wait_timeout=10, **scene.to("other")), with_restart=False
    )
    scene.age_heartbeats()
    scene.succeed(**scene.to("other"))
    scene.assert_in("other")


def test_a_job_set_moves_although_the_names_that_are_derived_from_it_are_nearly_too_long(kueue, proxy):
    kueue.run_with_all_kinds()
    scene, names = KueueScene(kueue), []
    scene.await_active(scene.api.create(make.local_queue(scene.ns, "other", scene.ns)))
    scene.operated("JobSet", "training", coordinator={"replicatedJob": "lead"})
    scene.succeed(kinds=["all"])

    def note_copies(call):
        if call.method == "POST" and "/jobsets" in call.path:
            names.append(json.loads(call.body)["metadata"]["name"])
        return call.forward()

    result = scene.run_through(proxy, note_copies, kinds=["all"], move=True, rules=[{"toLocalQueue": "other"}])
    assert (outcomes(result), set(map(len, names))) == ({"training": "moved"}, {len("training")})
    assert scene.stopped() == []
