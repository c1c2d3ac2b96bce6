"""Every module that writes, under seeded faults and kills. `make chaos` runs many more seeds."""

import itertools
import json
import os
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
import urllib3

from sandbox import objects as make
from sandbox.api import RefusedError
from sandbox.processes import wait_for
from sandbox.proxy import Proxy
from tests.integration.gang import scene as gang
from tests.integration.volcano.scene import Scene as VolcanoScene
from tests.support import queue_manifests as queues
from tests.support.operators import is_suspended
from tests.support.routing import queue_given, route, stored_routes
from tests.support.safety import SafetyWatch, is_labelled_and_running, labels
from tests.support.scene import BACKOUT, Scene, outcomes, reasons
from tests.support.storm import Storm, small_pages
from tests.support.unrest import Unrest

RUNS = int(os.environ.get("BATCHOPS_CHAOS_RUNS", "12"))
KUEUE_RUNS = int(os.environ.get("BATCHOPS_KUEUE_RUNS", "2"))
# Prime to the number of scenarios, so that each gets its restarts.
RESTART_EVERY = 19


class Trial:
    def __init__(self, cluster, ns, proxy, start_module, seed):
        self.cluster, self.api, self.ns, self.seed = cluster, cluster.api, ns, seed
        self.storm, self._start = Storm(proxy, seed), start_module
        self.storm.restart = cluster.restart_api_server
        self.touched = set()

    def stormy(self, module, constants=None, **args):
        start = partial(self._start, module, constants=small_pages(self.api) | (constants or {}))
        return self.storm.run(start, with_restart=self.seed % RESTART_EVERY == 0, **args)

    def calm(self, module, **args):
        return self._start(module, **args).result()

    def churn(self, pods):
        """Let pods finish, go, or come back under the same name meanwhile."""

        def meddle():
            pod = self.storm.random.choice(pods)
            name, happening = pod["metadata"]["name"], self.storm.random.choice(["finish", "delete", "recreate"])
            self.touched.add(name)
            with suppress(RefusedError):
                if happening == "finish":
                    self.api.patch(pod, {"status": {"phase": "Succeeded"}}, "status")
                    return
                self.api.delete(pod)
                if happening == "recreate":
                    self.api.create(make.pod(self.ns, name, schedulerName=pod["spec"]["schedulerName"]))

        self.storm.meddle = meddle if self.storm.random.random() < 0.6 else lambda: None

    def converge(self, module, between=lambda result: None, constants=None, **args):
        """A stormy run, which may claim success only if it did the job, then a calm one that must finish it."""
        result = self.stormy(module, constants, **args)
        between(result)
        calm = self.calm(module, constants=constants, **args)
        assert not calm["failed"], calm["msg"]
        if result and not result["failed"] and not self.touched:
            assert not calm["changed"], calm["text"]
        assert not self.calm(module, constants=constants, **args)["changed"]


def hand_over(trial, state, module="kueue_import"):
    """Where no manager runs. Beside one, see `test_faults_stop_no_work_beside_kueue`."""
    scene, api, ns = Scene(trial.cluster, trial.ns), trial.api, trial.ns
    pods = scene.pods(6)
    scene.job("job")
    scene.group("ring", ["1", "2"])
    if state == "absent":
        scene.succeed()
    one = module == "kueue_workload"
    target = (
        {"namespace": ns, "name": "ring-0", "queue": "main"}
        if one
        else {"namespaces": [ns], "rules": [{"toLocalQueue": "main"}]}
    )
    watches, violations = [SafetyWatch(api, ns, ("Pod", "Job"))], []

    def restart():
        violations.extend(watches.pop().violations())
        trial.cluster.restart_api_server()
        watches.append(SafetyWatch(api, ns, ("Pod", "Job")))

    def between(result):
        if result and not result["failed"]:
            assert scene.policies() == {"main": "None"}
        handed_over = {name.partition("-")[0] for name in (*scene.labelled(), *scene.labelled("Job"))}
        for name, outcome in outcomes(result).items() if result else ():
            if outcome in ("imported", "removed") and name not in trial.touched:
                assert (name in handed_over) == (outcome == "imported"), name
        scene.age_heartbeats()

    trial.storm.restart = restart
    trial.churn(pods)
    trial.converge(module, between, scene.constants, state=state, dry_run=False, wait_timeout=40, **target)
    assert violations + watches[0].violations() == []
    scene.assert_clean()
    running = {
        o["metadata"]["uid"] for kind in ("Pod", "Job") for o in api.items(kind, ns) if is_labelled_and_running(o)
    }
    owned = {ref["uid"] for workload in scene.workloads().values() for ref in workload["metadata"]["ownerReferences"]}
    assert owned == running
    assert (len(running) >= 2) if state == "present" else not running


