import json

import pytest

from sandbox import objects as make
from sandbox.proxy import Reply, refusal
from tests.unit.volcano import builders as build
from tests.unit.volcano.builders import on, task


def test_a_job_is_explained_without_a_write(cluster, api, scene, run_module):
    api.create({"kind": "PriorityClass", "metadata": {"name": scene.ns}, "value": 77})
    job = scene.job(
        on(137, "RestartJob"),
        on("PodEvicted", "AbortJob", timeout="5m"),
        tasks=[task(replicas=4)],
        priorityClassName=scene.ns,
        status={"version": 1, "retryCount": 1},
    )
    scene.job(name="other")
    pods = [build.pod(job, 0, "Failed", 137, version=1), build.pod(job, 1, "Failed", 137)]
    pods += [build.pod(job, index, version=1) for index in (2, 3)]
    api.delete(api.create_all(pods)[3], grace_seconds=600)
    api.create(make.pod(scene.ns, "stranger", {"volcano.sh/job-name": "train"}))
    api.create_all([build.pod_group(job, "Unknown"), build.command(job, "AbortJob")])

    mark = cluster.audit_mark()
    result = run_module("volcano_job_info", namespace=scene.ns, name="train")
    assert (result["changed"], cluster.writes_since(mark)) == (False, [])
    [seen] = result["jobs"]
    assert (seen["phase"], seen["retries_left"], seen["priority"]) == ("Running", 1, 77)
    assert (seen["pod_group_phase"], seen["pod_group_event"]["decided_by"]) == ("Unknown", "stale_version")
    assert [command["action"] for command in seen["pending_commands"]] == ["AbortJob"]
    assert [(pod["event"], pod["action"], pod["decided_by"], pod["delay"]) for pod in seen["pods"]] == [
        ("PodFailed", "RestartJob", "job_policy", 0),
        ("PodFailed", "SyncJob", "stale_version", 0),
        ("PodRunning", "SyncJob", "internal_event", 0),
        ("PodEvicted", "AbortJob", "job_policy", 300),
    ]


def test_a_drain_is_forecast_across_namespaces(api, scene, run_module):
    node, elsewhere = scene.ns, f"{scene.ns}-b"
    api.create(make.namespace(elsewhere))
    last_chance = build.job(on("PodEvicted", "RestartJob"), ns=elsewhere, name="worn", status={"retryCount": 2})
    scene.pods(api.create(last_chance), node=node)
    scene.pods(scene.job(on("PodFailed", "RestartJob"), name="plain"), 1, node=node)
    scene.pods(scene.job(on("*", "AbortJob"), name="away"))
    result = run_module("volcano_job_info", what_if={"node": node})
    assert [(o["job"], len(o["pods"]), o["action"], o["settles_in"]) for o in result["what_if"]] == [
        ("plain", 1, "SyncJob", "Pending"),
        ("worn", 2, "RestartJob", "Failed"),
    ]
    assert result["text"][3].split() == [f"{elsewhere}/worn", "2", "RestartJob", "unfinished", "Failed"]
    assert " ".join(result["text"][4].split()[1:]) == "1 RestartJob on PodFailed all Pending at worst"


def test_an_idle_node_affects_nothing(api, scene, run_module):
    node = api.create(make.node(scene.ns))
    scene.pods(scene.job())
    result = run_module("volcano_job_info", namespace=scene.ns, what_if={"node": scene.ns})
    api.delete(node)
    assert result["what_if"] == []


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"what_if": {"node": "typo"}}, "Node 'typo' does not exist"),
        ({"what_if": {"task": "typo"}}, "has a task 'typo'"),
        ({"what_if": {"pod": "typo"}}, "has a pod 'typo'"),
        ({"name": "typo", "what_if": {"exit_code": 1}}, "no Volcano Job 'typo'"),
        ({"what_if": {}}, "what_if is empty"),
        ({"label_selector": "a in b"}, "not valid"),
    ],
)
def test_a_typo_is_not_an_all_clear(scene, run_module, args, message):
    scene.pods(scene.job())
    assert message in run_module("volcano_job_info", namespace=scene.ns, **args)["msg"]


# A real default class would give its priority to the pods of every other test.
DEFAULT_CLASS = {"metadata": {}, "items": [{"metadata": {"name": "usual"}, "value": 5, "globalDefault": True}]}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(Reply(200, json.dumps(DEFAULT_CLASS).encode()), ("usual", 5)), (refusal(403), (None, None))],
)
def test_the_priority_of_a_job_with_no_class(scene, proxy, run_module, reply, expected):
    scene.job()
    proxy.intercept = lambda call: reply if "priorityclasses" in call.path else call.forward()
    [seen] = run_module("volcano_job_info", namespace=scene.ns, kubeconfig=str(proxy.kubeconfig))["jobs"]
    assert (seen["priority_class"], seen["priority"]) == expected
