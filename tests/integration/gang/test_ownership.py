"""What is pruned, what is left alone, and who gets a name. The same for every object that is named after a job."""

import pytest

from sandbox import objects as make
from tests.integration.gang.scene import (
    BUDGET,
    COSCHEDULING,
    CREATED_BY,
    FINISHED,
    GROUP_NAME,
    VOLCANO,
    by_name,
    counts,
    links,
    pods_of,
    reasons,
    training_job,
)

EVERY_KIND = pytest.mark.parametrize(
    ("module", "options", "kind"),
    [("podgroup", {}, VOLCANO), ("podgroup", {"scheduler": "scheduler-plugins"}, COSCHEDULING), ("pdb", {}, BUDGET)],
    ids=["volcano", "scheduler-plugins", "pdb"],
)


@EVERY_KIND
def test_pruning_then_absent(api, ns, run_module, converge, module, options, kind):
    names = ("running", "finished", "deleted", "foreign", "terminating", "orphaned")
    jobs = dict(zip(names, api.create_all(training_job(ns, name) for name in names), strict=True))
    run_module(module, namespaces=[ns], **options)
    made = by_name(api, kind, ns)
    api.patch(jobs["finished"], FINISHED, "status")
    api.patch(jobs["foreign"], FINISHED, "status")
    api.patch(made["foreign"], {"metadata": {"labels": {CREATED_BY: None}}})
    api.patch(jobs["terminating"], {"metadata": {"finalizers": ["example.com/hold"]}})
    api.patch(made["orphaned"], {"metadata": {"ownerReferences": None}})
    for name in ("deleted", "terminating", "orphaned"):
        api.delete(jobs[name])

    assert not run_module(module, namespaces=[ns], prune=False, **options)["changed"]
    pruned = converge(module, **options)
    assert counts(pruned) == {"deleted": 2, "unchanged": 1, "skipped": 3}
    assert reasons(pruned)["finished"] == "The job has finished."
    assert set(by_name(api, kind, ns)) == {"running", "foreign", "terminating", "orphaned"}

    assert counts(converge(module, state="absent", **options))["deleted"] == 3
    assert set(by_name(api, kind, ns)) == {"foreign"}


def test_a_narrower_run_leaves_other_jobs_alone(api, ns, run_module):
    jobs = [
        training_job(ns, "mine", labels={"team": "a"}),
        training_job(ns, "theirs"),
        training_job(ns, "tf", {"Worker": 1}, kind="TFJob", labels={"team": "a"}),
    ]
    api.create_all(jobs)
    run_module("pdb", namespaces=[ns])
    narrow = {"namespaces": [ns], "label_selector": "team=a", "kinds": ["PyTorchJob"]}
    assert counts(run_module("pdb", **narrow)) == {"unchanged": 1}
    assert counts(run_module("pdb", state="absent", **narrow)) == {"deleted": 1}
    assert set(by_name(api, BUDGET, ns)) == {"theirs", "tf"}


def test_the_second_of_two_namesakes_fails_until_the_first_ends(api, ns, run_module, converge):
    first = api.create(training_job(ns))
    second = api.create(training_job(ns, replicas={"Worker": 2}, kind="TFJob"))
    for check, outcome in ((True, "created"), (False, "created"), (False, "unchanged")):
        result = run_module("podgroup", namespaces=[ns], check=check)
        assert result["failed"]
        assert "belongs to another owner, of kind PyTorchJob" in result["msg"]
        outcomes = {entry["owner"]: entry["outcome"] for entry in result["report"]["objects"]}
        assert outcomes == {"PyTorchJob/train": outcome, "TFJob/train": "failed"}

    api.patch(first, FINISHED, "status")
    assert counts(converge("podgroup")) == {"deleted": 1, "created": 1}
    assert api.get(VOLCANO, ns, "train")["metadata"]["ownerReferences"][0]["uid"] == second["metadata"]["uid"]


def test_a_resubmitted_job_replaces_the_object_of_the_deleted_one(api, ns, run_module, converge):
    old = api.create(training_job(ns))
    run_module("pdb", namespaces=[ns])
    api.delete(old)
    new = api.create(training_job(ns))
    assert counts(converge("pdb")) == {"deleted": 1, "created": 1}
    assert api.get(BUDGET, ns, "train")["metadata"]["ownerReferences"][0]["uid"] == new["metadata"]["uid"]


@EVERY_KIND
def test_a_suspended_job_keeps_its_object_for_when_it_is_resumed(api, ns, converge, module, options, kind):
    job = api.create(training_job(ns))
    converge(module, **options)
    running = api.get(kind, ns, "train")

    api.patch(job, {"spec": {"runPolicy": {"suspend": True}}})
    converge(module, **options)
    kept = {key: value for key, value in running["spec"].items() if (kind, key) != (VOLCANO, "minResources")}
    assert api.fresh(running)["spec"] == kept

    api.patch(job, {"spec": {"runPolicy": {"suspend": False}}})
    converge(module, **options)
    resumed = api.fresh(running)
    assert (resumed["metadata"]["uid"], resumed["spec"]) == (running["metadata"]["uid"], running["spec"])


def test_a_job_that_starts_suspended_gets_its_group_if_its_pods_will_wait_for_it(api, ns, converge):
    linked, plain = training_job(ns, "linked"), training_job(ns, "plain")
    linked["spec"]["pytorchReplicaSpecs"]["Worker"]["template"]["metadata"] = {"annotations": {GROUP_NAME: "linked"}}
    for job in (linked, plain):
        job["spec"]["runPolicy"]["suspend"] = True
        api.create(job)
    assert reasons(converge("podgroup"))["plain"] == "The job is suspended."
    groups = {name: group["spec"] for name, group in by_name(api, VOLCANO, ns).items()}
    assert groups == {"linked": {"minMember": 4, "queue": "default"}}


@pytest.mark.parametrize(("module", "kind"), [("podgroup", VOLCANO), ("pdb", BUDGET)])
def test_a_manual_selector_must_not_reach_the_pods_of_others(api, ns, run_module, module, kind):
    def manual(name, labels):
        job = make.job(ns, name) | {"status": None}
        job["spec"] |= {"manualSelector": True, "selector": {"matchLabels": labels}}
        job["spec"]["template"]["metadata"] = {"labels": labels}
        return job

    _, _, exact, train = api.create_all(
        [manual("all", {}), manual("wide", {"team": "a"}), manual("exact", {"run": "1"}), training_job(ns)]
    )
    api.create_all([make.pod(ns, "own", {"run": "1", "team": "a"}, owner=exact), *pods_of(train)])
    for check in (True, False):
        result = run_module(module, namespaces=[ns], kinds=["Job", "PyTorchJob"], check=check)
        assert counts(result) == {"created": 2, "failed": 2}
        assert "also matches pods that are not its own" in result["msg"]
    assert set(by_name(api, kind, ns)) == {"exact", "train"}
    if module == "podgroup":
        run_module("pod_labels", selections=result["report"]["selections"])
        assert sorted(links(api, ns).values()) == ["exact", *["train"] * 4]