def back_out(trial):
    """Where no manager runs, so that routed work has only its label. See `test_faults_in_a_back_out_stop_no_work`."""
    scene, api, ns = Scene(trial.cluster, trial.ns), trial.api, trial.ns
    pods = scene.pods(4)
    scene.group("ring", ["1", "2"])
    scene.succeed()
    route(scene)
    assert labels(scene.job("routed"))
    # Taking a Job back needs it, once any test's queue has met a Kueue.
    scene.configure_kueue(integrations={"frameworks": ["batch/job", "pod"]})
    trial.churn(pods)
    args = {"namespaces": [ns], "kueue_namespace": ns, "dry_run": False, "wait_timeout": 40}
    trial.converge("kueue_backout", lambda _result: scene.age_heartbeats(), scene.constants, **args)
    assert (scene.labelled(), scene.labelled("Job"), api.items("Workload", ns)) == ({}, {}, [])
    assert scene.policies() == {"main": "None"}
    assert ns not in stored_routes(api)


def change_routes(trial):
    """The routes go to another queue, which is on hold until the late work is imported."""
    scene, api, ns = Scene(trial.cluster, trial.ns), trial.api, trial.ns
    api.create(make.local_queue(ns, "second", ns))
    trial.churn(scene.pods(4))
    route(scene)
    rules = [{"toLocalQueue": "second"}]

    def between(result):
        assert stored_routes(api)[ns].queues.keys() in ({"main"}, {"second"})
        if result and not result["failed"]:
            assert scene.policies() == {"main": "None", "second": "None"}
            assert scene.labelled().keys() >= {f"p{n}" for n in range(4)} - trial.touched
        scene.age_heartbeats()

    args = {"namespaces": [ns], "mode": "route", "rules": rules, "catch_up": True, "wait_timeout": 40}
    trial.converge("kueue_routing", between, scene.constants, **args)
    assert scene.policies() == {"main": "None", "second": "None"}
    assert queue_given(api, make.job(ns, "new")) == "second"
    # As in the next rollout, which takes the late work that a failed run has left.
    scene.succeed(rules=rules)
    scene.assert_clean()
    route(scene, state="absent")


def label_pods(trial):
    pods = trial.api.create_all(make.pod(trial.ns, f"p{n}") for n in range(8))
    trial.churn(pods)
    trial.converge("pod_labels", namespaces=[trial.ns], labels={"a": "b"})
    assert all(labels(pod) == {"a": "b"} for pod in trial.api.items("Pod", trial.ns))


def sync_jobs(trial, module, kind):
    api, ns = trial.api, trial.ns
    with suppress(RefusedError):
        api.create(gang.queue("default"))
    jobs = api.create_all(gang.training_job(ns, f"old{n}") for n in range(6))
    trial.calm(module, namespaces=[ns])
    before = gang.by_name(api, kind, ns)
    api.patch(jobs[0], gang.FINISHED, "status")
    api.delete(jobs[1])
    api.patch(jobs[2], {"spec": {"pytorchReplicaSpecs": {"Worker": {"replicas": 7}}}})
    api.create_all(gang.training_job(ns, f"new{n}") for n in range(3))

    def nothing_pruned_wrongly(_=None):
        now = gang.by_name(api, kind, ns)
        assert all(now[f"old{n}"]["metadata"]["uid"] == before[f"old{n}"]["metadata"]["uid"] for n in range(2, 6))

    trial.converge(module, nothing_pruned_wrongly, namespaces=[ns])
    nothing_pruned_wrongly()
    after = gang.by_name(api, kind, ns)
    assert sorted(after) == ["new0", "new1", "new2", "old2", "old3", "old4", "old5"]
    assert 8 in after["old2"]["spec"].values()


