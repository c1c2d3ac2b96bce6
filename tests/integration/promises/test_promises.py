"""All that each release offered is still there, and all that it stored is still understood, under its own RBAC."""

from unittest.mock import ANY

import pytest

from sandbox import objects as make
from sandbox.cluster import Cluster
from sandbox.commands import ROOT
from sandbox.processes import wait_for
from tests.integration.gang.scene import BUDGET, VOLCANO, counts, links
from tests.integration.promises import surface
from tests.integration.promises.replay import RELEASES, Replay, kubeconfig_for, load
from tests.support.kueue_stand_in import QueueController, hook
from tests.support.module_process import ModuleProcess
from tests.support.routing import queue_given, stored_routes
from tests.support.safety import HOLD, IMPORTED, QUEUE, SafetyWatch, is_admitted, labels
from tests.support.scene import NO_WAITS

KINDS = ("Pod", "Job", "PyTorchJob")
MOVING = "scheduling.batchops.io/moving"
LEAVING = "scheduling.batchops.io/leaving"
SINCE_1_1 = pytest.mark.parametrize("release", RELEASES[1:], indirect=True)
SINCE_1_2 = pytest.mark.parametrize("release", RELEASES[2:], indirect=True)
# Which run was killed, and how many of its writes had landed.
MID_RUN = {
    "a Workload waits for its admission": ("import", 4),
    "half a pod group is labelled": ("import", 10),
    "all is labelled, and the queue is held": ("import", 14),
    "the undo has unlabelled half a pod group": ("undo", 2),
    "the undo has deleted one Workload": ("undo", 7),
}


@pytest.fixture(scope="module", params=RELEASES)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def kubeconfig(cluster, release):
    return str(kubeconfig_for(cluster, load(release, "rbac")))


@pytest.fixture
def succeed(run_module, kubeconfig):
    def run(module, /, **args):
        result = run_module(module, kubeconfig=kubeconfig, **args)
        assert not result["failed"], result["msg"]
        return result

    return run


@pytest.fixture
def kueue(succeed, ns, kueue_configuration):
    options = {"namespaces": [ns], "rules": [{"toLocalQueue": "main"}], "add_labels": {"team": "a"}, "dry_run": False}
    return lambda state, **more: succeed("kueue_import", state=state, constants=NO_WAITS, **options, **more)


def marks(api, ns):
    found = (obj["metadata"] for kind in (*KINDS, "CronJob", "LocalQueue") for obj in api.items(kind, ns))
    return {each["name"]: (each.get("labels", {}), each.get("annotations", {})) for each in found}


def is_free(api, ns):
    queue = api.get("LocalQueue", ns, "main")
    return queue["spec"]["stopPolicy"] == "None" and HOLD not in queue["metadata"].get("annotations", {})


def test_every_plugin_option_default_and_return_value_is_still_there(release):
    assert list(surface.broken(load(release, "documented"), surface.documented(ROOT))) == []


def test_a_rollout_leaves_every_file_field_and_metric(release, api, ns, kubeconfig, tmp_path):
    reported = surface.reported(ROOT, api, ns, kubeconfig, tmp_path)
    assert list(surface.broken(load(release, "reported"), reported)) == []


@pytest.mark.parametrize(
    ("now", "complaint"),
    [
        ({"choices": ["a", "b", "c"], "aliases": ["p", "q"]}, None),
        (None, "m option o is gone"),
        ({"default": "b"}, "m option o: default was 'a', and is 'b'"),
        ({"choices": ["a"]}, "m option o has lost choices"),
        ({"aliases": []}, "m option o has lost aliases"),
        ({"required": True}, "m option o has become required"),
    ],
)
def test_a_broken_promise_is_found(now, complaint):
    then = {"default": "a", "choices": ["a", "b"], "aliases": ["p"]}
    offered = {"m": {}} | ({"m option o": then | now} if now else {})
    assert next(surface.broken({"m": {}, "m option o": then}, offered), None) == complaint


def test_a_finished_import_is_recognised_and_undone(release, cluster, api, ns, kueue):
    recorded = load(release, "import")
    replay = Replay(api, ns, recorded["objects"])
    original = marks(api, ns)
    replay.send(recorded["import"])
    mark, watch = cluster.audit_mark(), SafetyWatch(api, ns, KINDS)
    assert counts(kueue("present")) == {"unchanged": 4}
    assert cluster.writes_since(mark) == []
    assert counts(kueue("absent")) == {"removed": 4}
    assert (marks(api, ns), api.items("Workload", ns), watch.violations()) == (original, [], [])


