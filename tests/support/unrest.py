"""A seeded import, undo or back-out beside Kueue: a storm of faults, a manager in trouble, and other people at work.

Nothing here makes Kueue stop work by design, so whatever is stopped is the run's doing.
"""

import random
import threading
import time
from contextlib import ExitStack, suppress
from functools import partial

from sandbox import objects as make
from sandbox.proxy import Proxy
from tests.support import moments, mutators
from tests.support.accounts import ACCOUNTS, new_token
from tests.support.backout_scene import WAITS, BackoutScene
from tests.support.informer import TROUBLE
from tests.support.kueue_scene import PREEMPTING
from tests.support.moments import Once
from tests.support.safety import HOLD, MANAGED, QUEUE, labels
from tests.support.scene import BACKOUT, ROOMY
from tests.support.storm import Storm, small_pages

_KINDS = ("Pod", "Job", "Workload", "LocalQueue", "ClusterQueue")
_PODS = 5
# The CPUs of the ClusterQueue, and the priorities of our work and of the two bystanders.
_QUEUES = {
    # Any Workload of ours that the scheduler sees pending preempts a bystander.
    "full": ("2", 1000, 0),
    # Once our work is in, a rival can start only by preempting it.
    "contested": ("10", 0, 2000),
    "roomy": ("1000", 0, 0),
}
# For each edit, the queues in which it stops nothing by itself.
_EDITS = {
    "ordinary_job": tuple(_QUEUES),
    "rival": ("contested",),
    "drain": ("roomy",),
    "lift_hold": ("roomy",),
    "remove_record": ("roomy",),
}
_IMPORT_WEBHOOKS = {
    "mirror": ("Pod", mutators.mirror_images, {"p1", "ring-1"}),
    "time limit": ("Job", mutators.limit_time, {"job"}),
    "strip": ("Pod", mutators.remove_marks("scheduling.batchops.io/"), {"p2"}),
    "harmless": ("Pod", mutators.note_the_team, None),
}
_UNDO_WEBHOOKS = {
    "put back": ("Pod", mutators.put_labels_back, {"p1", "p3"}),
    "harmless": ("Pod", mutators.note_the_team, None),
}