def group_pods(trial):
    api, ns = trial.api, trial.ns
    with suppress(RefusedError):
        api.create(gang.queue("default"))
    kept, emptied = (api.create(gang.workload(ns, name)) for name in ("kept", "emptied"))
    api.create(gang.volcano_pod(ns, "kept-0", kept))
    last = api.create(gang.volcano_pod(ns, "emptied-0", emptied))
    trial.calm("volcano_podgroups", namespaces=[ns])
    uid = gang.by_name(api, gang.VOLCANO, ns)[gang.group_name(kept)]["metadata"]["uid"]
    api.patch(emptied, {"spec": {"replicas": 0}})
    api.delete(last)
    trial.churn(api.create_all(gang.volcano_pod(ns, f"p{n}") for n in range(5)))
    trial.converge("volcano_podgroups", namespaces=[ns])
    groups, links = gang.by_name(api, gang.VOLCANO, ns), gang.links(api, ns)
    assert groups[gang.group_name(kept)]["metadata"]["uid"] == uid
    assert gang.group_name(emptied) not in groups
    running = [pod["metadata"]["name"] for pod in api.items("Pod", ns) if pod["status"]["phase"] == "Running"]
    assert all(links[name] in groups for name in running)


def declare_queues(trial):
    api, ns = trial.api, trial.ns

    def team(name, cpus):
        return [queues.cluster_queue(f"{ns}-{name}", cpus, ns), queues.local_queue(name, f"{ns}-{name}", ns)]

    trial.calm("kueue_queues", objects=[queues.flavor(ns), *team("kept", 1), *team("busy", 1), *team("idle", 1)])
    spec = {"queueName": "busy", "podSets": [{"name": "main", "count": 1, "template": {"spec": make.pod_spec()}}]}
    workload = api.create({"kind": "Workload", "metadata": make.metadata(ns, "waits"), "spec": spec})
    in_use = [api.get("LocalQueue", ns, "busy"), api.get("ClusterQueue", None, f"{ns}-busy")]

    def nothing_pruned_wrongly(_=None):
        assert [api.fresh(obj) for obj in in_use] == in_use

    wanted = [queues.flavor(ns), *team("kept", 2), *team("new", 3)]
    trial.converge("kueue_queues", nothing_pruned_wrongly, objects=wanted, prune=True)
    nothing_pruned_wrongly()
    assert sorted(gang.by_name(api, "LocalQueue", ns)) == ["busy", "kept", "new"]
    assert api.get("ClusterQueue", None, f"{ns}-kept")["spec"]["resourceGroups"] == queues.groups(2, ns)
    api.delete(workload)
    queues.delete_declared(api)


def persist(write):
    """Through a restart of the API server, as a controller would."""

    def landed():
        try:
            write()
        except RefusedError as error:
            return error.status == 404
        except urllib3.exceptions.HTTPError:
            return False
        return True

    wait_for(landed, "the API server", 120)


def steer(trial, state):
    scene, sent = VolcanoScene(trial.api, trial.ns), Counter()
    jobs = {f"j{n}": scene.job(name=f"j{n}", labels={"a": "b"}, maxRetry=9) for n in range(4)}

    def consume(call, reply):
        """At once, as Volcano does, so that a Command whose reply is lost leaves no trace."""
        if call.method == "POST" and reply.status == 201:
            command = json.loads(reply.body)
            name = command["target"]["name"]
            sent[name] += 1
            persist(lambda: trial.api.delete(command))
            done = {"phase": "Aborted"} if state == "suspended" else {"phase": "Running", "retryCount": sent[name]}
            persist(lambda: scene.set_phase(jobs[name], version=sent[name], **done))

    trial.storm.after_write = consume
    args = {"namespace": trial.ns, "label_selector": "a=b", "state": state, "wait_timeout": 40}
    args |= {"token": "once"} if state == "restarted" else {}
    result = trial.stormy("volcano_job", {"volcano.apply.transition.UNSURE_SECONDS": 1}, **args)
    if result and not result["failed"]:
        assert sent == dict.fromkeys(jobs, 1)
    wait_for(lambda: not scene.commands(), "the Commands to be consumed")
    no_grace = {"volcano.plan.decisions.CLAIM_GRACE_SECONDS": -5}
    calm = trial.calm("volcano_job", constants=no_grace, wait=False, on_error="skip", **args)
    sent.update(name for name, _ in scene.sent())
    assert set(sent.values()) <= {1}
    # A kill between a token's claim and its Command loses that restart, and the next run must say so.
    for name in jobs.keys() - sent.keys():
        assert "use a new token" in reasons(calm)[name]


