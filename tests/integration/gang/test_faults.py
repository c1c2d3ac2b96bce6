"""Failed lists, lost replies, races and interrupts, through a proxy in front of the real API server."""

import json
import os
import signal
import threading

import pytest

from sandbox import objects as make
from sandbox.proxy import Reply, Reset, refusal
from tests.integration.gang.scene import (
    BUDGET,
    FINISHED,
    GROUP_NAME,
    VOLCANO,
    by_name,
    counts,
    links,
    reasons,
    training_job,
    volcano_pod,
    warnings,
    workload,
)


@pytest.fixture
def through(ns, proxy, run_module):
    def run(module, intercept, **args):
        proxy.intercept = intercept
        return run_module(module, kubeconfig=str(proxy.kubeconfig), namespaces=[ns], **args)

    return run


def before_first(matches, action):
    """An interceptor that lets someone else get in just before one request."""
    pending = [action]

    def intercept(call):
        if matches(call) and pending:
            pending.pop()()
        return call.forward()

    return intercept


def refusing(fragment, status):
    return lambda call: refusal(status) if fragment in call.path else call.forward()


@pytest.mark.parametrize(
    ("module", "plural", "status"),
    [
        ("podgroup", "tfjobs", 500),
        ("pdb", "pytorchjobs", 404),
        ("volcano_podgroups", "replicasets", 403),
        ("volcano_podgroups", "pods", 500),
    ],
)
def test_nothing_is_pruned_after_a_failed_list(api, cluster, ns, run_module, through, module, plural, status):
    job, owner = api.create_all([training_job(ns), workload(ns, "web")])
    pod = api.create(volcano_pod(ns, "web-0", owner))
    run_module(module, namespaces=[ns])
    for gone in (job, owner, pod):
        api.delete(gone)

    mark = cluster.audit_mark()
    assert f"Could not list {plural}" in through(module, refusing(f"/{plural}?", status), retries=0)["msg"]
    assert cluster.writes_since(mark) == []
    assert counts(run_module(module, namespaces=[ns])) == {"deleted": 1}


def test_lost_replies_are_counted_as_what_they_did(api, ns, run_module, through):
    grown, ended = api.create_all([training_job(ns, "grown"), training_job(ns, "ended")])
    run_module("podgroup", namespaces=[ns])
    api.patch(grown, {"spec": {"pytorchReplicaSpecs": {"Worker": {"replicas": 5}}}})
    api.patch(ended, FINISHED, "status")
    api.create_all([training_job(ns, "new"), volcano_pod(ns, "bare")])
    seen = set()

    def lose_each_first_reply(call):
        reply = call.forward()
        if call.is_write and (call.path, call.body) not in seen:
            seen.add((call.path, call.body))
            raise Reset
        return reply

    assert counts(through("podgroup", lose_each_first_reply)) == {"created": 1, "updated": 1, "deleted": 1}
    assert counts(through("volcano_podgroups", lose_each_first_reply)) == {"created": 1, "updated": 1}
    assert len(seen) == 5
    assert {name: group["spec"]["minMember"] for name, group in by_name(api, VOLCANO, ns).items()} == {
        "grown": 6,
        "new": 4,
        links(api, ns)["bare"]: 1,
    }


def test_a_job_restarted_and_suspended_during_the_run_keeps_its_budget(api, ns, run_module, through):
    job = api.create(training_job(ns))
    run_module("pdb", namespaces=[ns])
    api.patch(job, {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}, "status")

    def restart():
        api.patch(job, {"spec": {"runPolicy": {"suspend": True}}})
        api.patch(job, {"status": {"conditions": []}}, "status")

    resume = before_first(lambda call: "/tfjobs?" in call.path, restart)
    assert reasons(through("pdb", resume)) == {"train": "The owner became active again during the run."}
    assert api.get(BUDGET, ns, "train")


@pytest.mark.parametrize("method", ["DELETE", "PATCH", "POST"])
def test_an_object_that_takes_the_name_meanwhile_is_not_touched(api, ns, run_module, through, method):
    api.create(training_job(ns))
    if method != "POST":
        run_module("pdb", namespaces=[ns], min_available=2)

    def swap():
        if ours := api.get(BUDGET, ns, "train"):
            api.delete(ours)
        api.create({"kind": BUDGET, "metadata": make.metadata(ns, "train"), "spec": {"minAvailable": 1}})

    state = "absent" if method == "DELETE" else "present"
    result = through("pdb", before_first(lambda call: call.method == method, swap), state=state)
    assert (result["changed"], result["failed"]) == (False, state == "present")
    assert api.get(BUDGET, ns, "train")["spec"] == {"minAvailable": 1}