@pytest.mark.parametrize("moment", MID_RUN)
@pytest.mark.parametrize("first", ["recovered", "present", "absent"])
def test_a_killed_run_is_recovered_finished_or_undone(release, api, ns, kueue, moment, first):
    recorded = load(release, "import")
    replay = Replay(api, ns, recorded["objects"])
    original = marks(api, ns)
    killed, landed = MID_RUN[moment]
    if killed == "undo":
        replay.send(recorded["import"])
    replay.send(recorded[killed][:landed])
    assert not is_free(api, ns)
    watch = SafetyWatch(api, ns, KINDS)
    for state in dict.fromkeys((first, "absent")):
        kueue(state)
        assert is_free(api, ns)
        if state == "present":
            assert [labels(obj).get(QUEUE) for kind in KINDS for obj in api.items(kind, ns)] == ["main"] * 5
            assert [is_admitted(workload) for workload in api.items("Workload", ns, IMPORTED)] == [True] * 4
    assert (marks(api, ns), api.items("Workload", ns), watch.violations()) == (original, [], [])


@SINCE_1_1
def test_topology_and_future_work_are_recognised_and_undone(release, cluster, api, ns, kueue):
    recorded = load(release, "topology_and_future_work")
    replay = Replay(api, ns, recorded["objects"])
    original = marks(api, ns)
    replay.send(recorded["import"])
    mark = cluster.audit_mark()
    result = kueue("present", future_work=True, on_error="skip")
    if release == "1.1.0":
        # Kueue 0.20 would stop the pod under its Workload, and that release's roles do not allow the mend.
        assert counts(result) == {"unchanged": 1, "failed": 1}
        assert "Kueue 0.20 and later would stop it" in result["report"]["errors"][0]["message"]
    else:
        assert counts(result) == {"unchanged": 2}
    assert cluster.writes_since(mark) == []
    assert counts(kueue("absent")) == {"removed": 2}
    assert (marks(api, ns), api.items("Workload", ns)) == (original, [])
    assert not labels(api.get("CronJob", ns, "nightly")["spec"]["jobTemplate"])


@SINCE_1_1
@pytest.mark.parametrize(("landed", "queue"), [(4, "main"), (5, "main"), (6, "other"), (7, "other"), (8, "other")])
def test_a_killed_move_is_finished(release, api, ns, kueue, landed, queue):
    recorded = load(release, "move")
    Replay(api, ns, recorded["objects"]).send(recorded["import"] + recorded["move"][:landed])
    assert api.items("Workload", ns, MOVING)
    with QueueController(api, ns):
        kueue("recovered")
    [workload] = api.items("Workload", ns)
    assert (is_admitted(workload), MOVING in labels(workload), is_free(api, ns)) == (True, False, True)
    assert (labels(api.get("Pod", ns, "single"))[QUEUE], workload["spec"]["queueName"]) == (queue, queue)
    assert workload["status"]["admission"]["clusterQueue"] == f"{ns}-{queue}"


@pytest.mark.xdist_group("stand-in")
@pytest.mark.parametrize(
    ("release", "landed", "frozen"),
    [("1.1.0", 1, "web"), ("1.1.0", 3, "db"), ("1.2.0", 1, "web")],
    indirect=["release"],
)
def test_a_frozen_controller_is_thawed_and_taken_back(release, stand_in_manager, landed, frozen):
    stand_in_manager.run_with_controllers()
    cluster, ns, recorded = (
        stand_in_manager.cluster,
        f"frozen-{frozen}-{release.replace('.', '')}",
        load(release, "controllers"),
    )
    kubeconfig = kubeconfig_for(cluster, load(release, "rbac"))
    options = {"kubeconfig": str(kubeconfig), "namespaces": [ns], "webhook_exemption": True, "dry_run": False}

    def controllers():
        found = (obj for kind in ("Deployment", "StatefulSet") for obj in cluster.api.items(kind, ns))
        return {obj["metadata"]["name"]: (labels(obj), obj["spec"]) for obj in found}

    def after(state, *errors):
        result = ModuleProcess("kueue_import", options | {"state": state}).result()
        found = [each["message"] for each in result["report"]["errors"]]
        assert len(found) == len(errors), found
        assert all(words in message for words, message in zip(errors, found, strict=True)), found
        return controllers()

    cluster.api.create(make.namespace(ns))
    replay = Replay(cluster.api, ns, recorded["objects"])
    original = controllers()
    thawed = original[frozen][1] | {"template": ANY}
    replay.send(recorded["import"][:landed])
    assert controllers()[frozen][1] != thawed
    assert after("recovered")[frozen] == ({QUEUE: "main"}, thawed)
    # That release's roles do not allow cleaning a StatefulSet's history. The changelog has the upgrade step.
    assert after("absent", *(["a rollback would restore"] if frozen == "db" else [])) == original


@SINCE_1_2
def test_the_routes_and_holds_of_a_killed_rollout_are_understood(release, api, ns, kueue, succeed):
    recorded = load(release, "routing")
    bound = next(n for n, write in enumerate(recorded["route"], 1) if "policybindings" in write["path"])
    Replay(api, ns, recorded["objects"][:-1]).send(recorded["route"][:bound])
    assert not is_free(api, ns)
    kueue("present")
    assert (is_free(api, ns), labels(api.get("Pod", ns, "late"))[QUEUE]) == (True, "main")
    assert list(stored_routes(api)[ns].queues) == ["main"]
    assert succeed("kueue_routing", namespaces=[ns], state="absent")["changed"]
    assert ns not in stored_routes(api)