SCENARIOS = {
    "import": partial(hand_over, state="present"),
    "undo": partial(hand_over, state="absent"),
    "workload": partial(hand_over, state="present", module="kueue_workload"),
    "pod_labels": label_pods,
    "podgroup": partial(sync_jobs, module="podgroup", kind=gang.VOLCANO),
    "pdb": partial(sync_jobs, module="pdb", kind=gang.BUDGET),
    "volcano_podgroups": group_pods,
    "suspend": partial(steer, state="suspended"),
    "restart": partial(steer, state="restarted"),
    "queues": declare_queues,
    "backout": back_out,
    "routing": change_routes,
}


@pytest.mark.parametrize(("seed", "scenario"), list(zip(range(RUNS), itertools.cycle(SCENARIOS))))
def test_faults_lose_nothing(cluster, ns, proxy, start_module, seed, scenario):
    SCENARIOS[scenario](Trial(cluster, ns, proxy, start_module, seed))


@pytest.fixture
def kueue(request):
    manager = request.getfixturevalue("real_manager" if os.environ.get("KUEUE_BIN") else "stand_in_manager")
    manager.run_with_all_kinds()
    return manager


@pytest.mark.xdist_group("real-kueue" if os.environ.get("KUEUE_BIN") else "stand-in")
@pytest.mark.parametrize(
    ("seed", "state"), list(zip(range(1, KUEUE_RUNS + 1), itertools.cycle(["present", "absent", "present"])))
)
def test_faults_stop_no_work_beside_kueue(kueue, seed, state):
    with Proxy(kueue.cluster) as proxy, Unrest(kueue, proxy, seed, state) as unrest:
        scene = unrest.scene
        result = unrest.run(restart_api_server=seed % RESTART_EVERY == 0)
        labelled = {name.partition("-")[0] for name in scene.all_labelled()}
        for name, outcome in outcomes(result).items() if result else ():
            if outcome in ("imported", "removed") and name not in unrest.touched:
                assert (name.partition("-")[0] in labelled) == (outcome == "imported"), name
        unrest.subside()
    calm = scene.run(state=state)
    assert scene.stopped() == []
    assert not calm["failed"], calm["msg"]
    labelled = scene.all_labelled()
    assert (
        (labelled >= unrest.names - unrest.touched)
        if state == "present"
        else labelled <= {*unrest.touched, *unrest.others}
    )
    scene.assert_nothing_left()


@pytest.mark.xdist_group("real-kueue" if os.environ.get("KUEUE_BIN") else "stand-in")
@pytest.mark.parametrize("seed", range(1, KUEUE_RUNS // 2 + 1))
def test_faults_in_a_back_out_stop_no_work(kueue, seed):
    with Proxy(kueue.cluster) as proxy, Unrest(kueue, proxy, seed, "backout") as unrest:
        scene = unrest.scene
        result = unrest.run(restart_api_server=seed % RESTART_EVERY == 0)
        if result and not result["failed"] and not result["summary"]["failed"]:
            assert scene.all_labelled() <= {*unrest.touched, *unrest.others}
        unrest.subside()
    calm = scene.run(**BACKOUT)
    assert scene.stopped() == []
    assert not calm["failed"], calm["msg"]
    assert scene.all_labelled() <= {*unrest.touched, *unrest.others}
    job, pod = unrest.waiting
    assert (is_suspended(scene.api.fresh(job)), scene.gates_of(pod)) == (False, [])
    scene.assert_nothing_left()


def test_a_kill_at_each_write_of_the_import_and_the_undo(cluster, ns, proxy):
    scene = Scene(cluster, ns)
    scene.job("job")
    scene.group("ring", ["1", "2"])
    watch = SafetyWatch(cluster.api, ns, ("Pod", "Job"))
    kills = Counter()
    for nth in itertools.count(1):
        for state, workloads in (("present", 2), ("absent", 0)):
            kills[state] += scene.signal_at(proxy, nth, state=state, workers=1) is None
            admitted = {w["metadata"]["uid"] for w in scene.workloads().values() if w.get("status")}
            scene.age_heartbeats()
            scene.succeed(state=state)
            scene.assert_clean()
            assert len(scene.workloads()) == workloads
            assert not workloads or admitted <= {w["metadata"]["uid"] for w in scene.workloads().values()}
        if kills["present"] < nth:
            break
    assert kills == {"present": 11, "absent": 7}
    assert watch.violations() == []