def test_the_schedulers_status_write_is_neither_lost_nor_fatal(api, ns, run_module, through):
    api.create(training_job(ns))
    run_module("podgroup", namespaces=[ns])
    group = api.get(VOLCANO, ns, "train")
    schedule = before_first(lambda call: call.is_write, lambda: api.patch(group, {"status": {"phase": "Running"}}))
    assert counts(through("podgroup", schedule, min_member=2)) == {"updated": 1}
    assert (api.fresh(group)["spec"]["minMember"], api.fresh(group)["status"]) == (2, {"phase": "Running"})


def test_a_pod_that_joins_another_group_meanwhile_stays_there(api, ns, through):
    pod = api.create(volcano_pod(ns, "bare"))
    join = before_first(
        lambda call: call.method == "PATCH",
        lambda: api.patch(pod, {"metadata": {"annotations": {GROUP_NAME: "other"}}}),
    )
    assert reasons(through("volcano_podgroups", join))["bare"] == "The pod is in another PodGroup."
    assert links(api, ns) == {"bare": "other"}


def test_a_field_that_the_server_drops_is_pointed_out(api, ns, through):
    api.create(volcano_pod(ns, "bare", annotations={"volcano.sh/network-topology-mode": "hard"}))

    def as_an_old_crd(call):
        reply = call.forward()
        if call.method != "POST":
            return reply
        stored = json.loads(reply.body)
        del stored["spec"]["networkTopology"]
        return Reply(reply.status, json.dumps(stored).encode())

    assert "did not keep spec.networkTopology.mode" in warnings(through("volcano_podgroups", as_an_old_crd))


def test_a_dead_server_ends_the_run_early(api, ns, through):
    api.create_all(training_job(ns, f"j{n}") for n in range(40))
    result = through("pdb", lambda call: refusal(503) if call.is_write else call.forward(), retries=0, workers=1)
    assert (result["failed"], result["changed"], counts(result)) == (True, False, {"failed": 40})
    assert [error["occurrences"] for error in result["report"]["errors"]] == [16, 24]


def test_an_interrupt_finishes_the_write_in_flight_and_starts_no_other(api, ns, proxy, start_module):
    api.create_all(training_job(ns, f"j{n}") for n in range(30))
    started = threading.Event()

    def interrupt(call):
        if call.is_write and started.wait(60):
            os.kill(module.pid, signal.SIGTERM)
        return call.forward()

    proxy.intercept = interrupt
    module = start_module("pdb", kubeconfig=str(proxy.kubeconfig), namespaces=[ns], workers=1)
    started.set()
    result = module.result()
    assert result["failed"]
    assert "interrupted" in result["msg"]
    assert 0 < result["summary"]["created"] == len(api.items(BUDGET, ns)) < 30


def test_missing_crds_say_what_to_install(api, ns, through):
    api.create(training_job(ns))
    no_volcano, no_kubeflow = refusing("/apis/scheduling.volcano.sh", 404), refusing("/apis/kubeflow.org", 404)
    for module in ("podgroup", "volcano_podgroups"):
        assert (
            "Install Volcano, which brings the CRD podgroups.scheduling.volcano.sh"
            in through(module, no_volcano)["msg"]
        )
        assert not through(module, no_volcano, state="absent")["failed"]
    assert "Install the operator" in through("pdb", no_kubeflow)["msg"]

    def only_pytorch(call):
        reply = call.forward()
        if not call.path.startswith("/apis/kubeflow.org/v1?"):
            return reply
        served = [entry for entry in json.loads(reply.body)["resources"] if entry["kind"] == "PyTorchJob"]
        return Reply(200, json.dumps({"resources": served}).encode())

    assert counts(through("pdb", only_pytorch)) == {"created": 1}
    assert "does not serve TFJob in" in through("pdb", only_pytorch, kinds=["PyTorchJob", "TFJob"])["msg"]


def test_queues_that_may_not_be_read_are_not_checked(api, ns, through):
    api.create(training_job(ns, queue="unseen"))
    result = through("podgroup", refusing("/queues?", 403))
    assert counts(result) == {"created": 1}
    assert "Queues were not checked" in warnings(result)