class Unrest(ExitStack):
    """`run`, then `subside`. It prints what the seed has chosen, for the report of a failure."""

    def __init__(self, kueue, proxy, seed, state):
        super().__init__()
        self.touched = set()
        self._kueue, self._state, self._random = kueue, state, random.Random(f"unrest {seed}")
        choose, importing = self._random.choice, state == "present"
        # Each kind in turn. Every round starts one further on, so that each meets both the import and the undo.
        kinds = [*kueue.operated, "LeaderWorkerSet"]
        self._kind = kinds[sum(divmod(seed - 1, len(kinds))) % len(kinds)]
        self._edit = choose([None, *_EDITS] if importing else [None, "ordinary_job", "remove_record"])
        self._queue, self._account = choose(_EDITS.get(self._edit, list(_QUEUES))), choose(list(ACCOUNTS))
        if state == "backout":  # the first release's roles may not delete routes
            self._account = "admin"
        self._edit_at = choose(
            [moments.holding, moments.creating, moments.admitting] if importing else [moments.unlabelling]
        )
        self._webhooks = _IMPORT_WEBHOOKS if importing else _UNDO_WEBHOOKS
        self._webhook = choose([None] * len(self._webhooks) + list(self._webhooks))
        self._lags = {kind: choose([0, 0, 0.3, 1]) for kind in _KINDS} | choose(
            [{}] * 8 + [{"Pod": 4}, {"Workload": 2}]
        )
        self._lags[self._kind] = choose([0, 1, 2])
        self._halt, self._halt_at = choose([None, None, "freeze", "restart"]), self._random.randrange(1, 25)
        self._freeze_seconds, self._churns, self._is_late = (
            choose([1, 2, 4]),
            choose([True, False]),
            choose([1, 0, 0, 0]),
        )
        print(self._edit, self._edit_at.__name__, self._queue, self._account, self._webhook, self._lags, self._halt)

        print(self._kind)
        tokens = [new_token(kueue.cluster, self._account, other_kinds=True) for _ in range(2)]
        self._storm = Storm(proxy, seed, tokens, rate=0.05, writes=28 if state == "absent" else 45)
        self._halted, self._halter, self._writes = threading.Lock(), None, 0
        self._labels_sent, self._late, self._late_may_land = False, None, threading.Event()
        self._tidy, self._edited = [], Once(self._edit_at, self._make_edit, then=lambda call: None)
        self.callback(self._late_may_land.set)
        self._set_the_scene()
        self.scene.act_as(tokens[1])

    def run(self, *, restart_api_server):
        """The run's result; None if it was killed."""
        storm, scene = self._storm, self.scene
        storm.before_forward, storm.after_write = self._before, self._after_write
        storm.restart = scene.cluster.restart_api_server
        storm.meddle = self._churn if self._churns else lambda: None
        with ExitStack() as stack:
            # A restart waits for a write, and a plan that a webhook fails has none.
            if self._webhook and not restart_api_server:
                stack.enter_context(mutators.mutating_webhook(scene, *self._webhooks[self._webhook]))
            self._kueue.lag(**self._lags)
            what = BACKOUT if self._state == "backout" else {"state": self._state}
            start = partial(scene.start, constants=small_pages(scene.api), on_error="skip", wait_timeout=10, **what)
            result = storm.run(start, with_restart=restart_api_server)
            # Late for its moment, but a request that the run has given up on may still bring it about.
            with self._halted:
                self._edit = self._halt = None
        print(result and (result["summary"], result.get("msg")))
        return result

    def subside(self):
        """Take back the edits that would fail the next run. The lags stay."""
        if self._halter:
            self._halter.join()
        if self._tidy:
            self._kueue.catch_up()
            for tidy in self._tidy:
                tidy()
            self._kueue.catch_up()
        self.scene.age_heartbeats()
        if self._late:
            self._recover_before_the_late_write()

    def _set_the_scene(self):
        cpus, ours, theirs = _QUEUES[self._queue]
        scene = self.scene = BackoutScene(self._kueue, quota=ROOMY | {"cpu": cpus}, preemption=PREEMPTING)
        # No lag here, even after a freeze, comes near the minute that a run allows for.
        scene.constants = {"kueue.apply.protocol.retirement.LONGEST_LAG_SECONDS": 9}
        self._priority, queue = scene.priority(ours), "main"
        if self._edit == "drain":
            queue = scene.lender("2")
        self.others = {"bystander0", "bystander1", "ordinary"}
        jobs = [scene.submit(f"bystander{n}", {QUEUE: queue, **scene.priority(theirs)}) for n in range(2)]
        jobs.append(scene.submit("job", self._priority))
        self._pods = scene.pods(_PODS, labels=self._priority)
        ring = scene.group("ring", ["1", "1"])
        self.names = {obj["metadata"]["name"] for obj in (*self._pods, *ring, jobs[-1])}
        self._start_operated()
        for job in jobs:
            scene.await_running(job)
        if self._state != "present":
            scene.succeed()
        if self._state == "backout":
            scene.route(queue="operated")
            self.waiting = [scene.waiting(scene.submit("waits", WAITS)), scene.waiting(scene.new_pod("gated", WAITS))]
            scene.run_when_admitted(scene.new_pod("routed"))
            scene.job("submitted")

    def _start_operated(self):
        """In a queue of its own, so that the quotas above stay as tight as they are."""
        scene, apart = self.scene, f"{self.scene.ns}-operated"
        scene.api.create(make.cluster_queue(apart, {scene.ns: ROOMY}))
        scene.await_active(scene.api.create(make.local_queue(scene.ns, "operated", apart)))
        is_set = self._kind == "LeaderWorkerSet"
        scene.operated(self._kind, "operated", {"operated": "yes"}, **({"replicas": 1} if is_set else {}))
        self.names |= {"operated-0", "operated-0-1", "operated-0-2"} if is_set else {"operated"}
        rules = [{"match": {"labels": {"operated": "yes"}}, "toLocalQueue": "operated"}, {"toLocalQueue": "main"}]
        scene.defaults |= {"kinds": ["all"], "rules": rules, "accept_risks": ["resize"]}

    def _before(self, call):
        self._edited(call)
        if moments.labelling(call):
            with self._halted:
                self._labels_sent = True
                if self._is_late:
                    self._is_late, self._late = False, call
            if call is self._late:
                self._late_may_land.wait()

    def _after_write(self, call, _):
        self._writes += 1
        if self._writes == self._halt_at:
            self._halter = threading.Thread(target=self._halt_kueue)
            self._halter.start()

    def _halt_kueue(self):
        """The edits wait meanwhile, since Kueue's webhooks would not answer them."""
        with self._halted:
            if self._halt == "restart":
                self._kueue.restart()
            elif self._halt == "freeze":
                self._kueue.freeze()
                time.sleep(self._freeze_seconds)
                self._kueue.thaw()

    def _churn(self):
        if self._halted.acquire(blocking=False):
            with suppress(*TROUBLE):
                self._befall(
                    self._random.choice(self._pods), self._random.choice(["finish", "delete", "recreate", "image"])
                )
            self._halted.release()

    def _befall(self, pod, happening):
        scene, name = self.scene, pod["metadata"]["name"]
        pod = scene.api.fresh(pod)
        self.touched.add(name)
        if happening == "image":
            # Kueue deletes a pod whose image changes once it is labelled, or while Kueue takes it to be.
            if self._state == "present" and not self._labels_sent and MANAGED not in labels(pod):
                scene.api.patch(pod, [{"op": "replace", "path": "/spec/containers/0/image", "value": "other"}])
            return
        scene.excuse(pod)
        if happening == "finish":
            scene.finish(pod)
            return
        scene.api.delete(pod)
        if happening == "recreate":
            scene.pod(name, self._priority)

    def _make_edit(self):
        with self._halted, suppress(*TROUBLE):
            if self._edit and not self._labels_sent:
                getattr(self, f"_{self._edit}")()

    def _ordinary_job(self):
        self.scene.submit("ordinary", {QUEUE: "main", **self.scene.priority(-1)})

    def _rival(self):
        """A bare Workload, since a Job's would appear only when Kueue gets round to it."""
        rival = self.scene.workload("rival", spec=make.pod_spec({"cpu": "8"}), priority=1000)
        self._tidy.append(partial(self.scene.api.delete, rival))

    def _drain(self):
        self._set_policy("HoldAndDrain", self.scene.cluster_queue)
        self._tidy.append(partial(self._set_policy, "None", self.scene.cluster_queue))

    def _lift_hold(self):
        self._set_policy("None", self.scene.queue, self.scene.cluster_queue)

    def _remove_record(self):
        queues = self.scene.queue, self.scene.cluster_queue
        for queue in queues:
            self.scene.api.patch(queue, {"metadata": {"annotations": {HOLD: None}}})
        # If the run is killed as well, nobody knows any more whose the hold was.
        self._tidy.append(partial(self._set_policy, "None", *queues))

    def _set_policy(self, policy, *queues):
        for queue in queues:
            self.scene.api.patch(queue, {"spec": {"stopPolicy": policy}})

    def _recover_before_the_late_write(self):
        """It lands at the last moment at which its run's exemption from Kueue's webhook can still let it in."""

        def land():
            self._late_may_land.set()
            time.sleep(0.2)

        with Proxy(self.scene.cluster) as proxy:
            unexempting = Once(lambda call: call.is_write and "webhookconfigurations" in call.path, land)
            self.scene.run_through(proxy, unexempting, state="recovered")
        land()