@SINCE_1_2
def test_a_killed_back_out_is_finished(release, api, ns, succeed, kueue_configuration):
    recorded = load(release, "routing")
    replay = Replay(api, ns, recorded["objects"][:-1])
    replay.send(recorded["route"])
    wait_for(lambda: queue_given(api, make.job(ns, "new")), "the routes to come into force")
    replay.create(recorded["objects"][-1:])
    replay.send(recorded["backout"][:4])
    assert not is_free(api, ns)
    succeed("kueue_backout", namespaces=[ns], dry_run=False, constants=NO_WAITS)
    assert (api.items("Workload", ns), is_free(api, ns), ns in stored_routes(api)) == ([], True, False)
    assert "batchops" not in str([marks(api, ns)[name] for name in ("late", "routed")])
    assert QUEUE not in str(marks(api, ns))


@SINCE_1_2
@pytest.mark.parametrize("landed", [2, 3, 4])
def test_any_run_takes_out_a_group_that_a_killed_back_out_has_marked_as_leaving(release, api, ns, kueue, landed):
    recorded = load(release, "leaving")
    replay = Replay(api, ns, recorded["objects"])
    original = marks(api, ns)
    replay.send(recorded["import"] + recorded["backout"][:landed])
    assert LEAVING in str(marks(api, ns))
    watch = SafetyWatch(api, ns, KINDS)
    kueue("recovered")
    assert (marks(api, ns), api.items("Workload", ns), watch.violations()) == (original, [], [])


@SINCE_1_2
def test_a_proposed_flavor_tells_what_its_nodes_had(release, tmp_path):
    objects = load(release, "proposal")["objects"]
    # A cluster of its own, since a survey goes by all nodes and queues.
    with Cluster(tmp_path, quick=True) as cluster:
        api = cluster.api
        api.create(make.namespace("team"))
        Replay(api, "team", objects)
        args = {"kubeconfig": str(kubeconfig_for(cluster, load(release, "rbac"))), "namespaces": ["team"]}

        def proposed():
            return ModuleProcess("kueue_survey_info", args).result()["proposal"]["queues.yml"]

        # Without the mark, a quota that is not what the nodes have would count as out of date.
        groups = api.get("ClusterQueue", None, "team")["spec"]["resourceGroups"]
        groups[1]["flavors"][0]["resources"][0]["nominalQuota"] = "6"
        api.patch(api.get("ClusterQueue", None, "team"), {"spec": {"resourceGroups": groups}})
        assert "kind:" not in proposed()

        node = objects[0]["object"]
        api.create(node | {"metadata": node["metadata"] | {"name": "second"}})
        assert "it has 2 nodes now, and had 8 nvidia.com/gpu" in proposed()


def test_a_killed_runs_exemption_is_removed(release, cluster, api, ns, kueue):
    recorded = load(release, "import")
    Replay(api, ns, recorded["objects"])
    elsewhere = {"namespaceSelector": {"matchLabels": {"none": "has-this"}}, "matchConditions": recorded["exemption"]}
    hooks = [hook("vpod.kb.io", cluster.server, cluster.ca_file, "", "pods", **elsewhere)]
    metadata = {"name": "kueue-validating-webhook-configuration"}
    webhook = api.create({"kind": "ValidatingWebhookConfiguration", "metadata": metadata, "webhooks": hooks})
    try:
        assert kueue("recovered")["changed"]
        assert not api.fresh(webhook)["webhooks"][0].get("matchConditions")
    finally:
        api.delete(webhook)


def test_pod_groups_and_budgets_are_recognised_and_removed(release, api, ns, succeed):
    recorded = load(release, "gangs")
    Replay(api, ns, recorded["objects"]).send(recorded["writes"])
    for module in ("podgroup", "pdb", "volcano_podgroups"):
        assert not succeed(module, namespaces=[ns])["changed"]
    for module in ("podgroup", "pdb", "volcano_podgroups"):
        assert counts(succeed(module, namespaces=[ns], state="absent"))["deleted"] == 1
    assert (api.items(VOLCANO, ns), api.items(BUDGET, ns), links(api, ns)) == ([], [], {"server": None})


def test_a_restart_token_is_not_spent_twice(release, api, ns, succeed):
    recorded = load(release, "restart")
    Replay(api, ns, recorded["objects"]).send(recorded["writes"])
    restart = {"namespace": ns, "name": "train", "state": "restarted", "wait": False}
    assert not succeed("volcano_job", token="a", **restart)["changed"]
    [command] = api.items("Command", ns)
    api.delete(command)
    api.patch(api.get("Job.batch.volcano.sh", ns, "train"), {"status": {"retryCount": 1}}, "status")
    assert not succeed("volcano_job", token="a", **restart)["changed"]
    assert succeed("volcano_job", token="b", **restart)["changed"]
