import pytest

from sandbox import objects as make
from sandbox.proxy import Reset, refusal


def labels(api, ns):
    return {pod["metadata"]["name"]: pod["metadata"].get("labels", {}) for pod in api.items("Pod", ns)}


def test_several_selections_then_no_write(api, cluster, ns, run_module):
    gpu = make.pod(ns, "gpu", {"old": "x"}, requests={"nvidia.com/gpu": "1"})
    api.create_all([make.pod(ns, "web", {"app": "web"}), gpu, make.pod(ns, "other")])
    selections = [
        {"label_selector": "app in (web)", "labels": {"team": "a"}},
        {
            "where": 'spec.containers[?resources.limits."nvidia.com/gpu"]',
            "labels": {"old": None},
            "annotations": {"n": "{{ 1 }}"},
        },
    ]
    mark = cluster.audit_mark()
    planned = run_module("pod_labels", namespaces=[ns], selections=selections, check=True, diff=True)
    assert planned["changed"]
    assert '"team": "a"' in planned["diff"]["after"]
    assert cluster.writes_since(mark) == []

    done = run_module("pod_labels", namespaces=[ns], selections=selections)
    assert (
        done["summary"] == planned["summary"] == {"checked": 2, "updated": 2, "unchanged": 0, "skipped": 0, "failed": 0}
    )
    assert labels(api, ns) == {"web": {"app": "web", "team": "a"}, "gpu": {}, "other": {}}
    assert api.get("Pod", ns, "gpu")["metadata"]["annotations"] == {"n": "{{ 1 }}"}

    mark = cluster.audit_mark()
    assert not run_module("pod_labels", namespaces=[ns], selections=selections)["changed"]
    assert cluster.writes_since(mark) == []


def test_a_different_value_needs_overwrite(api, ns, run_module):
    api.create_all([make.pod(ns, "a", {"team": "x"}), make.pod(ns, "b")])
    refused = run_module("pod_labels", namespaces=[ns], labels={"team": "y"})
    assert refused["failed"]
    assert "Set overwrite" in refused["msg"]
    assert labels(api, ns) == {"a": {"team": "x"}, "b": {}}

    run_module("pod_labels", namespaces=[ns], labels={"team": "y"}, overwrite=True)
    assert labels(api, ns) == {"a": {"team": "y"}, "b": {"team": "y"}}
    run_module("pod_labels", namespaces=[ns], labels={"team": "any"}, state="absent")
    assert labels(api, ns) == {"a": {}, "b": {}}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"kueue.x-k8s.io/queue-name": "q"}}, "Use kueue_import"),
        ({"labels": {"a": "b"}, "namespaces": ["nowhere"]}, "Namespace nowhere does not exist"),
        ({}, "Nothing to do"),
    ],
)
def test_refusals(api, ns, run_module, options, message):
    api.create(make.pod(ns, "a"))
    result = run_module("pod_labels", **{"namespaces": [ns], **options})
    assert result["failed"]
    assert message in result["msg"]
    assert labels(api, ns) == {"a": {}}


def test_a_value_set_meanwhile_is_not_overwritten(api, ns, proxy, run_module):
    pod = api.create(make.pod(ns, "a"))

    def race(call):
        if call.is_write:
            api.patch(pod, {"metadata": {"labels": {"team": "theirs"}}})
        return call.forward()

    proxy.intercept = race
    result = run_module("pod_labels", kubeconfig=proxy.kubeconfig, namespaces=[ns], labels={"team": "ours"})
    assert result["summary"]["failed"] == 1
    assert labels(api, ns) == {"a": {"team": "theirs"}}


def test_a_lost_reply_still_counts_as_a_change(api, ns, proxy, run_module):
    api.create(make.pod(ns, "a"))
    lost = []

    def lose_once(call):
        reply = call.forward()
        if call.is_write and not lost:
            lost.append(call)
            raise Reset
        return reply

    proxy.intercept = lose_once
    result = run_module("pod_labels", kubeconfig=proxy.kubeconfig, namespaces=[ns], labels={"team": "ours"})
    assert lost
    assert result["changed"]
    assert result["summary"]["updated"] == 1


def test_a_server_that_keeps_failing_is_not_tried_for_every_pod(api, ns, proxy, run_module):
    api.create_all(make.pod(ns, f"p{n}") for n in range(20))
    proxy.intercept = lambda call: refusal(503) if call.is_write else call.forward()
    options = {"kubeconfig": proxy.kubeconfig, "workers": 1, "retries": 0}
    result = run_module("pod_labels", namespaces=[ns], labels={"team": "ours"}, **options)
    assert result["summary"]["failed"] == 20
    assert [entry["code"] for entry in result["report"]["objects"]].count("server_down") == 4
